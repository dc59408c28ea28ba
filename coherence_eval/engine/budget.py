"""Caps on cost and tokens, which count earlier spending and the requests in flight."""

from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Caps, flag
from coherence_eval.engine.spending import Spending
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.batch_ledger import BatchLedger
from coherence_eval.store.journal import Journal
from coherence_eval.store.usage import Usage


class Budget:
    """One run's view of the caps. They cover all its phases, and every other run that shares its `spending`."""

    def __init__(self, caps: Caps, spending: Spending | None = None) -> None:
        self.caps, self.spending = caps, spending or Spending()
        self._ledgers: list[BatchLedger] = []

    def applies_to(self, model: Model) -> bool:
        """A model without prices is free, so only a cap on tokens can hold it up."""
        priced = Usage().cost(model.prices) is not None
        return self.caps.max_total_tokens is not None or (self.caps.max_cost is not None and priced)

    def require_prices(self, model: Model) -> None:
        if self.caps.max_cost is not None and capabilities(model.spec).billed and Usage().cost(model.prices) is None:
            names = [model.flag_prefix + "input_price", model.flag_prefix + "output_price"]
            names = ["picture_price"] if model.flag_prefix == "illustrator_" else names
            raise UsageError(f"--max-cost cannot be enforced without prices: give {' and '.join(map(flag, names))}")

    def include(self, journal: Journal, prices: Prices) -> None:
        self.spending.include(journal, prices)
        self._ledgers.append(journal.batches)

    @property
    def awaits_batches(self) -> bool:
        return any(ledger.open for ledger in self._ledgers)

    @property
    def others_in_flight(self) -> list[tuple[Usage, Prices]]:
        with self.spending.lock:
            return [held for run, held in self.spending.in_flight.items() if run is not self]

    def hold(self, worst: Usage, prices: Prices) -> None:
        """Tell the other runs the most that this one's requests in flight can use."""
        with self.spending.lock:
            self.spending.in_flight[self] = worst, prices
            if not worst.replies:
                del self.spending.in_flight[self]

    def cap_passed_by(self, more: Usage, prices: Prices) -> str | None:
        spending, most_tokens, most_cost = self.spending, self.caps.max_total_tokens, self.caps.max_cost
        with spending.lock:
            others, spent_tokens, spent = self.others_in_flight, spending.tokens, spending.cost
            reserved = [(ledger.reserved, own) for ledger, own in spending.ledgers.values() if ledger.open] + others
        tokens, cost = sum(one.tokens for one, _ in reserved), sum(one.cost(own) or 0 for one, own in reserved)
        use = "requests" if others else "batches"
        if most_tokens is not None and spent_tokens + tokens + max(more.tokens, 1) > most_tokens:
            held = f" and {tokens:,} reserved for {use}" if tokens else ""
            return f"--max-total-tokens {most_tokens} is reached, with {spent_tokens:,} spent{held}"
        if most_cost is not None and spent + cost + max(more.cost(prices) or 0, 1e-12) > most_cost:
            held = f" and {cost:.4g} reserved for {use}" if cost else ""
            return f"--max-cost {most_cost:g} is reached, with {spent:.4g} spent{held}"
        return None
