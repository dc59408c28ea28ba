import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from coherence_eval.analysis import sample
from coherence_eval.analysis.statistics import estimate, holm, paired, stratified_interval, wilson
from coherence_eval.benchmarks.base import Metric, Row

BINARY, MEAN = Metric("x", "X", binary=True), Metric("x", "X")


def rows(values, cluster=lambda index: None):
    return [Row("s", str(index), "ok", {}, {"x": float(value)}, cluster(index)) for index, value in enumerate(values)]


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 15), (7, 15), (15, 15), (3100, 6161)])
def test_wilson_is_scipys(successes, trials):
    assert wilson(successes, trials) == pytest.approx(
        tuple(stats.binomtest(successes, trials).proportion_ci(method="wilson"))
    )


def test_the_bootstrap_agrees_with_scipys():
    values = np.random.default_rng(0).beta(5, 2, 500)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=1).confidence_interval
    assert estimate(MEAN, rows(values)).interval == pytest.approx(tuple(theirs), abs=0.0015)


def test_mcnemar_is_the_exact_binomial_test_of_the_disagreements():
    result = paired(BINARY, rows([1] * 3 + [0] * 12 + [1] * 20), rows([0] * 3 + [1] * 32))
    assert (result.difference, result.p_value) == pytest.approx((9 / 35, stats.binomtest(3, 15).pvalue))
    assert (
        paired(BINARY, rows([1, 0]), rows([1, 0])).p_value
        == paired(MEAN, rows([0.3, 0.5]), rows([0.3, 0.5])).p_value
        == 1
    )


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_nothing_has_no_mean():
    assert estimate(Metric("y", "Y", optional=True), rows([1])).mean is None


@pytest.mark.parametrize("size", [15, 100])
def test_intervals_cover_about_95_percent(size):
    random, trials = np.random.default_rng(size), 600

    def covers(metric, values, truth, **options):
        low, high = estimate(metric, rows(values, **options)).interval
        return low <= truth <= high

    # Over many true rates, since the coverage of any one jumps about with so few items.
    exact = [covers(BINARY, random.random(size) < rate, rate) for rate in random.uniform(0.05, 0.95, trials)]
    mean = [covers(MEAN, random.beta(5, 2, size), 5 / 7) for _ in range(trials)]
    repeated = [np.repeat(random.beta(5, 2, size), 3) for _ in range(trials)]
    clustered = [covers(MEAN, values, 5 / 7, cluster=lambda index: str(index // 3)) for values in repeated]
    print("coverage", np.mean([exact, mean, clustered], axis=1))
    assert np.mean([exact, mean, clustered], axis=1) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("sizes", [(5, 5, 5), (100, 8, 30)])
def test_the_interval_of_a_stratified_mean_covers_about_95_percent(sizes):
    random, weights, rates = np.random.default_rng(0), (5, 11, 4), (0.3, 0.6, 0.5)

    def covers():
        scores = (random.binomial(6, rate, size) / 6 for rate, size in zip(rates, sizes, strict=True))
        low, high = stratified_interval(list(zip(weights, scores, strict=True)))
        return low <= np.average(rates, weights=weights) <= high

    assert np.mean([covers() for _ in range(1000)]) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("metric", [BINARY, MEAN], ids=["McNemar", "bootstrap"])
def test_paired_tests_hold_their_false_positive_rate_and_find_a_real_gap(metric):
    random = np.random.default_rng(0)

    def rejects(gap):
        skill = random.random(60)
        scores = (skill + shift + random.normal(0, 0.3, 60) for shift in (0, gap))
        return paired(metric, *(rows(score > 0.5 if metric.binary else score) for score in scores)).p_value < 0.05

    false_positives = np.mean([rejects(0) for _ in range(600)])
    print("false positives", false_positives)
    assert false_positives <= 0.07
    assert np.mean([rejects(0.4) for _ in range(30)]) >= 0.8


def test_models_that_never_disagreed_on_few_items_may_still_differ():
    assert paired(BINARY, rows([0] * 15), rows([0] * 15)).interval == pytest.approx((-0.163, 0.163), abs=0.001)


@pytest.mark.parametrize("size", [15, 100])
@pytest.mark.parametrize("most_disagreement", [0.1, 0.5])
def test_the_interval_of_a_difference_in_exact_match_covers_it(size, most_disagreement):
    random = np.random.default_rng(size)

    def covers(lost, gained):
        kinds = random.choice(3, size, p=[lost, gained, 1 - lost - gained])
        low, high = paired(BINARY, rows(kinds == 0), rows(kinds == 1)).interval
        return low <= gained - lost <= high

    coverage = np.mean([covers(*random.uniform(0, most_disagreement / 2, 2)) for _ in range(400)])
    print("coverage of a difference", coverage)
    assert coverage >= 0.93


def test_a_large_sample_has_the_interval_of_a_plain_bootstrap():
    values = np.random.default_rng(0).beta(5, 2, 2500)
    theirs = stats.bootstrap((values,), np.mean, n_resamples=4000, method="percentile", rng=1).confidence_interval
    assert estimate(MEAN, rows(values)).interval == pytest.approx(tuple(theirs), abs=0.0005)
    assert estimate(MEAN, rows([0.25] * 2500)).interval == (0.25, 0.25)


@pytest.mark.parametrize("differing", [1, 3, 4, 8, 30])
def test_a_few_differing_items_among_many_get_the_p_value_of_a_plain_bootstrap(differing):
    second = np.where(np.arange(6161) % 7 == 0, 0.5, 0.25)
    first = second - 0.2 * (np.arange(6161) < differing)
    drawn = stats.binom(6161, differing / 6161)
    exact = drawn.pmf(0) + drawn.sf(2 * differing - 1)
    assert paired(MEAN, rows(first), rows(second)).p_value == pytest.approx(exact, abs=0.012)


def test_memory_does_not_grow_with_the_resamples_of_a_large_sample():
    first, second = (rows(values) for values in np.random.default_rng(0).random((2, 30_000)))
    tracemalloc.start()
    try:
        paired(MEAN, first, second)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["plain", "saturated", "clusters", "strata"])
def test_intervals_and_tests_in_blocks_keep_their_levels(kind, monkeypatch):
    monkeypatch.setattr(sample, "BLOCKS", 100)
    random, size = np.random.default_rng(0), 450
    metric = Metric("x", "X", balanced_by="part" if kind == "strata" else None)
    is_rare = (np.arange(size) % 5 == 0) & (kind == "strata")
    clusters = np.sort(random.integers(200, size=size)) if kind == "clusters" else np.arange(size)
    truth = {"saturated": 0.95, "strata": 5 / 7 * 0.75}.get(kind, 5 / 7)

    def drawn():
        values = (
            random.random(size) < 0.95 if kind == "saturated" else random.beta(5, 2, size)[clusters] / (1 + is_rare)
        )
        return [
            Row("s", str(index), "ok", {"part": str(rare)}, {"x": value}, str(cluster) if kind == "clusters" else None)
            for index, (value, rare, cluster) in enumerate(zip(map(float, values), is_rare, clusters, strict=True))
        ]

    runs = [drawn() for _ in range(500)]
    coverage = np.mean([low <= truth <= high for low, high in (estimate(metric, run).interval for run in runs)])
    false_positives = np.mean([paired(metric, *pair).p_value < 0.05 for pair in pairwise(runs)])
    print("coverage", coverage, "false positives", false_positives)
    assert (coverage, false_positives) == pytest.approx((0.95, 0.05), abs=0.025)


def test_a_tiny_stratum_of_a_large_sample_is_not_taken_for_evidence():
    def run(flipped):
        scores = [*(index % 2 for index in range(1500)), *flipped]
        return [Row("s", str(i), "ok", {"part": str(i < 1500)}, {"x": float(x)}) for i, x in enumerate(scores)]

    assert paired(Metric("x", "X", balanced_by="part"), run([0, 0, 0]), run([1, 1, 0])).p_value > 0.1


def test_the_interval_of_a_large_sample_stays_within_its_scores():
    assert repr(estimate(MEAN, rows([1] + [0] * 1499)).interval[0]) == "0.0"
