"""What the item list, its filters and the charts know of one run's answer to one item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from statistics import fmean
from typing import NamedTuple

from coherence_eval.analysis.report.rounds import Round
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.benchmarks.coherence.verdicts import Verdict

_SHARES_OF_RIGHT_ANSWERS = ("exact", "accuracy")


class Outcome(NamedTuple):
    status: str
    score: float | None = None
    mark: str = ""
    """The score as the list shows it."""
    good: bool | None = None
    flags: tuple[str, ...] = ()
    shapes: tuple[str, ...] = ()
    error_type: str | None = None


@dataclass(frozen=True)
class Grading:
    """Sorts a task's answers into good and bad ones, by its first metric."""

    metrics: Sequence[Metric]
    is_built_in: bool

    @cached_property
    def metric(self) -> Metric | None:
        return next(iter(self.metrics), None)

    @cached_property
    def is_right_or_wrong(self) -> bool:
        if (metric := self.metric) is None or metric.lower_is_better:
            return False
        return metric.binary or (self.is_built_in and metric.name in _SHARES_OF_RIGHT_ANSWERS)

    @cached_property
    def middle(self) -> float | None:
        """Of a rating's scale."""
        metric = self.metric
        return fmean(metric.limits) if metric and metric.limits and metric.lower_is_better is not None else None

    @cached_property
    def words(self) -> tuple[str, ...]:
        """For a good and a bad answer. There are none where the scale is unknown."""
        return ("right", "wrong") if self.is_right_or_wrong else () if self.middle is None else ("good", "poor")

    @cached_property
    def meaning(self) -> str:
        if not self.metric or not self.words or (self.metric.binary and self.is_right_or_wrong):
            return ""
        if self.is_right_or_wrong:
            return "An item is right only if all its replies are."
        side = "above" if self.metric.lower_is_better else "below"
        return f"An answer is poor if its score is {side} {self.metric.show(self.middle)}, the middle of the scale."

    def scores(self, row: Row) -> dict[str, str]:
        found = ((metric, _item_score(metric, row)) for metric in self.metrics if row.status not in UNSEEN)
        return {metric.label: metric.show(score) for metric, score in found if score is not None}

    def outcome(self, row: Row, rounds: Sequence[Round], verdict: Verdict | None) -> Outcome:
        if row.status in UNSEEN:
            return Outcome(row.status)
        flags = {
            "cut off": any(one.said and one.said.is_cut_off for one in rounds),
            "right if read leniently": any(one.lenient_is_right for one in rounds),
        }
        score, good, mark = None, None, ""
        if self.metric and (score := _item_score(self.metric, row)) is not None:
            good = self._is_good(self.metric, score)
            is_plain = self.metric.binary and self.is_right_or_wrong
            mark = self.words[not good] if is_plain else self.metric.show(score)
        shapes = tuple(dict.fromkeys(one.shape for one in rounds if one.shape))
        raised = tuple(flag for flag, holds in flags.items() if holds)
        return Outcome(row.status, score, mark, good, raised, shapes, verdict.primary_error_type if verdict else None)

    def _is_good(self, metric: Metric, score: float) -> bool | None:
        if self.is_right_or_wrong:
            return score == 1
        if self.middle is None:
            return None
        return score <= self.middle if metric.lower_is_better else score >= self.middle


def _item_score(metric: Metric, row: Row) -> float | None:
    """Also for an item that has only some of the metric's parts."""
    values = [value for _, value in metric.values(row)]
    return round(fmean(values), 6) if values and all(map(isfinite, values)) else None
