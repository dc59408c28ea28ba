"""What a phase has to do, and how much of it is on disk already."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from coherence_eval.benchmarks.base import Call
from coherence_eval.data.tokens import estimate_input_tokens
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.messages import Failure, Reply
from coherence_eval.problems import UsageError
from coherence_eval.store.manifest import SUFFIX, read_manifest, refuse_other_settings
from coherence_eval.store.records import (
    attempt_of,
    replies_of,
)


@dataclass(frozen=True)
class Reasking:
    times: int = 0
    """How often an unreadable reply is asked for again."""
    on_resume: bool = False
    """Each resume starts a new round for them."""

    def __post_init__(self) -> None:
        if self.times < 0:
            raise UsageError(f"--reasks must be 0 or more, not {self.times}")


@dataclass(frozen=True, slots=True)
class Pending:
    stage: Stage
    key: str
    calls: int
    """Those without a reply yet."""
    size: int
    most_pictures: int
    failed_before: bool


def check_resumable(stage: Stage, known_keys: Iterable[str] = ()) -> None:
    """One file must not mix two settings or two wordings."""
    journal, stored = stage.journal, read_manifest(stage.path)
    if not journal.holds_answers:
        return
    if stored:
        refuse_other_settings(stage.path, stored, stage.manifest)
    elif any(entry.item_hash for entry in journal.stored.values()):
        raise UsageError(
            f"{stage.path} has lost its {SUFFIX}, which names its settings: restore it, or use another --tag"
        )
    foreign = [key for key in known_keys if key in journal.stored and journal.stored[key].item_hash is None]
    if not stored and not foreign:
        raise UsageError(
            f"{stage.path} holds something other than answers to this data: use another --tag or output file"
        )
    for key in foreign:
        if task := stage.task(key):
            journal.dialect.check_resumable(stage.path, key, journal.record(key), task.calls)


def find_pending(stages: list[Stage], reasking: Reasking) -> list[Pending]:
    """Longest first, so that no long item starts last. Items that failed before go behind the untried."""
    pending: list[Pending] = []
    with ThreadPoolExecutor(8) as pool:
        for stage in stages:
            keys = list(stage.manifest.selected)
            for start in range(0, len(keys), 256):
                tasks = {key: stage.task(key) for key in keys[start : start + 256]}
                stored = {key: task for key, task in tasks.items() if task and stage.journal.knows(key)}
                hashes = dict(zip(stored, pool.map(Task.hash, stored.values()), strict=True))
                found = (_assess(stage, key, task, hashes.get(key, ""), reasking) for key, task in tasks.items())
                pending += filter(None, found)
    return sorted(pending, key=lambda item: (item.failed_before, -item.size))


def _assess(stage: Stage, key: str, task: Task | None, item_hash: str, reasking: Reasking) -> Pending | None:
    journal = stage.journal
    if task and key in journal.stored and journal.stored[key].item_hash is None:
        _adopt(stage, key, task, item_hash)
    if key in journal.stored and journal.stored[key].item_hash != item_hash:
        journal.retire(key)
    stored = journal.stored.get(key)
    if task is None or (stored and stored.status == "ok"):
        return None
    replies = replies_of(journal.attempts(key, item_hash))
    allowed = attempts_allowed(stage, key, reasking)
    due = [call for call in task.calls if is_due(call, replies.get(call.name, []), allowed(call.name))]
    if stored and not due and not journal.has_side_replies(key, item_hash):
        return None
    size = sum(estimate_input_tokens(call.request) for call in due)
    pictures = max((len(call.request.pictures) for call in due), default=0)
    return Pending(stage, key, len(due), size, pictures, bool(stored and stored.status == "failed"))


def attempts_allowed(stage: Stage, key: str, reasking: Reasking) -> Callable[[str], int]:
    finished = reasking.on_resume and key in stage.journal.stored
    earlier = replies_of(stage.journal.record(key)["attempts"]) if finished else {}
    return lambda call: len(earlier.get(call, ())) + 1 + reasking.times


def is_due(call: Call, replies: list[Reply], allowed: int) -> bool:
    return not replies or (len(replies) < allowed and not call.readable(replies[-1]))


def _adopt(stage: Stage, key: str, task: Task, item_hash: str) -> None:
    theirs, dialect = stage.journal.record(key), stage.journal.dialect
    reply = dialect.reply(theirs)
    attempts, error = ([], reply) if isinstance(reply, Failure) else ([attempt_of(task.calls[0].name, reply)], None)
    stage.journal.add_record(dialect.merged(theirs, stage.record(key, task, item_hash, attempts, error, 0)))
