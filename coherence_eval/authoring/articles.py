"""Choosing a document's pictures, and cutting it into articles that fit a prompt."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from coherence_eval.authoring.document import Block, Paragraph
from coherence_eval.authoring.likeness import same_picture
from coherence_eval.authoring.pictures import Prepared, Unusable
from coherence_eval.authoring.report import DocumentReport

MIN_PICTURES = 3
MAX_PICTURES = 20
MAX_ADJACENT_PICTURES = 4
MAX_CHARACTERS = 24_000
MAX_PASSAGE = 4_000

_GAP = "[…]"
_MAX_FINE_TESTS = 3  # for each picture, since all of a manual's screenshots can look alike


@dataclass(frozen=True)
class Article:
    """Picture k stands between passages k and k + 1. A passage can be empty."""

    passages: list[str]
    pictures: list[Prepared]


@dataclass(frozen=True)
class _Slot:
    source: str
    picture: Prepared
    following: list[str]


def articles(blocks: list[Block], report: DocumentReport) -> list[Article]:
    opening, slots = _distinct_pictures(blocks, report)
    if len(slots) < MIN_PICTURES:
        raise Unusable(f"fewer than {MIN_PICTURES} usable pictures", f"it has {len(slots)}")
    if not opening and not any(slot.following for slot in slots):
        raise Unusable("no text to place the pictures by")
    slots = _thin_out_runs(slots, report)
    whole = ["\n".join(paragraphs) for paragraphs in [opening, *(slot.following for slot in slots)]]
    passages = [_shortened(text, after_picture=k > 0, before_picture=k < len(slots)) for k, text in enumerate(whole)]
    if passages != whole:
        report.notes.append(f"passages over {MAX_PASSAGE:,} characters keep only the text nearest their pictures")
    return _split(Article(passages, [slot.picture for slot in slots]))


def _distinct_pictures(blocks: list[Block], report: DocumentReport) -> tuple[list[str], list[_Slot]]:
    opening: list[str] = []
    slots: list[_Slot] = []
    for block in blocks:
        if isinstance(block, Paragraph):
            (slots[-1].following if slots else opening).append(block.text)
        elif isinstance(block.picture, Unusable):
            report.leave_out_picture(block.source, block.picture)
        elif twin := _twin(block.picture, slots):
            report.leave_out_picture(block.source, Unusable("duplicate or near-duplicate", f"of {twin.source[:200]}"))
        else:
            slots.append(_Slot(block.source, block.picture, []))
    return opening, slots


def _twin(picture: Prepared, slots: list[_Slot]) -> _Slot | None:
    alike = [slot for slot in slots if slot.picture.outline.resembles(picture.outline)]
    if not alike:
        return None
    if copy := next((slot for slot in alike if slot.picture.jpeg == picture.jpeg), None):
        return copy
    distances = np.var(np.array([slot.picture.sketch for slot in alike]) - picture.sketch, axis=(1, 2))
    nearest = (alike[k] for k in distances.argsort(kind="stable")[:_MAX_FINE_TESTS])
    pixels = picture.pixels()
    return next((slot for slot in nearest if same_picture(slot.picture.pixels(), pixels)), None)


def _thin_out_runs(slots: list[_Slot], report: DocumentReport) -> list[_Slot]:
    """The text cannot order pictures that have none between them, so a run keeps its first, if enough remain."""
    runs = [[slots[0]]]
    for previous, slot in pairwise(slots):
        if previous.following:
            runs.append([])
        runs[-1].append(slot)
    longest = 1
    if len(runs) < MIN_PICTURES:
        longest = MAX_ADJACENT_PICTURES
        report.notes.append("it keeps pictures with no text between them, since too few would remain otherwise")
    kept = []
    for run in runs:
        *leading, last = run[:longest]
        kept += [*leading, _Slot(last.source, last.picture, run[-1].following)]
        for slot in run[longest:]:
            report.leave_out_picture(slot.source, Unusable("no text between it and the picture before"))
    return kept


def _shortened(passage: str, *, after_picture: bool, before_picture: bool) -> str:
    if len(passage) <= MAX_PASSAGE:
        return passage
    share = MAX_PASSAGE // (after_picture + before_picture)
    start, end = passage[:share] if after_picture else "", passage[-share:] if before_picture else ""
    return f"{start} {_GAP} {end}".strip()


def _split(article: Article) -> list[Article]:
    count = len(article.pictures)
    characters = sum(map(len, article.passages))
    parts = min(count // MIN_PICTURES, max(math.ceil(count / MAX_PICTURES), math.ceil(characters / MAX_CHARACTERS)))
    cuts = [count * part // parts for part in range(parts + 1)]
    # The passage at a cut may be about the picture on either side, so both parts have it.
    return [Article(article.passages[start : end + 1], article.pictures[start:end]) for start, end in pairwise(cuts)]
