"""How wide the interval of a run can be, before anything is asked."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from coherence_eval.analysis.statistics import estimate
from coherence_eval.benchmarks.base import Metric, Row, independent_units
from coherence_eval.problems import several


def widest_interval(metric: Metric, rows: Sequence[Row]) -> float | None:
    """What `stats` would print if half the items scored the least and half the most, with each cluster alike."""
    if metric.limits is None:
        return None
    counts: dict[str | None, list[int]] = defaultdict(lambda: [0, 0])
    scored = []
    for unit in sorted(independent_units(rows).values(), key=len, reverse=True):
        halves = counts[unit[0].groups.get(metric.balanced_by or "")]
        side = halves.index(min(halves))
        halves[side] += len(unit)
        scores = dict.fromkeys(metric.parts or (metric.name,), metric.limits[side])
        scored += [structs.replace(row, scores=scores) for row in unit]
    interval = estimate(metric, scored).interval
    return interval[1] - interval[0] if interval and interval[1] > interval[0] else None


def interval_note(metric: Metric, rows: Sequence[Row]) -> str:
    clusters = len(independent_units(rows))
    sample = several(len(rows), "item") + f" in {clusters:,} clusters" * (clusters < len(rows))
    if metric.limits is None:
        return f"Interval: unknown, since {metric.label} declares no bounds"
    if (width := widest_interval(metric, rows)) is None:
        return f"Interval: too little data to give one for {metric.label}, with {sample}"
    whole, half = (f"{100 * part:.1f}" if metric.percent else f"{part:.2f}" for part in (width, width / 2))
    worst = "at a score of 50%" if metric.binary else "if the scores are split between the extremes"
    return (
        f"Interval: with {sample}, the 95% interval of {metric.label} is up to ±{half} points ({whole} wide), {worst}"
    )
