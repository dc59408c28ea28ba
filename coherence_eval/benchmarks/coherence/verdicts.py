"""The six error types, and what a judge is asked and answers about one miss."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.benchmarks.base import Call
from coherence_eval.benchmarks.coherence.prompts import labelled
from coherence_eval.benchmarks.replies import json_object
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.files import Json
from coherence_eval.messages import Picture, Request

ERROR_TYPES = {
    "Global Assignment Drift": "single pairs look plausible, but the mapping as a whole is shifted or inconsistent",
    "Step-State Confusion": "neighbouring or look-alike steps are mixed up",
    "Fine-Detail Miss": "a small cue that decides the matter was overlooked",
    "Semantic Over-Interpretation": "more was read into a picture than it shows",
    "Visual Hallucination": "the reasoning rests on something that is not in the picture",
    "Instruction Violation": "the answer has the wrong format or length, or a repeated or illegal index",
}

_LABEL = {"type": "string", "enum": list(ERROR_TYPES)}
_FIELDS = {
    "error_reason": {"type": "string"},
    "primary_error_type": _LABEL,
    "secondary_error_types": {"type": "array", "items": _LABEL, "minItems": 2, "maxItems": 2},
}
_SCHEMA = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS), "additionalProperties": False}


@dataclass(frozen=True)
class Verdict:
    error_reason: str
    primary_error_type: str
    secondary_error_types: list[str]


class ErrorRubric:
    def __init__(self, template: Path | None = None, most_pictures: int | None = None) -> None:
        self._prompt = Prompt("error_judge", template, must_use=("pictures",))
        self._most_pictures = most_pictures
        self.wording = self._prompt.wording

    def call(self, prompt: str, record: Json, pictures: Sequence[Picture]) -> Call:
        shown = pictures[: self._most_pictures]
        parts = self._prompt.render(
            {"pictures": labelled(shown)},
            prompt=prompt,
            output=record.get("raw_output") or "",
            prediction=record.get("prediction"),
            answer=record["answer"],
            withheld=len(pictures) - len(shown),
            error_types=ERROR_TYPES,
        )
        return Call("verdict", Request.of(*parts, schema=_SCHEMA), lambda reply: read_verdict(reply.text) is not None)


def read_verdict(text: str) -> Verdict | None:
    """Labels may be off by case or markup. Anything less clear is no verdict."""
    found = json_object(text, "primary_error_type") or {}
    reason, secondary = found.get("error_reason"), found.get("secondary_error_types")
    if not isinstance(reason, str) or not isinstance(secondary, list):
        return None
    known = {_letters(label): label for label in ERROR_TYPES}
    labels = [known.get(_letters(label), "") for label in (found["primary_error_type"], *secondary)]
    if len(labels) != 3 or len(set(labels) - {""}) != 3:
        return None
    return Verdict(reason.strip(), labels[0], labels[1:])


def _letters(label: object) -> str:
    return re.sub("[^a-z]", "", str(label).lower())
