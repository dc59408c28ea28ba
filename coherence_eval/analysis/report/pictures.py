"""Copies of the pictures, so that the report can be moved without its dataset."""

import io
import os
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from math import sqrt
from pathlib import Path

import numpy as np
from PIL import Image

from coherence_eval.config.options import ImagePolicy
from coherence_eval.console import progress, say
from coherence_eval.data import images
from coherence_eval.files import digest, make_folder
from coherence_eval.messages import EmbeddedPicture, Failure, Picture
from coherence_eval.problems import several

_MOST_PIXELS = 4_000_000
"""Enough to read the small print of a page."""
_LARGEST_UNCHANGED = 300_000
_LOW_QUALITY, _MOST_TRIES = 30, 7
_TURN = 64


class PictureCopies:
    """A folder of JPEGs, filled as pictures are named. Only a hash of each name stays in memory."""

    def __init__(self, folder: Path) -> None:
        make_folder(folder)
        self._folder, self._used = folder, array("q")
        self._waiting: dict[str, Picture] = {}
        self._unreadable: set[str] = set()
        self.name = lru_cache(_TURN)(self._name)

    def _name(self, picture: Picture) -> str:
        self._used.append(hash(name := _name_of(picture)))
        if name not in self._unreadable and not os.path.exists(os.path.join(self._folder, name)):
            self._waiting[name] = picture
        if len(self._waiting) >= _TURN:
            self._write_waiting()
        return name

    def finish(self) -> None:
        self._write_waiting()
        _report_unreadable(len(self._unreadable))

    def unused(self) -> list[Path]:
        """What earlier reports have left."""
        used = np.unique(self._used)
        with os.scandir(self._folder) as files:
            hashed = ((file.path, hash(file.name)) for file in files)
            return [Path(path) for path, one in hashed if used.searchsorted(one) == used.searchsorted(one, "right")]

    def _write_waiting(self) -> None:
        for name, made in (copies := _copies(self._waiting, _jpeg)).items():
            # A copy that a kill has cut short must not be reused.
            (draft := self._folder / "draft").write_bytes(made)
            os.replace(draft, os.path.join(self._folder, name))
        self._unreadable |= self._waiting.keys() - copies.keys()
        self._waiting = {}


class InlinePictures:
    def __init__(self) -> None:
        self.by_name: dict[str, Picture] = {}
        self.name = cache(self._name)

    def _name(self, picture: Picture) -> str:
        self.by_name[name := _name_of(picture)] = picture
        return name

    def within(self, size: int) -> dict[str, bytes]:
        """As WebP, in so many bytes in all. Each has an equal share of what those before it have left."""
        wanted, found = self.by_name, dict[str, bytes]()
        waiting, rest = len(wanted), progress(wanted.items(), "shrinking", "picture")
        while turn := dict(islice(rest, _TURN)):
            copies = _copies(turn, partial(_webp, size=max(1, size // waiting)))
            found |= copies
            size, waiting = size - sum(map(len, copies.values())), waiting - len(turn)
        _report_unreadable(len(wanted) - len(found))
        return found


def _name_of(picture: Picture) -> str:
    """The name changes with the file, so a later report can reuse what an earlier one made."""
    path, version = picture.path, None
    with suppress(OSError, ValueError):
        status = os.stat(picture.file if isinstance(picture, EmbeddedPicture) else path)
        version = status.st_size, status.st_mtime_ns
        path = os.path.realpath(path) if picture.is_file else path
    return f"{digest(path, version, picture.forbidden)[:20]}.jpg"


def _copies(pictures: dict[str, Picture], make: Callable[[Picture], bytes]) -> dict[str, bytes]:
    """Without those that cannot be read."""

    def attempt(picture: Picture) -> bytes | None:
        with suppress(Failure):
            return make(picture)
        return None

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        made = zip(pictures, pool.map(attempt, pictures.values()), strict=True)
        return {name: copy for name, copy in made if copy}


def _report_unreadable(count: int) -> None:
    if count:
        say(f"{several(count, 'picture')} could not be read: `coherence-eval check` names them")


def _jpeg(picture: Picture) -> bytes:
    """A small JPEG stays as it is, unless its metadata might say where it was taken."""
    data = images.encode(picture, ImagePolicy())
    with images.inspecting(picture, data) as image:
        is_small = len(data) <= _LARGEST_UNCHANGED and image.width * image.height <= _MOST_PIXELS
        if image.format == "JPEG" and is_small and not image.info.keys() & {"exif", "xmp", "comment", "photoshop"}:
            return data
        image.thumbnail(images.fitted_size(image.size, _MOST_PIXELS))
        return _saved(image, "JPEG", quality=85, subsampling=0, comment=b"", xmp=b"")


def _webp(picture: Picture, size: int) -> bytes:
    """The largest copy of about that size. Text suffers more from fewer pixels than from a low quality."""
    with images.inspecting(picture, images.encode(picture, ImagePolicy())) as image:
        image.thumbnail(images.fitted_size(image.size, min(_MOST_PIXELS, 200 * size)))
        if len(made := _saved(image, "WEBP", quality=_LOW_QUALITY, method=2)) <= size:
            return better if len(better := _saved(image, "WEBP", quality=75, method=2)) <= size else made
        fitting, fits, too_large, scale = None, 0.0, 1.0, 0.95 * sqrt(size / len(made))
        for _ in range(_MOST_TRIES):
            width, height = (max(1, round(scale * side)) for side in image.size)
            smaller = image.resize((width, height), Image.Resampling.LANCZOS)
            if len(made := _saved(smaller, "WEBP", quality=_LOW_QUALITY, method=2)) > size:
                too_large = scale
            elif len(made) > 0.85 * size:
                return made
            else:
                fitting, fits = made, scale
            scale = (fits + too_large) / 2
        return fitting or made


def _saved(image: Image.Image, kind: str, **options: object) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
