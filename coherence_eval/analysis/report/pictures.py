"""Copies of the pictures, so that the report can be moved without its dataset."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from math import sqrt
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from coherence_eval.config.options import ImagePolicy
from coherence_eval.console import say
from coherence_eval.data import images
from coherence_eval.files import digest, make_folder
from coherence_eval.messages import EmbeddedPicture, Failure, Picture
from coherence_eval.problems import several

_MOST_PIXELS = 4_000_000
"""Enough to read the small print of a page."""
_LARGEST_UNCHANGED = 300_000
_LOW_QUALITY, _MOST_TRIES = 30, 7
_TURN = 64


class Pictures:
    def __init__(self) -> None:
        self._names: dict[Picture, str] = {}

    def name(self, picture: Picture) -> str:
        """The name changes with the file, so a later report can reuse what an earlier one made."""
        if picture not in self._names:
            path, version = picture.path, None
            with suppress(OSError, ValueError):
                status = os.stat(picture.file if isinstance(picture, EmbeddedPicture) else path)
                version = status.st_size, status.st_mtime_ns
                path = os.path.realpath(path) if picture.is_file else path
            self._names[picture] = f"{digest(path, version, picture.forbidden)[:20]}.jpg"
        return self._names[picture]

    @property
    def by_name(self) -> dict[str, Picture]:
        return {name: picture for picture, name in self._names.items()}

    def write(self, folder: Path) -> None:
        make_folder(folder)
        present, unreadable = set(os.listdir(folder)), 0
        for turn in _in_turns({name: picture for name, picture in self.by_name.items() if name not in present}):
            for name, made in (copies := _copies(turn, _jpeg)).items():
                # A copy that a kill has cut short must not be reused.
                (draft := folder / "draft").write_bytes(made)
                draft.replace(folder / name)
            unreadable += len(turn) - len(copies)
        _report_unreadable(unreadable)

    def within(self, size: int) -> dict[str, bytes]:
        """As WebP, in so many bytes in all. Each has an equal share of what those before it have left."""
        wanted, found = self.by_name, dict[str, bytes]()
        waiting = len(wanted)
        for turn in _in_turns(wanted):
            copies = _copies(turn, partial(_webp, size=max(1, size // waiting)))
            found |= copies
            size, waiting = size - sum(map(len, copies.values())), waiting - len(turn)
        _report_unreadable(len(wanted) - len(found))
        return found


def _in_turns(pictures: dict[str, Picture]) -> Iterator[dict[str, Picture]]:
    rest = iter(pictures.items())
    with tqdm(desc="pictures", total=len(pictures), disable=not sys.stderr.isatty(), leave=False) as bar:
        while turn := dict(islice(rest, _TURN)):
            yield turn
            bar.update(len(turn))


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
