"""Tables as one box of LaTeX, which is no float and needs only booktabs."""

from collections.abc import Iterator, Sequence

from coherence_eval.analysis.formats import BOLD_AND_UNDERLINED
from coherence_eval.analysis.latex_fit import BOLD, NOTE_SIZE, Fit, common_width, interval_size, leading, spans_of
from coherence_eval.analysis.latex_text import breakable, escape, line_count, width
from coherence_eval.problems import printable

_START = r"""% Needs \usepackage{booktabs}
\begingroup\setbox0=\hbox{\frenchspacing
\begin{tabular}{@{}l@{}}"""
_END = r"""\end{tabular}}%
% With graphicx, it shrinks to a page that is too small for it.
\ifdefined\resizebox
\ifdim\wd0>\linewidth \setbox0=\hbox{\resizebox{\linewidth}{!}{\box0}}\fi
\ifdim\dimexpr\ht0+\dp0\relax>0.93\textheight \setbox0=\hbox{\resizebox*{!}{0.93\textheight}{\box0}}\fi
\fi\noindent\box0\endgroup"""
_PLACES = {1: r"\textbf", 2: r"\underline"}


def as_latex(fits: Sequence[Fit]) -> str:
    """One table leaves its title to the user's caption. Several are stacked, each under its own."""
    room = common_width(fits)
    tables = ("\n".join(_table(fit, room, is_titled=len(fits) > 1)) for fit in fits)
    return "\n".join([_START, "\n\\noalign{\\vskip 8pt}\n".join(tables), _END])


def _table(fit: Fit, room: float, *, is_titled: bool) -> Iterator[str]:
    table = fit.table
    yield from (f"% {printable(line)}" for line in (table.title, *table.all_notes))
    if is_titled:
        title = breakable(table.title, fit.size, room / BOLD)
        yield rf"\parbox[b]{{{room:.1f}pt}}{{{_type(fit.size)}\bfseries\raggedright {title}}} \\"
    for panel in fit.panels:
        yield from _panel(fit, panel, fit.gap(panel, room))
        yield r"\noalign{\vskip 3pt}"
    if footnotes := [*table.footnotes, *[BOLD_AND_UNDERLINED] * bool(table.places)]:
        yield rf"\parbox[t]{{{room:.1f}pt}}{{{_type(NOTE_SIZE)}\raggedright"
        yield from (breakable(note, NOTE_SIZE, room) for note in footnotes)
        yield r"\par} \\"


def _panel(fit: Fit, panel: dict[int, float], gap: float) -> Iterator[str]:
    table, size = fit.table, fit.size
    sides = {column: "l" if column < table.text_columns else "r" for column in panel}
    yield rf"{_type(size)}\setlength{{\tabcolsep}}{{{gap / 2:.2f}pt}}\renewcommand{{\arraystretch}}{{1}}%"
    if table.intervals:
        yield rf"\def\interval{{{_type(interval_size(size))}}}%"
    yield rf"\begin{{tabular}}{{@{{}}{''.join(sides.values())}@{{}}}}"
    yield r"\toprule"
    if any(map(table.span, panel)):
        yield from _spans(fit, panel, gap)
    yield _row([_wrapped(table.header[column], size, room, "b", sides[column]) for column, room in panel.items()])
    for index in range(len(table.rows)):
        if index == 0 or index in table.headings:
            yield r"\midrule"
        if heading := table.headings.get(index):
            room = sum(panel.values()) + gap * (len(panel) - 1)
            text = _wrapped(heading, size, room / 1.1, "t", "l")
            yield rf"\multicolumn{{{len(panel)}}}{{@{{}}l@{{}}}}{{\textit{{{text}}}}} \\"
        yield from _scores(fit, panel, index, sides)
    yield r"\bottomrule"
    yield r"\end{tabular} \\"


def _spans(fit: Fit, panel: dict[int, float], gap: float) -> Iterator[str]:
    cells, rules, start = [], [], 1
    for span, columns in spans_of(fit.table, list(panel)):
        end, side = start + len(columns) - 1, "c" if len(columns) > 1 else "r"
        text = _wrapped(span, fit.size, sum(panel[column] + gap for column in columns) - gap, "b", side)
        edge, trim = ("@{}", "") if end == len(panel) else ("", r"r{\tabcolsep}")
        cells.append(rf"\multicolumn{{{len(columns)}}}{{{side}{edge}}}{{{text}}}" if span else "")
        rules += [rf"\cmidrule(l{{\tabcolsep}}{trim}){{{start}-{end}}}"] * bool(span)
        start = end + 1
    yield _row(cells)
    yield " ".join(rules)


def _scores(fit: Fit, panel: dict[int, float], index: int, sides: dict[int, str]) -> Iterator[str]:
    table, cells = fit.table, []
    intervals = [table.intervals[index][column] for column in panel] if index in table.intervals else []
    small = [rf"{{\interval {escape(interval)}}}" if interval else "" for interval in intervals]
    is_under = bool(small) and not fit.intervals_beside
    for column, room in panel.items():
        text = table.rows[index][column]
        cell = _wrapped(text, fit.size, room, "t", sides[column])
        if place := table.places.get((index, column)):
            score, space, marks = text.partition(" ")
            cell = f"{_PLACES[place]}{{{escape(score)}}}{space}{escape(marks)}"
        elif is_under and column < table.text_columns and line_count(text, fit.size, room) == 2:
            cell = rf"\smash{{{cell}}}"  # Its second line stands beside the intervals.
        cells.append(cell)
    if small and not is_under:
        cells = [f"{cell} {interval}".strip() for cell, interval in zip(cells, small, strict=True)]
    yield _row(cells)
    if is_under:
        yield r"\noalign{\vskip -1.5pt}"
        yield _row(small)


def _row(cells: Sequence[str]) -> str:
    line = " & ".join(cells)
    # A row that begins with [ or * would be read as an argument of the line break before it.
    return r"\relax " * line.startswith(("[", "*")) + line + r" \\"


def _wrapped(text: str, size: int, room: float, baseline: str, side: str) -> str:
    if width(text, size) <= room:
        return escape(text)
    alignment = {"l": r"\raggedright", "c": r"\centering", "r": r"\raggedleft"}[side]
    return rf"\parbox[{baseline}]{{{room:.1f}pt}}{{{alignment}\strut {breakable(text, size, room)}\strut}}"


def _type(size: int) -> str:
    return rf"\fontsize{{{size}}}{{{leading(size):g}}}\selectfont"
