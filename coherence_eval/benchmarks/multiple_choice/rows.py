"""Reading the cells that the multiple-choice benchmarks' rows have in common."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from coherence_eval.benchmarks.question import lettered
from coherence_eval.benchmarks.schema import cell_id, cell_text, list_in
from coherence_eval.files import Json
from coherence_eval.messages import Picture

REPLY_COLUMNS = ("response", "full_prediction", "prediction", "raw_output")
_WITHHELD = ("?", "hidden")
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


def text_at(row: Json, name: str) -> str:
    try:
        return cell_text(row.get(name))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def texts_at(row: Json, *names: str) -> dict[str, str]:
    """Those of these cells that are not empty."""
    return {name: text for name in names if (text := text_at(row, name))}


def required(row: Json, name: str) -> str:
    if not (text := text_at(row, name)):
        raise ValueError(f"the {name} is empty" if name in row else f"no {name} column")
    return text


def key_of(row: Json, *names: str) -> str:
    name = next((name for name in names if name in row), names[0])
    required(row, name)
    return cell_id(row[name])


def holds_reply(row: Json) -> bool:
    """The authors' files of replies hold what scoring needs, though not always the question."""
    return any(name in row for name in (*REPLY_COLUMNS, "predictions"))


def question_of(row: Json, name: str = "question") -> str:
    return text_at(row, name) if holds_reply(row) else required(row, name)


def options_of(row: Json, name: str) -> dict[str, str]:
    """From a list, or from a string that holds one. Their text is left as it is, since the parsers search for it."""
    if (written := row.get(name)) is None:
        raise ValueError(f"no {name}")
    try:
        options = list_in(written) if isinstance(written, str) else written
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if not isinstance(options, list):
        raise ValueError(f"{name}: must be a list")
    # One question of MMMU-Pro has a list as its only option, and its authors ask it like that.
    return lettered(list(map(str, options)))


def answers_of(written: Any, options: Mapping[str, str]) -> tuple[str, ...]:
    """An option may be named by its letter or by its text. An open question may have a list of answers."""
    if isinstance(written, str) and written.lstrip().startswith(("['", '["')) and written not in options.values():
        with suppress(ValueError):
            written = list_in(written)
    answers = filter(None, map(cell_text, written if isinstance(written, list) else [written]))
    named = (_letter(answer, options) if options else answer for answer in answers)
    return tuple(answer for answer in named if answer not in _WITHHELD)


def split_in(key: str) -> tuple[str, str]:
    """Of an id such as validation_Art_Theory_7."""
    return "", key.partition("_")[0] if "_" in key else ""


def numbered_pictures(row: Json) -> dict[int, Picture]:
    """Those of image_1, image_2 and so on."""
    return {number: found[0] for number in range(1, 8) if (found := row.get(f"image_{number}"))}


def domain_in(key: str) -> str:
    """Of an id such as validation_Art_Theory_7."""
    return "_".join(key.split("_")[1:-1]) or "Other"


def _letter(answer: str, options: Mapping[str, str]) -> str:
    if answer in options:
        return answer
    spelt_out = [letter for letter, text in options.items() if cell_id(text) == cell_id(answer)]
    if len(spelt_out) == 1:
        return spelt_out[0]
    return found[1].upper() if (found := _LETTER.fullmatch(answer)) else answer
