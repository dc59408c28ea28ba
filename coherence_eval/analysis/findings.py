"""What the comparison of a pair of runs found, in words."""

from collections.abc import Sequence

from coherence_eval.analysis.comparison import Comparison, overall
from coherence_eval.analysis.titles import Titles
from coherence_eval.analysis.verdict_metric import official_metrics
from coherence_eval.benchmarks.base import Metric


def verdict(comparison: Comparison, others: Sequence[Comparison] = (), titles: Titles | None = None) -> str:
    """`others` are the same pair's comparisons on other metrics, which may disagree."""
    first, second = comparison.first, comparison.second
    titles = titles or Titles([first, second])
    sentences = [_finding(comparison, titles)]
    if official := disagreeing([comparison, *others]):
        rest = (_finding(one, titles) for one in official if one.metric.name != comparison.metric.name)
        sentences += ["The official metrics disagree.", *rest]
    if comparison.mixed_protocols:
        sentences.append(
            "They ran under different protocols, so this does not compare the models alone "
            f"({titles.of(first)}: {first.protocol}; {titles.of(second)}: {second.protocol})."
        )
    return " ".join(sentences)


def disagreeing(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """One pair's official metrics, if they point in opposite directions or only some are beyond noise."""
    names = official_metrics(comparisons[0].first) if comparisons else ()
    official = [found for name in names if (found := overall(comparisons, name))]
    is_split = {-1, 1} <= {one.direction for one in official} or len({one.beyond_noise for one in official}) > 1
    return official if is_split else []


def metric_title(metric: Metric) -> str:
    return metric.label + " (lower is better)" * bool(metric.lower_is_better)


def gap(comparison: Comparison) -> str:
    size = abs(comparison.result.difference)
    return f"{100 * size:.1f} points" if comparison.metric.percent else f"{size:.2f}"


def basis(comparison: Comparison) -> str:
    return f"(p = {comparison.p_adjusted:.2g}, {comparison.n} items)"


def signed(comparison: Comparison) -> str:
    difference = comparison.result.difference if comparison.direction else 0.0
    return f"{100 * difference:+.2f}" if comparison.metric.percent else f"{difference:+.2f}"


def _finding(comparison: Comparison, titles: Titles) -> str:
    names, metric = [titles.of(comparison.first), titles.of(comparison.second)], metric_title(comparison.metric)
    behind, ahead = names if comparison.direction > 0 else reversed(names)
    if not comparison.direction and comparison.stopped_early:
        return f"{ahead} and {behind} are level on {metric}, on the {comparison.n} items before an early stop."
    if not comparison.direction:
        return f"{ahead} and {behind} are level on {metric}: no difference beyond noise {basis(comparison)}."
    verb = "is higher than" if comparison.metric.lower_is_better is None else "leads"
    lead = f"{ahead} {verb} {behind} on {metric} by {gap(comparison)}"
    if comparison.stopped_early:
        return f"{lead}, on the {comparison.n} items before an early stop."
    judgment = "beyond noise" if comparison.beyond_noise else "within noise, so it may be chance"
    return f"{lead}: that is {judgment} {basis(comparison)}."
