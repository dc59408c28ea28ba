"""Work on many items' pictures at once, with only a few in memory."""

from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import TypeVar

from coherence_eval.console import progress
from coherence_eval.data.dataset import Entry
from coherence_eval.engine.loop_thread import picture_threads

REMEMBERED_PICTURES = 4096
"""Items may share pictures, and what was found out about the latest ones is kept."""

_AT_ONCE = 128

Result = TypeVar("Result")


def for_each(entries: Sequence[Entry], work: Callable[[Entry], Result], doing: str) -> Generator[tuple[Entry, Result]]:
    rest = progress(entries, doing, "item")
    with picture_threads() as pool:
        while some := list(islice(rest, _AT_ONCE)):
            yield from zip(some, pool.map(work, some), strict=True)
