"""Work on many items' pictures at once, with only a few in memory."""

import sys
from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from tqdm import tqdm

from coherence_eval.data.dataset import Entry
from coherence_eval.engine.loop_thread import picture_threads

REMEMBERED_PICTURES = 4096
"""Items may share pictures, and what was found out about the latest ones is kept."""

_AT_ONCE = 128

Result = TypeVar("Result")


def for_each(entries: Sequence[Entry], work: Callable[[Entry], Result], doing: str) -> Generator[tuple[Entry, Result]]:
    bar = tqdm(desc=doing, total=len(entries), unit="item", disable=not sys.stderr.isatty(), leave=False)
    with bar, picture_threads() as pool:
        for start in range(0, len(entries), _AT_ONCE):
            some = entries[start : start + _AT_ONCE]
            yield from zip(some, pool.map(work, some), strict=True)
            bar.update(len(some))
