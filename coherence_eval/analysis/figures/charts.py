"""What a figure shows, apart from how it is drawn."""

from dataclasses import dataclass, field
from typing import Literal

from coherence_eval.analysis.statistics import Interval


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    interval: Interval | None = None
    starred: bool = False
    """A note says more about it."""


@dataclass(frozen=True)
class Series:
    label: str
    points: list[Point]
    role: Literal["line", "dots", "level", "chance"] = "line"
    """A level is one score, drawn across the whole chart."""


@dataclass(frozen=True)
class ScoreChart:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    notes: list[str]
    bands: list[str] = field(default_factory=list)
    """The names of x = 0, 1 and so on, where x is no quantity."""
    log_x: bool = False


@dataclass(frozen=True)
class ShareChart:
    """A panel for each kind of miss, with a bar for each model."""

    title: str
    x_label: str
    models: list[tuple[str, str]]
    """The label of each, and what its shares are of."""
    panels: dict[str, list[Point]]
    """A point's x is its model's index, and its y the share in percent."""
    notes: list[str]
