"""Which calls are due. Every item that has its replies is scored on the way."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

from coherence_eval.benchmarks.base import Call
from coherence_eval.console import progress
from coherence_eval.data.tokens import estimate_input_tokens
from coherence_eval.engine.matching import recall_upgraded
from coherence_eval.engine.scoring import Rescoring, counted, score
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Hashes, Task
from coherence_eval.messages import Failure, Reply
from coherence_eval.problems import UsageError
from coherence_eval.store.records import attempt_of, attempts_in, kept, replies_of

_AT_ONCE = 256


@dataclass(frozen=True)
class Reasking:
    times: int = 0
    """How often an unreadable reply is asked for again."""
    on_resume: bool = False
    """Each resume starts a new round for them."""
    after_resume: bool = True
    """Whether an item that an earlier command finished may be asked for again at all."""

    def __post_init__(self) -> None:
        if self.times < 0:
            raise UsageError(f"--reasks must be 0 or more, not {self.times}")

    def is_due(self, call: Call, replies: Sequence[Reply], earlier_rounds: Mapping[str, int]) -> bool:
        allowed = earlier_rounds.get(call.name, 0) + 1 + self.times
        return not replies or (len(replies) < allowed and not call.readable(replies[-1]))


@dataclass(frozen=True, slots=True)
class Pending:
    stage: Stage
    key: str
    calls: int
    """Those that are due."""
    size: int
    most_pictures: int
    failed_before: bool
    earlier_rounds: Mapping[str, int] = field(default_factory=dict)
    """For each call, the replies that do not count against this run's re-asks."""

    def task(self) -> Task:
        task = self.stage.task(self.key)
        assert task is not None
        return task


class Plan:
    def __init__(self, stages: Sequence[Stage], reasking: Reasking, only: Set[tuple[Stage, str]] | None = None) -> None:
        self._reasking, self._only = reasking, only
        self.rescoring = Rescoring(reasking.times)
        self.reused: Counter[Stage] = Counter()
        self.pending: list[Pending] = []
        """Longest first, so that no long item starts last. Items that failed before go behind the untried."""
        with ThreadPoolExecutor(8) as pool:
            for stage in stages:
                self._add_stage(stage, pool)
        self.pending.sort(key=lambda item: (item.failed_before, -item.size))

    def _add_stage(self, stage: Stage, pool: ThreadPoolExecutor) -> None:
        keys = [key for key in stage.manifest.selected if self._only is None or (stage, key) in self._only]
        journal = stage.journal
        rest = progress(keys, f"planning {stage.manifest.source}", "item")
        while tasks := {key: stage.task(key) for key in islice(rest, _AT_ONCE)}:
            # The pictures of a new item are read when its turn comes, and not before the first request.
            known = {key: task for key, task in tasks.items() if task and (journal.knows(key) or not task.calls)}
            hashes = dict(zip(known, pool.map(Task.hashes, known.values()), strict=True))
            for key, task in tasks.items():
                if key in known:
                    self._add_known(stage, key, known[key], hashes[key])
                elif task:
                    self._add(stage, key, task.calls, False, {})
                elif key in journal.stored:
                    journal.retire(key)

    def _add_known(self, stage: Stage, key: str, task: Task, hashes: Hashes) -> None:
        journal = stage.journal
        if key in journal.stored and journal.stored[key].status is None:
            _adopt(stage, key, task, hashes)
        record, attempts = recall_upgraded(journal, key, task, hashes)
        self.reused[stage] += len(kept(attempts))
        failed = bool(record and record["status"] == "failed" and record["item_hash"] == hashes.item)
        finished = kept(attempts_in(record)) if record and self._reasking.on_resume else []
        rounds = dict(Counter(attempt["call"] for attempt in finished if attempt in attempts))
        replies = replies_of(counted(task, attempts))
        due = [call for call in task.calls if self._reasking.is_due(call, replies.get(call.name, ()), rounds)]
        is_finished = record and not failed and all(call.name in replies for call in task.calls)
        if is_finished and not self._reasking.after_resume:
            due = []
        if not due:
            stage.settled.add(key)
        if not due or is_finished:
            # A stricter parser should show what it changes before any of that is asked for again.
            if self.rescoring.update(stage, key, task, hashes.item, record, attempts):
                return
        elif record and not failed:
            journal.retire(key)
        if due:
            self._add(stage, key, due, failed, rounds)

    def _add(self, stage: Stage, key: str, due: list[Call], failed: bool, rounds: Mapping[str, int]) -> None:
        size = sum(estimate_input_tokens(call.request) for call in due)
        pictures = max(len(call.request.pictures) for call in due)
        self.pending.append(Pending(stage, key, len(due), size, pictures, failed, rounds))


def _adopt(stage: Stage, key: str, task: Task, hashes: Hashes) -> None:
    """Give another harness's record our fields, keeping all of its own."""
    theirs, dialect, call = stage.journal.record(key), stage.journal.dialect, task.calls[0].name
    reply = dialect.reply(theirs)
    attempts, error = (
        ([], reply) if isinstance(reply, Failure) else ([attempt_of(call, hashes.requests[call], reply)], None)
    )
    ours, _ = score(stage, key, task, hashes.item, attempts, error)
    stage.journal.add_record(dialect.merged(theirs, ours))
