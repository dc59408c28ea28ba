"""The figures of a stored run in its leaderboard's own columns."""

from collections.abc import Sequence

from coherence_eval.benchmarks.base import Row
from coherence_eval.benchmarks.leaderboards import LEADERBOARDS, Column, Figure, Leaderboard
from coherence_eval.store.run import Run


def leaderboard_of(runs: Sequence[Run]) -> Leaderboard:
    """An empty one where the runs of this benchmark lack its scores, as they do before a judge has seen them."""
    found = LEADERBOARDS.get(runs[0].manifest.benchmark, Leaderboard())
    scored = all(found.overall.keys() <= {metric.name for metric in run.metrics} for run in runs)
    return found if scored else Leaderboard()


def own_figures(run: Run) -> dict[Column, Figure]:
    if run.stopped_early:
        return dict.fromkeys(leaderboard_of([run]).columns, Figure(None, "it stopped early"))
    return {column: column.figure([*run.rows, *_left_out(run)]) for column in leaderboard_of([run]).columns}


def _left_out(run: Run) -> list[Row]:
    """The items that share a cluster with the run's, but that its sample did not take."""
    taken = {(row.source, row.key) for row in run.rows}
    return [
        Row(file.manifest.source, key, "missing", {}, {}, cluster)
        for file in run.files
        for key, cluster in file.manifest.clusters.items()
        if (file.manifest.source, key) not in taken
    ]
