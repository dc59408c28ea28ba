"""A temporary file for what would otherwise stay in memory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from coherence_eval.problems import UsageError, one_line


class Spool:
    def __init__(self) -> None:
        with _blaming_the_temporary_folder():
            # Unbuffered, so that nothing is left to fail when it is closed.
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()

    def add(self, data: bytes) -> tuple[int, int]:
        """Returns its offset and its size."""
        offset, written = self.size, 0
        with _blaming_the_temporary_folder():
            while written < len(data):
                written += self.file.write(data[written:])
        self.size += written
        return offset, written

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), size, offset)


@contextmanager
def _blaming_the_temporary_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''} ({one_line(error.strerror, 200)}): "
            "free some space there, or set TMPDIR to a folder with room for a copy of the data files"
        ) from None
