"""Tables as text, Markdown, CSV, TSV, JSON and PNG. In each, a name stays text."""

import csv
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import groupby, zip_longest
from typing import Any

from tabulate import tabulate

from coherence_eval.files import Json, json_line
from coherence_eval.problems import printable, spreadsheet_cell

BOLD_AND_UNDERLINED = "The best score is in bold, and the second is underlined."
_NUMBERED = "(1) marks the best score, and (2) the second."
_CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "WenQuanYi Micro Hei")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """These come first and align left."""
    footnotes: list[str] = field(default_factory=list)
    """What the figures must not be shown without. LaTeX prints these, and keeps the notes as comments."""
    _: KW_ONLY
    spans: Sequence[str] = ()
    """The heading over each column's own. Neighbours with the same one share it."""
    headings: Mapping[int, str] = field(default_factory=dict)
    """The heading before a row, by the row's index."""
    intervals: Mapping[int, list[str]] = field(default_factory=dict)
    """What stands under the cells of a row, by the row's index."""
    places: Mapping[tuple[int, int], int] = field(default_factory=dict)
    """1 for the best score and 2 for the second, by row and column. The score is the first word of its cell."""

    @property
    def all_notes(self) -> list[str]:
        return [*self.footnotes, *self.notes]

    def span(self, column: int) -> str:
        return self.spans[column] if self.spans else ""


def as_text(tables: Sequence[Table]) -> str:
    def text(table: Table) -> str:
        rows = _rows(table, printable, {1: "(1) {}", 2: "(2) {}"})
        grid = iter(_grid(table, [row for row in rows if isinstance(row, list)], "simple", printable).split("\n"))
        # A heading is no cell, so that it does not widen the first column.
        lines = [next(grid), next(grid), *(f"{row}:" if isinstance(row, str) else next(grid) for row in rows)]
        notes = [*[_NUMBERED] * bool(table.places), *table.all_notes]
        return "\n".join([printable(table.title), *lines, *map(printable, notes)])

    return "\n\n".join(map(text, tables))


def as_markdown(tables: Sequence[Table]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>|&~$]|\](?=[(\[])", r"\\\g<0>", printable(text))

    def paragraph(note: str) -> str:
        """A note may begin with a name, which must not start a heading, a list or a link's definition."""
        return re.sub(r"^(?:\d+(?=[.)] )|(?=[#+-]|\[[^]]*]:))", r"\g<0>\\", escape(note).strip())

    def markdown(table: Table) -> str:
        rows = [
            [f"*{row.strip()}*", *[""] * (len(table.header) - 1)] if isinstance(row, str) else row
            for row in _rows(table, escape, {1: "**{}**", 2: "<ins>{}</ins>"})
        ]
        notes = [*[BOLD_AND_UNDERLINED] * bool(table.places), *table.all_notes]
        return "\n\n".join([f"**{escape(table.title)}**", _grid(table, rows, "pipe", escape), *map(paragraph, notes)])

    return "\n\n".join(map(markdown, tables))


def as_json(records: Sequence[Json] | Json) -> str:
    return json_line(records, indent=2).decode().rstrip()


def joined(records: Sequence[Json], last: Sequence[Json]) -> list[Json]:
    """Each record with its last fields. Where a user's own metric has the name of one, the metric keeps it."""
    return [record | more | record for record, more in zip_longest(records, last, fillvalue=Json())]


def as_delimited(records: Sequence[Json], delimiter: str, last: Sequence[Json] = ()) -> str:
    """`last` has more fields of each record. Their columns follow all the others, even those of a later record."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    rows = [_flat(record) for record in joined(records, last)]
    names = list(dict.fromkeys(name for record in (*records, *last) for name in _flat(record)))
    writer.writerow(map(spreadsheet_cell, names))
    writer.writerows([spreadsheet_cell(row.get(name)) for name in names] for row in rows)
    return text.getvalue().removesuffix("\n")


def text_style() -> dict[str, Any]:
    """Matplotlib's settings under which a name stays text, and Chinese has a font if one is installed."""
    from matplotlib import font_manager

    installed = font_manager.get_font_names()
    return {"text.parse_math": False, "font.family": ["DejaVu Sans", *(f for f in _CHINESE_FONTS if f in installed)]}


def as_png(tables: Sequence[Table]) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    heights = [_rule_heights(table)[-1] + len(_note_lines(table)) * 0.7 + 0.7 for table in tables]
    widths = [[width + 3 for width in _column_widths(table)] for table in tables]
    with rc_context(text_style()), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        figure = Figure(figsize=(max(map(sum, widths)) * 0.088, sum(heights) * 0.3))
        axes = figure.subplots(len(tables), squeeze=False, height_ratios=heights)[:, 0]
        figure.subplots_adjust(0, 0, 1, 1, hspace=0)
        for table, panel, height, columns in zip(tables, axes, heights, widths, strict=True):
            panel.set(xlim=(0, max(map(sum, widths))), ylim=(height, 0))
            _draw(table, panel, columns)
        figure.savefig(
            png := io.BytesIO(),
            format="png",
            dpi=min(200, 30_000 / max(figure.get_size_inches())),
            bbox_inches="tight",
            pad_inches=0.3,
        )
    return png.getvalue()


def _draw(table: Table, panel: Any, widths: list[int]) -> None:
    def write(row: Sequence[str], y: float, places: Sequence[int | None] = (), **look: Any) -> None:
        for column, (cell, place) in enumerate(zip_longest(row, places)):
            left = column < table.text_columns
            x = sum(widths[:column]) + (0 if left else widths[column] / 2)
            weight = {"weight": "bold"} if place == 1 else {}
            panel.text(x, y, cell, ha="left" if left else "center", va="center", **look, **weight)
            if place == 2:
                start = x - _width(cell) * 0.48
                panel.hlines(y + 0.28, start, start + len(cell.split()[0]) * 0.96, colors="#222", linewidths=0.8)

    panel.axis("off")
    panel.text(0, 0.4, printable(table.title), size=13, weight="bold", va="center")
    _, y, end = rules = _rule_heights(table)
    panel.hlines(rules, 0, sum(widths), colors="#222", linewidths=[1.2, 0.6, 1.2])
    for span, within in groupby(range(len(widths)), table.span):
        if span and (columns := list(within)):
            left, right = sum(widths[: columns[0]]), sum(widths[: columns[-1] + 1])
            panel.text((left + right) / 2, 1.55, printable(span), size=10, weight="bold", ha="center", va="center")
            panel.hlines(2, left + 0.7, right - 0.7, colors="#222", linewidths=0.5)
    names, figures = table.header[: table.text_columns], table.header[table.text_columns :]
    header = [*map(printable, names), *("\n".join(printable(cell).rsplit(" ", 1)) for cell in figures)]
    write(header, y - 0.8, size=10, weight="bold")
    y -= 0.3
    for index, row in enumerate(table.rows):
        if index in table.headings:
            panel.text(0, y := y + 1, printable(table.headings[index]), size=10, style="italic", va="center")
        places = [table.places.get((index, column)) for column in range(len(row))]
        write(list(map(printable, row)), y := y + 1, places, size=10)
        if index in table.intervals:
            write(table.intervals[index], (y := y + 1) - 0.3, size=8, color="#666")
    for index, note in enumerate(_note_lines(table)):
        panel.text(0, end + 0.6 + index * 0.7, note, size=8, color="#555", va="center")


def _rule_heights(table: Table) -> list[float]:
    middle = 2.6 + any(table.spans)
    return [1, middle, middle + len(table.rows) + len(table.headings) + len(table.intervals) + 0.3]


def _note_lines(table: Table) -> list[str]:
    footnotes = [*table.footnotes, *[BOLD_AND_UNDERLINED] * bool(table.places)]
    whole = (line for note in footnotes for line in textwrap.wrap(printable(note), 160, break_on_hyphens=False))
    return [*whole, *(printable(note)[:200] for note in table.notes)]


def _column_widths(table: Table) -> list[int]:
    columns = zip(table.header, *table.rows, *table.intervals.values(), strict=True)
    spans = [table.span(column) for column in range(len(table.header))]
    return [
        max(_width(span) // spans.count(span), *map(_width, column))
        for span, column in zip(spans, columns, strict=True)
    ]


def _width(text: str) -> int:
    return len(text) + sum(ord(character) > 0x2E80 for character in text)


def _rows(table: Table, escape: Callable[[str], str], places: Mapping[int, str]) -> list[list[str] | str]:
    """Each row's cells, or a heading. `places` has the form of a best and of a second score."""
    rows: list[list[str] | str] = []
    for index, row in enumerate(table.rows):
        cells = list(map(escape, row))
        for column, cell in enumerate(cells):
            if place := table.places.get((index, column)):
                score, space, rest = cell.partition(" ")
                cells[column] = places[place].format(score) + space + rest
        rows += [escape(table.headings[index])] if index in table.headings else []
        rows += [cells, table.intervals[index]] if index in table.intervals else [cells]
    return rows


def _grid(table: Table, rows: list[list[str]], style: str, escape: Callable[[str], str]) -> str:
    align = ["left" if column < table.text_columns else "right" for column in range(len(table.header))]
    header = [escape(f"{table.span(column)} {label}".strip()) for column, label in enumerate(table.header)]
    return tabulate(rows, header, style, disable_numparse=True, colalign=align if rows else None)


def _flat(record: Json) -> Json:
    flat: Json = {}
    for name, value in record.items():
        if name == "ci" or name.endswith("_ci"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        else:
            flat[name] = "; ".join(value) if isinstance(value, list) else value
    return flat
