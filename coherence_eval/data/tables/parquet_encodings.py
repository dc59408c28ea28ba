"""The two encodings that lie between a Parquet column's metadata and its values."""

from typing import Any

from coherence_eval.data.tables.storage import Region

_TRUE, _FALSE, _INTEGERS, _BINARY, _STRUCT = 1, 2, (4, 5, 6), 8, 12
_BUFFER_BYTES = 4096


class Cursor:
    def __init__(self, region: Region, offset: int) -> None:
        self.region, self.offset = region, offset
        self._buffer, self._buffered_at = b"", offset

    def take(self, size: int) -> bytes:
        if self.offset + size > self._buffered_at + len(self._buffer):
            self._buffer, self._buffered_at = self.region.read(self.offset, max(size, _BUFFER_BYTES)), self.offset
        start, self.offset = self.offset - self._buffered_at, self.offset + size
        if len(data := self._buffer[start : start + size]) < size:
            raise ValueError("a page is cut short")
        return data

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def varint(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            number |= ((byte := self.number(1)) & 0x7F) << shift
            if byte < 0x80:
                break
        return number

    def struct(self) -> dict[int, Any]:
        """A page's header, in Thrift's compact protocol, by field number. Strings are stepped over."""
        fields: dict[int, Any] = {}
        field = 0
        while byte := self.number(1):
            field, kind = field + (byte >> 4) if byte >> 4 else self.varint() >> 1, byte & 0x0F
            if kind in (_TRUE, _FALSE):
                fields[field] = kind == _TRUE
            elif kind in _INTEGERS:
                fields[field] = self.varint() >> 1  # Without the sign's bit: no field that we use is negative.
            elif kind == _STRUCT:
                fields[field] = self.struct()
            elif kind == _BINARY:
                size = self.varint()
                self.offset += size
            else:
                raise ValueError("a page's header is unreadable")
        return fields

    def packed(self, count: int, bits: int) -> list[int]:
        """Levels or dictionary indices, in Parquet's mix of runs and bit-packed groups of eight."""
        numbers: list[int] = []
        while (wanted := count - len(numbers)) > 0:
            header = self.varint()
            if not header & 1:
                numbers += [self.number((bits + 7) // 8)] * min(header >> 1, wanted)
                continue
            for first in range(0, min(8 * (header >> 1), wanted), 8):
                size = min(8, wanted - first)
                group = self.number((size * bits + 7) // 8)
                numbers += [group >> index * bits & (1 << bits) - 1 for index in range(size)]
        return numbers
