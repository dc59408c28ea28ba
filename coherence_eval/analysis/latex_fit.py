"""Fitting tables to the page of a two-column paper. Lengths are in points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from coherence_eval.analysis.formats import BOLD_AND_UNDERLINED, Table
from coherence_eval.analysis.latex_text import line_count, longest_word, width

# A little less than the text of \documentclass[twocolumn]{article}, which leaves room for a caption.
PAGE_WIDTH, PAGE_HEIGHT = 464, 510
NOTE_SIZE = 7
BOLD = 1.17
_COLUMN_WIDTH = 222
_LEAST_GAP = {9: 9, 8: 6, 7: 4}
"""Between columns, by the size of the type."""
_WIDEST_GAP = 60
_FEWEST_ROWS = 8
_WIDEST_NAME, _WIDEST_FIGURE, _WIDEST_HEADING, _WIDEST_WORD = 230, 150, 90, 62


@dataclass(frozen=True)
class Fit:
    table: Table
    size: int
    intervals_beside: bool
    panels: list[dict[int, float]]
    """The width of each column of each. All of them begin with the table's text columns."""
    rows: range
    is_continued: bool = False
    """It is not the first part of a table that is taller than a page."""

    def heading(self, row: int) -> str:
        """A part that begins among the rows of a heading repeats it."""
        if row == self.rows.start:
            row = max((index for index in self.table.headings if index <= row), default=row)
        return self.table.headings.get(row, "")

    def gap(self, panel: dict[int, float], room: float) -> float:
        """The space between columns that spreads the panel over the room."""
        even = (room - sum(panel.values())) / max(1, len(panel) - 1)
        return max(_LEAST_GAP[self.size], min(_WIDEST_GAP, even))

    @property
    def natural_width(self) -> float:
        return max(sum(panel.values()) + 12 * (len(panel) - 1) for panel in self.panels)

    def height(self, room: float) -> float:
        """With its title, rules and footnotes. It errs on the tall side."""
        table, line, total = self.table, leading(self.size), 0.0
        for panel in self.panels:
            total += 18 + line * self._lines(table.header, panel)
            if spans := [(span, columns) for span, columns in spans_of(table, list(panel)) if span]:
                total += 6 + line * max(line_count(s, self.size, sum(map(panel.__getitem__, c))) for s, c in spans)
            for index in self.rows:
                is_under = index in table.intervals and not self.intervals_beside
                lines = self._lines(table.rows[index], panel)
                total += (line + 5.5) * bool(self.heading(index)) + 0.7 * bool(table.places)
                total += line * (max(1, lines - 1) if is_under else lines) + (line - 1) * is_under
        notes = " ".join([*table.footnotes, BOLD_AND_UNDERLINED * bool(table.places)])
        return total + line_count(notes, NOTE_SIZE, room) * leading(NOTE_SIZE) + line + 10

    def _lines(self, row: list[str], panel: dict[int, float]) -> int:
        return max(line_count(row[column], self.size, room) for column, room in panel.items())


def leading(size: int) -> float:
    return size + 1.5


def interval_size(size: int) -> int:
    return max(6, size - 2)


def fit_pages(tables: Sequence[Table]) -> list[list[Fit]]:
    """The fewest pages and parts, and then the largest type. Intervals move beside their scores to save a page."""
    choices = []
    for largest, may_be_beside in ((9, False), (8, False), (8, True), (7, True)):
        fits = [
            min(
                (_fit(table, largest, intervals_beside=beside) for beside in sorted({False, may_be_beside})),
                key=lambda fit: fit.height(PAGE_WIDTH),
            )
            for table in tables
        ]
        choices.append(_pages(fits))
        if len(choices[-1]) == 1:
            break
    return min(choices, key=lambda pages: (len(pages), sum(map(len, pages))))


def common_width(fits: Sequence[Fit]) -> float:
    """That of the widest table, so that stacked ones line up. A narrow one still fits one column of the page."""
    return min(PAGE_WIDTH, max([_COLUMN_WIDTH, *(fit.natural_width for fit in fits)]))


def spans_of(table: Table, columns: Sequence[int]) -> list[tuple[str, list[int]]]:
    """Each heading over columns, with its columns. A column under none stands alone."""
    runs = groupby(columns, lambda column: (table.span(column), table.span(column) or column))
    return [(span, list(within)) for (span, _), within in runs]


def _pages(fits: Sequence[Fit]) -> list[list[Fit]]:
    room = common_width(fits)
    pages: list[list[Fit]] = [[]]
    for fit in fits:
        for index, part in enumerate(_parts(fit, room)):
            if pages[-1] and sum(one.height(room) for one in (*pages[-1], part)) > PAGE_HEIGHT:
                pages.append([])
            pages[-1].append(replace(part, is_continued=index > 0))
    return pages


def _parts(fit: Fit, room: float) -> Iterator[Fit]:
    """A table that is taller than a page is halved: between its panels, or else between its rows."""
    panels, rows = (len(fit.panels) + 1) // 2, (len(fit.rows) + 1) // 2
    if fit.height(room) <= PAGE_HEIGHT or (len(fit.panels) == 1 and len(fit.rows) < _FEWEST_ROWS):
        yield fit
    elif len(fit.panels) > 1:
        yield from _parts(replace(fit, panels=fit.panels[:panels]), room)
        yield from _parts(replace(fit, panels=fit.panels[panels:]), room)
    else:
        yield from _parts(replace(fit, rows=fit.rows[:rows]), room)
        yield from _parts(replace(fit, rows=fit.rows[rows:]), room)


def _fit(table: Table, largest: int, *, intervals_beside: bool) -> Fit:
    """The fewest panels, and then the largest type."""
    sizes = range(largest, min(_LEAST_GAP) - 1, -1)
    cells = {size: _cell_widths(table, size, intervals_beside) for size in sizes}
    blocks: list[list[int]] = []
    for _, columns in spans_of(table, range(table.text_columns, len(table.header))):
        # The columns under one heading stay together, if a panel can hold them.
        alone = _panel(table, columns, cells[sizes[-1]], sizes[-1], _least_name(table, sizes[-1], 2))
        blocks += [columns] if _spare(alone, sizes[-1]) >= 0 else [[column] for column in columns]
    for count in range(1, max(1, len(blocks)) + 1):
        cuts = pairwise(-(-len(blocks) * index // count) for index in range(count + 1))
        parts = [[column for block in blocks[start:end] for column in block] for start, end in cuts]
        for size in sizes:
            panels = [_panel(table, part, cells[size], size, _least_name(table, size, count)) for part in parts]
            if all(_spare(panel, size) >= 0 for panel in panels):
                return Fit(table, size, intervals_beside, panels, range(len(table.rows)))
    return Fit(table, size, intervals_beside, panels, range(len(table.rows)))


def _least_name(table: Table, size: int, panels: int) -> float:
    """How narrow wrapping may make a text column. It is worth much to save a second panel, but not larger type."""
    wanted = 150 if size > min(_LEAST_GAP) else 66 if panels == 1 else 100
    return min(wanted, _WIDEST_NAME / max(1, table.text_columns))


def _cell_widths(table: Table, size: int, intervals_beside: bool) -> list[float]:
    widths = [1.0] * len(table.header)
    for index, row in enumerate(table.rows):
        for column, cell in enumerate(row):
            own = width(cell, size) * (BOLD if table.places.get((index, column)) == 1 else 1)
            interval = width(table.intervals[index][column], interval_size(size)) if index in table.intervals else 0
            both = own + interval + 7 * bool(interval) if intervals_beside else max(own, interval)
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
