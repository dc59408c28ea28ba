"""Notes and progress, on stderr. A console that has gone away must not stop a run."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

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


def progress(steps: Iterable[Step], name: str, unit: str, total: int | None = None) -> Iterator[Step]:
    """With a bar that appears only once they have taken a while. A log gets it later, and less often."""
    from tqdm import tqdm

    console = Console()
    delay, interval = (TERMINAL_DELAY, 0.2) if console.isatty() else (LOG_DELAY, 15)
    place = None if console.isatty() else 0  # A suite's bars would otherwise move the cursor in a log.
    yield from tqdm(
        steps, about(name), total, file=console, unit=unit, delay=delay, mininterval=interval, position=place
    )


def say(*lines: object) -> None:
    Console().write("".join(f"{about(str(line))}\n" for line in lines))


@contextmanager
def quietly(quiet: bool) -> Iterator[None]:
    token = _quiet.set(quiet)
    try:
        yield
    finally:
        _quiet.reset(token)
