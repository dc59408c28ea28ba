"""A file that grows by whole lines."""

import os
from pathlib import Path


class AppendFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor: int | None = None

    def open(self) -> int:
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        return self._descriptor

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def read(self, offset: int, size: int) -> bytes:
        if self._descriptor is not None:
            return os.pread(self._descriptor, size, offset)
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, offset)

    def append(self, line: bytes) -> int:
        """Returns the line's offset."""
        descriptor = self.open()
        offset, rest = os.lseek(descriptor, 0, os.SEEK_END), memoryview(line)
        try:
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        except OSError as error:
            os.ftruncate(descriptor, offset)
            error.filename = str(self.path)
            raise
        return offset
