"""An item between its first request and its record. Any executor asks it what is due, and hands it the replies."""

from dataclasses import replace

from coherence_eval.benchmarks.base import Call
from coherence_eval.engine.matching import matching
from coherence_eval.engine.plan import Pending, Reasking
from coherence_eval.engine.scoring import counted, score
from coherence_eval.engine.task import Hashes, Task
from coherence_eval.files import Json, digest
from coherence_eval.messages import Failure, Picture, Reply, Request, Unusable
from coherence_eval.store.batch import HeldCall
from coherence_eval.store.journal import Journal
from coherence_eval.store.records import attempt_of, discarded, replies_of, reply_of
from coherence_eval.store.usage import Usage


class OpenItem:
    def __init__(self, pending: Pending, task: Task, hashes: Hashes, reasking: Reasking, seed: int) -> None:
        self.pending, self.task = pending, task
        self._hashes, self._reasking = hashes, reasking
        # An illustrator has no seed of its own: each of its files names that of its answers.
        self._seed = pending.stage.manifest.settings.get("seed", seed)
        self._journal = pending.stage.journal
        self._attempts = matching(hashes, self._journal.recall(pending.key)[1])
        self._replies = replies_of(counted(task, self._attempts))

    def next_request(self, call: Call) -> Request | None:
        """With the seed of its attempt. None once the call needs no more."""
        replies = self._replies.get(call.name, ())
        if not self._reasking.is_due(call, replies, self.pending.earlier_rounds):
            return None
        seed = int(digest(self._seed, self.pending.key, call.name, len(replies)), 16) % 2**31
        return replace(call.request, seed=seed)

    def held(self, call: Call, request: Request, failed_tries: int) -> HeldCall:
        """What a batch's ledger keeps of the request."""
        earlier = sum(attempt["call"] == call.name for attempt in self._attempts)
        return HeldCall(
            self.pending.key, call.name, self._hashes.requests[call.name], request.seed, earlier, failed_tries
        )

    def store(self, call: Call, request: Request, reply: Reply, seconds: float, *, usable: bool = True) -> Usage:
        request_hash = self._hashes.requests[call.name]
        attempt = attempt_on_disk(self._journal, call.name, request_hash, reply, request.seed, round(seconds, 3))
        attempt = attempt if usable else discarded(attempt, self._attempts)
        self._journal.add_attempt(self.pending.key, attempt)
        self._attempts.append(attempt)
        if usable:
            self._replies.setdefault(call.name, []).append(reply_of(attempt))
        return Usage.of([attempt])

    def close(self, failure: Failure | None) -> Json:
        """Write its record."""
        stage, key = self.pending.stage, self.pending.key
        record, _ = score(stage, key, self.task, self._hashes.item, self._attempts, failure, self._reasking.times)
        self._journal.add_record(record)
        if not failure and (record["status"] == "ok" or not self._reasking.on_resume):
            stage.settled.add(key)
        return record


def attempt_on_disk(
    journal: Journal, call: str, request_hash: str, reply: Reply, seed: int, seconds: float | None = None
) -> Json:
    """Its pictures are written before the attempt that names them, so that a kill leaves no reply without them."""
    drawn = {"drawn": True} if reply.picture else {}
    if reply.picture:
        reply = replace(reply, text=journal.pictures.add(reply.picture), picture=None)
    parts = (
        Picture(journal.pictures.add(part.data or b"")) if isinstance(part, Picture) else part for part in reply.parts
    )
    return attempt_of(call, request_hash, replace(reply, parts=tuple(parts)), seed, seconds) | drawn


def require_answer(call: Call, reply: Reply) -> Reply:
    """A reply that ends in a way that we do not know counts only if it holds an answer."""
    if reply.finish_reason == "other" and not (reply.picture or call.readable(reply)):
        ending = f"the unknown finish reason '{reply.provider_finish_reason or ''}'"
        raise Unusable(reply, Failure("transport", f"the reply holds no answer, and ended with {ending}"))
    return reply
