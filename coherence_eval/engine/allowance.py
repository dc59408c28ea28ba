"""Which requests may start under a cap."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from coherence_eval.config.model import Model
from coherence_eval.data.tokens import (
    estimate_input_tokens,
)
from coherence_eval.engine.budget import Budget
from coherence_eval.messages import Request
from coherence_eval.problems import RunStopped
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.usage import Usage


class Allowance:
    """One phase's use of the budget.

    The first request goes alone, to learn how this model counts tokens. Others join it only while the cap would hold
    even if all ran to their full length. A lone request goes if one like those before it would fit.
    """

    def __init__(self, budget: Budget, model: Model, earlier: Usage) -> None:
        self._budget, self._model = budget, model
        self._reserved: list[Usage] = []
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()
        self._input_scale: float | None = None
        count = earlier.replies or 1
        self._usual = Usage(1, earlier.input_tokens // count, earlier.output_tokens // count)

    @asynccontextmanager
    async def reserve(self, request: Request) -> AsyncIterator[Callable[[Usage], None]]:
        """Yields the function to call with what the request really used."""
        if not self._budget.capped:
            yield lambda usage: None
            return
        estimate = estimate_input_tokens(request)
        async with self._queue:
            while (worst := self._admit(request, estimate)) is None:
                self._settled.clear()
                await self._settled.wait()
            self._reserved.append(worst)
        try:
            yield lambda usage: self._charge(usage, estimate)
        finally:
            self._reserved.remove(worst)
            self._settled.set()

    def _admit(self, request: Request, estimate: int) -> Usage | None:
        sent = self._usual.input_tokens if self._input_scale is None else round(estimate * self._input_scale)
        longest = (
            1 if request.logprobs else self._usual.output_tokens if request.draw else self._model.sampling.max_tokens
        )
        worst = Usage(1, sent, longest, pictures=request.draw)
        if self._reserved:
            passed = self._budget.cap_passed_by(Usage.total([*self._reserved, worst]), self._model.prices)
            return None if passed or self._input_scale is None else worst
        likely = Usage(1, sent, self._usual.output_tokens, pictures=request.draw)
        if passed := self._budget.cap_passed_by(likely, self._model.prices):
            raise RunStopped(f"{passed}: raise it to go on")
        return worst

    def _charge(self, usage: Usage, estimate: int) -> None:
        self._budget.charge(usage, self._model.prices)
        if usage.replies_without_usage:
            raise RunStopped(
                "the API reports no usage, so --max-cost and --max-total-tokens cannot be enforced: leave them out"
            )
        if usage.input_tokens or usage.pictures or not capabilities(self._model.spec).billed:
            self._input_scale = max(self._input_scale or 0, usage.input_tokens / estimate)
        self._usual = Usage(1, self._usual.input_tokens, max(self._usual.output_tokens, usage.output_tokens))
