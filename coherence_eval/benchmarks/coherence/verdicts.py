"""The six error types, and what a judge is asked and answers about one miss."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.benchmarks.base import Call
from coherence_eval.benchmarks.coherence.prompts import labelled
from coherence_eval.benchmarks.official.coherence import ERROR_JUDGING, ErrorJudgeText, first_json_object
from coherence_eval.benchmarks.replies import json_object
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Request, Text

EXPLAINED_TASK = "coherence"
"""The only task whose misses a judge explains."""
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
    def __init__(self, template: Path | None = None, clone: Path | None = None) -> None:
        self._prompt = Prompt("error_judge", template, must_use=("pictures",))
        theirs = ErrorJudgeText(clone) if clone else None
        departures = {"judge_prompt": True} if template else {}
        self.official = theirs.clone.official(judging=ERROR_JUDGING, departures=departures) if theirs else None
        self._their_text = None if template else theirs
        self.wording = (self._their_text or self._prompt).wording
        self.read = read_official_verdict if clone else read_verdict

    def call(self, prompt: str, record: Json, pictures: Sequence[Picture], most_pictures: int | None = None) -> Call:
        """`prompt` is what the model was asked, or the article where the record no longer holds that."""
        shown = pictures[:most_pictures]
        parts: list[Part]
        if self._their_text:
            asked = record.get("raw_input") or {}
            text = self._their_text.text(record | {"raw_input": asked | {"prompt": asked.get("prompt") or prompt}})
            parts = [Text(text), *labelled(shown)]
        else:
            parts = self._prompt.render(
                {"pictures": labelled(shown)},
                prompt=prompt,
                output=record.get("raw_output") or "",
                prediction=record.get("prediction"),
                answer=record["answer"],
                withheld=len(pictures) - len(shown),
                error_types=ERROR_TYPES,
            )
        request = Request.of(*parts, schema=None if self.official else _SCHEMA)
        return Call("verdict", request, lambda reply: self.read(reply.text) is not None)


def read_official_verdict(text: str) -> Verdict | None:
    """From the reply's first object, with a reason and with each label exactly as it is listed."""
    verdict = _verdict(first_json_object(text), str)
    return verdict if verdict and verdict.error_reason else None


def read_verdict(text: str) -> Verdict | None:
    """Labels may be off by case or markup. Anything less clear is no verdict."""
    return _verdict(json_object(text, "primary_error_type") or {}, _letters)


def _verdict(found: Json, spelling: Callable[[object], str]) -> Verdict | None:
    reason, secondary = found.get("error_reason"), found.get("secondary_error_types")
    if not isinstance(reason, str) or not isinstance(secondary, list):
        return None
    known = {spelling(label): label for label in ERROR_TYPES}
    labels = [known.get(spelling(label), "") for label in (found.get("primary_error_type"), *secondary)]
    if len(labels) != 3 or len(set(labels) - {""}) != 3:
        return None
    return Verdict(reason.strip(), labels[0], labels[1:])


def _letters(label: object) -> str:
    return re.sub("[^a-z]", "", str(label).lower())
