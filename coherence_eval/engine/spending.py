"""What the runs under one cap have spent, and may yet spend."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from coherence_eval.config.model import Prices
from coherence_eval.store.batch_ledger import BatchLedger
from coherence_eval.store.journal import Journal
from coherence_eval.store.usage import Usage


@dataclass
class Spending:
    """A suite's runs share one from their threads, and use it only under its lock."""

    tokens: int = 0
    cost: float = 0.0
    ledgers: dict[Path, tuple[BatchLedger, Prices]] = field(default_factory=dict)
    """Of each result file that has been counted."""
    in_flight: dict[object, tuple[Usage, Prices]] = field(default_factory=dict)
    """For each run that has requests on their way, the most that they can use."""
    lock: "threading.RLock" = field(default_factory=threading.RLock)

    def include(self, journal: Journal, prices: Prices) -> None:
        """What it has spent, once, and for as long as they are open, the most that its batches can use."""
        with self.lock:
            if journal.path not in self.ledgers:
                self.charge(journal.usage, prices)
            self.ledgers[journal.path] = journal.batches, prices

    def charge(self, usage: Usage, prices: Prices) -> None:
        with self.lock:
            self.tokens += usage.tokens
            self.cost += usage.cost(prices) or 0
