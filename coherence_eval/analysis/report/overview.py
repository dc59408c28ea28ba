"""The leaderboard and charts of one task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence_eval.analysis.miss_tables import is_arrangement_run, structure
from coherence_eval.analysis.report.items import Browser
from coherence_eval.analysis.statistics import Estimate
from coherence_eval.analysis.tables import OVERALL, Scoreboard, groupings_of, scoreboard, show_interval
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import Json


@dataclass(frozen=True)
class Bar:
    model: int
    text: str
    length: float
    """With `low` and `high`, a share of the chart's width."""
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    rows: dict[str, list[Bar]]


def overview(browser: Browser) -> Json:
    runs = browser.runs
    boards = [scoreboard(runs, grouping) for grouping in groupings_of(runs) or [""]]
    board = boards[0]
    charts = [_score_chart(one) for one in boards if one.metrics and len(one.groups) > 1]
    charts.append(_count_chart("Items by status", [run.statuses for run in runs]))
    if all(map(is_arrangement_run, runs)):
        found = [structure(run) for run in runs]
        charts += [_picture_count_chart(found), _count_chart("Misses by shape", [one["misses"] for one in found])]
    if any(browser.error_types):
        charts.append(_count_chart("Error types, model-labelled", list(map(Counter, browser.error_types))))
    metrics, leaders = [*board.metrics, *board.own_metrics], []
    # The bars show what the rows are ranked by. If the best run lacks that figure, every run does.
    best = board.cells[runs[0].label][OVERALL].figures
    ranking = [*(column.metric for column in best if column.ranks and best[column].value is not None), *board.metrics]
    for index, run in enumerate(runs):
        cell = board.cells[run.label][OVERALL]
        scores = [(metric, cell.estimates[metric.name]) for metric in metrics]
        leaders.append(
            {
                "run": run,
                "mark": board.marks.of(run),
                "items": cell.items,
                "bar": _bar(index, ranking[0], cell.estimates[ranking[0].name], _top(board)) if ranking else None,
                "scores": [
                    {
                        "value": m.show(e.mean),
                        "interval": show_interval(m, e.interval),
                        "covers": e.n if m.optional else None,
                    }
                    for m, e in scores
                ],
            }
        )
    notes = board.footnotes + board.notes
    return {"title": board.title, "metrics": metrics, "leaders": leaders, "notes": notes, "charts": charts}


def _top(board: Scoreboard) -> float:
    metric = board.metrics[0]
    found = [cell.estimates[metric.name] for cells in board.cells.values() for cell in cells.values()]
    return 1 if metric.percent else max(1, *(max(one.interval or (one.mean or 0,)) for one in found))


def _bar(model: int, metric: Metric, found: Estimate, top: float) -> Bar:
    low, high = (end / top for end in found.interval) if found.interval else (None, None)
    return Bar(model, metric.show(found.mean), (found.mean or 0) / top, low, high)


def _score_chart(board: Scoreboard) -> Chart:
    metric, top = board.metrics[0], _top(board)
    rows = {
        group: [
            _bar(index, metric, cells[group].estimates[metric.name], top)
            for index, cells in enumerate(board.cells.values())
            if group in cells
        ]
        for group in board.groups[:-1]
    }
    return Chart(f"{metric.label} by {board.grouping}", rows)


def _picture_count_chart(found: Sequence[Json]) -> Chart:
    bands = {"1 to 3": range(1, 4), "4": range(4, 5), "5 to 6": range(5, 7), "7 to 9": range(7, 10)}
    bands |= {"10 to 12": range(10, 13), "13 to 16": range(13, 17), "17 or more": range(17, 10**6)}
    rows: dict[str, list[Bar]] = {}
    for name, band in bands.items():
        for index, one in enumerate(found):
            if within := [row for row in one["by_pictures"] if row["pictures"] in band]:
                exact = sum(row["exact"] * row["n"] for row in within) / sum(row["n"] for row in within)
                rows.setdefault(name, []).append(Bar(index, f"{exact:.2%}", exact))
    return Chart("Exact by number of pictures", rows)


def _count_chart(title: str, tallies: Sequence[Mapping[str, int]]) -> Chart:
    names = dict.fromkeys(name for tally in tallies for name in tally if any(other.get(name) for other in tallies))
    top = max((count for tally in tallies for count in tally.values()), default=1)
    rows = {
        name: [Bar(index, f"{tally.get(name, 0):,}", tally.get(name, 0) / top) for index, tally in enumerate(tallies)]
        for name in names
    }
    return Chart(title, rows)
