"""Caps on cost and tokens, which count earlier spending and the requests in flight."""

from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Caps, flag
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.usage import Usage


class Budget:
    """The caps, and what all the phases of a run have spent."""

    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self.tokens = 0
        self.cost = 0.0

    def applies_to(self, model: Model) -> bool:
        """A model without prices is free, so only a cap on tokens can hold it up."""
        priced = Usage().cost(model.prices) is not None
        return self.caps.max_total_tokens is not None or (self.caps.max_cost is not None and priced)

    def require_prices(self, model: Model) -> None:
        if self.caps.max_cost is not None and capabilities(model.spec).billed and Usage().cost(model.prices) is None:
            names = [model.flag_prefix + "input_price", model.flag_prefix + "output_price"]
            names = ["picture_price"] if model.flag_prefix == "illustrator_" else names
            raise UsageError(f"--max-cost cannot be enforced without prices: give {' and '.join(map(flag, names))}")

    def charge(self, usage: Usage, prices: Prices) -> None:
        self.tokens += usage.tokens
        self.cost += usage.cost(prices) or 0

    def cap_passed_by(self, more: Usage, prices: Prices) -> str | None:
        caps, cost = self.caps, more.cost(prices) or 0
        if caps.max_total_tokens is not None and self.tokens + max(more.tokens, 1) > caps.max_total_tokens:
            return f"--max-total-tokens {caps.max_total_tokens} is reached, with {self.tokens:,} spent"
        if caps.max_cost is not None and self.cost + max(cost, 1e-12) > caps.max_cost:
            return f"--max-cost {caps.max_cost:g} is reached, with {self.cost:.4g} spent"
        return None
