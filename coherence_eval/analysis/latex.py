"""Tables as a box of LaTeX, which is no float and needs only booktabs."""

from collections.abc import Iterator, Sequence

from coherence_eval.analysis.formats import BOLD_AND_UNDERLINED
from coherence_eval.analysis.latex_fit import BOLD, NOTE_SIZE, Fit, common_width, interval_size, leading, spans_of
from coherence_eval.analysis.latex_text import breakable, escape, line_count, width
from coherence_eval.problems import printable

_START = r"""\begingroup\setbox0=\hbox{\frenchspacing
\begin{tabular}{@{}l@{}}"""
_END = r"""\end{tabular}}%
% With graphicx, it shrinks to a page that is too small for it.
\ifdefined\resizebox
\ifdim\wd0>\linewidth \setbox0=\hbox{\resizebox{\linewidth}{!}{\box0}}\fi
\ifdim\dimexpr\ht0+\dp0\relax>0.93\textheight \setbox0=\hbox{\resizebox*{!}{0.93\textheight}{\box0}}\fi
\fi\noindent\box0\endgroup"""
# A float cannot break across pages, so what it has no room for is handed to floats that follow it.
_SEVERAL_PAGES = r"""% This is taller than a page. In a table or table*, each \nextpage follows in a float of its own.
\begingroup\long\def\nextpage#1{\\#1}%
\ifinner\else\long\def\nextpage#1{\end{tabular}\par\noindent\begin{tabular}{@{}l@{}}#1}\fi
\def\follow#1{\edef\here{\csname @currenvir\endcsname}\def\there{#1}\ifx\here\there
\long\def\nextpage##1{\AddToHookNext{env/#1/after}{\begin{#1}\centering##1\end{#1}}}\fi}%
\ifdefined\AddToHookNext\follow{table}\follow{table*}\fi
\noindent\begin{tabular}{@{}l@{}}"""
_PLACES = {1: r"\textbf", 2: r"\underline"}


def as_latex(pages: Sequence[Sequence[Fit]]) -> str:
    """One table leaves its title to the user's caption. Several are stacked, each under its own."""
    fits = [fit for page in pages for fit in page]
    room, are_several = common_width(fits), sum(not fit.is_continued for fit in fits) > 1

    def box(page: Sequence[Fit]) -> str:
        tables = ("\n".join(_table(fit, room, is_titled=are_several or fit.is_continued)) for fit in page)
        return "\n".join([_START, "\n\\noalign{\\vskip 8pt}\n".join(tables), _END])

    first, *rest = map(box, pages)
    following = (f"\\nextpage{{{page}}}%" for page in rest)
    lines = [_SEVERAL_PAGES, f"{first}%", *following, r"\end{tabular}\endgroup"] if rest else [first]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines])


def _table(fit: Fit, room: float, *, is_titled: bool) -> Iterator[str]:
    table = fit.table
    if not fit.is_continued:
        yield from (f"% {printable(line)}" for line in (table.title, *table.all_notes))
    if is_titled:
        title = breakable(table.title + " (continued)" * fit.is_continued, fit.size, room / BOLD)
        yield rf"\parbox[b]{{{room:.1f}pt}}{{{_type(fit.size)}\bfseries\raggedright {title}}} \\"
    for panel in fit.panels:
        yield from _panel(fit, panel, fit.gap(panel, room))
        yield r"\noalign{\vskip 4pt}"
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
    for index in fit.rows:
        if index == fit.rows.start or index in table.headings:
            yield r"\midrule"
        if heading := fit.heading(index):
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
    name_lines = 0
    is_under = bool(small) and not fit.intervals_beside
    for column, room in panel.items():
        text = table.rows[index][column]
        cell = _wrapped(text, fit.size, room, "t", sides[column])
        if place := table.places.get((index, column)):
            score, space, marks = text.partition(" ")
            cell = f"{_PLACES[place]}{{{escape(score)}}}{space}{escape(marks)}"
        elif is_under and column < table.text_columns and (lines := line_count(text, fit.size, room)) > 1:
            cell = rf"\smash{{{cell}}}"  # Its other lines stand beside the intervals, which stay under their scores.
            name_lines = max(name_lines, lines)
        cells.append(cell)
    if small and not is_under:
        cells = [f"{cell} {interval}".strip() for cell, interval in zip(cells, small, strict=True)]
    yield _row(cells)
    if is_under:
        yield r"\noalign{\vskip -1pt}"
        yield _row(small)
    if name_lines > 2:
        yield rf"\noalign{{\vskip {(name_lines - 2) * leading(fit.size) + 1:g}pt}}"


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
