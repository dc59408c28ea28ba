"""Drawing shares as panels of bars, with a row for each model. Twenty models then read as well as two."""

from itertools import accumulate
from math import ceil

from matplotlib.artist import Artist
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from coherence_eval.analysis.figures.charts import ShareChart
from coherence_eval.analysis.figures.looks import COLOURS, HATCHES, LINE, text_width, wrap
from coherence_eval.files import Json

# In inches.
_NARROWEST_PANEL = 0.66
_GAP = 0.1
_BAR = 0.13


def draw_shares(figure: Figure, chart: ShareChart) -> tuple[list[tuple[Artist, str]], float]:
    """Returns the legend's entries, and the height in inches that the plot needs."""
    width = figure.get_figwidth()
    names = [f"{wrap(name, min(1.9, 0.36 * width))}\n{count}" for name, count in chart.models]
    room = width - max(map(text_width, names)) - 0.2
    rows = ceil(len(chart.panels) / max(1, int(room / _NARROWEST_PANEL)))
    columns = ceil(len(chart.panels) / rows)
    heights = [(name.count("\n") + 1.45) * LINE for name in names]
    centres = [end - height / 2 for end, height in zip(accumulate(heights), heights, strict=True)]
    highest = max((one.interval[1] for points in chart.panels.values() for one in points if one.interval), default=100)
    end = min(100, 20 * ceil(highest / 20))
    entries: list[tuple[Artist, str]] = []
    for index, (kind, points) in enumerate(chart.panels.items()):
        axes, style = figure.add_subplot(rows, columns, index + 1), _bar_style(index)
        ys = [centres[int(one.x)] for one in points]
        axes.barh(ys, [one.y for one in points], _BAR, **style)
        intervals = [one.interval or (one.y, one.y) for one in points]
        axes.hlines(ys, [low for low, _ in intervals], [high for _, high in intervals], colors="black", linewidth=1)
        axes.set(xlim=(0, end * 1.02), ylim=(sum(heights), 0))
        axes.set_xticks([0, end / 2, end], ["0", f"{end // 2}", ""])
        axes.set_yticks(centres, names if index % columns == 0 else [""] * len(names))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
        axes.set_title(_heading(kind, room / columns - _GAP), loc="left")
        entries.append((Patch(**style), kind))
    entries.append((Line2D([], [], color="black", linewidth=1), "95% Wilson interval"))
    return entries, rows * (sum(heights) + 0.66)


def _bar_style(index: int) -> Json:
    colour = COLOURS[index % len(COLOURS)]
    pale = [0.82 + 0.18 * channel for channel in to_rgb(colour)]
    return {"facecolor": pale, "edgecolor": colour, "hatch": HATCHES[index % len(HATCHES)], "linewidth": 0.5}


def _heading(kind: str, inches: float) -> str:
    """Never broken inside a word."""
    return wrap(kind, max(inches, *map(text_width, kind.replace("-", "- ").split())))
