"""Finding where a Parquet column's values lie, without holding them.

pyarrow decompresses a page at a time, and its writer puts up to 1,024 pictures into one. So the pages of a picture
column are walked here, and pyarrow reads everything else.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow

from coherence_eval.data.tables.parquet_encodings import Cursor
from coherence_eval.data.tables.snappy_page import SnappyPage
from coherence_eval.data.tables.storage import BLOCK_BYTES, OpenFile, Region, Storage

Place = tuple[Region, int, int]
"""Of one value: its region, its offset and its size."""

_CODECS = {"UNCOMPRESSED", "SNAPPY", "ZSTD", "GZIP", "BROTLI"}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}
# The numbers of a page header's fields, and that of the plain encoding, from parquet.thrift.
_SIZE, _DATA_V1, _DICTIONARY, _DATA_V2, _PLAIN = 3, 5, 7, 8, 0


def can_walk(chunk: Any) -> bool:
    return chunk.physical_type == "BYTE_ARRAY" and chunk.compression in _CODECS and set(chunk.encodings) <= _ENCODINGS


class ParquetColumn:
    """One leaf column of one row group."""

    def __init__(self, file: OpenFile, storage: Storage, leaf: Any, chunk: Any) -> None:
        self._file, self._storage, self._leaf, self._chunk = file, storage, leaf, chunk
        self._dictionary: list[Place] = []

    def rows(self) -> list[list[Place | None]]:
        """Each row's values: one, unless the column is in a list. A null or an empty list gives a None."""
        start = min(filter(None, (self._chunk.dictionary_page_offset, self._chunk.data_page_offset)))
        cursor, left = Cursor(self._file, start), self._chunk.num_values
        rows: list[list[Place | None]] = []
        while left > 0:
            header = cursor.struct()
            for repetition, place in self._page(header, cursor.offset):
                rows += [] if repetition else [[]]
                rows[-1].append(place)
                left -= 1
            cursor.offset += header[_SIZE]
        return rows

    def _page(self, header: dict[int, Any], start: int) -> Iterator[tuple[int, Place | None]]:
        tops, end = (self._leaf.max_repetition_level, self._leaf.max_definition_level), start + header[_SIZE]
        if fields := header.get(_DICTIONARY):
            self._dictionary = _plain(self._content(start, end), fields[1])
            return
        levels = []
        if fields := header.get(_DATA_V2):
            count, encoding, is_compressed = fields[1], fields[4], fields.get(7, True)
            for top, size in zip(tops, (fields[6], fields[5]), strict=True):
                levels.append(Cursor(self._file, start).packed(count, top.bit_length()) if top else [0] * count)
                start += size
            cursor = self._content(start, end) if is_compressed and start < end else Cursor(self._file, start)
        else:
            count, encoding, cursor = header[_DATA_V1][1], header[_DATA_V1][2], self._content(start, end)
            for top in tops:
                size = cursor.number(4) if top else 0
                after = cursor.offset + size
                levels.append(cursor.packed(count, top.bit_length()) if top else [0] * count)
                cursor.offset = after
        present = levels[1].count(tops[1])
        if encoding == _PLAIN or not present:
            values = _plain(cursor, present)
        else:
            values = [self._dictionary[index] for index in cursor.packed(present, cursor.number(1))]
        values.reverse()
        for repetition, definition in zip(*levels, strict=True):
            yield repetition, values.pop() if definition == tops[1] else None

    def _content(self, start: int, end: int) -> Cursor:
        codec = self._chunk.compression
        if codec == "UNCOMPRESSED":
            return Cursor(self._file, start)
        if codec == "SNAPPY":
            return Cursor(SnappyPage(self._file, start, end - start), 0)
        # The others can only be read from their beginning.
        spool = self._storage.spool
        cursor, stream = Cursor(spool, spool.size), pyarrow.input_stream(_Stream(self._file, start, end), codec.lower())
        while block := stream.read(BLOCK_BYTES):
            spool.add(block)
        return cursor


class _Stream:
    """As much of a file object as pyarrow needs."""

    closed, mode = False, "rb"

    def __init__(self, file: Region, start: int, end: int) -> None:
        self._file, self._offset, self._end = file, start, end

    def read(self, size: int) -> bytes:
        data = self._file.read(self._offset, min(size, self._end - self._offset))
        self._offset += len(data)
        return data

    def close(self) -> None:
        self.closed = True


def _plain(cursor: Cursor, count: int) -> list[Place]:
    places: list[Place] = []
    for _ in range(count):
        size = cursor.number(4)
        places.append((cursor.region, cursor.offset, size))
        cursor.offset += size
    return places
