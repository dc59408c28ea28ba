"""The charts of one task. Each counts all of a run's items, as the leaderboard does."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from coherence_eval.analysis.miss_tables import is_arrangement_run
from coherence_eval.analysis.report.outcomes import Outcome
from coherence_eval.analysis.report.task import Task
from coherence_eval.analysis.statistics import Estimate, estimate
from coherence_eval.analysis.tables import group_labels
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row, split
from coherence_eval.benchmarks.coherence.misses import SHAPES
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES

_BANDS = {"1 to 3": 3, "4": 4, "5 to 6": 6, "7 to 9": 9, "10 to 12": 12, "13 to 16": 16, "17 or more": 10**9}
"""Each with its most pictures."""
_UNKNOWN, _NEVER_SEEN, _NOT_JUDGED = "not known", "never seen", "not judged"


@dataclass(frozen=True)
class Bar:
    text: str
    length: float
    """With the interval, a share of the chart's width."""
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Group:
    name: str
    bars: list[Bar | None]
    """One for each run."""
    items: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    groups: list[Group]
    note: str = ""


def charts_of(task: Task) -> list[Chart]:
    """After the task's cases have been read."""
    runs, metric, charts = task.runs, task.grading.metric, []
    outcomes = [[one for entry in task.entries.values() if (one := entry.outcomes[i])] for i in range(len(runs))]
    sizes = [len(run.rows) for run in runs]
    if metric:
        charts += [_grouping_chart(task, metric, grouping) for grouping in task.groupings]
    charts.append(_count_chart("Items by status", [run.statuses for run in runs], sizes, ["ok"]))
    if metric and any(entry.pictures for entry in task.entries.values()):
        charts.append(_picture_count_chart(task, metric))
    if all(map(is_arrangement_run, runs)):
        shapes = [_misses(own, lambda one: one.shapes[0] if one.shapes else _UNKNOWN) for own in outcomes]
        charts.append(_count_chart("Misses by shape", shapes, sizes, SHAPES))
    if any(one.error_type for own in outcomes for one in own):
        types = [_misses(own, lambda one: one.error_type or _NOT_JUDGED) for own in outcomes]
        charts.append(_count_chart("Error types, model-labelled", types, sizes, ERROR_TYPES, _judges(task)))
    return [chart for chart in charts if chart.groups]


def span(counts: Iterable[int]) -> str:
    least, *others = sorted(set(counts))
    return f"{least:,} to {others[-1]:,}" if others else f"{least:,}"


def top_of(metric: Metric, estimates: Iterable[Estimate]) -> float:
    """The score at the chart's right edge."""
    return metric.limits[1] if metric.limits else max([1, *(max(one.interval or [one.mean or 0]) for one in estimates)])


def score_bar(metric: Metric, found: Estimate, top: float) -> Bar:
    def share(value: float) -> float:
        return min(max(value / top, 0), 1) if top > 0 else 0

    interval = found.interval and (share(found.interval[0]), share(found.interval[1]))
    return Bar(metric.show(found.mean), share(found.mean or 0), interval)


def _grouping_chart(task: Task, metric: Metric, grouping: str) -> Chart:
    labels = group_labels(split(task.items.values(), grouping, task.runs[0].column_order))
    parts = [_split(run.rows, (labels.get(row.groups.get(grouping, "")) for row in run.rows)) for run in task.runs]
    return _score_chart(f"{metric.label} by {grouping}", metric, labels.values(), parts)


def _picture_count_chart(task: Task, metric: Metric) -> Chart:
    counts = {identity: entry.pictures for identity, entry in task.entries.items() if entry.pictures}
    bands = {identity: next(name for name, most in _BANDS.items() if n <= most) for identity, n in counts.items()}
    parts = [_split(run.rows, (bands.get(task.identity(row)) for row in run.rows)) for run in task.runs]
    return _score_chart(f"{metric.label} by number of pictures", metric, _BANDS, parts)


def _split(rows: Sequence[Row], names: Iterable[str | None]) -> dict[str, list[Row]]:
    parts = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        parts[_UNKNOWN if name is None else name].append(row)
    return parts


def _score_chart(title: str, metric: Metric, names: Iterable[str], parts: Sequence[Mapping[str, list[Row]]]) -> Chart:
    found = [{name: estimate(metric, rows) for name, rows in own.items()} for own in parts]
    top = top_of(metric, (one for own in found for one in own.values()))
    groups = [
        Group(name, [score_bar(metric, own[name], top) if name in own else None for own in found], span(sizes))
        for name in dict.fromkeys([*names, _UNKNOWN])
        if (sizes := [len(own[name]) for own in parts if name in own])
    ]
    has_unseen = any(row.status in UNSEEN for own in parts for rows in own.values() for row in rows)
    unseen = "is left out of its mean" if metric.optional else "counts as 0"
    return Chart(title, groups, f"An item that a run never saw {unseen}, as in the leaderboard." * has_unseen)


def _misses(outcomes: Sequence[Outcome], kind_of: Callable[[Outcome], str]) -> Counter[str]:
    return Counter(_NEVER_SEEN if one.status in UNSEEN else kind_of(one) for one in outcomes if not one.good)


def _count_chart(
    title: str, tallies: Sequence[Mapping[str, int]], sizes: Sequence[int], first: Iterable[str], note: str = ""
) -> Chart:
    """A bar's length is its share of the run's items, so that runs of different sizes can stand side by side."""
    present = {name for tally in tallies for name in tally}
    shares = [{name: count / size for name, count in tally.items()} for tally, size in zip(tallies, sizes, strict=True)]
    top = max((share for own in shares for share in own.values()), default=1)
    pairs = list(zip(tallies, shares, strict=True))
    groups = [
        Group(name, [Bar(f"{tally.get(name, 0):,}", own.get(name, 0) / top) for tally, own in pairs])
        for name in dict.fromkeys([*first, *sorted(present)])
        if name in present
    ]
    return Chart(title, groups, note)


def _judges(task: Task) -> str:
    judged = defaultdict(list)
    for run, analyses in zip(task.runs, task.verdicts, strict=True):
        if analyses:
            judged[analyses[0].labelled_by].append(run.title)
    named = (judge if len(judged) == 1 else f"{judge} for {', '.join(runs)}" for judge, runs in judged.items())
    return f"The types are {'; '.join(named)}."
