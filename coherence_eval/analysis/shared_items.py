"""The items on which two runs can be compared."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.benchmarks.rules import DISTRACTORS, THINKING_REASKS
from coherence_eval.store.run import Run


def mixed_rules(first: Run, second: Run) -> list[str]:
    """The rules of which one run has the old version and the other the new."""
    rules = [
        {name for file in run.files for one in file.phases for name in one.manifest.rules} for run in (first, second)
    ]
    differing = (set(first.old_rules_with_unrecorded) ^ set(second.old_rules_with_unrecorded)) - {THINKING_REASKS}
    return sorted(differing if first.task == second.task else differing & rules[0] & rules[1])


def count_changed(first: Run, second: Run) -> int:
    """The ids with two right answers, which are not the same item."""
    ours, theirs = by_identity(first, second)
    return sum(map(_has_changed, ours.values(), map(theirs.get, ours))) if _ask_alike(first, second) else 0


def by_identity(first: Run, second: Run) -> Sequence[Mapping[Any, Row]]:
    """By id alone where both runs allow that."""
    if first.manifest.global_ids and second.manifest.global_ids:
        return first.rows_by_key, second.rows_by_key
    return first.rows_by_source_and_key, second.rows_by_source_and_key


def shared_rows(first: Run, second: Run) -> tuple[list[Row], list[Row]]:
    """Each run's rows of the items that both saw, in one order."""
    (own, others), ask_alike = by_identity(first, second), _ask_alike(first, second)
    ours, theirs = [], []
    for row, other in zip(own.values(), map(others.get, own), strict=True):
        if other is None or row.status in UNSEEN or other.status in UNSEEN:
            continue
        if not (ask_alike and _has_changed(row, other)):
            ours.append(row)
            theirs.append(other)
    return ours, theirs


def both_scored(metric: Metric, ours: Sequence[Row], theirs: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The rows with only the scores that both have, so that each side averages the same things."""
    kept: tuple[list[Row], list[Row]] = [], []
    for one, other in zip(ours, theirs, strict=True):
        names = one.scores.keys() & other.scores.keys()
        pair = [structs.replace(row, scores={name: row.scores[name] for name in names}) for row in (one, other)]
        if metric.values(pair[0]):
            kept[0].append(pair[0])
            kept[1].append(pair[1])
    return kept


def _ask_alike(first: Run, second: Run) -> bool:
    """Whether an item should have the same right answer in both."""
    return first.task == second.task and DISTRACTORS not in mixed_rules(first, second)


def _has_changed(row: Row, other: Row | None) -> bool:
    return other is not None and row.answer != other.answer and bool(row.answer and other.answer)
