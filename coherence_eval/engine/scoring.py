"""From stored replies to a record. This asks for nothing, so it is done again whenever a run is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.files import Json, json_line
from coherence_eval.messages import Failure
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.records import (
    attempts_in,
    build_record,
    identity,
    kept,
    plain_scores,
    replies_of,
    reply_of,
    status_of,
)


def counted(task: Task, attempts: Sequence[Json]) -> list[Json]:
    """Each call's attempts up to the first readable one: today's parser would not have asked for the later ones."""
    attempts = kept(attempts)
    if len(attempts) == len({attempt["call"] for attempt in attempts}):
        return attempts
    calls, answered, used = {call.name: call for call in task.calls}, set(), []
    for attempt in attempts:
        if attempt["call"] not in answered:
            used.append(attempt)
            if calls[attempt["call"]].readable(reply_of(attempt)):
                answered.add(attempt["call"])
    return used


def score(
    stage: Stage,
    key: str,
    task: Task,
    item_hash: str,
    attempts: Sequence[Json],
    failure: Failure | None = None,
    reasks: int = 0,
) -> tuple[Json, Json]:
    """The item's record, and the part of it that only gives an account of the request."""
    used = counted(task, attempts)
    replies, counts = replies_of(used), set(map(identity, used))
    status = "failed" if failure and failure.transient else status_of(task.calls, replies)
    outcome = task.conclude({} if status == "failed" else replies)
    outcome = replace(outcome, scores=numbers(outcome.scores, key))
    remote = capabilities(stage.manifest.settings["model"]).remote
    exchange = stage.journal.dialect.exchange_fields(task.calls, used, failure, remote, reasks)
    marked = [
        {name: value for name, value in one.items() if name != "unused"}
        if identity(one) in counts or "discarded" in one
        else one | {"unused": True}
        for one in attempts
    ]
    return build_record(key, item_hash, status, outcome, exchange, marked, failure), exchange


def numbers(scores: Mapping[str, Any], key: str) -> dict[str, float]:
    try:
        return plain_scores(scores)
    except (TypeError, ValueError):
        raise UsageError(f"the benchmark gave item {key} the scores {scores!r:.200}: make each a number") from None


@dataclass
class Rescoring:
    """Brings records up to date with the benchmark's code and data, and counts the scores that this moves."""

    reasks: int
    items: int = 0
    moved_items: int = 0
    moved: Counter[str] = field(default_factory=Counter)

    def update(
        self, stage: Stage, key: str, task: Task, item_hash: str, old: Json | None, attempts: list[Json]
    ) -> bool:
        """Returns whether the same replies were readable before and are not now."""
        new, exchange = score(stage, key, task, item_hash, attempts, None, self.reasks)
        if old is None:
            stage.journal.add_record(new)
            return False
        derived = [name for name in new if name not in exchange]
        if json_line([old.get(name) for name in derived]) != json_line([new[name] for name in derived]):
            adopted = all(attempt["seed"] is None for attempt in attempts) and bool(attempts)
            stage.journal.add_record(stage.journal.dialect.merged(old, new) if adopted else new)
        before, now = (list(map(identity, kept(replies))) for replies in (attempts_in(old), attempts))
        if old["status"] == "failed" or before != now:
            return False
        self.count(plain_scores(old["scores"]), new["scores"])
        return bool(old["status"] == "ok" and new["status"] != "ok")

    def count(self, old: Mapping[str, float], new: Mapping[str, float]) -> None:
        moved = [name for name in {**new, **old} if old.get(name) != new.get(name)]
        self.items += 1
        self.moved_items += bool(moved)
        self.moved.update(moved)

    def __str__(self) -> str:
        counts = ", ".join(f"{name} {count:,}" for name, count in self.moved.most_common())
        moved = f"the scores of {self.moved_items:,} of {self.items:,} items moved"
        return f"Rescored from the stored replies: {moved} ({counts})."
