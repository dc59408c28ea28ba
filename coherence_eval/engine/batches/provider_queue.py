"""How large the next batch may be, and whether the provider has room for it. Only its refusals tell."""

from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Failure
from coherence_eval.problems import RunStopped
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.store.batch import Batch

_SHARE_OF_LIMIT = 0.95


class ProviderQueue:
    def __init__(self, job: Job) -> None:
        self._job, self._limits = job, job.provider.api.limits
        self._most_bytes, self._token_limit = _SHARE_OF_LIMIT * self._limits.bytes, job.provider.transport.batch_tokens
        found = [tokens for stage in job.stages if (tokens := stage.journal.batches.queue_tokens) is not None]
        self._most_tokens, self._is_tight = min([self._token_limit, *found]), bool(found)
        self._most_queued = 0
        self.validating: set[str] = set()
        """The labels of the batches that it may still turn away."""
        self.is_full = False

    @property
    def awaits_verdict(self) -> bool:
        """Once it has refused a batch, each waits until the one before has been let in."""
        return self._is_tight and bool(self.validating)

    def fits(self, rows: int, size: int, tokens: int) -> bool:
        """One row always goes, for the provider to judge."""
        return rows == 1 or (rows <= self._limits.rows and size <= self._most_bytes and tokens <= self._most_tokens)

    def takes_row(self, size: int) -> bool:
        return size <= min(self._limits.row_bytes, self._limits.bytes)

    def note_queued(self, ran: int = 0) -> None:
        """A queue that has held so many tokens at once takes a batch of that size."""
        queued = sum(batch.tokens for _, batch in self._job.open if batch.label not in self.validating)
        self._most_queued = max(self._most_queued, queued, ran)
        self._resize(min(self._token_limit, max(self._most_tokens, queued, ran)))

    def note_refused(self, stage: Stage, batch: Batch, refusal: Refusal, *, has_freed: bool = False) -> None:
        """`has_freed` says that another batch, which was in the queue at the time, has left it since."""
        job, kind, call = self._job, refusal.kind, next(iter(batch.calls.values()))
        # The smallest go first, so one that is refused alone after those were taken will never fit.
        is_outsize = 0 < self._most_queued < batch.tokens or job.worklist.failed_before(stage, call.key)
        if kind == "full" and (job.open or has_freed):
            self._tighten(refusal, self._most_tokens)
            self.is_full = not has_freed
        elif kind == "full" and (batch.rows > 1 or not is_outsize):
            # With nothing else of ours in the queue, waiting may never help.
            self._tighten(refusal, min(self._most_tokens, batch.tokens // 2))
            self.is_full = batch.rows == 1
        elif kind == "too_large" and batch.rows > 1:
            self._most_bytes = min(self._most_bytes, batch.size // 2)
        elif kind in ("full", "too_large") and (is_outsize or self._most_queued):
            failure = Failure(
                "too_large", f"the request does not fit in any batch, but may succeed without --batch: {refusal}"
            )
            job.worklist.note_failure(stage, call, failure)
        elif kind == "not_found":
            job.stop(RunStopped(f"{job.provider.address} does not accept batches ({refusal}): leave out --batch"))
        else:
            job.stop(job.provider.stop(refusal, "the provider rejected a batch"))

    def _tighten(self, refusal: Refusal, most_tokens: int) -> None:
        if not self._is_tight:
            self._job.progress.note(
                f"The provider's queue is full ({refusal}). Batches are submitted as it makes room, and are "
                "made smaller if one is refused while the queue is empty. "
                "If you know its size, pass it as --batch-tokens."
            )
        self._is_tight = True
        self._resize(most_tokens)

    def _resize(self, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        for stage in self._job.stages if self._is_tight else ():
            stage.journal.batches.note_queue(most_tokens)
