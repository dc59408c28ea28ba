"""The errors that users see as one line, without a traceback."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class UsageError(Exception):
    """Bad input or usage. The message says what to do next; the command line exits with 2."""


class DataError(UsageError):
    """The data is absent or unreadable, which some commands can do without."""


class RunStopped(Exception):
    """Asking further is pointless or not allowed. What was answered is kept, and the run can be resumed."""


class FunctionFailed(Exception):
    """Carries an exception of the user's own function past our handlers, to be shown or raised as it is."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def install_advice(extra: str) -> str:
    return f"run pip install 'coherence-eval[{extra}]', or in a checkout pip install -e '.[{extra}]'"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{error.name} is not installed: {install_advice(extra)}") from error


@contextmanager
def within(place: str) -> Iterator[None]:
    """Says where in a file a `UsageError` has its cause."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Empty where none of the known names is close."""
    names = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), names, n=1)
    return f"did you mean {names[close[0]]}?" if close else ""


def listed(names: Sequence[str], most: int | None = 4) -> str:
    """A, B and C; or A, B, C and 5 more."""
    names = [*names[: most - 1], f"{len(names) - most + 1} more"] if most and len(names) > most else names
    comma = "; " if any("," in name for name in names) else ", "
    return " and ".join(filter(None, (comma.join(names[:-1]), names[-1])))


def several(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def file_trouble(error: OSError) -> str:
    return f"{error.filename or 'a file'}: {error.strerror or error}: check the path and the disk"


def one_line(message: object, limit: int = 600) -> str:
    text = " ".join(printable(str(message)[: limit * 4]).split())
    return text if len(text) <= limit else text[:limit] + "..."


def printable(text: str) -> str:
    """One line without control characters, which could redraw a terminal or split a table's row."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", " ", text)


def spreadsheet_cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
