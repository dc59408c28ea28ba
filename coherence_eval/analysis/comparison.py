"""Whether one model really beats another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from coherence_eval.analysis.pairs import Pair, choose_pairs, pairs_by_task, runs_of, task_of
from coherence_eval.analysis.protocol_marks import protocol_fields
from coherence_eval.analysis.setting_differences import setting_differences
from coherence_eval.analysis.shared_items import both_scored, mixed_rules, shared_rows
from coherence_eval.analysis.statistics import Difference, holm, paired
from coherence_eval.analysis.tables import OVERALL, group_label
from coherence_eval.analysis.verdict_metric import chosen_metric, common_metrics, require_metric
from coherence_eval.benchmarks.base import Metric, Row, split
from coherence_eval.console import progress
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run
from coherence_eval.store.summary import stop_fields

ALPHA = 0.05
NOTHING_IN_COMMON = "these runs have no scored item in common: run the models on the same data and --limit"


@dataclass(frozen=True)
class Comparison:
    first: Run
    second: Run
    metric: Metric
    grouping: str | None
    group: str
    n: int
    result: Difference
    p_adjusted: float = 1.0

    @property
    def names(self) -> list[str]:
        across = self.first.task != self.second.task
        return [
            f"{run.label} ({run.manifest.variant or 'full'})" if across else run.label
            for run in (self.first, self.second)
        ]

    @property
    def task(self) -> str:
        return task_of(self.first, self.second)

    @property
    def mixed_protocols(self) -> bool:
        return self.first.protocol != self.second.protocol

    @property
    def stopped_early(self) -> bool:
        return self.first.stopped_early or self.second.stopped_early

    @property
    def direction(self) -> int:
        """1 where the second run leads, -1 where the first does, and 0 where they are level."""
        difference = -self.result.difference if self.metric.lower_is_better else self.result.difference
        return 0 if abs(difference) < 1e-12 else 1 if difference > 0 else -1

    @property
    def beyond_noise(self) -> bool:
        """Never after an early stop, which the tests do not allow for."""
        return self.p_adjusted < ALPHA and bool(self.direction) and not self.stopped_early

    def record(self) -> Json:
        return self.figures() | self.protocols() | self.settings()

    def protocols(self) -> Json:
        both = protocol_fields(self.first, "first_") | protocol_fields(self.second, "second_")
        return both | {"mixed_protocols": self.mixed_protocols} | stop_fields(self.first, self.second)

    def settings(self) -> Json:
        differences = setting_differences([self.first, self.second])
        return {"setting_differences": list(map(str, differences))} if differences else {}

    def figures(self) -> Json:
        return {
            "first": self.names[0],
            "second": self.names[1],
            "task": self.task,
            "metric": self.metric.name,
            "group": self.group,
            "n": self.n,
            "difference": self.result.difference,
            "ci": self.result.interval,
            "p_value": self.result.p_value,
            "p_adjusted": self.p_adjusted,
            "test": self.result.test,
            "complete": self.first.complete and self.second.complete,
        } | ({"mixed_rules": " ".join(mix)} if (mix := mixed_rules(self.first, self.second)) else {})


def compare_runs(
    runs: Sequence[Run], by: Sequence[str] = (), *, baselines: Sequence[Run] = (), metric: str | None = None
) -> list[Comparison]:
    """Every pair of runs, or each run with the baseline of its task."""
    if found := compare_pairs(choose_pairs(runs, by, baselines), by, metric):
        return found
    raise UsageError(NOTHING_IN_COMMON)


def compare_pairs(pairs: Sequence[Pair], by: Sequence[str] = (), metric: str | None = None) -> list[Comparison]:
    """On the headline metrics and the named one, with Holm's correction."""
    tasks = {task: runs_of(own) for task, own in pairs_by_task(pairs).items()}
    require_metric(tasks.values(), metric)
    chosen = {task: one.name for task, runs in tasks.items() if (one := chosen_metric(runs, metric))}
    found = []
    for pair in progress(pairs, "comparing", "pair"):
        metrics = [one for one in common_metrics(pair) if one.headline or one.name == chosen.get(task_of(*pair))]
        found += compare_pair(*pair, metrics, by)
    return with_holm(found)


def with_holm(comparisons: Sequence[Comparison]) -> list[Comparison]:
    found = list(comparisons)
    families: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
    for index, comparison in enumerate(found):
        families[comparison.task, comparison.metric.name, comparison.grouping].append(index)
    for family in families.values():
        for index, adjusted in zip(family, holm([found[index].result.p_value for index in family]), strict=True):
            found[index] = replace(found[index], p_adjusted=adjusted)
    return found


def compare_pair(first: Run, second: Run, metrics: Sequence[Metric], by: Sequence[str] = ()) -> list[Comparison]:
    """On the items that both saw. Each p_adjusted is the plain p-value, as if this were the only comparison."""
    if not (first.metrics and second.metrics):
        return []
    shared, found = shared_rows(first, second), []
    for metric in metrics:
        ours, theirs = both_scored(metric, *shared) if metric.optional else shared
        parts: list[tuple[str | None, str, list[Row], list[Row]]] = [(None, OVERALL, ours, theirs)]
        partners = dict(zip(map(id, ours), theirs, strict=True)) if by else {}
        for name in dict.fromkeys(by):
            for group, rows in split(ours, name, first.column_order).items():
                parts.append((name, group_label(group), rows, [partners[id(row)] for row in rows]))
        for grouping, group, one, other in parts:
            if one and (not metric.parts or metric.mean(one) is not None):
                result = paired(metric, one, other)
                found.append(Comparison(first, second, metric, grouping, group, len(one), result, result.p_value))
    return found


def record_parts(comparisons: Sequence[Comparison], *, in_columns: bool) -> tuple[list[Json], list[Json]]:
    """Each record's first and last fields. In columns, stopped_early keeps its place whichever row first has it."""
    has_stop = in_columns and any(one.stopped_early for one in comparisons)
    last = [one.protocols() for one in comparisons]
    for fields, one in zip(last, comparisons, strict=True):
        if has_stop:
            fields.setdefault("stopped_early", None)
        fields |= one.settings()
    return [one.figures() for one in comparisons], last


def by_pair(comparisons: Sequence[Comparison]) -> dict[tuple[int, int], list[Comparison]]:
    """By the ids of the two runs. A pair that has none gives an empty list."""
    pairs: dict[tuple[int, int], list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        pairs[id(comparison.first), id(comparison.second)].append(comparison)
    return pairs


def overall(comparisons: Sequence[Comparison], metric: str) -> Comparison | None:
    """Among those of one pair."""
    return next((one for one in comparisons if one.grouping is None and one.metric.name == metric), None)
