"""Many runs of one task in order, with those that cannot be told from the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coherence_eval.analysis.comparison import Comparison, compare_pair
from coherence_eval.analysis.item_sets import by_items
from coherence_eval.analysis.statistics import Estimate, against_the_best, estimate
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.files import natural_order
from coherence_eval.store.run import Run

LEAST_SHARE = 0.8
"""Of the items that another run has a score for. A run with fewer has not taken the same test."""


@dataclass(frozen=True)
class Standing:
    run: Run
    rank: int
    against_best: Comparison | None
    """None for the best itself, and for a run that has no scored item in common with it."""

    @property
    def may_be_best(self) -> bool:
        test = self.against_best
        return test is None or not (test.beyond_noise and test.direction < 0)


def rank(runs: Sequence[Run], metric: Metric) -> list[Standing]:
    """The runs that have a score, best first. Each is tested against the best alone."""
    ordered = in_order(runs, metric)
    if not ordered:
        return []
    best = next((run for place, run in ordered if place == 1 and run.complete), ordered[0][1])
    standings = []
    for place, run in ordered:
        found = [] if run is best else compare_pair(best, run, [metric])
        tests = (replace(one, p_adjusted=against_the_best(one.result.p_value, len(ordered))) for one in found)
        standings.append(Standing(run, place, next(tests, None)))
    return standings


def in_order(runs: Sequence[Run], metric: Metric) -> list[tuple[int, Run]]:
    """Each run that has a score, with its rank. Ties share one, and are in the natural order of their names."""
    sign = 1 if metric.lower_is_better else -1
    means = ((metric.mean(_counted(run, metric)), run) for run in by_name(runs))
    # Rounded, since equal means of other items may differ in their last bits.
    scored = sorted(((round(sign * mean, 9), run) for mean, run in means if mean is not None), key=lambda one: one[0])
    scores = [score for score, _ in scored]
    return [(scores.index(score) + 1, run) for score, run in scored]


def comparable_sets(runs: Sequence[Run], metric: Metric) -> tuple[list[list[Run]], list[tuple[Run, str]]]:
    """The sets of runs that can be ranked together, and the other runs with the reason."""
    apart = [(run, "stopped early") for run in runs if run.stopped_early]
    finished = [run for run in runs if not run.stopped_early]
    apart += [(run, "no score") for run in finished if not scored_items(run, metric)]
    sets, selections = [], by_items([run for run in finished if scored_items(run, metric)])
    for alike in selections:
        least = LEAST_SHARE * max(scored_items(run, metric) for run in alike)
        apart += [(run, "too few items") for run in alike if scored_items(run, metric) < least]
        enough = [run for run in alike if scored_items(run, metric) >= least]
        if len(enough) > 1:
            sets.append(enough)
        else:
            apart.append((enough[0], "other items" if len(selections) > 1 else "no run to match"))
    return sets, sorted(apart, key=lambda one: natural_order(one[0].title))


def score_of(run: Run, metric: Metric) -> Estimate:
    return estimate(metric, _counted(run, metric) if run.metrics else [])


def scored_items(run: Run, metric: Metric) -> int:
    seen = [row for row in run.rows if row.status not in UNSEEN and metric.values(row)]
    return len(seen) if run.metrics and metric.mean(seen) is not None else 0


def by_name(runs: Sequence[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (natural_order(run.title), natural_order(run.label), run.label))


def _counted(run: Run, metric: Metric) -> list[Row]:
    """An unseen item counts as 0, as in `stats`, except where that would flatter the run."""
    return [row for row in run.rows if row.status not in UNSEEN] if metric.lower_is_better else run.rows
