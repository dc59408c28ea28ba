"""Paths, hashes, and writing files so that a kill leaves them whole."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from coherence_eval.problems import UsageError

Json = dict[str, Any]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def encoded(text: str) -> bytes:
    # backslashreplace writes a lone surrogate as its JSON escape.
    return text.encode(errors="backslashreplace")


def json_line(value: Any, indent: int | None = None) -> bytes:
    return encoded(json.dumps(value, ensure_ascii=False, indent=indent, default=str)) + b"\n"


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_atomically(path, [json_line(value, indent)])


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """A symbolic link stays, and its target is replaced. A device or a pipe is written to."""
    if (stream := standard_stream(path)) is not None or (path.exists() and not path.is_file()):
        with open(path if stream is None else os.dup(stream), "wb") as file:
            file.writelines(chunks)
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def standard_stream(path: Path) -> int | None:
    """The descriptor of our stdout or stderr, if that is where the path leads, as /dev/stdout does."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
    return None


def digest(*values: Any) -> str:
    """A stable hash of JSON values. It tells things apart; it is not for security."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True, default=str).encode())


def safe_name(name: str) -> str:
    """A name that stays one path component."""
    name = re.sub(r"[^\w.-]", "_", name)
    return name if name.strip(".") else "_" + name


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key under which step-900 comes before step-1000."""
    return [(text.casefold(), int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]{0,30})", name)]


def absolute(path: Path) -> Path:
    """Without following links: in the Hub's cache, a file's neighbours are beside the link."""
    return Path(os.path.abspath(path.expanduser()))


def make_folder(path: Path) -> None:
    """With its parents, and through a symbolic link whose target is not there yet."""
    Path(os.path.realpath(path)).mkdir(parents=True, exist_ok=True)
