"""The folder of documents. Every file is found and read through it, so nothing outside it is read."""

import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import DataHandler, Request

from PIL import Image

from coherence_eval.authoring.pictures import Unusable
from coherence_eval.authoring.svg import rasterise
from coherence_eval.authoring.templates import VARIABLE, mark_variables
from coherence_eval.data.images import MAX_FILE_BYTES, open_within_limits

OUTSIDE = "outside the folder of documents"

# Where site generators and note apps keep what a path without a known root refers to.
_ASSET_FOLDERS = ("", "static", "public", "assets", "images", "img", "assets/images", "assets/img", "attachments")
_SPHINX_ROOT_FILES = ("conf.py", "_toc.yml", "myst.yml")
# What Sphinx's `name.*` can stand for. Pixels come first, since an SVG may need fonts that are not installed.
_WILDCARD_SUFFIXES = ("png", "jpg", "jpeg", "webp", "gif", "svg", "avif", "bmp", "tif", "tiff")


@dataclass(frozen=True)
class Folder:
    root: Path  # both without symbolic links
    output: Path

    def walk(self, folder: Path) -> Iterator[tuple[Path, Unusable | None]]:
        """Each file in name order, and each folder that is not entered, with the reason."""
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            yield folder, Unusable("unreadable", error)
            return
        for path in entries:
            if path.name.startswith(".") or path.name in ("node_modules", "__MACOSX") or path == self.output:
                continue
            if not os.path.isdir(path):
                yield path, None
            elif path.is_symlink():
                yield path, Unusable("link to a folder, not followed")
            else:
                yield from self.walk(path)

    def name(self, path: Path) -> str:
        return printable(path.relative_to(self.root).as_posix())

    def read(self, path: Path, max_bytes: int) -> bytes:
        if not self._holds(path):
            raise Unusable(OUTSIDE)
        if not path.is_file():
            raise Unusable("not found")
        if path.stat().st_size > max_bytes:
            raise Unusable(f"over the limit of {max_bytes // 2**20} MB a file")
        return path.read_bytes()

    def open_picture(self, document: Path, source: str) -> Image.Image:
        if source.startswith("data:"):
            data = DataHandler().data_open(Request(source)).read()
            is_svg = source.startswith("data:image/svg")
        else:
            path = self._locate(document, source)
            data = self.read(path, MAX_FILE_BYTES)
            is_svg = path.suffix.lower() == ".svg"
        return rasterise(data) if is_svg else open_within_limits(data)

    def in_sphinx_site(self, document: Path) -> bool:
        return any(map(_is_sphinx_root, self._above(document)))

    def _above(self, document: Path) -> list[Path]:
        return [folder for folder in document.parents if folder.is_relative_to(self.root)]

    def _locate(self, document: Path, source: str) -> Path:
        _, templated, link = mark_variables(source).replace("\\", "/").rpartition(VARIABLE)
        url = urlsplit("/" + link.lstrip("/") if templated else link)
        if url.scheme == "file" or len(url.scheme) == 1:  # one letter is a Windows drive
            raise Unusable(OUTSIDE)
        if url.scheme or url.netloc:
            raise Unusable("remote, not fetched")
        bases = [document.parent]
        if url.path.startswith("/"):
            # Unless Sphinx's settings mark the site's root, the nearest folder that fits is taken for it.
            ancestors = sorted(self._above(document), key=lambda folder: not _is_sphinx_root(folder))
            bases = [folder / assets for folder in ancestors for assets in _ASSET_FOLDERS]
        names = [unquote(url.path), link]
        if link.endswith(".*"):
            names = [link.removesuffix("*") + suffix for suffix in _WILDCARD_SUFFIXES]
        paths = [base / name.lstrip("/") for base in bases for name in names]
        for path in paths:
            if self._holds(path.parent) and (found := _as_spelled_on_disk(path)):
                return found
        raise Unusable("not found" if self._holds(paths[0]) else OUTSIDE)

    def _holds(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        in_output = self.output.is_relative_to(self.root) and real.is_relative_to(self.output)
        return real.is_relative_to(self.root) and not in_output


def printable(name: str) -> str:
    """A file name that can be written as UTF-8, whatever bytes it holds."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _is_sphinx_root(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _SPHINX_ROOT_FILES)


def _as_spelled_on_disk(path: Path) -> Path | None:
    """Links written on Windows or macOS work there in any letter case and either form of an accent."""
    if os.path.lexists(path):
        return path
    siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return next((sibling for sibling in siblings if _folded(sibling.name) == _folded(path.name)), None)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
