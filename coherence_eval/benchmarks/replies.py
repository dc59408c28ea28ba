"""Finding a reply's final answer among its thinking and markup. Everything here takes linear time."""

import json
import re
from collections.abc import Iterable
from typing import Any

from coherence_eval.benchmarks.markup import marked_answers
from coherence_eval.benchmarks.thinking import after_thinking

_MOST_OBJECTS_TRIED = 50
_STAND_IN = "{\0}"


def marked_answer(text: str) -> str | None:
    """What the last answer tag or box holds."""
    marked = marked_answers(text)
    return marked[-1].text if marked else None


def last(matches: Iterable[re.Match[str]]) -> re.Match[str] | None:
    found = None
    for found in matches:  # noqa: B007
        pass
    return found


def json_object(text: str, key: str) -> dict[str, Any] | None:
    """The last JSON object outside the thinking that has `key`, with its keys in lower case."""
    if (found := _last_object(text, key)) is None:
        return None
    value, start, end = found
    # A marker that the object quotes in one of its strings is none.
    if _STAND_IN in after_thinking(text[:start] + _STAND_IN + text[end:]):
        return value
    found = _last_object(after_thinking(text), key)
    return found[0] if found else None


def _last_object(text: str, key: str) -> tuple[dict[str, Any], int, int] | None:
    starts = [match.start() for match in re.finditer(r'\{\s*+"', text)]
    for start in reversed(starts[-_MOST_OBJECTS_TRIED:]):
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        value = {name.strip().lower(): content for name, content in value.items()}
        if key in value:
            return value, start, end
    return None


def rating(text: str, label: str, lowest: int, highest: int) -> float | None:
    """The number after a judge's last "Score:" or "### Score". Prose such as "a score of 4" counts only where there is
    no such label and all of it agrees. None also for a range, or a number off the scale."""
    gap = r"""(?:[\s*_`"':：=#\[<>]|\b(?:is|of)\b){0,20}+"""
    pattern = rf"(?:{label})(?![a-z])({gap})(-?\d{{1,3}}+(?:\.\d{{1,3}})?+)(?!\d)(?=(.{{0,16}}))"
    mentions = list(re.finditer(pattern, after_thinking(text), re.IGNORECASE | re.ASCII))
    labelled = [found for found in mentions if found[0].startswith("#") or re.search("[:：=>\n]", found[1])]
    if not labelled and len({found[2] for found in mentions}) != 1:
        return None
    _, number, rest = (labelled or mentions)[-1].groups()
    scale = re.match(r"[\s*]*(?:/|out of)\s*(\d+)", rest)
    if re.match(r"\s*(?:[-–~]|to\b|or\b)\s*\d", rest) or (scale and int(scale[1]) != highest):
        return None
    return float(number) if lowest <= float(number) <= highest else None
