"""The metric that a comparison's verdict rests on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from coherence_eval.analysis.metric_choice import shared_metrics
from coherence_eval.analysis.names import plain
from coherence_eval.benchmarks.base import Metric
from coherence_eval.benchmarks.coherence.arrangement import EXACT, KENDALL
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run

_OFFICIAL = {"coherence": (EXACT.name, KENDALL.name)}


def common_metrics(runs: Sequence[Run]) -> list[Metric]:
    """Those that all the scored runs have, in the form that suits all of them."""
    scored = [run for run in runs if run.metrics]
    return [_merged(metric, scored) for metric in shared_metrics(scored)] if scored else []


def chosen_metric(runs: Sequence[Run], name: str | None) -> Metric | None:
    """The named one where these runs have it, or else the first of their tables."""
    metrics = common_metrics(runs)
    return named_metric(metrics, name) or next((metric for metric in metrics if metric.headline), None)


def named_metric(metrics: Sequence[Metric], name: str | None) -> Metric | None:
    if name is None:
        return None
    by_name = (metric for metric in metrics if plain(metric.name) == plain(name))
    by_label = (metric for metric in metrics if plain(metric.label) == plain(name))
    return next(by_name, None) or next(by_label, None)


def require_metric(tasks: Iterable[Sequence[Run]], name: str | None) -> None:
    metrics = [metric for runs in tasks for metric in common_metrics(runs)]
    if name is not None and metrics and not named_metric(metrics, name):
        choices = ", ".join(dict.fromkeys(metric.name for metric in metrics))
        raise UsageError(f"these runs share no metric '{name}' that can be tested: choose {choices}")


def official_metrics(run: Run) -> tuple[str, ...]:
    """Their names, where the benchmark's authors report several that can each be tested."""
    return _OFFICIAL.get(run.manifest.benchmark, ())


def _merged(metric: Metric, runs: Sequence[Run]) -> Metric:
    twins = [(run, next(twin for twin in run.metrics if twin.name == metric.name)) for run in runs]
    return replace(
        metric,
        label=next((twin.label for run, twin in reversed(twins) if run.manifest.by_judge), metric.label),
        binary=all(twin.binary for _, twin in twins),
        optional=any(twin.optional for _, twin in twins),
    )
