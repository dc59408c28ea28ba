"""Scores that others have published, from the user's CSV file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coherence_eval.analysis.metric_choice import every_metric, metrics_named
from coherence_eval.analysis.names import plain, remedy, task_name
from coherence_eval.analysis.spreadsheets import BLANKS, column_name, csv_rows, number_in
from coherence_eval.benchmarks.base import Benchmark, Metric
from coherence_eval.problems import UsageError, listed, one_line
from coherence_eval.store.own_figures import leaderboard_of
from coherence_eval.store.run import Run

HEADING, MARK = "Published", "†"
_COLUMNS = ("model", "group", "metric", "value")

Key = tuple[str, str | None, str]
"""A score's task, its group or None for all items, and its metric."""


@dataclass(frozen=True)
class Quote:
    value: float
    """On the scale of the stored scores."""
    source: str
    line: int


@dataclass(frozen=True)
class Published:
    models: dict[str, dict[Key, Quote]] = field(default_factory=dict)
    doubts: Sequence[str] = ()
    """What may be a mistake in the file, or may be meant."""

    def having(self, keys: Sequence[Key]) -> dict[str, dict[Key, Quote]]:
        """The models that have any of these scores, with only those."""
        found = {model: {key: own[key] for key in keys if key in own} for model, own in self.models.items()}
        return {model: quotes for model, quotes in found.items() if quotes}


def sources_of(quotes: Mapping[Key, Quote]) -> list[str]:
    return list(dict.fromkeys(quote.source for quote in quotes.values() if quote.source))


def source_notes(models: Mapping[str, Mapping[Key, Quote]]) -> list[str]:
    citing: dict[str, list[str]] = defaultdict(list)
    for model, quotes in models.items():
        for source in sources_of(quotes):
            citing[source].append(model)
    sources = [name if len(own) == len(models) else f"{name} ({', '.join(own)})" for name, own in citing.items()]
    cited = f" Source: {'; '.join(sources).removesuffix('.')}." if sources else ""
    return [f"{MARK} Published, and not measured here: the items and protocol may differ.{cited}"] if models else []


@dataclass
class _Task:
    runs: Sequence[Run]

    @cached_property
    def names(self) -> set[str]:
        return {plain(self.runs[0].task), plain(task_name(self.runs[0]))}

    @cached_property
    def groups(self) -> list[str]:
        seen = {name for run in self.runs for row in run.rows for name in row.groups.values()}
        return [*sorted(seen), *self.declared_groups]

    @property
    def declared_groups(self) -> Sequence[str]:
        """All that the benchmark has, where that is known without its data. A sample may lack some."""
        order = self.runs[0].column_order
        return leaderboard_of(self.runs).groups or (() if order == Benchmark.column_order else order)

    @cached_property
    def _by_plain_name(self) -> dict[str, str | None]:
        return {plain(name): name for name in reversed(self.groups)} | {"overall": None}

    def has_group(self, name: str) -> bool:
        return plain(name) in self._by_plain_name

    def group(self, name: str) -> str | None:
        return name if name in self.groups and plain(name) != "overall" else self._by_plain_name[plain(name)]

    def metric(self, name: str) -> Metric | None:
        combined = leaderboard_of(self.runs).combined
        if combined and plain(name) == combined.metric.name:
            return combined.metric
        ranking = (one.metric for one in leaderboard_of(self.runs).columns if one.ranks and plain(name) == "avg")
        return next(iter(metrics_named(self.runs, [name]) or ranking), None)


class _AbsentGroup(ValueError):
    """It may be misspelt, or may be a group that the runs' sample lacks."""


def read_published(path: Path, runs_by_task: Sequence[Sequence[Run]]) -> Published:
    tasks = [_Task(runs) for runs in runs_by_task if runs[0].metrics]
    models: dict[str, dict[Key, Quote]] = defaultdict(dict)
    others: dict[str, None] = {}
    percentages: dict[str, list[float]] = defaultdict(list)
    absent: dict[str, str] = {}
    for line, row in _rows(path):
        try:
            number, benchmark = _number(row["value"]), row.get("benchmark")
            if not (named := [task for task in tasks if not benchmark or plain(benchmark) in task.names]):
                others[benchmark or ""] = None
                continue
            key, metric = _place(row, named)
            quote = Quote(_scaled(number, row["value"], metric), row.get("source", ""), line)
            percentages[metric.name] += [number] if metric.percent and not row["value"].endswith("%") else []
            if (earlier := models[row["model"]].setdefault(key, quote)).value != quote.value:
                raise ValueError(f"line {earlier.line} gives {row['model']} another value for this score: keep one")
        except _AbsentGroup as error:
            absent.setdefault(row["group"], f"line {line}, {error}")
        except ValueError as error:
            raise UsageError(f"{path}:{line}: {one_line(error)}") from None
    doubts = []
    if unknown := ", ".join(filter(None, others)):
        known = ", ".join(dict.fromkeys(task.runs[0].task for task in tasks))
        doubts.append(f"has rows of {unknown}, which are not shown: these results are of {known}.")
    if absent:
        doubts.append(f"has rows of {listed(list(absent))}, which are not shown. In {next(iter(absent.values()))}")
    if small := [name for name, values in percentages.items() if 0 < max(values, default=0) <= 1]:
        doubts.append(
            f"has no {listed(small)} above 1 among the values without a % sign. "
            "Values are read as printed: write 61.5 for 61.5%."
        )
    return Published(dict(models), list(map(one_line, doubts)))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Those that have a value."""
    rows = [(line, {column_name(k): " ".join(v.split()) for k, v in row.items()}) for line, row in csv_rows(path)]
    names = dict.fromkeys(name for _, row in rows for name in row if name)
    if lacking := [name for name in _COLUMNS if name not in names]:
        fault = f"has no {lacking[0]} column" if rows else "has no rows of scores"
        raise UsageError(f"{path} {fault}: begin it with the header {','.join(_COLUMNS)}, and give each score a row")
    for line, row in rows:
        if row.get("value", "").lower() in (*BLANKS, "–", "—", "--") or row["value"].lower() == "value":
            continue
        if empty := [name for name in _COLUMNS if not row.get(name)]:
            raise UsageError(f"{path}:{line}: the {empty[0]} is empty: fill it in on every row that has a value")
        yield line, row | {"value": unicodedata.normalize("NFKC", row["value"])}


def _number(text: str) -> float:
    if (number := number_in(text.removesuffix("%").strip().replace("−", "-"))) is None:
        raise ValueError(f"'{text[:40]}' is not a number: write the score as printed, such as 61.5, or leave it empty")
    return number


def _scaled(number: float, text: str, metric: Metric) -> float:
    if text.endswith("%") and not metric.percent:
        raise ValueError(f"{metric.name} is no percentage: write it on its own scale, without %")
    value = round(number / 100, 12) if metric.percent else number
    if metric.limits and not metric.limits[0] <= value <= metric.limits[1]:
        low, high = map(metric.show, metric.limits)
        raise ValueError(f"{text} is outside the range of {metric.name}, {low} to {high}: correct it")
    return value


def _place(row: dict[str, str], tasks: Sequence[_Task]) -> tuple[Key, Metric]:
    name, group = row["metric"], row["group"]
    if not (measured := [(task, metric) for task in tasks if (metric := task.metric(name))]):
        known = (metric.name for task in tasks for metric in every_metric(task.runs))
        raise ValueError(f"these results have no metric '{name}': {remedy(name, known)}{_or_another(row)}")
    if not (found := [(task, metric) for task, metric in measured if task.has_group(group)]):
        groups = ["overall", *(one for task, _ in measured for one in task.groups)]
        is_certain = all(task.declared_groups for task, _ in measured)
        raise (ValueError if is_certain else _AbsentGroup)(
            f"these results have no group '{group}': {remedy(group, groups)}{_or_another(row)}"
        )
    # A benchmark's name alone stands for its plain task, and not for an ablation or another variant.
    with_plain = {task.runs[0].manifest.family for task, _ in found if not task.runs[0].manifest.variant}
    found = [
        (task, metric)
        for task, metric in found
        if not (task.runs[0].manifest.variant and task.runs[0].manifest.family in with_plain)
    ]
    if len(choices := dict.fromkeys(task.runs[0].task for task, _ in found)) > 1:
        raise ValueError(f"this {name} could belong to {' or '.join(choices)}: say which in a benchmark column")
    task, metric = found[0]
    is_combined = metric not in every_metric(task.runs)
    return (task.runs[0].manifest.family if is_combined else task.runs[0].task, task.group(group), metric.name), metric


def _or_another(row: dict[str, str]) -> str:
    return "" if row.get("benchmark") else " (If the row belongs to another benchmark, name it in a benchmark column.)"
