"""MMMU's rule for a question without options, quirks included."""

import re
from collections.abc import Iterable

_CUES = ("could be ", "so ", "is ", "thus ", "therefore ", "final ", "answer ", "result ")
_NUMBERS = (
    re.compile(r"-?\b\d{1,3}(?:,\d{3})+\b"),
    re.compile(r"-?(?<!\d)\d++(?:\.\d++)?[eE][+-]?\d++"),
    re.compile(r"-?(?:(?<!\d)\d++\.\d++|\.\d++|(?<!\d)\d++\b)(?![eE][+-]?\d|,)"),
)


def is_right(reply: str, answers: Iterable[str]) -> bool:
    said, wanted = candidates(reply), {form for answer in answers for form in _forms(answer)}
    texts = [form for form in said if isinstance(form, str)]
    return any(any(form in text for text in texts) if isinstance(form, str) else form in said for form in wanted)


def candidates(reply: str) -> set[str | float]:
    text = reply.strip().strip(".").lower()
    *earlier, last = text.split("\n")
    found = [*(_tail(line, _CUES) for line in earlier), _tail(last, (*_CUES, "="))]
    tails = [tail for tail in found if len(tail) > 1 or tail not in ":,.!?;'"] or [text]
    numbers = [number for tail in tails for pattern in _NUMBERS for number in pattern.findall(tail)]
    return {form for written in (*tails, *numbers) for form in _forms(written)}


def _tail(line: str, cues: Iterable[str]) -> str:
    """The shortest text that follows a cue. An empty one gives way to the next cue's, however long that is."""
    shortest = ""
    for tail in (line.rpartition(cue)[2].strip() for cue in cues if cue in line):
        shortest = tail if not shortest or len(tail) < len(shortest) else shortest
    return shortest


def _forms(written: str) -> list[str | float]:
    try:
        return [round(float(written.replace(",", "")), 2)]
    except ValueError:
        text = written.strip().lower()
        return [f" {text}", f"{text} "] if len(text) == 1 else [text]
