"""Scores by group, with counts and intervals."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from coherence_eval.analysis.item_sets import NarrowedRun, keys_by_source, whole
from coherence_eval.analysis.metric_choice import metrics_named, ranking_metrics, shared_metrics
from coherence_eval.analysis.names import family_name, task_name, titles, variant_name, with_mark, without
from coherence_eval.analysis.own_columns import combined_figure, missing_notes
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.analysis.sections import Sections, merit, ranked_apart
from coherence_eval.analysis.statistics import Estimate, Interval, estimate, stratified_interval
from coherence_eval.benchmarks.base import Metric, Row, split
from coherence_eval.benchmarks.leaderboards import Column, Figure, Leaderboard
from coherence_eval.files import natural_order
from coherence_eval.problems import UsageError
from coherence_eval.store.own_figures import leaderboard_of, own_figures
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
    """The runs of one task, or of one benchmark's variants, best first."""

    title: str
    grouping: str
    metrics: list[Metric]
    """Without the leaderboard's own."""
    subjects: dict[str, tuple[Run, str | None]]
    """For each group, a run of its task, and the group's name in the data. That is None for all items."""
    cells: dict[str, dict[str, Cell]]
    """By the run's label, then by group."""
    runs: Sequence[Run]
    chosen: Sequence[Metric] = ()
    """The metrics that the user named, in that order."""

    @property
    def groups(self) -> list[str]:
        return list(self.subjects)

    @property
    def paper_title(self) -> str:
        name = family_name(self.runs[0]) if self.grouping == "variant" else task_name(self.runs[0])
        is_split = self.grouping == "variant" or (len(self.groups) > 1 and self.leaderboard.groups is not None)
        return name + f" by {self.grouping}" * is_split + ", judged" * (self.runs[0].manifest.phase == "judge")

    @cached_property
    def leaderboard(self) -> Leaderboard:
        return leaderboard_of(self.runs)

    @property
    def own_columns(self) -> list[Column]:
        return [column for column in self.leaderboard.columns if not self.chosen or column.metric in self.chosen]

    @property
    def own_metrics(self) -> list[Metric]:
        return [column.metric for column in self.own_columns]

    @cached_property
    def shown(self) -> Sequence[Metric]:
        return self.chosen or [*self.metrics, *self.own_metrics]

    @cached_property
    def lead(self) -> tuple[str, str]:
        """The group and the metric that rows are ranked by."""
        metrics = self.chosen or ranking_metrics(self.runs)
        return self.groups[0 if self.grouping == "variant" else -1], metrics[0].name if metrics else ""

    def key(self, group: str, metric: Metric) -> tuple[str, str | None, str]:
        """What a published score for this place is known by."""
        run, name = self.subjects[group]
        return run.task, name, metric.name

    @cached_property
    def marks(self) -> ProtocolMarks:
        return ProtocolMarks(self.runs)

    @cached_property
    def titles(self) -> dict[str, str]:
        return titles(self.runs)

    @cached_property
    def sections(self) -> Sections:
        return Sections(_tasks(self.runs))

    @property
    def notes(self) -> list[str]:
        meanings = [
            f"{column.metric.label} is {column.meaning}."
            + " Rows are ranked by it." * (column.metric.name == self.lead[1])
            for column in self.own_columns
        ]
        hint = "Runs on other items are not ranked with the rest: `stats --common-items` shows all on the same items."
        return notes(self.runs) + meanings + [hint] * any(map(self.sections.is_on_other_items, self.runs))

    @property
    def footnotes(self) -> list[str]:
        return self.footnotes_without(())

    def footnotes_without(self, helpers: Sequence[str]) -> list[str]:
        """The runs' names leave out a judge or an illustrator that the table names once."""
        names = {label: without(title, helpers) for label, title in self.titles.items()}
        stops = [
            names[run.label] + note.removeprefix(run.label) for run in self.runs for note in stop_notes([whole(run)])
        ]
        missing = missing_notes(
            (names[label], {column: cell.figures[column] for column in self.own_columns})
            for label, cells in self.cells.items()
            for cell in cells.values()
            if cell.figures
        )
        combined = self._across_variants(names)
        return list(dict.fromkeys([*common_items_notes(self.runs), *stops, *self.marks.notes, *missing, *combined]))

    def _across_variants(self, names: dict[str, str]) -> Iterator[str]:
        if self.grouping != "variant" or not (combined := self.leaderboard.combined):
            return
        for label, cells in self.cells.items():
            if found := combined_figure([cell.run for cell in cells.values()]):
                yield f"{names[label]} has {combined.metric.show(found[0])} overall, {combined.meaning}."


def group_label(name: str) -> str:
    return _LABELS.get(name) or name[:1].upper() + name[1:]


def group_labels(names: Collection[str]) -> dict[str, str]:
    """A name whose label would be another's too is quoted instead."""
    taken = Counter([*map(group_label, names), OVERALL])
    return {name: group_label(name) if taken[group_label(name)] == 1 else f'"{name}"' for name in names}


def run_label(run: Run) -> str:
    return with_mark(run.title, run)


def by_task(runs: Sequence[Run]) -> list[list[Run]]:
    """The official task first. Judged and unjudged runs have different metrics, so they stand apart."""
    return ranked_by_task(runs, ())


def ranked_by_task(runs: Sequence[Run], metrics: Sequence[str]) -> list[list[Run]]:
    """Best first, by the first of the named metrics that a task has. Runs on other items follow the rest."""
    return [
        [run for alike in ranked_apart(_best_first(task, metrics)) for run in alike] if len(task) > 1 else task
        for task in _tasks(runs)
    ]


def task_title(runs: Sequence[Run]) -> str:
    return runs[0].task + (", judged" if runs[0].manifest.phase == "judge" else "")


def groupings_of(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for row in run.rows for name in row.groups))


def scoreboards(tasks: Sequence[Sequence[Run]], by: Sequence[str], metrics: Sequence[str]) -> list[Scoreboard]:
    """One for each task and each of the groupings that it has. A task that has none of them gets its own first."""
    known = [groupings_of(task) for task in tasks]
    for grouping in by:
        if not any(grouping in own for own in known):
            choices = dict.fromkeys([*(name for own in known for name in own), "variant", "benchmark"])
            raise UsageError(f"these results cannot be split by {grouping}: choose {', '.join(choices)}")
    return [
        _scoreboard(task, grouping, metrics_named(task, metrics))
        for task, own in zip(tasks, known, strict=True)
        for grouping in [name for name in by if name in own] or own[:1] or [""]
    ]


def scoreboard(runs: Sequence[Run], grouping: str) -> Scoreboard:
    return _scoreboard(runs, grouping, [])


def _scoreboard(runs: Sequence[Run], grouping: str, chosen: Sequence[Metric]) -> Scoreboard:
    shared = shared_metrics(runs)
    metrics = [m for m in chosen if m in shared] if chosen else [m for m in shared if m.headline or m.beside]
    # The leaderboard's own columns have no figure for a group.
    parts = {run.label: split(run.rows if metrics or not chosen else [], grouping, run.column_order) for run in runs}
    names = split([rows[0] for groups in parts.values() for rows in groups.values()], grouping, runs[0].column_order)
    labels = group_labels(names)
    cells = {
        run.label: {labels[name]: _cell(run, labels[name], rows, metrics) for name, rows in parts[run.label].items()}
        | {OVERALL: whole_cell(run, OVERALL, metrics)}
        for run in runs
    }
    subjects: dict[str, tuple[Run, str | None]] = {label: (runs[0], name) for name, label in labels.items()}
    return Scoreboard(task_title(runs), grouping, metrics, subjects | {OVERALL: (runs[0], None)}, cells, runs, chosen)


def variant_boards(tasks: Sequence[Sequence[Run]], metrics: Sequence[str]) -> list[Scoreboard]:
    """One model's full task, ablations and other variants side by side."""
    families: dict[tuple[str, bool], list[Run]] = defaultdict(list)
    for task in tasks:
        families[task[0].manifest.family, task[0].manifest.phase == "judge"] += task
    boards = []
    for (benchmark, _), family in families.items():
        shared, chosen = shared_metrics(family), metrics_named(family, metrics)
        means = [m for m in chosen if m in shared] if chosen else [m for m in shared if m.headline]
        cells: dict[str, dict[str, Cell]] = defaultdict(dict)
        subjects: dict[str, tuple[Run, str | None]] = {}
        for run in family:
            name = variant_name(run).capitalize() or "Full"
            cells[run.label][name] = whole_cell(
                run, name, [m for m in run.metrics if m.name in {s.name for s in means}]
            )
            subjects.setdefault(name, (run, None))
        boards.append(Scoreboard(f"{benchmark} by variant", "variant", means, subjects, cells, family, chosen))
    return boards


def common_items_notes(runs: Sequence[Run]) -> list[str]:
    sizes = {len(run.rows) for run in runs if isinstance(run, NarrowedRun)}
    count = f"{min(sizes):,} " if len(sizes) == 1 else ""
    return [f"Scores cover only the {count}common items, which every run of a task saw."] if sizes else []


def notes(runs: Sequence[Run]) -> list[str]:
    names = titles(runs)
    wordings: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        wordings[run.wording][names[run.label]] = None
    described = [name if len(wordings) == 1 else f"{name} ({', '.join(labels)})" for name, labels in wordings.items()]
    lines = [f"Prompt wording: {'; '.join(described)}."]
    if runs[0].manifest.phase == "judge":
        rubrics = ", ".join(sorted({run.manifest.wording for run in runs}))
        lines.append(f"Scores are model-labelled means over the judged items. Rubric wording: {rubrics}.")
    elif not runs[0].metrics:
        lines.append("These answers have no scores yet: run `coherence-eval score RESULTS --judge MODEL`.")
    totals = {task: _items_in([run for run in runs if run.task == task]) for task in {run.task for run in runs}}
    for run in runs:
        name = names[run.label]
        lines += [f"{name} is incomplete: {problem}" for problem in problems(whole(run))]
        lines += [f"{name}: {warning}" for warning in run.warnings.values()]
        lines += old_rule_notes(name, run.old_rules_with_unrecorded)
        if run is whole(run) and not run.stopped_early and len(run.rows) < (total := totals[run.task]):
            lines.append(f"{name} covers only {len(run.rows)} of the {total} items here.")
    return list(dict.fromkeys(lines))


def _items_in(runs: Sequence[Run]) -> int:
    """Those that any of them selected, in any phase."""
    phases = [phase for run in runs for file in run.files for phase in file.phases]
    found = (
        keys_by_source([one for one in phases if one.manifest.global_ids == by_id], by_id) for by_id in (True, False)
    )
    return sum(len(keys) for sources in found for keys in sources.values())


def show_interval(metric: Metric, interval: Interval | None) -> str:
    if interval is None:
        return ""
    return "[{}, {}]".format(*(f"{100 * end:.1f}" if metric.percent else f"{end:.2f}" for end in interval))


def _cell(run: Run, group: str, rows: Sequence[Row], metrics: Sequence[Metric]) -> Cell:
    return Cell(run, group, len(rows), {metric.name: estimate(metric, rows) for metric in metrics})


def whole_cell(run: Run, name: str, metrics: Sequence[Metric]) -> Cell:
    cell, figures = _cell(run, name, run.rows, metrics), own_figures(run)
    own = {
        column.metric.name: Estimate(figure.value, stratified_interval(figure.strata), cell.items)
        for column, figure in figures.items()
    }
    return replace(cell, estimates=cell.estimates | own, figures=figures)


def _tasks(runs: Sequence[Run]) -> list[list[Run]]:
    tasks: dict[tuple[bool, str, bool], list[Run]] = defaultdict(list)
    for run in runs:
        tasks[run.manifest.benchmark != "coherence", run.task, run.manifest.phase == "judge"].append(run)
    return [tasks[key] for key in sorted(tasks)]


def _best_first(runs: Sequence[Run], named: Sequence[str]) -> list[Run]:
    """Runs that lack the figure follow the rest."""
    directed = [metric for metric in metrics_named(runs, named) if metric.lower_is_better is not None]
    metrics = directed[:1] or ranking_metrics(runs)

    def order(run: Run) -> tuple[list[float], object, str]:
        own = {column.metric.name: figure.value for column, figure in own_figures(run).items()}
        merits = [merit(m, own[m.name] if m.name in own else m.mean(run.rows)) for m in metrics]
        return merits, natural_order(run.title), run.label

    return sorted(runs, key=order)
