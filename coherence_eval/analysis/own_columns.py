"""The figures of a stored run in its leaderboard's own columns."""

from collections.abc import Sequence

from coherence_eval.benchmarks.leaderboards import Column, Figure
from coherence_eval.store.own_figures import leaderboard_of as leaderboard_of
from coherence_eval.store.own_figures import own_figures as own_figures
from coherence_eval.store.run import Run


def combined_figure(variants: Sequence[Run]) -> tuple[float, list[Run]] | None:
    """What the paper makes of one model's variants, with the runs that enter it."""
    combined = leaderboard_of(variants).combined
    if not combined or not (runs := [run for run in variants if run.manifest.variant in combined.variants]):
        return None
    # A trial on a few items must not pass for the better prompt.
    most = max(len(run.rows) for run in runs)
    runs = [run for run in runs if run.complete and len(run.rows) == most]
    means = {run.manifest.variant: run.metrics[0].mean(run.rows) for run in runs}
    value = combined.value({variant: mean for variant, mean in means.items() if mean is not None})
    return None if value is None else (value, runs)


def missing_notes(label: str, figures: dict[Column, Figure]) -> list[str]:
    return [
        f"{label} has no {column.metric.label.lower()}: {figure.reason}."
        for column, figure in figures.items()
        if figure.reason
    ]
