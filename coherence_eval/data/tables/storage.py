"""Leaving a table's bulky values where they are, with a short token in their place."""

import os
import re
import secrets
import string
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Protocol

from coherence_eval.data.spool import Spool
from coherence_eval.problems import RunStopped

BLOCK_BYTES = 2**20
# Unguessable, so that no text in a file can pose as a token. It needs no quoting in CSV, JSON or a Python list.
_MARK = secrets.token_hex(16)
_TOKEN = re.compile(rf"{_MARK}(\d+)x(\d+)x(\d+)x".encode())
_IS_BASE64 = bytes(chr(byte) in f"{string.ascii_letters}{string.digits}+/=" for byte in range(256))
_LONG_RUN = b"\1" * 512
_LONGEST_ESCAPE = len("u00e9")


class Region(Protocol):
    """Bytes that can be read from any offset."""

    def read(self, offset: int, size: int) -> bytes: ...


class OpenFile:
    """It stays open, so that replacing or deleting the file cannot disturb a run."""

    def __init__(self, path: Path) -> None:
        self._path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._version = self._present_version()
        self.size = self._version[0]

    def read(self, offset: int, size: int) -> bytes:
        data = os.pread(self._descriptor, max(0, min(size, self.size - offset)), offset)
        if self._present_version() != self._version:
            raise RunStopped(f"{self._path} changed while its pictures were being read: run again")
        return data

    def _present_version(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns


class Storage:
    def __init__(self) -> None:
        self._regions: list[Region] = []
        self._numbers: dict[Region, int] = {}

    @cached_property
    def spool(self) -> Spool:
        """For what cannot be read in place."""
        return Spool()

    def token(self, region: Region, offset: int, size: int) -> bytes:
        if region not in self._numbers:
            self._numbers[region] = len(self._regions)
            self._regions.append(region)
        return f"{_MARK}{self._numbers[region]}x{offset}x{size}x".encode()

    def put_aside(self, data: bytes) -> bytes:
        return self.token(self.spool, *self.spool.add(data))

    def expanded(self, text: bytes) -> bytes:
        return _TOKEN.sub(lambda found: self._regions[int(found[1])].read(int(found[2]), int(found[3])), text)

    def skimmed(self, region: Region, start: int, size: int) -> Iterator[bytes]:
        """The text with a token for each long run of base64, which a parser would take far longer to step through."""
        end, run_start = start + size, None
        for offset in range(start, end, BLOCK_BYTES):
            block = region.read(offset, min(BLOCK_BYTES, end - offset))
            mask, place = block.translate(_IS_BASE64), 0
            while True:
                if run_start is None:
                    if (found := mask.find(_LONG_RUN, place)) < 0:
                        yield block[place:]
                        break
                    # The run may begin inside an escape of JSON's.
                    yield block[place : found + _LONGEST_ESCAPE]
                    run_start, place = offset + found + _LONGEST_ESCAPE, found
                if (place := mask.find(b"\0", place)) < 0:
                    break
                yield self.token(region, run_start, offset + place - run_start)
                run_start = None
        if run_start is not None:
            yield self.token(region, run_start, end - run_start)


def holds_token(text: str) -> bool:
    return _MARK in text


def expanded_size(text: bytes) -> int:
    return len(text) + sum(int(found[3]) - len(found[0]) for found in _TOKEN.finditer(text))
