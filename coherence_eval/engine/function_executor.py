"""Executing calls in batches on the caller's own thread, for a model that lives in the caller's process."""

import gc
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from coherence_eval.benchmarks.base import Call
from coherence_eval.config.model import Model
from coherence_eval.engine.allowance import OTHER_RUNS_POLL_SECONDS, Allowance, Reservation, Size
from coherence_eval.engine.loop_thread import picture_threads
from coherence_eval.engine.open_item import OpenItem
from coherence_eval.engine.plan import Pending, Reasking
from coherence_eval.engine.progress import Progress
from coherence_eval.engine.task import Hashes, Task
from coherence_eval.messages import Failure, Picture, Reply, Request
from coherence_eval.runners.base import BatchRunner


@dataclass
class _Loaded:
    hashes: Hashes
    pictures: dict[Picture, Any]
    """Each picture's pixels, or its `Failure`."""
    sizes: dict[str, Size]


@dataclass(eq=False)
class LoadedItem:
    open: OpenItem
    loaded: _Loaded
    calls_left: int
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class _Job:
    item: LoadedItem
    call: Call
    request: Request


@dataclass(frozen=True)
class _Batch:
    jobs: list[tuple[_Job, Reservation]]
    started: float


class FunctionExecutor:
    def __init__(
        self, runner: BatchRunner, model: Model, reasking: Reasking, allowance: Allowance, progress: Progress
    ) -> None:
        self._runner, self._model, self._reasking = runner, model, reasking
        self._allowance, self._progress = allowance, progress
        self._batch_size = runner.batch_size
        self._ready: deque[_Job] = deque()
        self._running: dict[Future[list[Reply | Exception]], _Batch] = {}
        self._next_start = 0.0
        self._stop_reason: Exception | None = None

    def run(self, pending: list[Pending]) -> None:
        """Whatever stops it is raised only once the batches in flight have been stored."""
        # Replies are stored on another thread, so that a signal cannot land between two of one batch.
        with picture_threads() as loaders, ThreadPoolExecutor(1) as writer:
            try:
                items = self._loading_ahead(pending, loaders)
                while (started := self._start_batch(items)) or self._running:
                    done, _ = wait(self._running, timeout=0 if started else None, return_when=FIRST_COMPLETED)
                    writer.submit(self._store_batches, done).result()
                    self._progress.draw()
            finally:
                loaders.shutdown(cancel_futures=True)
                writer.submit(self._abandon).result()
        if self._stop_reason:
            raise self._stop_reason

    def _loading_ahead(self, pending: list[Pending], loaders: ThreadPoolExecutor) -> Iterator[LoadedItem | None]:
        """The next batch's pictures are decoded while the model works on this one. None holds the rest back for now."""
        ahead: deque[tuple[Pending, Task, Future[_Loaded]]] = deque()
        for count, one in enumerate(pending, start=1):
            task = one.task()
            ahead.append((one, task, loaders.submit(self._load, task)))
            while ahead and (count == len(pending) or sum(later.calls for later, *_ in ahead) > self._batch_size):
                first, task, loading = ahead.popleft()
                loaded = loading.result()
                yield LoadedItem(
                    OpenItem(first, task, loaded.hashes, self._reasking, self._model.sampling.seed),
                    loaded,
                    len(task.calls),
                )

    def _load(self, task: Task) -> _Loaded:
        hashes, pictures = task.hashes(), {}
        for picture in task.pictures:
            try:
                pictures[picture] = self._runner.load(picture)
            except Failure as failure:
                pictures[picture] = failure
        return _Loaded(hashes, pictures, {call.name: self._allowance.measure(call.request) for call in task.calls})

    def _start_batch(self, items: Iterator[LoadedItem | None]) -> bool:
        room = self._runner.concurrency - sum(len(batch.jobs) for batch in self._running.values())
        size = min(self._batch_size, self._runner.concurrency)
        if self._stop_reason or room < size:
            return False
        try:
            while len(self._ready) < size and (item := next(items, None)):
                for call in item.open.task.calls:
                    self._advance(item, call)
            jobs = self._admit(size)
        except Exception as error:
            self._stop_reason = error
            return False
        if jobs:
            self._keep_pace(len(jobs))
            pictures = {picture: pixels for job, _ in jobs for picture, pixels in job.item.loaded.pictures.items()}
            batch = _Batch(jobs, time.monotonic())
            self._running[self._runner.start([job.request for job, _ in jobs], pictures)] = batch
        return bool(jobs)

    def _admit(self, size: int) -> list[tuple[_Job, Reservation]]:
        """A batch has one `max_tokens`, so requests for a single token do not mix with others."""
        jobs: list[tuple[_Job, Reservation]] = []
        while self._ready and len(jobs) < size:
            job = self._ready[0]
            fits = not jobs or job.request.logprobs == jobs[0][0].request.logprobs
            if reservation := fits and self._allowance.admit(job.request, job.item.loaded.sizes[job.call.name]):
                jobs.append((self._ready.popleft(), reservation))
            elif jobs or self._running:
                break
            else:
                time.sleep(OTHER_RUNS_POLL_SECONDS)
        return jobs

    def _keep_pace(self, requests: int) -> None:
        if per_minute := self._model.transport.requests_per_minute:
            time.sleep(max(0, self._next_start - time.monotonic()))
            self._next_start = time.monotonic() + 60 * requests / per_minute

    def _advance(self, item: LoadedItem, call: Call, failure: Failure | None = None) -> None:
        """Queue the call's next request, or else count the call as settled."""
        if failure is None and (request := item.open.next_request(call)):
            pixels = (item.loaded.pictures[picture] for picture in request.pictures)
            if not (failure := next((one for one in pixels if isinstance(one, Failure)), None)):
                self._ready.append(_Job(item, call, request))
                return
        item.failures += [failure] if failure else []
        item.calls_left -= 1
        if not item.calls_left:
            self._progress.add(item.open.close(next(iter(item.failures), None)))

    def _store_batches(self, done: set[Future[list[Reply | Exception]]]) -> None:
        for future in done:
            batch = self._running.pop(future)
            try:
                self._store(batch, future.result())
            except Failure as failure:
                self._halve([job for job, _ in batch.jobs], failure)
            except Exception as error:
                self._stop_reason = self._stop_reason or error
            # Only once they are charged, or a suite's other runs could spend the same part of the cap.
            for _, reservation in batch.jobs:
                self._allowance.release(reservation)

    def _store(self, batch: _Batch, replies: list[Reply | Exception]) -> None:
        """All are stored before the benchmark's code, which may fail, sees any."""
        seconds, stored = time.monotonic() - batch.started, []
        for (job, reservation), reply in zip(batch.jobs, replies, strict=True):
            if isinstance(reply, Exception):
                self._stop_reason = self._stop_reason or reply
            else:
                stored.append((job, reservation, job.item.open.store(job.call, job.request, reply, seconds)))
        for job, _, _ in stored:
            self._advance(job.item, job.call)
        for _, reservation, usage in stored:
            self._allowance.charge(reservation, usage)

    def _halve(self, jobs: list[_Job], failure: Failure) -> None:
        if len(jobs) == 1:
            self._advance(jobs[0].item, jobs[0].call, failure)
        else:
            self._batch_size = min(self._batch_size, len(jobs) // 2)
            self._ready.extendleft(reversed(jobs))
            self._progress.note(f"Out of memory with {len(jobs)} conversations: continuing with {self._batch_size}.")
        gc.collect()

    def _abandon(self) -> None:
        self._store_batches({future for future in self._running if not future.cancel()})
        self._runner.close()
