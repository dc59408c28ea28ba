"""From lines to paragraphs, across columns, pages and pictures. A picture waits for the end of its sentence."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import median

from coherence_eval.authoring.document import Block, Figure, Paragraph
from coherence_eval.authoring.leaks import FIGURE_LABEL, SUB_LABEL
from coherence_eval.authoring.pdf.hyphens import Joiner
from coherence_eval.authoring.pdf.layout import BodyStyle, Illustration, Line
from coherence_eval.authoring.pdf.sentences import CJK, ends_sentence, sentence_ends
from coherence_eval.authoring.pictures import Unusable

_MIN_WRAPPED_WIDTH = 12  # font sizes
_LIST_MARKER = re.compile(
    r"[•◦▪■●○‣∗*·–\-\uf000-\uf0ff①-⑳]|\d{1,3}(?:\.\d+)*(?:[.)]\s|、)|\d+(?:\.\d+)+\s[^a-z]|(?i:step) \d"
)
_OPEN_END = re.compile(
    r"(?:[,，、(（]|\w[-\u2010\u00ad]|(?:^|\s)(?:the|an?|of|and|or|but|into|than)|\b(?:e\.g|i\.e|cf|Figs?|Mrs?|Dr|Prof)\.)$"
)
# These also end labels, as in "Save as".
_LIKELY_OPEN_END = re.compile(r"\s(?:to|with|by|from|for|at|as|that|is|are|was|were|called|named)$")
_MAX_LABEL_WORDS = 4
_MAX_NUMBERING = 12  # characters, as in "Exercise 12."
_MAX_CJK_LABEL = 20  # characters


@dataclass
class _Passage:
    """A paragraph, with what interrupts it on the page, by the index of the line that comes next."""

    lines: list[Line]
    page: int
    interruptions: dict[int, list["_Passage | Illustration"]] = field(default_factory=dict)


_Part = _Passage | Illustration


def blocks(pages: list[list[Line | Illustration]], body: BodyStyle) -> list[Block]:
    page_lines = [[entry for entry in page if isinstance(entry, Line)] for page in pages]
    wrapped = {number: _wrapped(lines, body) for number, lines in enumerate(page_lines)}
    parts = _rejoined([part for number, page in enumerate(pages) for part in _parts(page, number, body)], wrapped, body)
    joiner = Joiner([line.text for part in parts for line in _all_lines(part)])
    found: list[Block] = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        found += _blocks(part, joiner, before_picture=_shows_a_picture(following))
    return found


def _wrapped(lines: list[Line], body: BodyStyle) -> list[Line]:
    """The lines that show how wide their column is."""
    return [
        line
        for line, following in pairwise(lines)
        if body.is_next_line(line, following) and line.width > _MIN_WRAPPED_WIDTH * line.size
        if following.text[0].islower() or (CJK.match(following.text) and not ends_sentence(line.text))
    ]


def _parts(entries: list[Line | Illustration], page: int, body: BodyStyle) -> list[_Part]:
    parts: list[_Part] = []
    for entry in entries:
        last = parts[-1] if parts else None
        if isinstance(entry, Illustration):
            parts.append(entry)
        elif isinstance(last, _Passage) and _is_same_paragraph(last.lines[-1], entry, body):
            last.lines.append(entry)
        else:
            parts.append(_Passage([entry], page))
    return parts


def _is_same_paragraph(above: Line, line: Line, body: BodyStyle) -> bool:
    is_close = abs(above.bottom - line.top) <= 0.6 * (line.top - line.bottom) or body.is_next_line(above, line)
    return is_close and (line.is_sized(above.size) or not line.text[0].isupper())


def _rejoined(parts: list[_Part], wrapped: dict[int, list[Line]], body: BodyStyle) -> list[_Part]:
    """Make one passage of the halves of a sentence."""
    joined: list[_Part] = []
    between: list[_Part] = []
    for part, is_aside in zip(parts, _asides(parts, body), strict=True):
        if isinstance(part, Illustration) or is_aside:
            between.append(part)
            continue
        last = joined[-1] if joined else None
        if isinstance(last, _Passage) and (between or _is_broken_off(last, part)):
            # Left and right pages can have different margins.
            same_side = [line for page in (-2, 0, 2) for line in wrapped.get(last.page + page, [])]
            if _continues(last, part, same_side or wrapped[part.page]):
                last.interruptions[len(last.lines)] = between
                last.lines += part.lines
                last.page, between = part.page, []
                continue
        joined += [*between, part]
        between = []
    return joined + between


def _asides(parts: list[_Part], body: BodyStyle) -> list[bool]:
    """Which parts a sentence can run past: pictures, footnotes, and the captions of drawings."""
    asides: list[bool] = []
    below: _Passage | None = None
    at_foot = False
    for part in reversed(parts):
        if isinstance(part, Illustration):
            asides.append(True)
            continue
        first, last = part.lines[0], part.lines[-1]
        ends_column = below is None or below.page != part.page or below.lines[0].bottom > last.top
        at_foot = (ends_column or at_foot) and first.is_smaller(body.size)
        is_footnote = at_foot and (first.text[0] in "*∗†‡" or first.text[0].isdigit())
        asides.append(is_footnote or bool(FIGURE_LABEL.match(first.text)))
        below = part
    return asides[::-1]


def _is_broken_off(first: _Passage, second: _Passage) -> bool:
    return first.page != second.page or second.lines[0].bottom > first.lines[-1].top


def _continues(first: _Passage, second: _Passage, wrapped: list[Line]) -> bool:
    last, line = first.lines[-1], second.lines[0]
    if ends_sentence(last.text, line.text) or last.text[-1] in ":：" or not line.is_sized(last.size):
        return False
    if _LIST_MARKER.match(line.text) or SUB_LABEL.match(line.text):
        return False
    is_full = _is_full(last, line, wrapped)
    is_lower_case = line.text.lstrip('("“‘')[:1].islower()
    is_long = len(last.text.split()) > _MAX_LABEL_WORDS
    if last.bold != line.bold and not (is_full and is_lower_case):
        return False
    rest = " ".join(each.text for each in second.lines)
    comes_to_an_end = any(sentence_ends(rest)) or rest[-1] in ":："
    if _OPEN_END.search(last.text) and (comes_to_an_end or is_full or is_lower_case):
        return True
    if is_lower_case or (line.text[0].isdigit() and (is_long or _LIKELY_OPEN_END.search(last.text))):
        return is_full or (comes_to_an_end and (len(first.lines) > 1 or " " in last.text))
    if len(first.lines) == 1 and (_LIST_MARKER.match(last.text) or last.text.istitle() or last.text.isupper()):
        return bool(is_full and CJK.match(last.text[-1]) and comes_to_an_end)
    return (comes_to_an_end and _reads_as_unfinished(last.text)) or (
        is_full and (comes_to_an_end or len(second.lines) > 1)
    )


def _reads_as_unfinished(text: str) -> bool:
    if text[-1].isalnum() and any(end > _MAX_NUMBERING for end in sentence_ends(text)):
        return True  # The line's other sentence has its full stop.
    if CJK.match(text[-1]):
        return "。" in text or "，" in text or len(text) > _MAX_CJK_LABEL
    return len(text.split()) > _MAX_LABEL_WORDS and bool(_LIKELY_OPEN_END.search(text))


def _is_full(line: Line, following: Line, wrapped: list[Line]) -> bool:
    edges = [each.right for each in wrapped if each.left < line.centre < each.right]
    if not edges or line.width < _MIN_WRAPPED_WIDTH * line.size:
        return False
    return line.right + following.first_word_width >= median(edges)


def _all_lines(part: _Part) -> Iterator[Line]:
    if isinstance(part, Illustration):
        yield from (line for caption in part.captions for line in caption)
        return
    yield from part.lines
    yield from (line for parts in part.interruptions.values() for each in parts for line in _all_lines(each))


def _shows_a_picture(part: _Part | None) -> bool:
    return isinstance(part, Illustration) and not isinstance(part.picture.figure.picture, Unusable)


def _pieces(lines: list[Line], joiner: Joiner) -> list[str]:
    texts = [line.text.replace("\t", " ") for line in lines]
    return [*(joiner.leading(*pair) for pair in pairwise(texts)), texts[-1]]


def _blocks(part: _Part, joiner: Joiner, *, before_picture: bool = False) -> Iterator[Paragraph | Figure]:
    if isinstance(part, Illustration):
        yield part.picture.figure
        yield from (Paragraph("".join(_pieces(caption, joiner)), caption=True) for caption in part.captions)
        return
    pieces = _pieces(part.lines, joiner)
    text, starts = "".join(pieces), [0, *accumulate(map(len, pieces))]
    interruptions = [(starts[index], parts) for index, parts in part.interruptions.items() if parts]
    done = 0
    for cut, parts in _cuts(text, interruptions, before_picture):
        if words := text[done:cut].strip():
            yield Paragraph(words)
        yield from (block for each in parts for block in _blocks(each, joiner))
        done = cut
    if words := text[done:].strip():
        yield Paragraph(words)


def _cuts(
    text: str, interruptions: list[tuple[int, list[_Part]]], before_picture: bool
) -> list[tuple[int, list[_Part]]]:
    """Where each interruption goes: after its sentence, unless a picture would then meet the next one."""
    if not interruptions:
        return []
    ends = [*sentence_ends(text), len(text)]
    pictured = [offset for offset, parts in interruptions if any(map(_shows_a_picture, parts))]
    previous = dict(zip(pictured, [0, *pictured], strict=False))
    taken = {len(text)} if before_picture else set()
    cuts: list[tuple[int, list[_Part]]] = []
    for offset, parts in reversed(interruptions):
        index = bisect_left(ends, offset)
        cut = ends[index]
        if offset in previous:
            start = ends[index - 1] if index else 0
            if cut in taken:
                cut = start if start > previous[offset] else offset
            taken.add(cut)
        cuts.insert(0, (cut, parts))
    return sorted(cuts, key=lambda each: each[0])
