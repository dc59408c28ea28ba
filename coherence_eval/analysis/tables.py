"""Scores by group, with counts and intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf

from coherence_eval.analysis.own_columns import leaderboard_of, missing_notes, own_figures
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.analysis.statistics import Estimate, Interval, estimate, stratified_interval
from coherence_eval.benchmarks.base import Metric, Row, split
from coherence_eval.benchmarks.leaderboards import Column, Figure, Leaderboard
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run
from coherence_eval.store.summary import old_rule_notes, problems, stop_notes

OVERALL = "Overall"
_LABELS = {"wikihow": "WikiHow"}


@dataclass(frozen=True)
class Cell:
    run: Run
    group: str
    items: int
    estimates: dict[str, Estimate]
    figures: dict[Column, Figure] = field(default_factory=dict)
    """The leaderboard's own, which only a whole run has. They are among the estimates too."""


@dataclass(frozen=True)
class Scoreboard:
    """The runs of one task, best first."""

    title: str
    grouping: str
    metrics: list[Metric]
    groups: list[str]
    cells: dict[str, dict[str, Cell]]
    """By the run's label, then by group."""
    runs: Sequence[Run]

    @cached_property
    def leaderboard(self) -> Leaderboard:
        return leaderboard_of(self.runs)

    @property
    def own_metrics(self) -> list[Metric]:
        return [column.metric for column in self.leaderboard.columns]

    @cached_property
    def marks(self) -> ProtocolMarks:
        return ProtocolMarks(self.runs)

    @property
    def notes(self) -> list[str]:
        return notes(self.runs) + [
            f"{column.metric.label} is {column.meaning}.{' Rows are ranked by it.' * column.ranks}"
            for column in self.leaderboard.columns
        ]

    @property
    def footnotes(self) -> list[str]:
        cells = (cell for cells in self.cells.values() for cell in cells.values())
        missing = [note for cell in cells for note in missing_notes(cell.run.label, cell.figures)]
        return stop_notes(self.runs) + self.marks.notes + missing + list(self._across_variants())

    def _across_variants(self) -> Iterator[str]:
        if self.grouping != "variant" or not (combine := self.leaderboard.across_variants):
            return
        for label, cells in self.cells.items():
            # A trial on a few items must not pass for the better prompt.
            most = max(cell.items for cell in cells.values())
            whole = (cell.run for cell in cells.values() if cell.run.complete and cell.items == most)
            means = {run.manifest.variant: run.metrics[0].mean(run.rows) for run in whole}
            if sentence := combine({variant: mean for variant, mean in means.items() if mean is not None}):
                yield f"{label} has {sentence}."


def group_label(name: str) -> str:
    return _LABELS.get(name) or name[:1].upper() + name[1:]


def run_label(run: Run) -> str:
    return f"{run.label} ({run.mark})" if run.mark else run.label


def by_task(runs: Sequence[Run]) -> list[list[Run]]:
    """The official task first. Judged and unjudged runs have different metrics, so they stand apart."""
    tasks: dict[tuple[bool, str, bool], list[Run]] = defaultdict(list)
    for run in runs:
        tasks[run.manifest.benchmark != "coherence", run.task, run.manifest.phase == "judge"].append(run)
    return [sorted(tasks[key], key=_best_first) for key in sorted(tasks)]


def task_title(runs: Sequence[Run]) -> str:
    return runs[0].task + (", judged" if runs[0].manifest.phase == "judge" else "")


def shared_metrics(runs: Sequence[Run]) -> list[Metric]:
    return [m for m in runs[0].metrics if all(any(m.name == other.name for other in run.metrics) for run in runs)]


def groupings_of(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for row in run.rows for name in row.groups))


def scoreboards(runs: Sequence[Run], by: str | None = None) -> list[Scoreboard]:
    if by == "variant":
        return _variant_boards(runs)
    if by and by not in (known := groupings_of(runs)):
        raise UsageError(f"these results cannot be split by {by}: choose {', '.join([*known, 'variant'])}")
    boards = []
    for task in by_task(runs):
        known = groupings_of(task)
        boards.append(scoreboard(task, by if by in known else next(iter(known), "")))
    return boards


def scoreboard(runs: Sequence[Run], grouping: str) -> Scoreboard:
    metrics = [metric for metric in shared_metrics(runs) if metric.headline or metric.beside]
    parts = {run.label: split(run.rows, grouping, run.column_order) for run in runs}
    names = split([rows[0] for groups in parts.values() for rows in groups.values()], grouping, runs[0].column_order)
    taken = Counter([*map(group_label, names), OVERALL])
    labels = {name: group_label(name) if taken[group_label(name)] == 1 else f'"{name}"' for name in names}
    cells = {
        run.label: {labels[name]: _cell(run, labels[name], rows, metrics) for name, rows in parts[run.label].items()}
        | {OVERALL: _whole_cell(run, OVERALL, metrics)}
        for run in runs
    }
    return Scoreboard(task_title(runs), grouping, metrics, [*labels.values(), OVERALL], cells, runs)


def _variant_boards(runs: Sequence[Run]) -> list[Scoreboard]:
    """One model's full task, ablations and other variants side by side."""
    families: dict[tuple[str, bool], list[Run]] = defaultdict(list)
    for task in by_task(runs):
        families[task[0].manifest.family, task[0].manifest.phase == "judge"] += task
    boards = []
    for (benchmark, _), family in families.items():
        metrics = [metric for metric in shared_metrics(family) if metric.headline]
        cells: dict[str, dict[str, Cell]] = defaultdict(dict)
        for run in family:
            name = run.manifest.variant.removeprefix("ablation_").replace("_", " ").capitalize() or "Full"
            own = [metric for metric in run.metrics if metric.name in {shared.name for shared in metrics}]
            cells[run.label][name] = _whole_cell(run, name, own)
        groups = list(dict.fromkeys(name for row in cells.values() for name in row))
        boards.append(Scoreboard(f"{benchmark} by variant", "variant", metrics, groups, cells, family))
    return boards


def notes(runs: Sequence[Run]) -> list[str]:
    wordings: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        wordings[run.wording][run.label] = None
    described = [name if len(wordings) == 1 else f"{name} ({', '.join(labels)})" for name, labels in wordings.items()]
    lines = [f"Prompt wording: {'; '.join(described)}."]
    if runs[0].manifest.phase == "judge":
        rubrics = ", ".join(sorted({run.manifest.wording for run in runs}))
        lines.append(f"Scores are model-labelled means over the judged items. Rubric wording: {rubrics}.")
    elif not runs[0].metrics:
        lines.append("These answers have no scores yet: run `coherence-eval score RESULTS --judge MODEL`.")
    everything: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for run in runs:
        everything[run.task].update(
            phase.manifest.identity(row) for file in run.files for phase in file.phases for row in phase.rows
        )
    for run in runs:
        lines += [f"{run.label} is incomplete: {problem}" for problem in problems(run)]
        lines += [f"{run.label}: {warning}" for warning in run.warnings.values()]
        lines += old_rule_notes(run.label, run.old_rules_with_unrecorded)
        if not run.stopped_early and len(run.rows) < (total := len(everything[run.task])):
            lines.append(f"{run.label} covers only {len(run.rows)} of the {total} items here.")
    return list(dict.fromkeys(lines))


def show_interval(metric: Metric, interval: Interval | None) -> str:
    if interval is None:
        return ""
    return "[{}, {}]".format(*(f"{100 * end:.1f}" if metric.percent else f"{end:.2f}" for end in interval))


def _cell(run: Run, group: str, rows: Sequence[Row], metrics: Sequence[Metric]) -> Cell:
    return Cell(run, group, len(rows), {metric.name: estimate(metric, rows) for metric in metrics})


def _whole_cell(run: Run, name: str, metrics: Sequence[Metric]) -> Cell:
    cell, figures = _cell(run, name, run.rows, metrics), own_figures(run)
    own = {
        column.metric.name: Estimate(figure.value, stratified_interval(figure.strata), cell.items)
        for column, figure in figures.items()
    }
    return replace(cell, estimates=cell.estimates | own, figures=figures)


def _best_first(run: Run) -> tuple[bool, list[float], str]:
    """By the figure that the benchmark's leaderboard ranks by, if any; runs that lack it follow the rest.

    Those that stopped early have no score to rank by, and come last.
    """
    ranking = [column.figure(run.rows).value for column in leaderboard_of([run]).columns if column.ranks]
    scores = [*ranking, (run.metrics[0].mean(run.rows) or 0) if run.metrics else 0]
    return run.stopped_early, [inf if score is None else -score for score in scores], run.label
