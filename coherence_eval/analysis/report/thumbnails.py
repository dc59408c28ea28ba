"""Small copies of the pictures, so that the report can be moved without its dataset."""

import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from coherence_eval.config.options import ImagePolicy
from coherence_eval.console import say
from coherence_eval.data import images
from coherence_eval.files import digest
from coherence_eval.messages import EmbeddedPicture, Failure, Picture

_SIZE = (400, 400)


class Thumbnails:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[Picture, str] = {}

    def name(self, picture: Picture) -> str:
        """The name changes with the file, so a later report can reuse what an earlier one made."""
        if picture not in self._names:
            version = None
            with suppress(OSError, ValueError):
                status = os.stat(picture.file if isinstance(picture, EmbeddedPicture) else picture.path)
                version = status.st_size, status.st_mtime_ns
            self._names[picture] = f"{digest(picture.path, version)[:20]}.jpg"
        return self._names[picture]

    def write(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        present = {path.name for path in self._folder.iterdir()}
        for outdated in present - set(self._names.values()):
            (self._folder / outdated).unlink()
        wanted = [picture for picture, name in self._names.items() if name not in present]
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            made = pool.map(self._make, wanted)
            unreadable = sum(not ok for ok in tqdm(made, "thumbnails", len(wanted), disable=not sys.stderr.isatty()))
        if unreadable:
            say(f"{unreadable} pictures could not be read: `coherence-eval check` names them")

    def _make(self, picture: Picture) -> bool:
        try:
            with images.inspecting(picture, images.encode(picture, ImagePolicy())) as image:
                image.thumbnail(_SIZE, reducing_gap=1.0)
                image.save(small := io.BytesIO(), "JPEG", quality=78)
        except (Failure, OSError):
            return False
        (self._folder / self._names[picture]).write_bytes(small.getvalue())
        return True
