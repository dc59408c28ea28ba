"""The rows of a TSV or CSV file, as programs write it and as spreadsheets save it."""

import csv
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from coherence_eval.data.readers import Fault, Rows, is_undecoded
from coherence_eval.data.tables.cells import column_name

MAX_CELL_CHARACTERS = 64_000_000
_DELIMITERS = "\t,;|"
_KEY_COLUMNS = {"index", "id", "idx", "question"}
_MOST_TITLE_LINES = 20


def delimited_rows(path: Path, file: TextIO, picture_columns: Collection[str]) -> Rows:
    """Each with the line on which it begins."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = enumerate(file, start=1)
    found = next(
        ((number, *head) for number, line in islice(lines, _MOST_TITLE_LINES) if (head := _header(line))), None
    )
    if found is None:
        yield Fault(path, 1, "not JSON Lines or Parquet, nor a TSV or CSV file with a header that has index or id")
        return
    number, names, delimiter, is_quoted = found
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        yield Fault(path, number, f"the header has two columns named {twice}: rename one")
        return
    # Some programs leave out the empty cells at the end of a row.
    needed = {*_KEY_COLUMNS, "answer", "response", "prediction", *picture_columns}
    least = 1 + max(index for index, name in enumerate(names) if name in needed)
    for number, cells in _Records(lines, delimiter, len(names), is_quoted):
        if cells is None:
            yield Fault(path, number, "a quote is not closed, or appears inside a quoted cell without being doubled")
        elif not any(map(str.strip, cells)):
            continue
        elif any(map(is_undecoded, cells)):
            yield Fault(path, number, 'not UTF-8 text: save the file as UTF-8, which Excel calls "CSV UTF-8"')
        elif len(cells) < least or any(map(str.strip, cells[len(names) :])):
            yield Fault(path, number, f"the row has {len(cells)} cells, and the header has {len(names)}")
        else:
            yield number, dict(zip(names, [*cells, *[""] * len(names)], strict=False))


def _header(line: str) -> tuple[list[str], str, bool] | None:
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        with suppress(csv.Error):
            names = list(map(column_name, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), ())))
            if len(names) > 1 and not _KEY_COLUMNS.isdisjoint(names):
                return names, delimiter, '"' in line
    return None


class _Records:
    """The csv module's records, except that one stray quote does not swallow the rows after it."""

    def __init__(self, lines: Iterator[tuple[int, str]], delimiter: str, width: int, is_quoted: bool) -> None:
        self._lines, self._delimiter, self._width, self._is_quoted = lines, delimiter, width, is_quoted
        self._taken: list[tuple[int, str]] = []
        self._returned: deque[tuple[int, str]] = deque()

    def __iter__(self) -> Iterator[tuple[int, list[str] | None]]:
        while True:
            self._taken, cells = [], None
            with suppress(csv.Error):
                reader = csv.reader(self._feed(), delimiter=self._delimiter, strict=True, skipinitialspace=True)
                cells = next(reader, None)
            if not self._taken:
                return
            (number, first), *later = self._taken
            are_rows = not self._is_quoted and all(self._is_whole(line) for _, line in self._taken)
            if cells is None or (later and (are_rows or len(cells) != self._width)):
                if whole := [index for index, (_, line) in enumerate(later) if self._is_whole(line)]:
                    self._returned.extendleft(reversed(later[whole[0] :]))
                if (whole or not later) and not self._is_quoted and self._is_whole(first):
                    # It was typed by hand, and its quotes are text.
                    cells = first.rstrip("\n").split(self._delimiter)
                elif whole:
                    cells = None
            yield number, cells

    def _is_whole(self, line: str) -> bool:
        count = line.count(self._delimiter) + 1
        return count >= self._width if self._is_quoted else count == self._width

    def _feed(self) -> Iterator[str]:
        while line := self._returned.popleft() if self._returned else next(self._lines, None):
            self._taken.append(line)
            yield line[1]
