"""The tables that a suite ends with: what is complete, or under --dry-run what is due."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from coherence_eval.analysis.formats import Table
from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.config.options import Caps
from coherence_eval.problems import UsageError, listed, several
from coherence_eval.runners.registry import capabilities, uses_batch_api
from coherence_eval.store.summary import advice
from coherence_eval.store.usage import Usage
from coherence_eval.suite.cell import Cell
from coherence_eval.suite.rehearsal import Due, Rehearsal

_HUB_ID = re.compile(r"\w[\w.-]*(/[\w.-]+)?")


def completion_table(cells: Sequence[Cell], rehearsal: Rehearsal) -> Table:
    costs = {cell: dict(_stored_costs(cell, rehearsal)) for cell in cells}

    def cost(some: Sequence[Cell]) -> list[str]:
        # Two entries may share a file.
        return [_money({path: one for cell in some for path, one in costs[cell].items()}.values())]

    done = sum(cell.is_done for cell in cells)
    header, rows = _grid(cells, _state, ["Cost"], cost, lambda some: f"{sum(c.is_done for c in some)} of {len(some)}")
    notes = _merged((cell, note) for cell in cells for note in _remarks(cell))
    return Table(f"{done} of {several(len(cells), 'run')} complete", header, rows, notes)


def dry_run_table(cells: Sequence[Cell], rehearsal: Rehearsal) -> Table:
    """Gives each cell whose data has faults its problem."""
    due: dict[Cell, list[Due]] = defaultdict(list)
    for cell in (cell for cell in cells if cell.folders):
        try:
            due[cell] = rehearsal.due(cell)
            _require_weights(due[cell])
            if faults := rehearsal.findings(cell, decode=True).faults:
                raise UsageError(f"{several(len(faults), 'fault')} in the data, such as {faults[0]}: `check` lists all")
        except UsageError as error:
            cell.problem = cell.problem or str(error)

    def requests(some: Sequence[Cell]) -> str:
        return f"{sum(one.usage.replies for cell in some for one in due[cell]):,}"

    def totals(some: Sequence[Cell]) -> list[str]:
        asked = [one for cell in some for one in due[cell] if one.usage.replies]
        tokens = sum(one.usage.input_tokens for one in asked)
        return [requests(some), f"{tokens:,}", *(_money(_costs(asked, replies=flag)) for flag in (False, True))]

    def state(cell: Cell) -> str:
        return " ".join([requests([cell])] * bool(due[cell]) + ["(error)"] * bool(cell.problem))

    header, rows = _grid(cells, state, ["Requests", "Input tokens", "Input cost", "Maximum cost"], totals, requests)
    notes = [
        "These are estimates, as `check` makes them, for the items that have no reply yet. The maximum cost "
        "assumes that every reply reaches its token limit, and that nothing is asked again.",
        *_dry_run_notes(cells, [one for dues in due.values() for one in dues]),
        *_merged((cell, f"error: {cell.problem}") for cell in cells if cell.problem),
    ]
    return Table(f"Requests that {several(len(cells), 'run')} would make", header, rows, notes)


def _require_weights(due: Sequence[Due]) -> None:
    for model in (one.model for one in due if one.usage.replies and capabilities(one.model.spec).loads_weights):
        if not (os.path.isdir(model.location) or _HUB_ID.fullmatch(model.name)):
            raise UsageError(f"there is no folder {model.name}: a path is relative to the suite's file")


def _dry_run_notes(cells: Sequence[Cell], due: Sequence[Due]) -> Iterator[str]:
    if any(one.model.flag_prefix for one in due):
        yield "A judge's requests are included, assuming that every answer is a few words that cannot be parsed."
    if any(cell.options.illustrating.illustrator for cell in cells):
        yield "Drawn pictures, and judging them, are not included."
    if unpriced := list(dict.fromkeys(one.model.spec for one in due if None in _costs([one], replies=True))):
        yield f"There are no prices for {listed(unpriced)}, so a ? stands for that part of the cost."
    caps: Caps = cells[0].options.caps
    if given := [f"{name} = {value:,}" for name, value in vars(caps).items() if value]:
        yield f"The whole suite stops at {' or '.join(given)}, including what it has already spent."


def _grid(
    cells: Sequence[Cell],
    state: Callable[[Cell], str],
    last_headings: list[str],
    last_columns: Callable[[Sequence[Cell]], list[str]],
    column_total: Callable[[Sequence[Cell]], str],
) -> tuple[list[str], list[list[str]]]:
    by_model: dict[str, list[Cell]] = defaultdict(list)
    by_benchmark: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_model[cell.member.tag].append(cell)
        by_benchmark[cell.heading].append(cell)
    rows = [[tag, *map(state, own), *last_columns(own)] for tag, own in by_model.items()]
    rows.append(["All", *map(column_total, by_benchmark.values()), *last_columns(cells)])
    return ["Model", *by_benchmark, *last_headings], rows


def _state(cell: Cell) -> str:
    if cell.problem or not cell.evaluation:
        return "failed" if cell.problem else "not finished"
    runs = cell.evaluation.runs
    if cell.is_done:
        return "stopped early" if any(run.stopped_early for run in runs) else "complete"
    rows = [row for run in runs for row in run.rows]
    seen = sum(row.status not in UNSEEN for row in rows)
    return f"{seen:,} of {len(rows):,} items" if seen < len(rows) else "incomplete"


def _remarks(cell: Cell) -> Iterator[str]:
    if not cell.is_done:
        yield cell.outcome
    elif cell.evaluation:
        for run, summary in zip(cell.evaluation.runs, cell.evaluation.summaries, strict=True):
            yield from advice(summary)
            yield from ["These answers have no scores yet: add a judge."] * (not run.metrics)


def _merged(notes: Iterable[tuple[Cell, str]]) -> list[str]:
    """Each note once, after the cells that it is about."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for cell, note in notes:
        names[note][cell.name] = None
    return [f"{listed(list(cells))}: {note}" for note, cells in names.items()]


def _stored_costs(cell: Cell, rehearsal: Rehearsal) -> Iterator[tuple[Path, float | None]]:
    for stored, prices in rehearsal.spent(cell):
        usage, model = stored.journal.usage, stored.manifest.settings.get("model") or ""
        if usage.replies and (usage.cost(prices) is not None or capabilities(model).billed):
            yield stored.journal.path, usage.cost(prices)


def _costs(due: Iterable[Due], *, replies: bool) -> Iterator[float | None]:
    """None for a model that is billed at unknown prices."""
    for one in due:
        usage = one.usage if replies else Usage(input_tokens=one.usage.input_tokens)
        cost = (usage.batched() if uses_batch_api(one.model) else usage).cost(one.model.prices)
        if cost is not None or capabilities(one.model.spec).billed:
            yield cost


def _money(costs: Iterable[float | None]) -> str:
    parts = list(costs)
    total = sum(filter(None, parts))
    shown = f"{total:,.2f}" if total >= 0.1 or not total else f"{total:.4f}"
    return shown if None not in parts else f"{shown} + ?" if total else "?"
