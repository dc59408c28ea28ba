"""Reading a part of a page that Snappy compressed. Its libraries only decompress the whole."""

from array import array
from bisect import bisect_left, bisect_right

import pyarrow

from coherence_eval.data.tables.storage import Region

_BLOCK = 2**16
"""Snappy's encoders compress each block of this size by itself."""
_LONGEST_SHORT_LITERAL = 60


def _element(tag: int) -> tuple[int, int]:
    """The bytes that an element with this tag takes, and those that it gives. Zeros where later bytes tell that."""
    kind, length = tag & 3, (tag >> 2) + 1
    if kind == 0:
        return (1 + length, length) if length <= _LONGEST_SHORT_LITERAL else (0, 0)
    return (2, (tag >> 2 & 7) + 4) if kind == 1 else (3 if kind == 2 else 5, length)


_TAKES, _GIVES = zip(*map(_element, range(256)), strict=True)


class SnappyPage:
    def __init__(self, file: Region, start: int, size: int) -> None:
        self._file, end = file, start + size
        place = start + next(index for index, byte in enumerate(file.read(start, 5) + b"\0", 1) if byte < 0x80)
        self._places, self._offsets = array("q", [place]), array("q", [0])
        """Where each block begins in the file, and in the decompressed page."""
        offset = 0
        while place < end:
            window = file.read(place, min(2 * _BLOCK, end - place))
            taken, offset = _to_next_block(window, offset)
            place += taken
            if not offset % _BLOCK or place >= end:
                self._places.append(place)
                self._offsets.append(offset)

    def read(self, offset: int, size: int) -> bytes:
        first = bisect_right(self._offsets, offset) - 1
        last = min(bisect_left(self._offsets, offset + size), len(self._offsets) - 1)
        if last <= first:
            return b""
        try:
            data = self._blocks(first, last)
        except OSError:
            # The format lets an encoder refer back to an earlier block.
            data = self._blocks(first := 0, last)
        return data[offset - self._offsets[first] :][:size]

    def _blocks(self, first: int, last: int) -> bytes:
        size = self._offsets[last] - self._offsets[first]
        compressed = self._file.read(self._places[first], self._places[last] - self._places[first])
        data: bytes = pyarrow.decompress(_varint(size) + compressed, size, "snappy", asbytes=True)
        return data


def _to_next_block(window: bytes, offset: int) -> tuple[int, int]:
    """Steps over elements without decoding them. Returns the bytes taken, and the offset that they lead to."""
    if not window:
        raise ValueError("a page is cut short")
    place, limit = 0, min(len(window), 2 * _BLOCK - 5)
    while place < limit:
        tag = window[place]
        if step := _TAKES[tag]:
            place, offset = place + step, offset + _GIVES[tag]
        else:
            after = place + 2 + (tag >> 2) - _LONGEST_SHORT_LITERAL
            length = int.from_bytes(window[place + 1 : after], "little") + 1
            place, offset = after + length, offset + length
        if not offset % _BLOCK:
            break
    return place, offset


def _varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, max(1, number.bit_length()), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
