"""Reading a small CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from coherence_eval.files import read_text
from coherence_eval.problems import UsageError

BLANKS = ("", "none", "null", "na", "n/a", "nan", "-")
_MAX_CSV_BYTES = 100 * 2**20


def column_name(name: str) -> str:
    return "_".join(name.lower().split())


def number_in(text: str) -> float | None:
    """With a decimal point or comma. None for any other text."""
    is_number = re.fullmatch(r"[-+]?[0-9]{1,6}(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,2})?", text)
    return float(text.replace(",", ".")) if is_number else None


def csv_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line."""
    if path.stat().st_size > _MAX_CSV_BYTES:
        raise UsageError(
            f"{path} is over the limit of {_MAX_CSV_BYTES // 2**20} MB: keep only the columns that are needed"
        )
    text = read_text(path)
    head = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t|", key=head.count), skipinitialspace=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise UsageError(f"{path}:{reader.line_num}: {error}: save it again as CSV") from None
    # Excel's "sep=;" line, or a title, has one cell.
    rows = rows[next((i for i, (_, cells) in enumerate(rows) if sum(bool(cell.strip()) for cell in cells) > 1), 0) :]
    header = rows[0][1] if rows else []
    named = [column_name(name) for name in header if name.strip()]
    if len(set(named)) < len(named):
        raise UsageError(f"{path}:{rows[0][0]}: two columns have the same name: rename one")
    for line, cells in rows[1:]:
        if any(map(str.strip, cells[len(header) :])):
            raise UsageError(
                f"{path}:{line}: the row has more cells than the header: quote any value that contains the separator"
            )
        yield line, dict(zip(header, cells, strict=False))
