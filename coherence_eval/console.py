"""Notes and progress, on stderr. A console that has gone away must not stop a run."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from coherence_eval.problems import printable

Step = TypeVar("Step")
TERMINAL_DELAY, LOG_DELAY = 1, 5

_quiet = ContextVar("quiet", default=False)
_subject = ContextVar("subject", default="")


class Console:
    """A stream that drops what it cannot write."""

    def __getattr__(self, name: str) -> object:
        return getattr(sys.stderr, name)

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            if not _quiet.get():
                sys.stderr.write(text)
                sys.stderr.flush()

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        with suppress(ValueError, AttributeError):
            return sys.stderr.isatty()
        return False


def about(line: str) -> str:
    """Under `speaking_of`, the line with its subject."""
    return printable(f"[{subject}] {line}" if line and (subject := _subject.get()) else line)


@contextmanager
def speaking_of(subject: str) -> Iterator[None]:
    """For one of several runs whose lines mingle."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def bar_settings(name: str, unit: str) -> dict[str, Any]:
    """What every tqdm bar of ours shares. A log is written to less often than a terminal."""
    console = Console()
    interval = 0.2 if console.isatty() else 15
    place = None if console.isatty() else 0  # A suite's bars would otherwise move the cursor in a log.
    return {"desc": about(name), "unit": unit, "file": console, "mininterval": interval, "position": place}


def progress(steps: Iterable[Step], name: str, unit: str, total: int | None = None) -> Iterator[Step]:
    """With a bar that appears only once they have taken a while."""
    from tqdm import tqdm

    delay = TERMINAL_DELAY if Console().isatty() else LOG_DELAY
    yield from tqdm(steps, total=total, delay=delay, **bar_settings(name, unit))


def say(*lines: object) -> None:
    Console().write("".join(f"{about(str(line))}\n" for line in lines))


@contextmanager
def quietly(quiet: bool) -> Iterator[None]:
    token = _quiet.set(quiet)
    try:
        yield
    finally:
        _quiet.reset(token)
