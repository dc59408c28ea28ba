"""The one loop: every call of every phase is paced, retried, budgeted and stored here."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import tenacity

from coherence_eval.benchmarks.base import Call
from coherence_eval.config.model import Model
from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.pacer import Pacer
from coherence_eval.engine.plan import Pending, Reasking, attempts_allowed, is_due
from coherence_eval.files import Json, digest
from coherence_eval.messages import Failure, Reply
from coherence_eval.problems import RunStopped
from coherence_eval.runners.base import Runner
from coherence_eval.store.records import attempt_of, replies_of
from coherence_eval.store.usage import Usage

_FEWEST_TRIES = 3
_LONGEST_RETRY_AFTER = 1800
_BACK_OFF = tenacity.wait_random_exponential(multiplier=0.5, min=0.1, max=15)


@dataclass
class _ItemInHand:
    pending: Pending
    hash: str
    attempts: list[Json]


class LiveExecutor:
    def __init__(
        self,
        runner: Runner | None,
        model: Model,
        reasking: Reasking,
        allowance: Allowance,
        on_record: Callable[[Json], None],
    ) -> None:
        """`runner` is None where every reply is on disk already."""
        self._runner, self._model, self._reasking = runner, model, reasking
        self._allowance, self._on_record = allowance, on_record
        self._concurrency = runner.concurrency if runner else 1
        self._stopping = asyncio.Event()
        self._stop_reason: RunStopped | None = None
        self._replies_received = 0
        self._failures_in_a_row = 0.0

    async def run(self, pending: list[Pending]) -> None:
        """Raises `RunStopped` only once the requests in flight, which are paid for, have been stored."""
        self._pacer = Pacer(self._concurrency, self._model.transport.requests_per_minute)
        calls_each = max(1, sum(item.calls for item in pending) / len(pending))
        # Twice the slots, so that items waiting out a back-off leave none idle.
        workers, queue = math.ceil(2 * self._concurrency / calls_each) + 1, iter(pending)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(workers, len(pending))):
                    group.create_task(self._work(queue))
        except ExceptionGroup as errors:
            error: Exception = errors
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        finally:
            if self._runner:
                await self._runner.close()
        if self._stop_reason:
            raise self._stop_reason

    async def _work(self, queue: Iterator[Pending]) -> None:
        for pending in queue:
            if self._stopping.is_set():
                return
            await self._finish(pending)

    async def _finish(self, pending: Pending) -> None:
        stage, key = pending.stage, pending.key
        task = stage.task(key)
        assert task is not None
        item_hash = await asyncio.to_thread(task.hash)
        item = _ItemInHand(pending, item_hash, stage.journal.attempts(key, item_hash))
        replies, allowed = replies_of(item.attempts), attempts_allowed(stage, key, self._reasking)
        async with asyncio.TaskGroup() as group:
            settling = [
                group.create_task(self._settle(item, call, replies.get(call.name, []), allowed(call.name)))
                for call in task.calls
            ]
        problems = [problem for call in settling if (problem := call.result())]
        failures = [problem for problem in problems if isinstance(problem, Failure)]
        if len(failures) == len(problems):
            record = stage.record(key, task, item_hash, item.attempts, next(iter(failures), None), self._reasking.times)
            stage.journal.add_record(record)
            self._on_record(record)

    async def _settle(self, item: _ItemInHand, call: Call, replies: list[Reply], allowed: int) -> Exception | None:
        try:
            while is_due(call, replies, allowed):
                seed = int(digest(self._model.sampling.seed, item.pending.key, call.name, len(replies)), 16) % 2**31
                replies.append(await self._retrying()(self._try_once, item, call, seed))
        except RunStopped as reason:
            self._stop(reason)
            return reason
        except Failure as failure:
            self._count(failure, item.pending)
            return failure
        return None

    async def _try_once(self, item: _ItemInHand, call: Call, seed: int) -> Reply:
        assert self._runner is not None
        request, journal = replace(call.request, seed=seed), item.pending.stage.journal
        async with self._pacer.slot(), self._allowance.reserve(request) as charge:
            if self._stop_reason:
                raise RunStopped(str(self._stop_reason))
            try:
                started = time.monotonic()
                reply = await self._runner.complete(request)
                drawn = {"drawn": True} if reply.picture else {}
                if reply.picture:
                    reply = replace(reply, text=journal.add_picture(reply.picture), picture=None)
                attempt = attempt_of(call.name, reply, seed, round(time.monotonic() - started, 3)) | drawn
                journal.add_attempt(item.pending.key, item.hash, len(item.attempts), attempt)
            except (RunStopped, OSError) as error:
                # Before the slot is free, or the next request would take it.
                self._stop(error if isinstance(error, RunStopped) else RunStopped(str(error)))
                raise
            item.attempts.append(attempt)
            self._replies_received += 1
            self._failures_in_a_row = 0.0
            try:
                charge(Usage.of([attempt]))
            except RunStopped as reason:
                self._stop(reason)
        return reply

    def _retrying(self) -> tenacity.AsyncRetrying:
        patience, replies_seen = self._model.transport.retry_seconds, self._replies_received
        deadline: float | None = None

        def give_up(state: tenacity.RetryCallState) -> bool:
            nonlocal deadline, replies_seen
            # Waiting one's turn under a rate limit is no outage while others are answered.
            queueing = _failure(state).cause == "rate_limit" and self._replies_received > replies_seen
            if deadline is None or queueing:
                deadline, replies_seen = time.monotonic() + patience, self._replies_received
            return not patience or (state.attempt_number >= _FEWEST_TRIES and time.monotonic() > deadline)

        def pause(state: tenacity.RetryCallState) -> float:
            failure = _failure(state)
            if (failure.retry_after or 0) > _LONGEST_RETRY_AFTER:
                raise RunStopped(f"{failure} (the API asks to wait {(failure.retry_after or 0) / 60:.0f} minutes)")
            return max(failure.retry_after or 0, _BACK_OFF(state))

        transient = tenacity.retry_if_exception(lambda error: isinstance(error, Failure) and error.transient)
        return tenacity.AsyncRetrying(retry=transient, stop=give_up, wait=pause, sleep=self._sleep, reraise=True)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def _count(self, failure: Failure, pending: Pending) -> None:
        """A dead endpoint would otherwise take every item through its full patience."""
        if failure.transient or failure.cause == "rejected":
            self._failures_in_a_row += 1 / max(pending.calls, 1)
            if self._failures_in_a_row > max(self._concurrency, 16):
                self._stop(RunStopped(f"every request is failing: {failure}"))

    def _stop(self, reason: RunStopped) -> None:
        self._stop_reason = self._stop_reason or reason
        self._stopping.set()
        self._pacer.release_all()


def _failure(state: tenacity.RetryCallState) -> Failure:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Failure)
    return error
