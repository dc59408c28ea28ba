"""Following a phase's open batches at the provider."""

import asyncio
from functools import partial

from coherence_eval.engine.batches.collector import Collector
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.batches.provider_queue import ProviderQueue
from coherence_eval.engine.batches.submitter import Submitter
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import RunStopped
from coherence_eval.runners.batches.base import BatchState
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.store.batch import Batch


class Tracker:
    def __init__(self, job: Job, queue: ProviderQueue, submitter: Submitter, collector: Collector) -> None:
        self._job, self._queue, self._submitter, self._collector = job, queue, submitter, collector
        self._provider, self._cancels = job.provider, job.provider.transport.cancel_batches
        self._now = asyncio.get_running_loop().time
        self._last_collected = self._now()
        self._said: dict[str, str] = {}
        self._cancelled: set[str] = set()
        self._refused: list[tuple[Stage, Batch, Refusal]] = []
        self._has_freed = False

    @property
    def idle_seconds(self) -> float:
        return self._now() - self._last_collected

    async def poll(self, *, only_validating: bool = False) -> None:
        """Trouble with one batch does not keep the others from being collected."""
        queue, self._refused, self._has_freed = self._queue, [], False
        for stage, batch in [one for one in self._job.open if one[1].label in queue.validating or not only_validating]:
            queue.validating.discard(batch.label)
            try:
                await self._follow(stage, batch)
            except RunStopped as reason:
                self._job.stop(reason)
            except Refusal as refusal:
                if refusal.kind != "not_found":
                    trouble = f"cannot collect the batch {batch.id or batch.label}, which stays open"
                    self._job.stop(self._provider.stop(refusal, trouble))
                    break
                await self._give_up(stage, batch, refusal)
        if self._has_freed or not (self._job.open or only_validating):
            queue.is_full = False
        # Only now is it known what else was in the queue.
        for refused in self._refused:
            queue.note_refused(*refused, has_freed=self._has_freed)
        queue.note_queued()

    async def _follow(self, stage: Stage, batch: Batch) -> None:
        if batch.id is None and not await self._submitter.resolve(stage, batch):
            return
        if batch.id is None:
            self._say(
                batch,
                "A running batch may be ours. "
                "Only its results can confirm that, so its calls are not sent again until it ends.",
            )
            return
        state = await self._state(batch.id)
        refusal = self._provider.api.refusal(state.error) if state.error else None
        if state.step != "ended":
            self._queue.validating |= {batch.label} if state.step == "validating" else set()
            self._say(batch, f"{batch.id}: {state.said}")
        elif refusal and refusal.kind != "transient" and not (state.results or state.succeeded):
            await self._submitter.release(stage, batch)
            self._refused.append((stage, batch, refusal))
        elif (answered := await self._collector.collect(stage, batch, state)) is None:
            self._say(batch, f"{batch.id}: {state.said}, with no result file yet")
        else:
            self._say(batch, f"Collected {batch.id} ({state.said}): {answered:,} of {len(batch.calls):,} answered.")
            self._last_collected, self._has_freed = self._now(), True
            self._queue.note_queued(ran=batch.tokens)

    async def _state(self, batch: str) -> BatchState:
        state = await self._provider.state(batch)
        if not self._cancels or state.step == "ended" or batch in self._cancelled:
            return state
        try:
            await self._provider.retrying(partial(self._provider.api.cancel, batch))
        except Refusal as refusal:
            # It may have ended, or been cancelled by an earlier command.
            self._job.progress.note(f"{batch} was not cancelled ({refusal})")
        self._cancelled.add(batch)
        return await self._provider.state(batch)

    async def _give_up(self, stage: Stage, batch: Batch, refusal: Refusal) -> None:
        trouble = f"the provider does not return the batch {batch.id or batch.label} or its results ({refusal})"
        if batch.address != self._provider.address:
            self._job.stop(RunStopped(f"{trouble}: use the address that it was sent to, {batch.address}"))
        elif self._cancels:
            self._say(batch, f"Giving up, since {trouble}")
            await self._submitter.release(stage, batch)
        else:
            remedy = "try again with the key that it was sent with, or give it up with --cancel-batches"
            self._job.stop(RunStopped(f"{trouble}: {remedy}"))

    def _say(self, batch: Batch, news: str) -> None:
        if self._said.get(batch.label) != news:
            self._said[batch.label] = news
            self._job.progress.note(news)
