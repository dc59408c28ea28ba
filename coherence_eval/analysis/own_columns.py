"""What tables say of a leaderboard's own figures: the one that combines variants, and those that are missing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from coherence_eval.benchmarks.leaderboards import Column, Figure
from coherence_eval.problems import listed
from coherence_eval.store.own_figures import leaderboard_of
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


def missing_notes(models: Iterable[tuple[str, Mapping[Column, Figure]]]) -> list[str]:
    """From each model's name and figures. Models that lack one for the same reason share a note."""
    lacking: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, figures in models:
        for column, figure in figures.items():
            if figure.reason:
                lacking[column.metric.label.lower(), figure.reason][name] = None
    return [
        f"{listed(list(names))} {'has' if len(names) == 1 else 'have'} no {label}: {reason}."
        for (label, reason), names in lacking.items()
    ]
