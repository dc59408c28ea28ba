"""A table in any of its formats, as rows whose pictures are read only when they are needed."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pybase64

from coherence_eval.benchmarks.base import Source
from coherence_eval.benchmarks.schema import cell_id
from coherence_eval.benchmarks.table_benchmark import PLACE
from coherence_eval.data import images
from coherence_eval.data.readers import MAX_ARRAY_BYTES, Fault, Rows, json_rows
from coherence_eval.data.spool import Spool
from coherence_eval.data.tables.cells import BASE64, PATH, column_name, is_file_name, pictures_in
from coherence_eval.data.tables.delimited import MAX_CELL_CHARACTERS, delimited_rows
from coherence_eval.data.tables.storage import BLOCK_BYTES, OpenFile, Storage, expanded_size, holds_token
from coherence_eval.files import Json
from coherence_eval.messages import EmbeddedPicture, Picture
from coherence_eval.problems import one_line

_PARQUET, _GZIP, _WORKBOOKS = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Also where the first line is damaged. In a CSV's cell, the quotes of an object would be doubled.
_JSON = re.compile(r'\A\s*(?:\{|\[\s*[{\]])|\n\{ ?"\w+": ?')


class Table:
    def __init__(self, source: Source, picture_columns: Collection[str] = ()) -> None:
        self._source, self._picture_columns, self._storage = source, picture_columns, Storage()

    def rows(self) -> Rows:
        """In a form that `marshal` takes. Those that borrow the pictures of a later row come last."""
        return self._with_borrowed_pictures() if "image" in self._picture_columns else self._tidy_rows()

    def with_pictures(self, row: Json) -> Json:
        """One of `rows`, as a benchmark gets it."""
        return row | {name: [self._picture(*one) for one in row[name]] for name in self._picture_columns if name in row}

    def _with_borrowed_pictures(self) -> Rows:
        lenders: dict[str, list[Any]] = {}
        borrowers: list[tuple[int, Json, str]] = []
        for found in self._tidy_rows():
            if not isinstance(found, Fault):
                line, row = found
                if (lender := _lender(row)) in lenders:
                    row["image"] = lenders[lender]
                elif lender:
                    borrowers.append((line, row, lender))
                    continue
                if row.get("image"):
                    lenders.setdefault(_index(row), row["image"])
            yield found
        for line, row, lender in borrowers:
            if lender in lenders:
                yield line, row | {"image": lenders[lender]}
            else:
                cause = f"image: {lender} is neither a picture, nor a file's name, nor the index of a row with pictures"
                yield Fault(self._source.path, line, cause)

    def _picture(self, kind: str, written: Any, name: str) -> Picture:
        if kind != PATH:
            return EmbeddedPicture(name, file=str(self._source.path), load=partial(self._load, kind, written))
        # VLMEvalKit keeps the pictures of NAME.tsv in images/NAME.
        folders = ("", f"images/{self._source.path.stem}", "images")
        places = [self._source.picture(os.path.join(folder, written)) for folder in folders]
        return places[0] if places[0].forbidden else next((p for p in places if os.path.exists(p.path)), places[0])

    def _load(self, kind: str, written: bytes) -> bytes:
        images.require_within_limit(expanded_size(written) * (3 if kind == BASE64 else 4) // 4)
        data = self._storage.expanded(written)
        if kind != BASE64:
            return data
        data = data.translate(None, b" \r\n=")
        try:
            return pybase64.b64decode(data + b"=" * (-len(data) % 4), validate=True)
        except ValueError:
            raise ValueError("not valid base64") from None

    def _tidy_rows(self) -> Rows:
        path = self._source.path
        for found in self._written_rows():
            if isinstance(found, Fault):
                yield found
                continue
            line, row, name = found[0], {PLACE: f"{path}:{found[0]}"}, ""
            try:
                for name, cell in ((column_name(written), cell) for written, cell in found[1].items()):
                    is_picture = name in self._picture_columns
                    row[name] = self._named(cell, f"{row[PLACE]}: {name}") if is_picture else self._plain(cell)
            except (ValueError, RecursionError) as error:
                yield Fault(path, line, one_line(f"{name}: {error}"))
            else:
                yield line, row

    def _named(self, cell: Any, name: str) -> Any:
        pictures = pictures_in(cell, self._storage)
        return [(*one, f"{name} {number}" if len(pictures) > 1 else name) for number, one in enumerate(pictures, 1)]

    def _plain(self, value: Any) -> Any:
        """As JSON could hold it, with any long run of letters back in its place."""
        if isinstance(value, list):
            return list(map(self._plain, value))
        if isinstance(value, dict):
            return {str(name): self._plain(one) for name, one in value.items()}
        if isinstance(value, str) and holds_token(value):
            value = self._storage.expanded(value.encode(errors="replace"))
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return value if isinstance(value, str | int | float | None) else str(value)

    def _written_rows(self) -> Rows:
        path = self._source.path
        file = OpenFile(path)
        if (head := file.read(0, 4)) == _PARQUET:
            from coherence_eval.data.tables.parquet import parquet_rows

            yield from parquet_rows(path, file, self._storage, self._picture_columns)
        elif head in _WORKBOOKS:
            yield Fault(path, 1, 'a workbook or an archive cannot be read: save its table as "CSV UTF-8"')
        elif head.startswith(_GZIP):
            try:
                unpacked = _unpacked(path)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                yield Fault(path, 1, f"not a whole gzip file ({one_line(error, 120)})")
            else:
                yield from self._text_rows(unpacked)
        elif head:
            yield from self._text_rows(file)

    def _text_rows(self, content: OpenFile | Spool) -> Rows:
        path, text = self._source.path, Spool()
        for piece in self._storage.skimmed(content, 0, content.size):
            text.add(piece)
        encoding = json.detect_encoding(text.read(0, 4))
        with open(text.file.fileno(), encoding=encoding, errors="surrogateescape", closefd=False) as file:
            try:
                file.seek(0)
                is_json = _JSON.search(file.read(2**16))
                file.seek(0)
                if not is_json:
                    yield from delimited_rows(path, file, self._picture_columns)
                else:
                    yield from _rows_of_one_object(file, text.size) or json_rows(path, file, MAX_CELL_CHARACTERS)
            except UnicodeError:
                yield Fault(path, 1, f"not valid {encoding.upper()} text: save the file as UTF-8")


def column_names(path: Path) -> list[str]:
    """Only a Parquet file tells them without being read."""
    if OpenFile(path).read(0, 4) != _PARQUET:
        return []
    from coherence_eval.data.tables import parquet

    return parquet.column_names(path)


def _unpacked(path: Path) -> Spool:
    unpacked = Spool()
    with gzip.open(path) as packed:
        while block := packed.read(BLOCK_BYTES):
            unpacked.add(block)
    return unpacked


def _rows_of_one_object(file: TextIO, size: int) -> list[tuple[int, Json]]:
    """The rows of one object that has an answer under each id, or a list of rows under each split. Else none."""
    rows: list[Any] = []
    with suppress(ValueError, RecursionError):
        whole = json.load(file) if size <= MAX_ARRAY_BYTES // 10 else None
        if isinstance(whole, dict) and not whole.keys() & {"id", "idx", "index", "key"}:
            for key, value in whole.items():
                rows += value if isinstance(value, list) else [{"id": key, "prediction": value}]
    file.seek(0)
    return list(enumerate(rows, 1)) if all(isinstance(row, dict) for row in rows) else []


def _index(row: Json) -> str:
    with suppress(ValueError):
        return cell_id(row.get("index", row.get("id")))
    return ""


def _lender(row: Json) -> str:
    """In VLMEvalKit's form, a short `image` is the index of another row."""
    (kind, written, _), *others = row.get("image") or [("", "", "")]
    return cell_id(written) if kind == PATH and not others and not is_file_name(written) else ""
