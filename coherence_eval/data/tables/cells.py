"""What a table's header and picture cells may hold."""

import math
import re
from dataclasses import dataclass
from typing import Any

from coherence_eval.benchmarks.schema import list_in
from coherence_eval.data.tables.storage import Storage, expanded_size, holds_token

PATH, BYTES, BASE64 = "path", "bytes", "base64"
Written = tuple[str, Any]
"""A picture as a cell gives it: one of those kinds, with its path or with bytes that may hold tokens."""

_LONGEST_NAME, _LONGEST_KEPT, _SPREADSHEETS_CELL = 64, 1024, 32_767
_DATA_URI = re.compile(r"data:[\w/+.;=-]{0,100},")
_FILE_NAME = re.compile(r".*\.[A-Za-z]\w{1,4}", re.DOTALL)
_TINY_PICTURE = ("R0lGOD", "UklGR")


@dataclass(frozen=True)
class InPlace:
    """A binary value that was left in its file."""

    token: bytes


def column_name(written: str) -> str:
    """Options are in capitals, and everything else in small letters."""
    name = written.strip().removeprefix("\ufeff").strip('"')
    return name.upper() if len(name) == 1 else name.lower()


def pictures_in(cell: Any, storage: Storage) -> list[Written]:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return []
    if isinstance(cell, list):
        return [picture for one in cell for picture in pictures_in(one, storage)]
    if isinstance(cell, dict):
        if not cell.keys() & {"bytes", "path"}:
            raise ValueError("a picture has neither bytes nor a path")
        return pictures_in(cell.get("bytes") or cell.get("path"), storage)
    if isinstance(cell, InPlace | bytes):
        return [(BYTES, cell.token if isinstance(cell, InPlace) else storage.put_aside(cell))]
    text = str(cell).strip()
    if text.startswith("[") and not is_file_name(text):
        return pictures_in(list_in(text), storage)
    is_short = len(text) <= _LONGEST_NAME and not text.startswith(("data:", *_TINY_PICTURE))
    if (is_short or is_file_name(text)) and not holds_token(text):
        return [(PATH, text)] if text else []
    if expanded_size(data := text.encode(errors="replace")) == _SPREADSHEETS_CELL:
        raise ValueError(
            f"a spreadsheet cut the picture off at {_SPREADSHEETS_CELL:,} characters: give its path instead"
        )
    data = data[prefix.end() :] if (prefix := _DATA_URI.match(text)) else data
    return [(BASE64, data if len(data) <= _LONGEST_KEPT else storage.put_aside(storage.expanded(data)))]


def is_file_name(text: str) -> bool:
    return _FILE_NAME.fullmatch(text) is not None
