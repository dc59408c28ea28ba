"""Fitting tables to the page of a two-column paper. Lengths are in points."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.latex_text import line_count, longest_word, width

# A little less than the text of \documentclass[twocolumn]{article}, which leaves room for a caption.
PAGE_WIDTH, PAGE_HEIGHT = 464, 510
NOTE_SIZE = 7
BOLD = 1.17
_COLUMN_WIDTH = 222
_LEAST_GAP = {9: 9, 8: 6, 7: 4}
"""Between columns, by the size of the type."""
_WIDEST_GAP = 30
_WIDEST_NAME, _WIDEST_FIGURE, _WIDEST_HEADING, _WIDEST_WORD = 230, 150, 90, 62


@dataclass(frozen=True)
class Fit:
    table: Table
    size: int
    intervals_beside: bool
    panels: list[dict[int, float]]
    """The width of each column of each. All of them begin with the table's text columns."""

    def gap(self, panel: dict[int, float], room: float) -> float:
        """The space between columns that spreads the panel over the room."""
        even = (room - sum(panel.values())) / max(1, len(panel) - 1)
        return max(_LEAST_GAP[self.size], min(_WIDEST_GAP, even))

    @property
    def natural_width(self) -> float:
        return max(sum(panel.values()) + 12 * (len(panel) - 1) for panel in self.panels)

    def height(self, room: float) -> float:
        """An estimate."""
        table, total = self.table, 0.0
        for panel in self.panels:
            lines = len(table.headings) * 1.4 + 1.5 * any(table.spans) + self._lines(table.header, panel)
            for index, row in enumerate(table.rows):
                is_under = index in table.intervals and not self.intervals_beside
                lines += max(self._lines(row, panel) - 0.15 * is_under, 1 + 0.85 * is_under)
            total += lines * leading(self.size) + 16
        return total + line_count(" ".join(table.footnotes), NOTE_SIZE, room) * leading(NOTE_SIZE) + 20

    def _lines(self, row: list[str], panel: dict[int, float]) -> int:
        return max(line_count(row[column], self.size, room) for column, room in panel.items())


def leading(size: int) -> float:
    return size + 1.5


def interval_size(size: int) -> int:
    return max(6, size - 2)


def fit_page(tables: Sequence[Table]) -> list[Fit]:
    """In the largest type that fits. Where they are too tall together, intervals move beside their scores."""
    for largest, beside in ((9, False), (8, False), (8, True), (7, True)):
        fits = [_fit(table, largest, intervals_beside=False) for table in tables]
        if beside:
            fits = [
                min(fit, _fit(fit.table, largest, intervals_beside=True), key=lambda one: one.height(PAGE_WIDTH))
                for fit in fits
            ]
        if not is_too_tall(fits):
            break
    return fits


def common_width(fits: Sequence[Fit]) -> float:
    """That of the widest table, so that stacked ones line up. A narrow one still fits one column of the page."""
    return min(PAGE_WIDTH, max([_COLUMN_WIDTH, *(fit.natural_width for fit in fits)]))


def is_too_tall(fits: Sequence[Fit]) -> bool:
    return sum(fit.height(common_width(fits)) for fit in fits) > PAGE_HEIGHT


def spans_of(table: Table, columns: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each heading over columns, with its columns. A column under none stands alone."""
    runs = groupby(columns, lambda column: (table.span(column), table.span(column) or column))
    return [(span, list(within)) for (span, _), within in runs]


def _fit(table: Table, largest: int, *, intervals_beside: bool) -> Fit:
    """The fewest panels, and then the largest type."""
    sizes = range(largest, min(_LEAST_GAP) - 1, -1)
    cells = {size: _cell_widths(table, size, intervals_beside) for size in sizes}
    blocks = [
        block
        for _, columns in spans_of(table, range(table.text_columns, len(table.header)))
        for block in ([columns] if sum(cells[largest][c] + 9 for c in columns) < 280 else [[c] for c in columns])
    ]
    for count in range(1, max(1, len(blocks)) + 1):
        cuts = pairwise(-(-len(blocks) * index // count) for index in range(count + 1))
        parts = [[column for block in blocks[start:end] for column in block] for start, end in cuts]
        for size in sizes:
            least_name = 150 if size > 7 else 66 if count == 1 else 100
            panels = [_panel(table, part, cells[size], size, least_name) for part in parts]
            if all(_spare(panel, size) >= 0 for panel in panels):
                return Fit(table, size, intervals_beside, panels)
    return Fit(table, size, intervals_beside, panels)


def _cell_widths(table: Table, size: int, intervals_beside: bool) -> list[float]:
    widths = [1.0] * len(table.header)
    for index, row in enumerate(table.rows):
        for column, cell in enumerate(row):
            own = width(cell, size) * (BOLD if table.places.get((index, column)) == 1 else 1)
            interval = width(table.intervals[index][column], interval_size(size)) if index in table.intervals else 0
            both = own + interval + 3.5 * bool(interval) if intervals_beside else max(own, interval)
            widths[column] = max(widths[column], both)
    return widths


def _panel(table: Table, figures: list[int], cells: list[float], size: int, least_name: float) -> dict[int, float]:
    """Headings wrap before names do."""
    names = {
        column: min(_WIDEST_NAME, max(cells[column], width(table.header[column], size)))
        for column in range(table.text_columns)
    }
    for measure, widest in ((width, _WIDEST_HEADING), (longest_word, _WIDEST_WORD)):
        panel = dict(names)
        for span, columns in spans_of(table, figures):
            own = [
                max(min(cells[c], _WIDEST_FIGURE), min(measure(table.header[c], size), widest) + 0.5) for c in columns
            ]
            lacking = min(measure(span, size), widest) + 0.5 - sum(own) - _LEAST_GAP[size] * (len(own) - 1)
            panel |= {column: one + max(0, lacking) / len(own) for column, one in zip(columns, own, strict=True)}
        if _spare(panel, size) >= 0:
            return panel
    cap = max(names.values(), default=0)
    while _spare(panel, size) < 0 and (cap := cap - 2) >= least_name:
        panel |= {column: min(one, cap) for column, one in names.items()}
    return panel


def _spare(panel: dict[int, float], size: int) -> float:
    return PAGE_WIDTH - sum(panel.values()) - _LEAST_GAP[size] * (len(panel) - 1)
