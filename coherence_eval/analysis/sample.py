"""A metric's values on some items, and the bootstrap of their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from coherence_eval.benchmarks.base import Metric, Row

BLOCKS = 1_000
"""More units than this are resampled in this many blocks, so that time and memory do not grow with them."""
_LEAST_IN_A_STRATUM = 50
_BATCH = 100

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Sample:
    """Sums and counts of a metric, by independent unit (an item, or a cluster of items) and stratum."""

    sums: Floats
    counts: Floats
    items: int

    @classmethod
    def of(cls, metric: Metric, rows: Sequence[Row]) -> Self:
        if not (metric.parts or metric.balanced_by or any(map(attrgetter("cluster"), rows))):
            values = np.array(metric.plain_values(rows), float)
            return cls(values[:, None], np.ones((len(values), 1)), len(values))
        units: dict[object, int] = {}
        strata: dict[str, int] = {}
        cells = [
            (units.setdefault(row.unit, len(units)), strata.setdefault(name, len(strata)), value)
            for row in rows
            for name, value in metric.values(row)
        ]
        sums, counts = np.zeros((2, len(units), len(strata)))
        for unit, stratum, value in cells:
            sums[unit, stratum] += value
            counts[unit, stratum] += 1
        return cls(sums, counts, sum(bool(metric.values(row)) for row in rows))

    @property
    def units(self) -> int:
        return len(self.sums)

    @property
    def is_plain(self) -> bool:
        """Its mean is that of independent items, all of one weight."""
        return self.sums.shape == (self.items, 1)

    @property
    def mean(self) -> float:
        return float(np.mean(self.sums.sum(0) / self.counts.sum(0)))

    def resampled(self, resamples: int) -> Floats:
        if self._is_large:
            return self.mean + _errors_in_blocks(self._influence(), resamples)
        if (self.counts == 1).all():
            sums = _resampled_totals(self.sums, resamples)
            counts = np.full_like(sums, self.units)
        else:
            sums, counts = np.hsplit(_resampled_totals(np.hstack([self.sums, self.counts]), resamples), 2)
        means: Floats = (sums / np.maximum(counts, 1)).sum(1) / (counts > 0).sum(1)
        return means

    def resampled_lead(self, other: "Sample", resamples: int) -> Floats:
        """Its mean less the other's, each time on the same draw of their units."""
        if self._is_large and other._is_large:
            return self.mean - other.mean + _errors_in_blocks(self._influence() - other._influence(), resamples)
        return self.resampled(resamples) - other.resampled(resamples)

    @property
    def _is_large(self) -> bool:
        """The mean of a small stratum is too far from linear in its units to be resampled in blocks."""
        return self.units > BLOCKS and bool(np.count_nonzero(self.counts, axis=0).min() >= _LEAST_IN_A_STRATUM)

    def _influence(self) -> Floats:
        """How far one more copy of each unit would move the mean. These add up to zero."""
        counts = self.counts.sum(0)
        moves: Floats = ((self.sums - self.counts * self.sums.sum(0) / counts) / counts).mean(1)
        return moves


def _errors_in_blocks(influence: Floats, resamples: int) -> Floats:
    """How far each resample's mean is from the sample's, with the variance that resampling the units would give."""
    moves = np.random.default_rng(0).permutation(influence - np.median(influence))
    # Where only a few units stand out, as between two close checkpoints, each gets a block of its own.
    moves = moves[np.argsort(abs(moves) < 1e-12, kind="stable")]
    blocks = np.bincount(np.arange(len(moves)) % BLOCKS, moves)
    blocks -= blocks.mean()
    scale = np.sqrt((influence**2).sum() / (blocks**2).sum()) if blocks.any() else 0
    errors = np.einsum("rb,b->r", _draws(BLOCKS, resamples), (scale * blocks).astype(np.float32)).astype(float)
    # No resample can go further than one that draws the same unit every time.
    within: Floats = errors.clip(len(moves) * influence.min(), len(moves) * influence.max())
    return within


def _resampled_totals(values: Floats, resamples: int) -> Floats:
    batches = np.split(_draws(len(values), resamples), resamples // _BATCH)
    columns = values.T.astype(np.float32, "C")
    # einsum, because BLAS threads spin for longer than these small products take.
    return np.vstack([np.einsum("ru,su->rs", batch.astype(np.float32), columns) for batch in batches]).astype(float)


@lru_cache(maxsize=16)
def _draws(units: int, resamples: int) -> NDArray[np.uint8]:
    """How often each unit is drawn in each resample. Every model and metric of this size shares them."""
    random, draws = np.random.default_rng(0), np.empty((resamples, units), np.uint8)
    for draw in draws:
        draw[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return draws
