"""What replies used, and what that cost."""

from collections.abc import Iterable, Sequence

import msgspec

from coherence_eval.config.model import Prices
from coherence_eval.files import Json


class Usage(msgspec.Struct, frozen=True, gc=False):
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    pictures: int = 0
    replies_without_usage: int = 0

    @classmethod
    def of(cls, attempts: Sequence[Json]) -> "Usage":
        pictures = sum(bool(attempt.get("drawn")) for attempt in attempts)
        pictures += sum("image" in part for attempt in attempts for part in attempt.get("parts", ()))
        return cls(
            len(attempts),
            sum(attempt["input_tokens"] or 0 for attempt in attempts),
            sum(attempt["output_tokens"] or 0 for attempt in attempts),
            pictures,
            sum(attempt["input_tokens"] is None and not attempt.get("drawn") for attempt in attempts),
        )

    @classmethod
    def total(cls, usages: Iterable["Usage"]) -> "Usage":
        return cls(*map(sum, zip(*map(msgspec.structs.astuple, usages), strict=True)))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def cost(self, prices: Prices) -> float | None:
        """Of the reported usage; None without prices."""
        if prices.picture is not None:
            return self.pictures * prices.picture
        if prices.input is None or prices.output is None:
            return None
        return (self.input_tokens * prices.input + self.output_tokens * prices.output) / 1e6
