"""The metrics that a task's runs have, and those that a user names."""

from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.analysis.names import plain, remedy
from coherence_eval.benchmarks.base import Metric
from coherence_eval.benchmarks.leaderboards import DIRECTIONS, NAMES
from coherence_eval.problems import UsageError, one_line
from coherence_eval.store.own_figures import leaderboard_of
from coherence_eval.store.run import Run


def shared_metrics(runs: Sequence[Run]) -> list[Metric]:
    names = [{metric.name for metric in run.metrics} for run in runs]
    shared = [metric for metric in runs[0].metrics if all(metric.name in own for own in names)]
    directions = DIRECTIONS if runs[0].manifest.benchmark in NAMES else {}
    return [replace(m, lower_is_better=directions[m.name]) if m.name in directions else m for m in shared]


def every_metric(runs: Sequence[Run]) -> list[Metric]:
    return [*shared_metrics(runs), *(column.metric for column in leaderboard_of(runs).columns)]


def ranking_metrics(runs: Sequence[Run]) -> list[Metric]:
    """The first is the task's headline figure."""
    return [*(column.metric for column in leaderboard_of(runs).columns if column.ranks), *shared_metrics(runs)[:1]]


def metrics_named(runs: Sequence[Run], names: Sequence[str]) -> list[Metric]:
    """Those that the runs have, by name, label or heading in a paper's table."""
    metrics, headings = every_metric(runs), leaderboard_of(runs).overall
    known = {plain(headings[m.name]): m for m in metrics if m.name in headings}
    known |= {plain(m.label): m for m in metrics} | {plain(m.name): m for m in metrics}
    return list({known[key].name: known[key] for key in map(plain, names) if key in known}.values())


def check_metrics(tasks: Sequence[Sequence[Run]], names: Sequence[str]) -> None:
    for name in names:
        if not any(metrics_named(task, [name]) for task in tasks):
            known = [metric.name for task in tasks for metric in every_metric(task)]
            raise UsageError(f"these results have no metric '{one_line(name, 60)}': {remedy(name, known)}")
