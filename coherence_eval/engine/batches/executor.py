"""Executing calls through a provider's batches: collect what has ended, submit what is due, and wait."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.batches.checks import has_open_batches
from coherence_eval.engine.batches.collector import Collector
from coherence_eval.engine.batches.feeder import Feeder
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.batches.provider import Provider
from coherence_eval.engine.batches.provider_queue import ProviderQueue
from coherence_eval.engine.batches.submitter import Submitter
from coherence_eval.engine.batches.tracker import Tracker
from coherence_eval.engine.batches.worklist import Worklist
from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.loop_thread import run_in_thread
from coherence_eval.engine.plan import Pending, Reasking
from coherence_eval.engine.progress import Progress
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import RunStopped, several

_LONGEST_WAIT_HOURS = 72


class BatchExecutor:
    """Without --batch, it collects what an earlier command submitted, and asks live for what no batch holds."""

    def __init__(
        self,
        runner: Any,
        model: Model,
        reasking: Reasking,
        allowance: Allowance,
        progress: Progress,
        observe: Callable[[Request, Reply], None],
        stages: Sequence[Stage],
    ) -> None:
        self._live = LiveExecutor(runner, model, reasking, allowance, progress, observe)
        self._runner, self._model, self._reasking = runner, model, reasking
        self._allowance, self._progress, self._observe, self._stages = allowance, progress, observe, stages

    def run(self, pending: list[Pending]) -> None:
        worklist = Worklist(pending, self._reasking, self._model.sampling.seed, self._progress)
        job = Job(Provider(self._model, self._runner), self._stages, worklist, self._allowance, self._progress)
        try:
            run_in_thread(self._execute(job), self._progress.draw)
        except KeyboardInterrupt:
            if has_open_batches(self._stages):
                say("", "The batches keep running at the provider. To cancel them, run again with --cancel-batches.")
            raise
        if job.stop_reason:
            raise job.stop_reason
        if (batches := [batch for _, batch in job.open]) and not self._model.transport.cancel_batches:
            calls = several(sum(len(batch.calls) for batch in batches), "call")
            raise RunStopped(f"{calls} still at the provider, in {several(len(batches), 'batch', 'batches')}")

    async def _execute(self, job: Job) -> None:
        transport, queue, submitter = self._model.transport, ProviderQueue(job), Submitter(job)
        tracker = Tracker(job, queue, submitter, Collector(job, submitter, self._observe))
        feeder = Feeder(job, queue, submitter, tracker, self._live)
        try:
            if job.adaptations is not None:
                self._runner.resume(job.adaptations)
            await tracker.poll()
            if transport.cancel_batches:
                while job.open and await self._wait(job, tracker):
                    pass
            elif live := await self._through_batches(job, tracker, feeder) if transport.batch else job.worklist.unheld:
                await self._live.execute(live)
        finally:
            await self._runner.close()

    async def _through_batches(self, job: Job, tracker: Tracker, feeder: Feeder) -> list[Pending]:
        """Returns the items that fit no batch."""
        await feeder.submit_what_fits()
        while (job.open or job.worklist.waiting) and await self._wait(job, tracker):
            await feeder.submit_what_fits()
        if job.worklist.waiting and not job.open:
            job.stop(RunStopped("the provider's queue is full, or too small for one request: try again later"))
        if large := [] if job.stop_reason else job.worklist.too_large:
            self._progress.note(
                f"Too large for a batch, so sent as live requests at full price: {several(len(large), 'item')}."
            )
        return large

    async def _wait(self, job: Job, tracker: Tracker) -> bool:
        """For one more look at the batches. False if the command is to end instead."""
        if tracker.idle_seconds > _LONGEST_WAIT_HOURS * 3600:
            job.stop(RunStopped(f"no batch has ended in {_LONGEST_WAIT_HOURS} hours: run again to keep waiting"))
        if job.stop_reason or self._model.transport.no_wait:
            return False
        await asyncio.sleep(self._model.transport.poll_seconds)
        await tracker.poll()
        return True
