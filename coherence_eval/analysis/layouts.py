"""A scoreboard as a long table, as a paper's wide one, and as records."""

from collections.abc import Sequence

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.protocol_marks import ProtocolMarks, protocol_fields
from coherence_eval.analysis.tables import OVERALL, Cell, Scoreboard, group_label, run_label, show_interval
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import Json
from coherence_eval.store.summary import stop_fields


def long_table(board: Scoreboard) -> Table:
    metrics = [*board.metrics, *board.own_metrics]
    rows = [
        [
            board.marks.after(run_label(cell.run), cell.run) if index == 0 else "",
            cell.group,
            str(cell.items),
            *(_with_interval(metric, cell) for metric in metrics),
        ]
        for cells in board.cells.values()
        for index, cell in enumerate(cells.values())
    ]
    header = ["Model", group_label(board.grouping), "n", *(metric.label for metric in metrics)]
    return Table(f"{board.title}, with 95% intervals", header, rows, board.notes, 2, board.footnotes)


def wide_table(board: Scoreboard, *, groups_wanted: bool = True) -> Table:
    """A row of scores for each model, and their intervals under them. A paper without groups gets them on request."""
    columns, rows = _wide_columns(board, groups_wanted), []
    for label, cells in board.cells.items():
        totals = list(cells.values()) if board.grouping == "variant" else [cells[OVERALL]]
        runs = [cell.run for cell in totals]
        wording, count = _in_turn([run.wording for run in runs]), _in_turn(list(map(_coverage, totals)))
        flaws = ", ".join(sorted({run.mark for run in runs} - {""}))
        name = f"{label} ({flaws})" if flaws else label
        scores, intervals = [board.marks.after(name, *runs), wording, count], ["", "", ""]
        # Where one model's variants differ in protocol, the row's marks do not say which score has which.
        mixed = ProtocolMarks(runs).mixed
        for _, group, metric in columns:
            found = cells[group].estimates[metric.name] if group in cells else None
            score = metric.show(found.mean if found else None)
            scores.append(board.marks.after(score, cells[group].run) if found and mixed else score)
            intervals.append(show_interval(metric, found.interval if found else None))
        rows += [scores, intervals]
    header = ["Model", "Wording", "n", *(heading for heading, _, _ in columns)]
    return Table(f"{board.title}, with 95% intervals", header, rows, board.notes[1:], 2, board.footnotes)


def records(boards: Sequence[Scoreboard]) -> tuple[list[Json], list[Json]]:
    """The scores of each cell, and the fields that follow every benchmark's scores."""
    cells = [(board, cell) for board in boards for cells in board.cells.values() for cell in cells.values()]
    return [_scores(*pair) for pair in cells], [_last_fields(*pair) for pair in cells]


def _wide_columns(board: Scoreboard, groups_wanted: bool) -> list[tuple[str, str, Metric]]:
    """The heading, group and metric of each."""
    paper = board.leaderboard
    if board.grouping == "variant" or not paper.overall:
        metrics = [*board.metrics[: 2 if len(board.groups) > 1 else None], *board.own_metrics]
        return [(f"{group} {metric.label}", group, metric) for group in board.groups for metric in metrics]
    present = board.groups[:-1] if groups_wanted or paper.groups is not None else []
    groups = dict.fromkeys(group for group in (*(paper.groups or ()), *present) if group in present)
    by_name = {metric.name: metric for metric in board.metrics}
    return [
        *((group, group, board.metrics[0]) for group in groups),
        *((heading, OVERALL, by_name[name]) for name, heading in paper.overall.items()),
        *((metric.label, OVERALL, metric) for metric in board.own_metrics),
    ]


def _scores(board: Scoreboard, cell: Cell) -> Json:
    run = cell.run
    row: Json = {
        "model": run.label,
        "benchmark": run.manifest.benchmark,
        "variant": run.manifest.variant or None,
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
    return row


def _last_fields(board: Scoreboard, cell: Cell) -> Json:
    row = protocol_fields(cell.run)
    for column in board.leaderboard.columns:
        name = column.metric.name
        found, figure = cell.estimates.get(name), cell.figures.get(column)
        row |= {
            name: found and found.mean,
            f"{name}_ci": found and found.interval,
            f"{name}_missing": figure and figure.reason,
        }
    return row | stop_fields(cell.run) | ({"dataset": name} if (name := cell.run.manifest.dataset) else {})


def _with_interval(metric: Metric, cell: Cell) -> str:
    if (found := cell.estimates.get(metric.name)) is None:
        return ""
    coverage = f" ({found.n} of {cell.items})" if metric.optional else ""
    return f"{metric.show(found.mean)} {show_interval(metric, found.interval)}".strip() + coverage


def _in_turn(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else " / ".join(values)


def _coverage(cell: Cell) -> str:
    scored = next((found.n for found in cell.estimates.values()), cell.items)
    return str(cell.items) if scored == cell.items else f"{scored} of {cell.items}"
