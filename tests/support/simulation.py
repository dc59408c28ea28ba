"""A clock that jumps to the next timer, and a model that lives on it. An hour of pacing takes no time."""

import asyncio
import selectors
from dataclasses import dataclass, field

from coherence_eval.messages import Failure, Reply


class _Selector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        events = super().select(None if timeout is None else 0)
        if not events and timeout:
            self.now += timeout
        return events


class FakeClockLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Selector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now

    def run_in_executor(self, executor, function, *arguments):
        """Inline, or the clock would run on while a thread works."""
        future = self.create_future()
        future.set_result(function(*arguments))
        return future


@dataclass
class SimulatedProvider:
    """Takes a second for each reply, and refuses requests beyond those that it admits at a time."""

    admits: object = lambda answered: float("inf")
    usage: object = lambda request: (100, 10)
    retry_after: float | None = None
    concurrency: int = 32
    starts: list = field(default_factory=list)
    refusals: list = field(default_factory=list)
    billed: list = field(default_factory=list)
    inside: int = 0
    most: int = 0
    not_applied: tuple = ()
    endpoints: tuple = ()

    def open(self, model, most_pictures):
        self.concurrency = model.transport.concurrency or 32
        return self

    async def complete(self, request):
        now = asyncio.get_running_loop().time()
        if self.inside >= self.admits(len(self.billed)):
            self.refusals.append(now)
            await asyncio.sleep(0.01)
            raise Failure("rate_limit", "too many requests", self.retry_after)
        self.starts.append(now)
        self.inside += 1
        self.most = max(self.most, self.inside)
        await asyncio.sleep(1)
        self.inside -= 1
        sent, received = self.usage(request)
        self.billed.append(sent + received)
        return Reply("[0]", input_tokens=sent, output_tokens=received)

    async def close(self):
        pass
