"""The test's error rate and the coverage of its interval, over seeded orders."""

from itertools import combinations
from statistics import fmean, median

import numpy as np
import pytest

from coherence_eval.benchmarks.base import Metric, Row
from coherence_eval.engine.stopping.pairing import Pairing
from scripts.benchmark import stopping
from tests.support.data import SHARED

ITEMS = 300


def rows(scores, task=lambda n: "all", cluster=lambda n: None):
    return [Row("file", str(n), "ok", {"task": task(n)}, one, cluster(n)) for n, one in enumerate(scores)]


def plain(random):
    return Metric("x", "X"), *(rows({"x": float(random.random() < p)} for _ in range(ITEMS)) for p in (0.5, 0.55))


def rare_large_losses(random):
    model = rows({"x": 0.0 if n % 25 == 0 else 0.93} for n in range(ITEMS))
    return Metric("x", "X"), rows({"x": 0.9} for _ in range(ITEMS)), model


def uneven_clusters(random):
    """The model wins the large clusters and loses the small ones."""

    def cluster(n):
        return f"large-{n // 10}" if n < 150 else f"small-{n}"

    sides = (rows(({"x": float((n < 150) == side)} for n in range(ITEMS)), cluster=cluster) for side in (False, True))
    return Metric("x", "X", binary=True), *sides


def uneven_tasks(random):
    """The model wins on most items, and loses the mean over tasks."""
    metric = Metric("x", "X", percent=False, balanced_by="task", bounds=(1, 10))
    model = rows(({"x": 1.0 if n < 30 else 8.0} for n in range(ITEMS)), task=lambda n: str(n < 30))
    return metric, rows(({"x": 6.0} for _ in range(ITEMS)), task=lambda n: str(n < 30)), model


def missing_parts(random):
    metric = Metric("x", "X", percent=False, optional=True, parts=("a", "b"), bounds=(0, 5))
    return metric, *(
        rows({part: float(random.integers(low, 6)) for part in "ab"[: 1 + n % 2]} for n in range(ITEMS))
        for low in (0, 1)
    )


def missing_verdicts(random):
    sides = (
        rows({"x": random.uniform(low, 1)} if random.random() < 0.7 else {} for _ in range(ITEMS)) for low in (-1, 0)
    )
    return Metric("x", "X", optional=True, bounds=(-1, 1)), *sides


def missing_in_a_small_task(random):
    """The model wins the mean over tasks on the few verdicts that it has in the small one."""
    metric = Metric("x", "X", percent=False, optional=True, balanced_by="task", bounds=(1, 10))
    scores = ({"x": 10.0} if n == 0 else {} if n < 10 else {"x": 3.0} for n in range(ITEMS))
    sides = ({"x": 4.0} for _ in range(ITEMS)), scores
    return metric, *(rows(side, task=lambda n: str(n < 10)) for side in sides)


def played(metric, baseline, model, seed):
    pairing = Pairing(metric, baseline, seed)
    for row in pairing.rows:
        pairing.add(model[int(row.key)].scores)
    return pairing


@pytest.mark.parametrize(
    "case",
    [plain, rare_large_losses, uneven_clusters, uneven_tasks, missing_parts, missing_verdicts, missing_in_a_small_task],
)
def test_the_interval_holds_the_difference_at_all_times_and_ends_on_it(case):
    metric, baseline, model = case(np.random.default_rng(1))
    both = [pair for pair in zip(baseline, model, strict=True) if all(map(metric.values, pair))]
    truth, misses = metric.mean(pair[1] for pair in both) - metric.mean(pair[0] for pair in both), []
    for seed in range(60):
        pairing = played(metric, baseline, model, seed)
        # It only ever narrows, so the last before the end has missed if any has.
        low, high = pairing.evidence.first(len(pairing.ends) - 1).interval()
        misses.append(not low - 1e-6 <= truth / pairing.span <= high + 1e-6)
    assert fmean(misses) <= 0.05
    assert pairing.evidence.interval() == pytest.approx((truth / pairing.span,) * 2)


@pytest.mark.parametrize("size", [1, 10])
def test_a_tie_rarely_names_a_winner_and_a_gap_at_the_margin_is_rarely_within_it(size):
    def sides(wins):
        return (
            rows(({"x": float((n < wins) == side)} for n in range(ITEMS)), cluster=lambda n: f"c{n // size}")
            for side in (False, True)
        )

    (baseline, model), metric = sides(150), Metric("x", "X")
    assert (
        fmean(played(metric, baseline, model, s).evidence.verdict()[0] != "within_margin" for s in range(300)) <= 0.05
    )
    baseline, model = sides(180)
    assert fmean(played(metric, baseline, model, s).evidence.verdict(0.2)[0] != "better" for s in range(100)) <= 0.05


def test_the_verdict_agrees_with_its_interval_and_is_not_moved_by_later_items():
    verdicts = set()
    for seed in range(40):
        random = np.random.default_rng(seed)
        sides = (rows({"x": float(random.random() < p)} for _ in range(ITEMS)) for p in random.uniform(0.3, 0.7, 2))
        evidence = played(Metric("x", "X"), *sides, seed).evidence
        verdict, units = evidence.verdict(0.2)
        low, high = evidence.first(units).interval()
        assert {"better": low > 0, "worse": high < 0, "within_margin": -0.2 <= low <= high <= 0.2}[verdict]
        assert evidence.first(units).verdict(0.2) == (verdict, units)
        assert evidence.first(units - 1).verdict(0.2)[0] == "undecided"
        verdicts.add(verdict)
    assert len(verdicts) == 3


@pytest.mark.shared
@pytest.mark.slow
def test_real_models_are_told_apart_from_a_tenth_of_the_items():
    pairs = list(combinations(stopping.read_models(SHARED / "published-outputs/blink/correct.csv"), 2))
    wide = [pair for pair in pairs if abs(stopping.gap_between(*pair)) >= 10]
    assert median(one.share for one in stopping.replays(wide, 2)) <= 0.1
    ties = stopping.replays([stopping.tied(*pair) for pair in pairs], 1)
    assert {one.gap for one in ties} == {0}
    assert fmean(one.is_wrong for one in ties) <= 0.05
