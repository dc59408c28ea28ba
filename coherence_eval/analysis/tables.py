"""Scores by group, with counts and intervals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.statistics import Estimate, Interval, estimate
from coherence_eval.benchmarks.base import Metric, Row, split
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run
from coherence_eval.store.summary import old_rule_notes, problems

OVERALL = "Overall"
_LABELS = {"wikihow": "WikiHow"}


@dataclass(frozen=True)
class Cell:
    run: Run
    group: str
    items: int
    estimates: dict[str, Estimate]


@dataclass(frozen=True)
class Scoreboard:
    """The runs of one task, best first."""

    title: str
    grouping: str
    metrics: list[Metric]
    groups: list[str]
    cells: dict[str, dict[str, Cell]]
    """By the run's label, then by group."""
    notes: list[str]


def group_label(name: str) -> str:
    return _LABELS.get(name) or name[:1].upper() + name[1:]


def run_label(run: Run) -> str:
    return run.label if run.complete else f"{run.label} (incomplete)"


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
    metrics = [metric for metric in shared_metrics(runs) if metric.headline]
    parts = {run.label: split(run.rows, grouping, run.column_order) for run in runs}
    names = split([rows[0] for groups in parts.values() for rows in groups.values()], grouping, runs[0].column_order)
    cells = {
        run.label: {
            group_label(name): _cell(run, group_label(name), rows, metrics) for name, rows in parts[run.label].items()
        }
        | {OVERALL: _cell(run, OVERALL, run.rows, metrics)}
        for run in runs
    }
    return Scoreboard(task_title(runs), grouping, metrics, [*map(group_label, names), OVERALL], cells, notes(runs))


def _variant_boards(runs: Sequence[Run]) -> list[Scoreboard]:
    """One model's full task, ablations and other variants side by side."""
    families: dict[tuple[str, bool], list[Run]] = defaultdict(list)
    for task in by_task(runs):
        families[task[0].manifest.benchmark, task[0].manifest.phase == "judge"] += task
    boards = []
    for (benchmark, _), family in families.items():
        metrics = [metric for metric in shared_metrics(family) if metric.headline]
        cells: dict[str, dict[str, Cell]] = defaultdict(dict)
        for run in family:
            name = run.manifest.variant.removeprefix("ablation_").replace("_", " ").capitalize() or "Full"
            own = [metric for metric in run.metrics if metric.name in {shared.name for shared in metrics}]
            cells[run.label][name] = _cell(run, name, run.rows, own)
        groups = list(dict.fromkeys(name for row in cells.values() for name in row))
        boards.append(Scoreboard(f"{benchmark} by variant", "variant", metrics, groups, cells, notes(family)))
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
            (row.source, row.key) for file in run.files for phase in file.phases for row in phase.rows
        )
    for run in runs:
        lines += [f"{run.label} is incomplete: {problem}" for problem in problems(run)]
        lines += [f"{run.label}: {warning}" for warning in run.warnings.values()]
        lines += old_rule_notes(run.label, run.old_rules_with_unrecorded)
        if len(run.rows) < (total := len(everything[run.task])):
            lines.append(f"{run.label} covers only {len(run.rows)} of the {total} items here.")
    return list(dict.fromkeys(lines))


def long_table(board: Scoreboard) -> Table:
    rows = [
        [
            run_label(cell.run) if index == 0 or board.grouping == "variant" else "",
            cell.group,
            str(cell.items),
            *(_with_interval(metric, cell) for metric in board.metrics),
        ]
        for cells in board.cells.values()
        for index, cell in enumerate(cells.values())
    ]
    header = ["Model", group_label(board.grouping), "n", *(metric.label for metric in board.metrics)]
    return Table(f"{board.title}, with 95% intervals", header, rows, board.notes, text_columns=2)


def wide_table(board: Scoreboard) -> Table:
    """A paper's layout: a row of scores for each model, and their intervals under them."""
    columns = [
        (group, metric) for group in board.groups for metric in board.metrics[: 2 if len(board.groups) > 1 else None]
    ]
    rows = []
    for label, cells in board.cells.items():
        found = [cells[group].estimates[metric.name] if group in cells else None for group, metric in columns]
        totals = list(cells.values()) if board.grouping == "variant" else [cells[OVERALL]]
        wording, count = _in_turn([cell.run.wording for cell in totals]), _in_turn(list(map(_coverage, totals)))
        name = label if all(cell.run.complete for cell in cells.values()) else f"{label} (incomplete)"
        pairs = list(zip((metric for _, metric in columns), found, strict=True))
        rows.append([name, wording, count, *(m.show(e.mean if e else None) for m, e in pairs)])
        rows.append(["", "", "", *(show_interval(m, e.interval if e else None) for m, e in pairs)])
    header = ["Model", "Wording", "n", *(f"{group} {metric.label}" for group, metric in columns)]
    return Table(f"{board.title}, with 95% intervals", header, rows, board.notes[1:], text_columns=2)


def records(board: Scoreboard) -> list[Json]:
    rows = []
    for cell in (cell for cells in board.cells.values() for cell in cells.values()):
        run = cell.run
        row: Json = {"model": run.label, "benchmark": run.manifest.benchmark, "variant": run.manifest.variant or None}
        row |= {
            "wording": run.wording,
            "complete": run.complete,
            "by": board.grouping,
            "group": cell.group,
            "n": cell.items,
        }
        for metric in board.metrics:
            found = cell.estimates[metric.name]
            row |= {metric.name: found.mean, f"{metric.name}_ci": found.interval}
            row |= {f"{metric.name}_n": found.n} if metric.optional else {}
        rows.append(row)
    return rows


def show_interval(metric: Metric, interval: Interval | None) -> str:
    if interval is None:
        return ""
    return "[{}, {}]".format(*(f"{100 * end:.1f}" if metric.percent else f"{end:.2f}" for end in interval))


def _cell(run: Run, group: str, rows: Sequence[Row], metrics: Sequence[Metric]) -> Cell:
    return Cell(run, group, len(rows), {metric.name: estimate(metric, rows) for metric in metrics})


def _with_interval(metric: Metric, cell: Cell) -> str:
    found = cell.estimates[metric.name]
    coverage = f" ({found.n} of {cell.items})" if metric.optional else ""
    return f"{metric.show(found.mean)} {show_interval(metric, found.interval)}".strip() + coverage


def _in_turn(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else " / ".join(values)


def _coverage(cell: Cell) -> str:
    scored = next((found.n for found in cell.estimates.values()), cell.items)
    return str(cell.items) if scored == cell.items else f"{scored} of {cell.items}"


def _best_first(run: Run) -> tuple[float, str]:
    return -((run.metrics[0].mean(run.rows) or 0) if run.metrics else 0), run.label
