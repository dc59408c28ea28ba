"""Unpacking the archives that a benchmark comes in."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from coherence_eval.console import say
from coherence_eval.problems import RunStopped, UsageError, one_line

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def unpack(archive: Path) -> list[Path]:
    """Where its files are. It is unpacked again only if it changed, or one of them is gone."""
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                sizes = {entry.filename: entry.file_size for entry in zipped.infolist()}
                return _unpack_once(archive, sizes, zipped.extractall)
        with tarfile.open(archive) as tar:
            sizes = {member.name: member.size for member in tar}
            return _unpack_once(archive, sizes, partial(tar.extractall, filter="data"))
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise UsageError(f"{archive} is damaged or unsafe ({one_line(error)}): delete it and download again") from None


def _unpack_once(archive: Path, sizes: dict[str, int], extract: Callable[[Path], None]) -> list[Path]:
    destination = _destination(archive, [PurePosixPath(name) for name in sizes])
    files = [destination / name for name in sizes]
    marker = archive.with_name(f".{archive.name}.unpacked")
    stamp = f"{archive.stat().st_size} {archive.stat().st_mtime}"
    if marker.exists() and marker.read_text(encoding="utf-8") == stamp and all(file.exists() for file in files):
        return files
    if (needed := sum(sizes.values())) > shutil.disk_usage(archive.parent).free:
        raise RunStopped(
            f"{archive} unpacks to {needed / 2**30:.1f} GB, which is more than the free disk space: free some space"
        )
    say(f"unpacking {archive}")
    marker.unlink(missing_ok=True)
    extract(destination)
    marker.write_text(stamp, encoding="utf-8")
    return files


def _destination(archive: Path, paths: list[PurePosixPath]) -> Path:
    """Beside the archive, or in images/ for an images archive that has no such folder inside."""
    for path in paths:
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{path} would be unpacked outside the folder")
    wrapped = archive.parent.name == "images" or any(path.parts[:1] == ("images",) for path in paths)
    return archive.parent / "images" if archive.name.startswith("images") and not wrapped else archive.parent
