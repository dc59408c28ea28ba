"""Live execution that keeps just ahead of the test."""

import asyncio
from typing import Any

from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.plan import Pending
from coherence_eval.engine.stopping.referee import Referee
from coherence_eval.problems import RunStopped

ENOUGH = "the comparison takes no more items"


class RefereedLiveExecutor(LiveExecutor):
    def __init__(self, referee: Referee, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._referee, self._moved = referee, asyncio.Event()

    async def _finish(self, pending: Pending) -> None:
        while not self._referee.admits(pending.stage, pending.key, self._runner.concurrency):
            if self._stop_reason:
                return
            self._moved.clear()
            await self._moved.wait()
        await super()._finish(pending)
        self._referee.look(in_passing=True)
        self._moved.set()
        if not (self._referee.wants_more or self._stop_reason):
            self._progress.note("The comparison needs no more items. Waiting for the replies that are in flight.")
            # Requests that wait for a slot are then never sent.
            self._stop(RunStopped(ENOUGH))

    def _stop(self, reason: Exception) -> None:
        super()._stop(reason)
        self._moved.set()
