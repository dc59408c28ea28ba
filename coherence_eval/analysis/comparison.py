"""Whether one model really beats another."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from msgspec import structs

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.protocol_marks import ProtocolMarks, protocol_fields
from coherence_eval.analysis.statistics import Difference, holm, paired
from coherence_eval.analysis.tables import OVERALL, group_label, groupings_of, notes, shared_metrics, show_interval
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row, split
from coherence_eval.benchmarks.rules import DISTRACTORS, THINKING_REASKS
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run
from coherence_eval.store.summary import stop_fields, stop_notes

ALPHA = 0.05
_AFTER_A_STOP = "These intervals and p-values do not allow for an early stop. The decision in its summary.json does."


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
        return self.first.task if self.first.task == self.second.task else self.first.manifest.benchmark

    @property
    def mixed_protocols(self) -> bool:
        return self.first.protocol != self.second.protocol

    def record(self) -> Json:
        return self.figures() | self.protocols()

    def protocols(self) -> Json:
        both = protocol_fields(self.first, "first_") | protocol_fields(self.second, "second_")
        return both | {"mixed_protocols": self.mixed_protocols} | stop_fields(self.first, self.second)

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


def compare_runs(runs: Sequence[Run], by: Sequence[str] = ()) -> list[Comparison]:
    """Models within each task; or, where no task has two models, the variants of a benchmark."""
    for grouping in by:
        if grouping not in (known := groupings_of(runs)):
            raise UsageError(f"these results cannot be split by {grouping}: choose {', '.join(known)}")
    alike = [(a, b) for a, b in combinations(runs, 2) if a.manifest.family == b.manifest.family]
    pairs = [(a, b) for a, b in alike if a.task == b.task] or alike
    if not pairs:
        raise UsageError(
            "a comparison takes two runs of one benchmark: name two result folders, or one that holds both"
        )
    found = [comparison for pair in pairs for comparison in _compare_pair(*pair, by)]
    if not found:
        raise UsageError("these runs have no scored item in common: run the models on the same data and --limit")
    families: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
    for index, comparison in enumerate(found):
        families[comparison.task, comparison.metric.name, comparison.grouping].append(index)
    for family in families.values():
        for index, adjusted in zip(family, holm([found[index].result.p_value for index in family]), strict=True):
            found[index] = replace(found[index], p_adjusted=adjusted)
    return found


def _compare_pair(first: Run, second: Run, by: Sequence[str]) -> list[Comparison]:
    identity = _pairing(first, second)
    theirs = {identity(row): row for row in second.rows if row.status not in UNSEEN}
    ours = sorted((row for row in first.rows if row.status not in UNSEEN and identity(row) in theirs), key=identity)
    changed = _changed_items(first, second)
    ours, found = [row for row in ours if identity(row) not in changed], []
    for metric in (metric for metric in shared_metrics([first, second]) if metric.headline):
        twin = next(other for other in second.metrics if other.name == metric.name)
        metric = replace(metric, label=twin.label) if second.manifest.by_judge else metric
        metric = replace(metric, binary=metric.binary and twin.binary, optional=metric.optional or twin.optional)
        pairs = {identity(row): pair for row in ours if (pair := _both_scored(metric, row, theirs[identity(row)]))}
        rows = [pair[0] for pair in pairs.values()]
        parts = [
            (None, OVERALL, rows),
            *((g, group_label(name), part) for g in by for name, part in split(rows, g, first.column_order).items()),
        ]
        for grouping, group, part in parts:
            if metric.mean(part) is not None:
                result = paired(metric, part, [pairs[identity(row)][1] for row in part])
                found.append(Comparison(first, second, metric, grouping, group, len(part), result))
    return found


def mixed_rules(first: Run, second: Run) -> list[str]:
    """The rules of which one run has the old version and the other the new."""
    rules = [
        {name for file in run.files for one in file.phases for name in one.manifest.rules} for run in (first, second)
    ]
    differing = (set(first.old_rules_with_unrecorded) ^ set(second.old_rules_with_unrecorded)) - {THINKING_REASKS}
    return sorted(differing if first.task == second.task else differing & rules[0] & rules[1])


def _changed_items(first: Run, second: Run) -> set[tuple[str, str]]:
    """Those with one id but two right answers, which are not the same item."""
    if DISTRACTORS in mixed_rules(first, second):
        return set()
    identity = _pairing(first, second)
    answers = {identity(row): row.answer for row in second.rows if row.answer and first.task == second.task}
    return {identity(row) for row in first.rows if row.answer and answers.get(identity(row), row.answer) != row.answer}


def _pairing(first: Run, second: Run) -> Callable[[Row], tuple[str, str]]:
    """By id alone where both runs allow that."""
    return (second if first.manifest.global_ids else first).manifest.identity


def _both_scored(metric: Metric, one: Row, other: Row) -> tuple[Row, Row] | None:
    """The two rows with only the scores that both have, so that each side averages the same things."""
    if not metric.optional:
        return one, other
    names = one.scores.keys() & other.scores.keys()
    one, other = (structs.replace(one, scores={name: row.scores[name] for name in names}) for row in (one, other))
    return (one, other) if metric.values(one) else None


def comparison_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    tasks: dict[str, list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        tasks[comparison.task].append(comparison)
    header = ["First", "Second", "Metric", "Group", "n", "Difference", "95% interval", "p", "p (Holm)"]
    tables = []
    for task, found in tasks.items():
        runs = list({id(run): run for c in found for run in (c.first, c.second)}.values())
        marks = ProtocolMarks(runs)
        rows = [
            [
                *(
                    marks.after(name + " (stopped early)" * run.stopped_early, run)
                    for name, run in zip(c.names, (c.first, c.second), strict=True)
                ),
                c.metric.label,
                c.group,
                str(c.n),
                _signed(c.metric, c.result.difference),
                show_interval(c.metric, c.result.interval),
                f"{c.result.p_value:.2g}",
                f"{c.p_adjusted:.2g}",
            ]
            for c in found
        ]
        headlines, lines = (
            [c for c in found if c.grouping is None and c.metric.name == found[0].metric.name],
            notes(runs),
        )
        for c in headlines:
            if mix := mixed_rules(c.first, c.second):
                rules = " and ".join(mix).replace("_", " ")
                lines.append(
                    f"{' and '.join(c.names)} mix the old and the new rule for {rules}: their requests differ."
                )
            if changed := len(_changed_items(c.first, c.second)):
                lines.append(
                    f"{changed} ids have other right answers for {' than for '.join(c.names)}, and are left out."
                )
        lines += map(verdict, headlines)
        footnotes = stop_notes(runs) + [_AFTER_A_STOP] * any(run.stopped_early for run in runs) + marks.notes
        tables.append(Table(f"{task}, on the items that both models saw", header, rows, lines, 4, footnotes))
    return tables


def verdict(comparison: Comparison) -> str:
    if not comparison.mixed_protocols:
        return _finding(comparison)
    first, second = comparison.names
    return (
        f"{_finding(comparison)} They ran under different protocols, so this does not compare the models alone "
        f"({first}: {comparison.first.protocol}; {second}: {comparison.second.protocol})."
    )


def _finding(comparison: Comparison) -> str:
    difference, metric = comparison.result.difference, comparison.metric
    behind, ahead = comparison.names if difference > 0 else reversed(comparison.names)
    gap = f"{abs(100 * difference):.1f} points" if metric.percent else f"{abs(difference):.2f}"
    basis = f"(p = {comparison.p_adjusted:.2g}, {comparison.n} items)"
    if abs(difference) < 1e-12:
        return f"{ahead} and {behind} are level on {metric.label}: no difference beyond noise {basis}."
    if comparison.first.stopped_early or comparison.second.stopped_early:
        return f"{ahead} leads {behind} on {metric.label} by {gap}, on the {comparison.n} items before an early stop."
    judgment = "beyond noise" if comparison.p_adjusted < ALPHA else "within noise, so it may be chance"
    return f"{ahead} leads {behind} on {metric.label} by {gap}: that is {judgment} {basis}."


def _signed(metric: Metric, value: float) -> str:
    return f"{100 * value:+.2f}" if metric.percent else f"{value:+.2f}"
