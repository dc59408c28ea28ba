"""How many requests may be in flight, and how soon the next may start."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from coherence_eval.messages import Failure

_OPENING_LIMIT = 8
_OPENING_DOUBLES_EVERY = 0.1
_GROWTH_PER_SUCCESS = 0.04
_LONGEST_IDLE_PAUSE = 60


class Pacer:
    """A limit that drops to what the server admits on a 429, and grows back ever faster while none comes."""

    def __init__(self, ceiling: int, per_minute: float | None = None) -> None:
        self._ceiling, self._loop = ceiling, asyncio.get_running_loop()
        self._interval = 60 / per_minute if per_minute else 0.0
        self.limit = float(min(ceiling, _OPENING_LIMIT))
        self._in_flight = 0
        self._streak = 0
        self._ever_refused = False
        self._next_start = 0.0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._loop.call_later(_OPENING_DOUBLES_EVERY, self._open_further)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        turn = self._loop.create_future()
        self._waiting.append(turn)
        self._admit()
        await turn
        try:
            yield
            self._streak += 1
            self.limit = min(self._ceiling, self.limit + min(1, self._streak * _GROWTH_PER_SUCCESS))
        except Failure as failure:
            if failure.cause == "rate_limit":
                self._refused(failure)
            raise
        finally:
            self._in_flight -= 1
            self._admit()

    def release_all(self) -> None:
        """Let every waiter through, to find that the run has stopped."""
        self._interval, self._next_start = 0.0, 0.0
        self._admit()

    def _refused(self, failure: Failure) -> None:
        self._streak, self._ever_refused = 0, True
        self.limit = max(1, min(self.limit, self._in_flight - 1))
        if self._in_flight == 1:
            # Refused with nothing else in flight: the limit is on time, so everyone waits.
            pause = min(0.5 if failure.retry_after is None else failure.retry_after, _LONGEST_IDLE_PAUSE)
            self._next_start = max(self._next_start, self._loop.time() + pause)

    def _open_further(self) -> None:
        """Opening in steps, which takes under a second, lets the first 429s arrive before a full burst is sent."""
        if not self._ever_refused and self.limit < self._ceiling:
            self.limit = min(self._ceiling, self.limit * 2)
            self._admit()
            self._loop.call_later(_OPENING_DOUBLES_EVERY, self._open_further)

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._waiting and self._in_flight < int(self.limit):
            now = self._loop.time()
            if now < self._next_start:
                self._timer = self._loop.call_later(self._next_start - now, self._admit)
                return
            if not (turn := self._waiting.popleft()).done():
                self._in_flight += 1
                self._next_start = now + self._interval
                turn.set_result(None)
