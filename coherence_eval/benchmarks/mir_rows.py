"""MIR's rows."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from coherence_eval.benchmarks.base import Item, Source
from coherence_eval.benchmarks.choices import chosen_option
from coherence_eval.benchmarks.interleaving import IMAGE_TAG, fill_tags
from coherence_eval.benchmarks.question import lettered
from coherence_eval.benchmarks.schema import Identifier, Words
from coherence_eval.files import Json, digest
from coherence_eval.messages import Part, Picture, Reply, Text

_Option = Annotated[Words, BeforeValidator(lambda one: json.dumps(one) if isinstance(one, list | dict) else one)]


class _Row(BaseModel):
    id: Identifier = ""
    images: list[str]
    question: str
    options: dict[str, _Option] | list[_Option]
    conclusion: Words
    category: Words = ""


@dataclass(frozen=True)
class Question:
    parts: list[Part]
    options: dict[str, str]
    conclusion: str
    as_written: tuple[str, list[Picture], Any]
    """The question, the pictures and the options, for the authors' own function."""

    @property
    def has_spare_tag(self) -> bool:
        return any(isinstance(part, Text) and IMAGE_TAG.fullmatch(part.text) for part in self.parts)


def parse_item(raw: Json, source: Source) -> Item[Question]:
    """Its `gold` is None where the conclusion names no option, so that only a judge can match a reply with it."""
    row = _Row.model_validate(raw)
    if not row.conclusion.strip():
        raise ValueError("the conclusion is empty")
    options, pictures = _labelled(row.options), [source.picture(path) for path in row.images]
    parts, untagged = fill_tags(row.question, pictures, keep_spare=True)
    question = Question([*untagged, *parts], options, row.conclusion, (row.question, pictures, raw["options"]))
    groups, gold = {"category": row.category} if row.category else {}, chosen_option(Reply(row.conclusion), options)
    return Item(row.id or content_key(raw), question, groups, row.question[:100], gold)


def content_key(row: Json) -> str:
    if "question" not in row:
        raise ValueError("no id, nor the question, images and options to stand in for it")
    return digest(row["question"], row.get("images"), row.get("options"))[:16]


def _labelled(options: dict[str, str] | list[str]) -> dict[str, str]:
    if isinstance(options, dict):
        return {label.strip().upper(): text for label, text in options.items()}
    return {label: re.sub(rf"^\s*\(?{label}[.:)]\s*", "", text) for label, text in lettered(options).items()}
