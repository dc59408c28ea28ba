"""95% intervals and paired tests, all seeded."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special

from coherence_eval.analysis.sample import Floats, Sample
from coherence_eval.benchmarks.base import Metric, Row

INTERVAL_RESAMPLES = 2_000
TEST_RESAMPLES = 10_000
_TAIL = 0.025
_Z = float(special.ndtri(1 - _TAIL))

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    mean: float | None
    interval: Interval | None
    n: int
    """The items that have the score."""


@dataclass(frozen=True)
class Difference:
    difference: float
    interval: Interval | None
    p_value: float
    test: str


def estimate(metric: Metric, rows: Sequence[Row]) -> Estimate:
    sample = Sample.of(metric, rows)
    if not sample.items or sample.sums.shape[1] < len(metric.parts):
        return Estimate(None, None, 0)
    if metric.binary and sample.is_plain:
        return Estimate(sample.mean, wilson(round(sample.sums.sum()), sample.items), sample.items)
    return Estimate(sample.mean, _percentiles(sample.resampled(INTERVAL_RESAMPLES), sample.units), sample.items)


def wilson(successes: int, trials: int) -> Interval:
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    margin = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return (centre - margin if successes else 0.0, centre + margin if successes < trials else 1.0)


def stratified_interval(strata: Sequence[tuple[float, Sequence[float]]]) -> Interval | None:
    """Welch's, for a weighted mean of the means of strata, each given as its weight and its scores from 0 to 1."""
    sizes = np.array([len(scores) for _, scores in strata])
    if not strata or sizes.min() < 2:
        return None
    weights = np.array([weight for weight, _ in strata]) / sum(weight for weight, _ in strata)
    mean = weights @ [np.mean(scores) for _, scores in strata]
    variances = weights**2 * [np.var(scores, ddof=1) for _, scores in strata] / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    margin = special.stdtrit(freedom, 1 - _TAIL) * sqrt(variances.sum())
    return round(max(0.0, float(mean - margin)), 6), round(min(1.0, float(mean + margin)), 6)


def paired(metric: Metric, first: Sequence[Row], second: Sequence[Row]) -> Difference:
    """Difference, on rows of the same items in the same order."""
    one, other = Sample.of(metric, first), Sample.of(metric, second)
    difference, units = other.mean - one.mean, one.units
    if metric.binary and one.is_plain:
        gained, lost = int((other.sums > one.sums).sum()), int((other.sums < one.sums).sum())
        p_value = min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)))
        return Difference(difference, _bonett_price(gained, lost, units), p_value, "exact McNemar")
    resampled = other.resampled_lead(one, TEST_RESAMPLES)
    as_far = int((abs(resampled - difference) >= abs(difference) - 1e-6).sum())
    # The same allowance for few units as the interval makes.
    z = -special.ndtri((as_far + 1) / (TEST_RESAMPLES + 1) / 2)
    p_value = 2 * float(special.stdtr(units - 1, -z * sqrt((units - 1) / units))) if units > 1 else 1.0
    return Difference(difference, _percentiles(resampled, units), p_value, "paired bootstrap")


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, highest)
    return adjusted


def against_the_best(p_value: float, runs: int) -> float:
    """Bonferroni's correction for a test against whichever of these runs scored best.

    The true best is dropped only if one of its `runs - 1` rivals beats it, whichever that is. Holm's steps would
    not do, since they relax the threshold after a lucky winner has beaten the others.
    """
    return min(1.0, p_value * (runs - 1))


def _bonett_price(gained: int, lost: int, pairs: int) -> Interval:
    """For a difference of paired shares. A bootstrap's interval shrinks to nothing where few items differ."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    margin = _Z * sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return max(-1.0, up - down - margin), min(1.0, up - down + margin)


def _percentiles(resampled: Floats, units: int) -> Interval | None:
    """The expanded percentile interval: plain percentiles are too narrow for few units."""
    if units < 2:
        return None
    tail = special.ndtr(special.stdtrit(units - 1, _TAIL) * sqrt(units / (units - 1)))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return round(float(low), 6) + 0.0, round(float(high), 6) + 0.0  # Adding zero turns -0.0 into 0.0.
