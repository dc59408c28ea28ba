"""Submitting batch after batch, for as long as the provider's queue and the caps have room."""

import asyncio
from tempfile import TemporaryFile
from typing import IO

from coherence_eval.engine.back_off import FEWEST_TRIES
from coherence_eval.engine.batches.first_request import learn_from_stored_replies, send_first_request
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.batches.packer import Packer
from coherence_eval.engine.batches.provider import asked_wait
from coherence_eval.engine.batches.provider_queue import ProviderQueue
from coherence_eval.engine.batches.submitter import Submitter
from coherence_eval.engine.batches.tracker import Tracker
from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import RunStopped, several
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.store.batch import Batch

_LOOKS_AT_VALIDATION = 30


class Feeder:
    def __init__(
        self, job: Job, queue: ProviderQueue, submitter: Submitter, tracker: Tracker, live: LiveExecutor
    ) -> None:
        self._job, self._queue, self._submitter, self._tracker, self._live = job, queue, submitter, tracker, live
        self._packer = Packer(job, queue)
        self._failed_at: list[float] = []
        """The times of the submissions that have failed in a row."""

    async def submit_what_fits(self) -> None:
        job = self._job
        if self._may_go_on and job.adaptations is None:
            await job.provider.require_batches()
            await send_first_request(job, self._live)
            self._remember_adaptations()
        if self._may_go_on and job.allowance.is_capped:
            await asyncio.to_thread(learn_from_stored_replies, job.allowance, job.stages)
        while self._may_go_on:
            stage = job.worklist.waiting[0].stage
            with TemporaryFile(dir=stage.path.parent) as file:
                batch = await self._packer.pack(stage, file)
                if batch.calls:
                    await self._submit(stage, batch, file)
            if not batch.calls and (passed := self._packer.cap_reached):
                self._queue.is_full = True  # Like a full queue, a cap makes room only when a batch is collected.
                if not job.open:
                    job.stop(
                        RunStopped(
                            f"{passed}, and a batch reserves the most that it could use: raise the cap to continue"
                        )
                    )
                return
            if job.worklist.waiting:
                await self._tracker.poll(only_validating=True)
            await self._await_verdict()

    @property
    def _may_go_on(self) -> bool:
        is_held_up = self._queue.is_full or self._queue.awaits_verdict or self._job.stop_reason
        return not is_held_up and bool(self._job.worklist.waiting)

    async def _await_verdict(self) -> None:
        """For a short while, so that even --no-wait leaves a tight queue filled."""
        for _ in range(_LOOKS_AT_VALIDATION):
            if self._queue.awaits_verdict:
                await asyncio.sleep(min(self._job.provider.transport.poll_seconds, 2))
                await self._tracker.poll(only_validating=True)

    async def _submit(self, stage: Stage, batch: Batch, file: IO[bytes]) -> None:
        self._remember_adaptations()
        try:
            refusal = await self._submitter.submit(stage, batch, file)
        except Refusal as doubt:
            raise self._job.provider.stop(
                doubt, "cannot tell whether a batch was created, so its calls are not sent again yet"
            ) from None
        if refusal is None:
            self._failed_at.clear()
            name = batch.id or "a batch whose id will be known once it ends"
            self._job.progress.note(f"Submitted {name}: {several(batch.rows, 'call')}, {batch.size / 1e6:,.1f} MB.")
            self._queue.validating |= {batch.label} if self._job.provider.api.validates_late else set()
            self._queue.note_queued()
            return
        transport, wait = self._job.provider.transport, asked_wait(refusal)
        if transport.no_wait and wait > transport.retry_seconds:
            self._job.stop(RunStopped(f"the provider will not accept a batch for {wait / 60:.0f} minutes: {refusal}"))
        elif refusal.kind == "transient":
            await self._back_off(refusal)
        else:
            self._queue.note_refused(stage, batch, refusal)
            await asyncio.sleep(wait)

    async def _back_off(self, refusal: Refusal) -> None:
        times, transport = self._failed_at, self._job.provider.transport
        times.append(asyncio.get_running_loop().time())
        if len(times) >= FEWEST_TRIES and times[-1] - times[0] >= transport.retry_seconds:
            self._job.stop(self._job.provider.stop(refusal, "cannot submit a batch"))
        else:
            await asyncio.sleep(max(asked_wait(refusal), min(transport.poll_seconds, 2 ** len(times))))

    def _remember_adaptations(self) -> None:
        provider = self._job.provider
        for stage in self._job.stages:
            stage.journal.batches.adapt(provider.address, provider.api.runner.wire.adaptations)
