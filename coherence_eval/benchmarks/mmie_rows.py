"""MMIE's rows: those of its dataset, of its scorer's input, and of its scorer's results."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, BaseModel, Field

from coherence_eval.benchmarks.base import Item, Source
from coherence_eval.benchmarks.official.mmie import CATEGORIES, Shown
from coherence_eval.benchmarks.schema import Identifier, Words
from coherence_eval.files import Json
from coherence_eval.messages import Part, Request, Text

_CATEGORY_NAMES = {"situational": "SA", "project": "PBL", "multi": "MSR"}
_PICTURE_LINE = re.compile(r"^Image-\d{1,4}: <image>\n", re.MULTILINE)


class _Block(BaseModel):
    text: Words | None = None
    image: str | None = None


class _Turn(BaseModel):
    speaker: str = Field(alias="from")
    content: list[_Block]


class _Row(BaseModel):
    id: Identifier = Field(min_length=1)
    category: Words = Field("", validation_alias=AliasChoices("catagory", "category"))
    field: Words = ""
    conversations: list[_Turn] = []
    question: list[_Block] = []
    gt_answer: list[_Block] = []

    def said_by(self, speaker: str) -> list[_Block]:
        return [block for turn in self.conversations if turn.speaker == speaker for block in turn.content]


class _Result(BaseModel):
    question: str
    answer: Words
    gt_answer: Words | None = None
    images: list[str]


@dataclass(frozen=True)
class Question:
    blocks: list[Shown]
    reference: list[str | None]
    """The text of each of its blocks."""

    @property
    def parts(self) -> list[Part]:
        pairs = ((Text(text) if text and text.strip() else None, picture) for text, picture in self.blocks)
        return [part for pair in pairs for part in pair if part]


def parse_item(raw: Json, source: Source) -> Item[Question]:
    row = _Row.model_validate(as_scorer_input(raw, source))
    asked = row.said_by("human") or row.question
    question = Question(
        [(block.text, source.picture(block.image) if block.image else None) for block in asked],
        [block.text for block in row.said_by("gpt") or row.gt_answer],
    )
    if not question.parts:
        raise ValueError("no question: neither a human turn in conversations nor a question field")
    groups = {"category": _category(row)} | ({"field": row.field} if row.field else {})
    return Item(row.id, question, groups, Request.of(*question.parts).text[:100])


def is_result(row: Json) -> bool:
    return isinstance(row.get("question"), str) and "images" in row


def as_scorer_input(row: Json, source: Source) -> Json:
    """The scorer's results hold the question and the answer as text, with a line for each picture."""
    if not is_result(row):
        return row
    result = _Result.model_validate(row)
    pictures = [_located(path, source) for path in result.images]
    question, answer = _blocks(result.question, pictures), _blocks(result.answer, pictures)
    return row | {"question": question, "answer": answer, "gt_answer": [{"text": result.gt_answer}]}


def _blocks(text: str, pictures: list[str]) -> list[Json]:
    """Takes its pictures off the front of the list."""
    pieces = _PICTURE_LINE.split(text, maxsplit=len(pictures)) if pictures else [text]
    texts = [piece.removesuffix("\n") if piece else None for piece in pieces]
    blocks: list[Json] = [{"text": before, "image": pictures.pop(0)} for before in texts[:-1]]
    return blocks if texts[-1] is None else [*blocks, {"text": texts[-1], "image": None}]


def _located(path: str, source: Source) -> str:
    """A path starts where the scorer ran, which by default is above the folder of its results."""
    places = [os.path.abspath(root / path) for root in (source.images_root, source.path.parent.parent, Path())]
    return next(filter(os.path.exists, places), places[0])


def _category(row: _Row) -> str:
    label = row.category.strip()
    named = [code for word, code in _CATEGORY_NAMES.items() if label.lower().startswith(word) or label.upper() == code]
    for code in [*named, *(code for code in CATEGORIES if code in row.id)]:
        return code
    raise ValueError("neither the category nor the id says SA, PBL or MSR")
