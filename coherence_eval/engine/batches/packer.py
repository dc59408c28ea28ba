"""Writing the next batch to a file, a few requests at a time, so that memory does not grow with its size."""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from itertools import count
from typing import IO

from coherence_eval.data.tokens import estimate_input_tokens
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.batches.provider_queue import ProviderQueue
from coherence_eval.engine.batches.worklist import Due
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Failure
from coherence_eval.store.batch import Batch
from coherence_eval.store.usage import Usage

_ROWS_AHEAD = 8


@dataclass(frozen=True)
class _Row:
    name: str
    chunks: list[bytes]
    worst: Usage


class Packer:
    def __init__(self, job: Job, queue: ProviderQueue) -> None:
        self._provider, self._worklist = job.provider, job.worklist
        self._queue, self._allowance = queue, job.allowance
        self.cap_reached: str | None = None
        """Why the last batch took no more, if that was a cap."""

    async def pack(self, stage: Stage, file: IO[bytes]) -> Batch:
        """It may be empty: every waiting item of the stage was finished, failed, too large, or past the cap."""
        api, self.cap_reached = self._provider.api, None
        opening, separator, closing = api.framing
        batch = Batch(
            label=f"coherence-eval-{secrets.token_hex(8)}",
            address=self._provider.address,
            adaptations=api.runner.wire.adaptations,
            size=file.write(opening) + len(closing),
        )
        whole, set_aside = list[str](), list[str]()
        async with aclosing(self._rows(stage, batch.label)) as rows:
            async for due, is_last, row in rows:
                size = 0 if isinstance(row, Failure) else sum(map(len, row.chunks)) + len(separator)
                if isinstance(row, Failure):
                    self._worklist.note_failure(stage, due.held, row)
                    set_aside.append(due.held.key)
                elif not self._queue.takes_row(size):
                    self._worklist.note_too_large(stage, due.held)
                    set_aside.append(due.held.key)
                elif self._add(batch, due, row, size):
                    file.writelines([separator * (batch.rows > 1), *row.chunks])
                else:
                    break
                whole += [due.held.key] * is_last
        file.write(closing)
        file.flush()
        if batch.calls:
            stage.journal.batches.put(batch)
        self._allowance.hold()
        for key in whole:
            self._worklist.note_submitted(stage, key)
        for key in dict.fromkeys(set_aside):
            await self._worklist.due(stage, key)
        return batch

    def _add(self, batch: Batch, due: Due, row: _Row, size: int) -> bool:
        tokens, reserved = estimate_input_tokens(due.request), Usage.total([batch.reserved, row.worst])
        if not self._queue.fits(batch.rows + 1, batch.size + size, batch.tokens + tokens):
            return False
        if passed := self._allowance.hold_batch(reserved):
            self.cap_reached = passed
            return False
        batch.calls[row.name], batch.reserved = due.held, reserved
        batch.rows, batch.size, batch.tokens = batch.rows + 1, batch.size + size, batch.tokens + tokens
        return True

    async def _rows(self, stage: Stage, label: str) -> AsyncGenerator[tuple[Due, bool, _Row | Failure], None]:
        """Each with whether it is its item's last. Pictures are encoded on other threads, ahead of their turn."""
        ahead: deque[tuple[Due, bool, asyncio.Future[_Row | Failure]]] = deque()
        loop, numbers = asyncio.get_running_loop(), count()
        for pending in (one for one in self._worklist.waiting if one.stage is stage):
            calls = await self._worklist.due(stage, pending.key)
            for due in calls:
                row = loop.run_in_executor(None, self._row, f"{label}-{next(numbers)}", due)
                ahead.append((due, due is calls[-1], row))
                if len(ahead) > _ROWS_AHEAD:
                    oldest, is_last, row = ahead.popleft()
                    yield oldest, is_last, await row
        for due, is_last, row in ahead:
            yield due, is_last, await row

    def _row(self, name: str, due: Due) -> _Row | Failure:
        try:
            return _Row(name, self._provider.api.row(name, due.request), self._allowance.worst_in_batch(due.request))
        except Failure as failure:
            return failure
