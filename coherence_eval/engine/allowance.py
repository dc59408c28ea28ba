"""Which requests may start under a cap."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from dataclasses import dataclass

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.data.tokens import PIXELS_PER_TOKEN, estimate_input_tokens, estimate_text_tokens
from coherence_eval.engine.budget import Budget
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import RunStopped
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.usage import Usage

# Providers round pictures up to whole tiles, and tokenize some texts far worse than others.
_MARGIN = 2
_REPLIES_REMEMBERED = 32
OTHER_RUNS_POLL_SECONDS = 0.02
"""How often a request that waits for a suite's other runs looks again."""

Size = tuple[int, ...]
"""Each measure of a request that its input tokens may grow with."""
_PIXELS = 2


@dataclass(frozen=True, eq=False)
class Reservation:
    size: Size
    worst: Usage
    is_bounded: bool = True
    """Otherwise no reply bounds its input, and `worst` is a generous estimate."""


class Allowance:
    """One phase's use of the budget, which at most one request can pass.

    A request joins others only if the cap would hold even if all used the most that they can. For its input, that is
    known only from replies to requests of a like size, so a request unlike all before it goes alone. A lone request
    goes if an average one would fit. Beside another run's requests, the estimate stands in for that bound, or no two
    providers could begin together.
    """

    def __init__(self, budget: Budget, model: Model, earlier: Usage) -> None:
        self._budget, self._model, self._used = budget, model, earlier
        self._billed = capabilities(model.spec).billed
        self.is_capped = budget.applies_to(model)
        self._reserved: list[Reservation] = []
        self._seen: deque[tuple[Size, int]] = deque(maxlen=_REPLIES_REMEMBERED)
        self._longest_reply = 0
        self.extra_thinking = 0
        """The tokens that a reply may be billed beyond --max-tokens."""
        self._queue, self._released = asyncio.Lock(), asyncio.Event()

    def measure(self, request: Request) -> Size:
        """Under a cap, this reads the pictures."""
        if not self.is_capped:
            return ()
        pictures = [images.measure(picture, self._model.policy) for picture in request.pictures]
        return (
            len(request.text.encode(errors="replace")) + 1,
            len(pictures),
            sum(width * height for width, height, _ in pictures),
            sum(width + height for width, height, _ in pictures),
            sum(size for _, _, size in pictures),
        )

    def admit(self, request: Request, size: Size) -> Reservation | None:
        """None where the request must wait for another to finish. Raises `RunStopped` at the cap."""
        if not self.is_capped:
            return Reservation(size, Usage())
        reservation, prices = self._reservation(request, size), self._model.prices
        with self._budget.spending.lock:
            together = [*self._reserved, reservation]
            if self._reserved and not all(one.is_bounded for one in together):
                return None
            if self._reserved or self._budget.others_in_flight:
                if self._budget.cap_passed_by(Usage.total(one.worst for one in together), prices):
                    return None
            else:
                used, count = self._used, self._used.replies or 1
                usual = Usage(1, used.input_tokens // count, used.output_tokens // count, pictures=request.draw)
                if passed := self._budget.cap_passed_by(usual, prices):
                    raise RunStopped(f"{passed}: raise it to continue")
            self._reserved.append(reservation)
            self.hold()
        return reservation

    def release(self, reservation: Reservation) -> None:
        if self.is_capped:
            self._reserved.remove(reservation)
            self.hold()

    def hold(self, *more: Usage) -> None:
        """Show other runs what is in flight."""
        self._budget.hold(Usage.total([*(one.worst for one in self._reserved), *more]), self._model.prices)

    def charge(self, reservation: Reservation, usage: Usage) -> None:
        """With what the request really used."""
        if not self.is_capped:
            return
        self._budget.spending.charge(usage, self._model.prices)
        if usage.replies_without_usage:
            raise self._unmetered()
        self._used = Usage.total([self._used, usage])
        self.learn(reservation.size, usage)

    def learn(self, size: Size, usage: Usage) -> None:
        """What a request of this size used."""
        self._longest_reply = max(self._longest_reply, usage.output_tokens)
        # A provider's refusal may come with no tokens, and says nothing of how it counts.
        if usage.input_tokens or usage.pictures or not self._billed:
            self._seen.append((size, usage.input_tokens))

    def charge_estimate(self, request: Request, reply: Reply) -> None:
        """For a reply that lost its usage, as a stream does when it breaks."""
        if self.is_capped:
            written = estimate_text_tokens(Request.of(reply.text, reply.reasoning or ""))
            self._budget.spending.charge(Usage(1, estimate_input_tokens(request), written), self._model.prices)

    def worst_in_batch(self, request: Request) -> Usage:
        """It cannot go alone and wait a day, so where no reply bounds its input, a generous estimate does."""
        return self._reservation(request, self.measure(request)).worst.batched()

    def hold_batch(self, worst: Usage) -> str | None:
        """For a batch that is being packed, until `hold`. Returns the cap that it would pass, if any."""
        if not self.is_capped:
            return None
        with self._budget.spending.lock:
            if not (passed := self._budget.cap_passed_by(worst, self._model.prices)):
                self.hold(worst)
        return passed

    def settling(self) -> AbstractContextManager[object]:
        """Other runs wait while a batch's reservation ends and its cost is charged, or they would see neither."""
        return self._budget.spending.lock

    def charge_batch(self, usage: Usage) -> None:
        """With what it really used."""
        self._budget.spending.charge(usage, self._model.prices)
        if self.is_capped and usage.replies and usage.replies_without_usage == usage.replies:
            raise self._unmetered()

    @property
    def is_metered(self) -> bool:
        """Whether the model is known to report usage."""
        return bool(self._seen)

    @asynccontextmanager
    async def reserve(self, request: Request) -> AsyncIterator[Callable[[Usage], None]]:
        """Waits for admission, and yields the function that charges."""
        size = await asyncio.to_thread(self.measure, request) if self.is_capped else ()
        async with self._queue:
            while (reservation := self.admit(request, size)) is None:
                self._released.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if self._reserved else OTHER_RUNS_POLL_SECONDS):
                        await self._released.wait()
        try:
            yield lambda usage: self.charge(reservation, usage)
        finally:
            self.release(reservation)
            self._released.set()

    def _unmetered(self) -> RunStopped:
        caps = "--max-cost and --max-total-tokens"
        return RunStopped(f"{self._model.spec} reports no usage, so {caps} cannot be enforced: leave them out")

    def _reservation(self, request: Request, size: Size) -> Reservation:
        sent = bound = self._most_input_tokens(size) if size else None
        if sent is None:
            sent = _MARGIN * (estimate_input_tokens(request) + (size[_PIXELS] if size else 0) // PIXELS_PER_TOKEN)
        worst = Usage(1, sent, self._most_output_tokens(request), pictures=request.draw)
        return Reservation(size, worst, is_bounded=bound is not None)

    def _most_output_tokens(self, request: Request) -> int:
        allowed = 1 if request.logprobs or request.draw else self._model.sampling.max_tokens + self.extra_thinking
        return max(allowed, self._longest_reply)

    def _most_input_tokens(self, size: Size) -> int | None:
        """A request that is at most k times another in every measure takes at most about k times its tokens."""
        bounds = [
            _MARGIN * tokens * max(1, *(ours / theirs for ours, theirs in zip(size, seen, strict=True) if theirs))
            for seen, tokens in self._seen
            if all(theirs or not ours for ours, theirs in zip(size, seen, strict=True))
        ]
        return math.ceil(min(bounds)) if bounds else None
