"""Tables as text, Markdown, LaTeX, CSV, TSV, JSON and PNG. In each, a name stays text."""

import csv
import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from tabulate import LATEX_ESCAPE_RULES, tabulate

from coherence_eval.files import Json, json_line
from coherence_eval.problems import printable, spreadsheet_cell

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

    @property
    def all_notes(self) -> list[str]:
        return [*self.footnotes, *self.notes]


def as_text(tables: Sequence[Table]) -> str:
    return "\n\n".join(
        "\n".join([printable(table.title), _grid(table, "simple", printable), *map(printable, table.all_notes)])
        for table in tables
    )


def as_markdown(tables: Sequence[Table]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_<>|&~$]|\](?=[(\[])", r"\\\g<0>", printable(text))

    return "\n\n".join(
        "\n\n".join([f"**{escape(table.title)}**", _grid(table, "pipe", escape), *map(escape, table.all_notes)])
        for table in tables
    )


def as_latex(tables: Sequence[Table]) -> str:
    def tabular(table: Table) -> str:
        # \relax keeps a row that begins with [ or * from being read as an argument of the line break before it.
        grid = _grid(table, "latex_booktabs", printable).replace("|", r"\textbar{}")
        grid = re.sub(r"(?m)^ *(?=[\[*])", r"\\relax ", grid)
        body, _, end = grid.rpartition("\n")
        comments = (f"% {printable(line)}" for line in (table.title, *table.all_notes))
        return "\n".join([*comments, body, *_latex_footnotes(table), end])

    return "% Needs \\usepackage{booktabs}\n" + "\n\n".join(map(tabular, tables))


def _latex_footnotes(table: Table) -> list[str]:
    """Rows of the tabular, so that they stay with it wherever it is put. They are wrapped, so as not to widen it."""
    rules = str.maketrans(LATEX_ESCAPE_RULES | {"|": r"\textbar{}"})
    width = max(60, sum(_column_widths(table)))
    # A flag's value may hold any character, but pdfLaTeX stops at one that it has no glyph for.
    notes = (printable(note).encode("ascii", "backslashreplace").decode() for note in table.footnotes)
    lines = (line.translate(rules) for note in notes for line in textwrap.wrap(note, width, break_on_hyphens=False))
    start = rf"\multicolumn{{{len(table.header)}}}{{l}}{{\footnotesize "
    return [start + re.sub("-(?=-)", "-{}", line) + r"} \\" for line in lines]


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

    heights = [len(table.rows) + len(_note_lines(table)) * 0.7 + 3.5 for table in tables]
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
    panel.axis("off")
    panel.text(0, 0.4, printable(table.title), size=13, weight="bold", va="center")
    for index, row in enumerate([table.header, *table.rows]):
        is_interval = index > 0 and not row[0]
        look = {"size": 8, "color": "#666"} if is_interval else {"size": 10, "weight": "normal" if index else "bold"}
        y = 1.8 if index == 0 else index + (2 if is_interval else 2.3)
        for column, cell in enumerate(row):
            left = column < table.text_columns
            x = sum(widths[:column]) + (0 if left else widths[column] / 2)
            text = printable(cell) if index or left else "\n".join(printable(cell).rsplit(" ", 1))
            panel.text(x, y, text, ha="left" if left else "center", va="center", **look)
    end = len(table.rows) + 2.8
    panel.hlines([1, 2.6, end], 0, sum(widths), colors="#222", linewidths=[1.2, 0.6, 1.2])
    for index, note in enumerate(_note_lines(table)):
        panel.text(0, end + 0.6 + index * 0.7, note, size=8, color="#555", va="center")


def _note_lines(table: Table) -> list[str]:
    whole = (line for note in table.footnotes for line in textwrap.wrap(printable(note), 160, break_on_hyphens=False))
    return [*whole, *(printable(note)[:200] for note in table.notes)]


def _column_widths(table: Table) -> list[int]:
    return [max(map(_width, column)) for column in zip(table.header, *table.rows, strict=True)]


def _width(text: str) -> int:
    return len(text) + sum(ord(character) > 0x2E80 for character in text)


def _grid(table: Table, style: str, escape: Any) -> str:
    align = ["left" if column < table.text_columns else "right" for column in range(len(table.header))]
    rows = [[escape(cell) for cell in row] for row in table.rows]
    return tabulate(
        rows, list(map(escape, table.header)), style, disable_numparse=True, colalign=align if rows else None
    )


def _flat(record: Json) -> Json:
    flat: Json = {}
    for name, value in record.items():
        if name == "ci" or name.endswith("_ci"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        else:
            flat[name] = "; ".join(value) if isinstance(value, list) else value
    return flat
