"""What a suite lends to each of its runs."""

from collections.abc import Collection
from dataclasses import dataclass

from coherence_eval.engine.spending import Spending
from coherence_eval.runners.keeper import Keeper


@dataclass(frozen=True)
class Host:
    spending: Spending
    roles: Collection[str]
    """The flag prefixes of the models whose turn it is. The run leaves its other phases as they are."""
    keeper: Keeper | None = None
