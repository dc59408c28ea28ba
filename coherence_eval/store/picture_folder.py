"""`pictures/` beside a result file, where drawn pictures are kept under the hash of their bytes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import xxhash

from coherence_eval.data import images


class PictureFolder:
    def __init__(self, result_file: Path) -> None:
        self._folder = result_file.parent / "pictures"
        self._draft_path = self._folder / f".{result_file.name}.tmp"
        self._draft: BinaryIO | None = None

    def open(self) -> BinaryIO:
        """A draft is opened before its picture is paid for."""
        if self._draft is None:
            self._folder.mkdir(exist_ok=True)
            self._draft = self._draft_path.open("wb")
        return self._draft

    def add(self, data: bytes) -> str:
        """Returns its path relative to the result file."""
        name = f"{xxhash.xxh3_128_hexdigest(data)}.{str(images.open_within_limits(data).format).lower()}"
        draft, self._draft = self.open(), None
        with draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        self._draft_path.replace(self._folder / name)
        with suppress(OSError):
            self.open()
        return f"{self._folder.name}/{name}"

    def close(self) -> None:
        draft, self._draft = self._draft, None
        if draft is not None:
            draft.close()
            self._draft_path.unlink(missing_ok=True)
