"""A scoreboard as a long table, and as a paper's wide one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.analysis import published
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.names import helpers_of, without
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.analysis.published import Key, Quote
from coherence_eval.analysis.sections import best_places, merit
from coherence_eval.analysis.tables import OVERALL, Cell, Scoreboard, group_label, show_interval
from coherence_eval.analysis.view import View
from coherence_eval.analysis.wide_table import OTHER_ITEMS_MARK, ModelRow, Score, ScoreColumn, WideTable
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import natural_order

_Column = tuple[str, str, str, Metric]
"""Its shared heading, its own heading, its group and its metric."""


def long_table(board: Scoreboard, view: View) -> Table:
    """A row for each model and group."""
    rows: list[list[str]] = []
    headings: dict[int, str] = {}
    contests: dict[tuple[str, int], dict[int, float | None]] = defaultdict(dict)
    for heading, labels in board.sections.arrange({run.label: [run] for run in board.runs}):
        headings |= {len(rows): heading} if heading else {}
        for label in labels:
            for index, cell in enumerate(board.cells[label].values()):
                for column, metric in enumerate(board.shown):
                    if metric.name in cell.estimates and board.sections.competes(cell.run):
                        contests[cell.group, column][len(rows)] = cell.estimates[metric.name].mean
                name = "" if index else _name(board.titles[label], board, [cell])
                rows.append([name, cell.group, str(cell.items), *(_long_cell(m, cell, view) for m in board.shown)])
    for model, quotes in (quoted := published_on(board, view)).items():
        headings |= {} if published.HEADING in headings.values() else {len(rows): published.HEADING}
        for index, (group, own) in enumerate(quotes_by_group(board, quotes).items()):
            scores = (m.show(own[m.name].value if m.name in own else None) for m in board.shown)
            rows.append(["" if index else model + published.MARK, group, "", *scores])
    places = {
        (row, 3 + column): place
        for (_, column), values in contests.items()
        for row, place in best_places(board.shown[column], values).items()
        if view.mark_best
    }
    header = ["Model", group_label(board.grouping), "n", *(metric.label for metric in board.shown)]
    footnotes = board.footnotes + published.source_notes(quoted)
    return Table(view.title(board.title), header, rows, board.notes, 2, footnotes, headings=headings, places=places)


def wide_table(board: Scoreboard, view: View, *, groups_wanted: bool = True) -> Table:
    """A row for each model. A benchmark whose paper has no groups gets them on request."""
    chosen = _wide_columns(board, view, groups_wanted)
    columns = [ScoreColumn(span, label, metric, board.key(group, metric)) for span, label, group, metric in chosen]
    shared = [one for one in helpers_of(board.runs[0]) if view.for_paper and _all_have(board, one)]
    rows = {label: _model_row(board, label, chosen, shared) for label in board.cells}
    footnotes = board.footnotes_without(shared)
    if any(OTHER_ITEMS_MARK in score.marks for row in rows.values() for score in row.scores if score):
        footnotes.append(f"{OTHER_ITEMS_MARK} On other items than the rest of its column.")
    if view.for_paper:
        rows, constant = _without_constant_details(rows)
        footnotes = [*constant, *_helper_notes(board, shared), *footnotes]
    lead = [index for index, (*_, group, metric) in enumerate(chosen) if (group, metric.name) == board.lead]
    is_named = not chosen or any(span for span, *_ in chosen) or all(group == OVERALL for *_, group, _ in chosen)
    table = WideTable(
        board.paper_title if view.for_paper else board.title,
        columns,
        rows,
        board.sections,
        lead,
        footnotes,
        board.notes[1:],
        "Scores" if is_named else board.leaderboard.score_names.get(chosen[0][3].name, chosen[0][3].label),
    )
    return table.laid_out(view)


def published_on(board: Scoreboard, view: View) -> dict[str, dict[Key, Quote]]:
    """The published scores that the board has a place for, best model first."""
    quoted = view.published.having([board.key(group, metric) for group in board.groups for metric in board.shown])

    def order(model: str) -> tuple[float, object]:
        lead = next((metric for metric in board.shown if metric.name == board.lead[1]), board.shown[0])
        quote = quoted[model].get(board.key(board.lead[0], lead))
        return merit(lead, quote.value if quote else None), natural_order(model)

    return {model: quoted[model] for model in sorted(quoted, key=order)}


def quotes_by_group(board: Scoreboard, quotes: dict[Key, Quote]) -> dict[str, dict[str, Quote]]:
    found = {
        group: {metric.name: quotes[key] for metric in board.shown if (key := board.key(group, metric)) in quotes}
        for group in board.groups
    }
    return {group: own for group, own in found.items() if own}


def _wide_columns(board: Scoreboard, view: View, groups_wanted: bool) -> list[_Column]:
    paper, is_by_variant = board.leaderboard, board.grouping == "variant"
    groups = board.groups if is_by_variant else board.groups[:-1]
    if paper.overall and not is_by_variant:
        present = groups if groups_wanted or paper.groups is not None else []
        groups = list(dict.fromkeys(group for group in (*(paper.groups or ()), *present) if group in present))
        by_name = {metric.name: metric for metric in board.metrics}
        whole = board.chosen or [*(by_name[name] for name in paper.overall), *board.own_metrics]
        each = board.metrics if board.chosen else board.metrics[:1]
    else:
        each = board.metrics[: 2 if len(board.groups) > 1 and not board.chosen else None]
        whole = board.chosen or [*each, *board.own_metrics]
    heading = {group: group.replace("_", " ") if paper.has_spaces_in_groups else group for group in groups}
    if is_by_variant:
        if len(whole) == 1 and view.for_paper:
            return [("", group, group, whole[0]) for group in groups]
        return [(group, metric.label, group, metric) for group in groups for metric in whole]
    if len(each) > 1 and groups:
        return [
            *((heading[group], metric.label, group, metric) for group in groups for metric in each),
            *((OVERALL, metric.label, OVERALL, metric) for metric in whole),
        ]
    overall = {each[0].name: OVERALL} if each and groups else {}
    overall |= {name: text for name, text in paper.overall.items() if overall or text != OVERALL}
    return [
        *(("", heading[group], group, metric) for group in groups for metric in each),
        *(("", overall.get(metric.name, metric.label), OVERALL, metric) for metric in whole),
    ]


def _model_row(board: Scoreboard, label: str, columns: Sequence[_Column], shared: Sequence[str]) -> ModelRow:
    cells = board.cells[label]
    totals = [cells[group] for group in board.groups if group in cells] if board.grouping == "variant" else []
    totals = totals or [cells[OVERALL]]
    runs = [cell.run for cell in totals]
    # Where one model's variants differ in protocol or items, the row's marks do not say which score has which.
    is_mixed, is_apart = ProtocolMarks(runs).mixed, board.sections.apart(runs)

    def score(cell: Cell, metric: Metric) -> Score:
        other_items = OTHER_ITEMS_MARK * (board.sections.is_on_other_items(cell.run) and not is_apart)
        marks = f"{other_items} {board.marks.of(cell.run) * is_mixed}".strip()
        return Score(cell.estimates[metric.name], board.sections.competes(cell.run), marks)

    return ModelRow(
        _name(without(board.titles[label], shared), board, totals),
        runs,
        [score(cells[group], metric) if group in cells else None for *_, group, metric in columns],
        {"Wording": _in_turn([run.wording for run in runs]), "n": _in_turn(list(map(_coverage, totals)))},
    )


def _name(title: str, board: Scoreboard, totals: Sequence[Cell]) -> str:
    runs = [cell.run for cell in totals]
    flaws = ", ".join(sorted({run.mark for run in runs} - {""}))
    return board.marks.after(f"{title} ({flaws})" if flaws else title, *runs)


def _without_constant_details(rows: dict[str, ModelRow]) -> tuple[dict[str, ModelRow], list[str]]:
    """The rows, and a sentence in place of each column that was the same in all."""
    notes = []
    for name, sentence in {"n": "n = {}.", "Wording": "Prompt wording: {}."}.items():
        if len(values := {row.details[name] for row in rows.values()}) == 1:
            notes.append(sentence.format(*values))
            rows = {
                key: replace(row, details={other: text for other, text in row.details.items() if other != name})
                for key, row in rows.items()
            }
    return rows, notes


def _all_have(board: Scoreboard, helper: str) -> bool:
    return all(helper in helpers_of(run) for run in board.runs)


def _helper_notes(board: Scoreboard, shared: Sequence[str]) -> list[str]:
    notes = [f"The answers were {' and '.join(shared)}."] if shared else []
    return notes + ["The scores are model-labelled."] * (board.runs[0].manifest.phase == "judge")


def _long_cell(metric: Metric, cell: Cell, view: View) -> str:
    if (found := cell.estimates.get(metric.name)) is None:
        return ""
    coverage = f" ({found.n} of {cell.items})" if metric.optional else ""
    return f"{metric.show(found.mean)} {show_interval(metric, found.interval) * view.intervals}".strip() + coverage


def _in_turn(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else " / ".join(values)


def _coverage(cell: Cell) -> str:
    scored = next((found.n for found in cell.estimates.values()), cell.items)
    return str(cell.items) if scored == cell.items else f"{scored} of {cell.items}"
