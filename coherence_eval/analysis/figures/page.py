"""A chart with its title, legend and notes, at a paper's width, as a file."""

import io
import warnings
from collections.abc import Sequence
from math import ceil
from pathlib import Path

from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy import array_split

from coherence_eval.analysis.figures.charts import ScoreChart, ShareChart
from coherence_eval.analysis.figures.file_formats import METADATA, figure_format
from coherence_eval.analysis.figures.looks import NORMAL, SMALL, text_width, wrap
from coherence_eval.analysis.figures.score_plot import draw_scores
from coherence_eval.analysis.figures.share_plot import draw_shares
from coherence_eval.analysis.formats import text_style
from coherence_eval.console import say
from coherence_eval.files import write_atomically

# In inches.
WIDTHS = {"column": 3.25, "page": 6.75}
_MARGIN = 0.06
_LEGEND_KEY = 0.5

_DPI = 300
_STYLE = {
    "font.size": SMALL,
    # Text is then as wide in a PNG as it was measured, and as in the other formats.
    "text.hinting": "no_hinting",
    "axes.titlesize": SMALL,
    "axes.labelsize": NORMAL,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "grid.color": "0.88",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.35,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.7,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 3.2,
    "legend.labelspacing": 0.35,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "coherence-eval",
}


def write_figure(chart: ScoreChart | ShareChart, path: Path, width: str = "page") -> None:
    name, content = figure_format(path), io.BytesIO()
    # The user's matplotlibrc must not change the figure, or hand labels to TeX.
    with style.context(["default", _STYLE | text_style()]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        _compose(chart, WIDTHS[width]).savefig(content, format=name, dpi=_DPI, metadata=METADATA[name])
    if name != "svg" and any("missing from" in str(warning.message) for warning in caught):
        say("Note: no installed font has some of the labels' characters. Install Noto Sans CJK, or write an SVG.")
    write_atomically(path, [content.getvalue()])


def _compose(chart: ScoreChart | ShareChart, width: float) -> Figure:
    """The width is fixed, and the height grows with the text, so that nothing overlaps or is cut off."""
    figure = Figure((width, 1), dpi=_DPI)
    FigureCanvasAgg(figure)
    entries, plot = draw_scores(figure, chart) if isinstance(chart, ScoreChart) else draw_shares(figure, chart)
    room, inches = width - 3 * _MARGIN, figure.dpi_scale_trans
    notes = figure.text(
        _MARGIN, _MARGIN, wrap(" ".join(chart.notes), room), color="0.25", va="bottom", transform=inches
    )
    legend = _legend(figure, entries, room, _top(notes) + 2 * _MARGIN)
    bottom = _top(legend) + _MARGIN
    if isinstance(chart, ShareChart):
        label = wrap(chart.x_label, room, NORMAL)
        bottom = _top(figure.text(width / 2, bottom, label, size=NORMAL, ha="center", va="bottom", transform=inches))
    heading = wrap(chart.title, room, NORMAL)
    title = figure.text(_MARGIN, bottom + plot, heading, size=NORMAL, va="bottom", transform=inches)
    figure.set_figheight(height := _top(title) + _MARGIN)
    figure.tight_layout(pad=0.6, w_pad=0.6, h_pad=1, rect=(0, bottom / height, 1, (bottom + plot) / height))
    return figure


def _legend(figure: Figure, entries: Sequence[tuple[Artist, str]], room: float, bottom: float) -> Artist:
    """In as many columns as fit. Labels are set last, since matplotlib drops those that begin with an underscore."""
    labels = [wrap(label, min(2.4, room - _LEGEND_KEY)) for _, label in entries]
    widths = [text_width(label) + _LEGEND_KEY for label in labels]
    counts = (ceil(len(labels) / rows) for rows in range(1, len(labels) + 1))
    columns = next((count for count in counts if sum(map(max, array_split(widths, count))) <= room), 1)
    legend = figure.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        ncols=columns,
        loc="lower center",
        bbox_to_anchor=(figure.get_figwidth() / 2, bottom),
        bbox_transform=figure.dpi_scale_trans,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return legend


def _top(artist: Artist) -> float:
    return float(artist.get_window_extent().y1) / _DPI
