"""A scoreboard as records, for JSON, CSV and TSV."""

from collections.abc import Iterator

from coherence_eval.analysis.item_sets import NarrowedRun
from coherence_eval.analysis.layouts import published_on, quotes_by_group
from coherence_eval.analysis.protocol_marks import protocol_fields
from coherence_eval.analysis.tables import Cell, Scoreboard
from coherence_eval.analysis.view import View
from coherence_eval.files import Json
from coherence_eval.store.run import Run
from coherence_eval.store.summary import stop_fields

Record = tuple[Json, Json]
"""Its scores, and the fields that follow every benchmark's scores."""


def records(board: Scoreboard, view: View) -> Iterator[Record]:
    for cells in board.cells.values():
        yield from ((_scores(board, cell, view), _last_fields(board, cell, view)) for cell in cells.values())
    for model, quotes in published_on(board, view).items():
        for group, own in quotes_by_group(board, quotes).items():
            run = board.subjects[group][0]
            first = published_fields(model, run) | {"by": board.grouping, "group": group, "n": None}
            values = {m.name: own[m.name].value if m.name in own else None for m in board.shown}
            first |= {metric.name: values.pop(metric.name) for metric in board.metrics}
            yield first, values | source_fields(run, [quote.source for quote in own.values()])


def run_fields(run: Run) -> Json:
    return {"model": run.label, **_task_fields(run), "wording": run.wording, "complete": run.complete}


def occasional_fields(run: Run) -> Json:
    """Only those that have a value."""
    fields = {
        "dataset": run.manifest.dataset,
        "label": run.listing.label and run.title,
        "model_group": run.listing.group,
        "common_items": isinstance(run, NarrowedRun),
    }
    return stop_fields(run) | {name: value for name, value in fields.items() if value}


def published_fields(model: str, beside: Run) -> Json:
    return {"model": model, **_task_fields(beside), "wording": None, "complete": None}


def source_fields(beside: Run, sources: list[str]) -> Json:
    source = "; ".join(dict.fromkeys(filter(None, sources))) or None
    return ({"dataset": name} if (name := beside.manifest.dataset) else {}) | {"published": True, "source": source}


def _task_fields(run: Run) -> Json:
    return {"benchmark": run.manifest.benchmark, "variant": run.manifest.variant or None}


def _scores(board: Scoreboard, cell: Cell, view: View) -> Json:
    row = run_fields(cell.run) | {"by": board.grouping, "group": cell.group, "n": cell.items}
    for metric in board.metrics:
        found = cell.estimates[metric.name]
        row[metric.name] = found.mean
        row |= {f"{metric.name}_ci": found.interval} if view.intervals else {}
        row |= {f"{metric.name}_n": found.n} if metric.optional else {}
    return row


def _last_fields(board: Scoreboard, cell: Cell, view: View) -> Json:
    row = protocol_fields(cell.run)
    for column in board.own_columns:
        name = column.metric.name
        found, figure = cell.estimates.get(name), cell.figures.get(column)
        row[name] = found and found.mean
        row |= {f"{name}_ci": found and found.interval} if view.intervals else {}
        row[f"{name}_missing"] = figure and figure.reason
    return row | occasional_fields(cell.run)
