"""Reading users' JSON files row by row."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from coherence_eval.problems import DataError

MAX_ROW_CHARACTERS = 4_000_000
MAX_ARRAY_BYTES = 250 * 2**20
_TOO_LONG = "the row is over the limit of {:,} characters"
_ARRAY_START = re.compile(r"\s*\[\s*[{\]]")
_BETWEEN_ROWS = re.compile(r"[\s,]*")


@dataclass(frozen=True, slots=True)
class Fault:
    """Something wrong with one row of a user's file."""

    file: Path
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"


Rows = Iterator[tuple[int, dict[str, Any]] | Fault]


def read_rows(path: Path) -> Rows:
    """The objects of a JSON Lines file or of one JSON array, each with its line number."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        yield from json_rows(path, file, MAX_ROW_CHARACTERS)


def json_rows(path: Path, file: TextIO, longest: int) -> Rows:
    is_array = _ARRAY_START.match(file.read(4096))
    file.seek(0)
    for line, text in _array_rows(path, file, longest) if is_array else _lines(file, longest):
        try:
            yield line, _parse_row(text, longest)
        except ValueError as error:
            yield Fault(path, line, str(error))


def is_undecoded(text: str) -> bool:
    """Whether it holds bytes that were not UTF-8."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _lines(file: TextIO, longest: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), start=1):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = file.readline(longest)
        if not line.isspace():
            yield number, line


def _array_rows(path: Path, file: TextIO, longest: int) -> Iterator[tuple[int, str]]:
    if os.fstat(file.fileno()).st_size > MAX_ARRAY_BYTES:
        raise DataError(f"{path} is over the limit of {MAX_ARRAY_BYTES // 2**20} MB for one array: use JSON Lines")
    text, decoder = file.read(), json.JSONDecoder()
    line, counted, end = 1, 0, text.index("[") + 1
    while True:
        start = _BETWEEN_ROWS.match(text, end).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        if text.startswith("]", start):
            if text[start + 1 :].strip():
                yield line, text[start:]
            return
        window = 2**14
        while True:
            # Growing windows keep one huge row from being parsed into memory.
            try:
                end = start + decoder.raw_decode(text[start : start + window])[1]
                break
            except (ValueError, RecursionError) as error:
                if start + window >= len(text) or window > longest:
                    too_long = _TOO_LONG.format(longest)
                    reason = f"{getattr(error, 'msg', error)}, or {too_long}" if start + window < len(text) else error
                    raise DataError(f"{path}:{line}: the JSON array cannot be read past this row: {reason}") from None
                window *= 4
        yield line, text[start:end]


def _parse_row(text: str, longest: int) -> dict[str, Any]:
    if len(text) > longest:
        raise ValueError(_TOO_LONG.format(longest))
    if is_undecoded(text):
        raise ValueError("not UTF-8 text: save the file as UTF-8")
    try:
        row = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error.msg} (column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(row, dict):
        raise ValueError("not a JSON object")
    return row
