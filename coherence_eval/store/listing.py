"""How tables and figures list the runs of one tag. None of it changes an answer."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from coherence_eval.files import read_text, write_json
from coherence_eval.problems import UsageError

NAME = ".listing.json"


@dataclass(frozen=True)
class Listing:
    label: str = ""
    """In place of the tag."""
    group: str = ""
    """The heading over its row."""
    place: int | None = None
    """Its place in its suite, which orders the groups."""
    step: int | None = None
    """The training step of its weights."""
    function: str | None = None
    """The file of a function whose tag came from a glob, and so says too little of its weights."""


def read_listing(folder: Path) -> Listing:
    path = folder / NAME
    if not path.is_file():
        return Listing()
    try:
        return msgspec.json.decode(read_text(path), type=Listing)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}): delete it, which loses only a label and a step") from None


def update_listing(folder: Path, **changes: Any) -> None:
    """Only in a tag's folder that exists. A damaged file is replaced."""
    stored = Listing()
    with suppress(UsageError):
        stored = read_listing(folder)
    if folder.is_dir() and (listing := replace(stored, **changes)) != stored:
        write_json(folder / NAME, msgspec.to_builtins(listing))
