"""Drawing scores as lines or dots with error bars."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Transform, offset_copy
from numpy import format_float_positional

from coherence_eval.analysis.figures.charts import Point, ScoreChart, Series
from coherence_eval.analysis.figures.looks import NORMAL, look, wrap
from coherence_eval.files import Json

_CHANCE = {"color": "0.7", "linewidth": 2.2, "markersize": 18, "markeredgewidth": 2.2, "zorder": 1}


def draw_scores(figure: Figure, chart: ScoreChart) -> tuple[list[tuple[Artist, str]], float]:
    """Returns the legend's entries, and the height in inches that the plot needs."""
    axes, width = figure.add_subplot(), figure.get_figwidth()
    height = 0.4 * width + 0.9 if len(chart.series) > 8 else 0.25 * width + 1.2
    lines, levels = ([one for one in chart.series if one.role == role] for role in ("line", "level"))
    places = {one.x for series in chart.series if series.role != "level" for one in series.points}
    # In points. Lines stand a little apart at each x, so that their error bars do not hide each other.
    room = 72 * (width - 0.6) / len(places) * (0.7 if chart.bands else 0.4)
    gap = min(4 if chart.bands else 2, room / max(1, len(lines)))
    # Each level has its marker and error bar in a margin to the right of the lines.
    margin = min(0.3, len(levels) * 0.15 / width)
    entries = []
    for index, series in enumerate(chart.series):
        style, transform = look(index), axes.transData
        if series.role == "line":
            transform = offset_copy(transform, figure, gap * (index - (len(lines) - 1) / 2), units="points")
            handle = _draw(axes, series, style, transform)
        elif series.role == "level":
            handle = _draw_level(
                axes, series, style, 1 - margin * (len(levels) - index + len(lines)) / (len(levels) + 1)
            )
        elif series.role == "dots":
            handle = _draw(axes, series, style | {"linestyle": "none", "markersize": 5.5}, transform)
        else:
            handle = _draw(axes, series, _CHANCE | {"marker": "_" if len(places) == 1 else ""}, transform)
        entries.append((handle, series.label))
    _scale(axes, chart, sorted(places), margin, width)
    axes.set_xlabel(wrap(chart.x_label + " (log scale)" * chart.log_x, width - 0.8, NORMAL))
    axes.set_ylabel(wrap(chart.y_label, height - 0.6, NORMAL))
    axes.grid(axis="y")
    return entries, height


def _draw(axes: Axes, series: Series, style: Json, transform: Transform) -> Artist:
    xs, ys = [one.x for one in series.points], [one.y for one in series.points]
    (line,) = axes.plot(xs, ys, transform=transform, **style)
    bars = [(one.x, *one.interval) for one in series.points if one.interval]
    if bars:
        at, lows, highs = zip(*bars, strict=True)
        axes.vlines(at, lows, highs, colors=style["color"], linewidth=0.6, alpha=0.8, transform=transform)
    for one in (one for one in series.points if one.starred):
        axes.text(one.x, _extent(one)[1], "*", size=NORMAL + 2, ha="center", va="baseline", transform=transform)
    return line


def _draw_level(axes: Axes, series: Series, style: Json, place: float) -> Artist:
    (level,) = series.points
    style = style | {"markevery": [1], "linewidth": 0.7}
    (line,) = axes.plot([0, place, 1], [level.y] * 3, transform=axes.get_yaxis_transform(), **style)
    axes.vlines(place, *_extent(level), colors=style["color"], linewidth=0.6, transform=axes.get_yaxis_transform())
    return line


def _scale(axes: Axes, chart: ScoreChart, places: list[float], margin: float, width: float) -> None:
    ends = [end for series in chart.series for one in series.points for end in _extent(one)]
    slack = 0.06 * (max(ends) - min(ends)) or 0.5
    axes.set_ylim(min(ends) - slack, max(ends) + slack)
    first, last = places[0], places[-1]
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.12g}"))
    if chart.bands:
        axes.set_xticks(range(len(chart.bands)), chart.bands)
        axes.set_xlim(-0.5, len(chart.bands) - 0.5)
    elif chart.log_x:
        _log_scale(axes, places, width)
    else:
        steps = chart.series[0].role == "line"
        first = first if steps else 0
        slack = 0.05 * (last - first) or 1
        ticks = MaxNLocator(round(1.2 * width), steps=[1, 2, 5, 10], integer=steps).tick_values(first, last + slack)
        axes.set_xticks([tick for tick in ticks if first - slack <= tick <= last + slack and tick >= 0])
        axes.set_xlim(first - slack, last + slack + (last - first + 2 * slack) * margin / (1 - margin))


def _log_scale(axes: Axes, places: list[float], width: float) -> None:
    least, most = min(filter(None, places)), places[-1]
    few_decades = most / least < 10 ** (width / 2.5)
    ticks = LogLocator(subs=(1, 2, 5) if few_decades else (1,), numticks=99).tick_values(least / 2, most * 2)
    ticks = [tick for tick in ticks if least / 1.6 <= tick <= most * 1.6]
    if places[0]:
        axes.set_xscale("log")
        axes.set_xlim(least / 1.6, most * 1.6)
    else:
        # A free model has no place on a log axis, so the axis begins with a short linear stretch.
        axes.set_xscale("symlog", linthresh=least, linscale=1)
        axes.set_xlim(-least / 5, most * 1.6)
        ticks = [0, *ticks]
    ticks = ticks[:: 1 + len(ticks) // round(1.6 * width)]
    axes.set_xticks(ticks, [format_float_positional(tick, 10, trim="-") for tick in ticks])
    axes.xaxis.set_minor_formatter(NullFormatter())


def _extent(point: Point) -> tuple[float, float]:
    low, high = point.interval or (point.y, point.y)
    return min(low, point.y), max(high, point.y)
