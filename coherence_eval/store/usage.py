"""What replies used, and what that cost."""

import operator
from collections.abc import Iterable, Sequence

import msgspec

from coherence_eval.config.model import Prices
from coherence_eval.files import Json

BATCH_DISCOUNT = 0.5


class Usage(msgspec.Struct, frozen=True, gc=False):
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    pictures: int = 0
    replies_without_usage: int = 0
    batch_input_tokens: int = 0
    """The part of the input tokens that went through a provider's batches."""
    batch_output_tokens: int = 0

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
        every = list(usages)
        return cls(*(sum(map(operator.attrgetter(name), every)) for name in cls.__struct_fields__))

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.sub, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))

    def batched(self) -> "Usage":
        """The same, all of it at the batch price."""
        return msgspec.structs.replace(
            self, batch_input_tokens=self.input_tokens, batch_output_tokens=self.output_tokens
        )

    def as_json(self) -> Json:
        fields = msgspec.structs.asdict(self)
        return {name: count for name, count in fields.items() if count or not name.startswith("batch_")}

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def cost(self, prices: Prices) -> float | None:
        """Of the reported usage; None without prices."""
        if prices.picture is not None:
            return self.pictures * prices.picture
        if prices.input is None or prices.output is None:
            return None
        sent = self.input_tokens - BATCH_DISCOUNT * self.batch_input_tokens
        received = self.output_tokens - BATCH_DISCOUNT * self.batch_output_tokens
        return (sent * prices.input + received * prices.output) / 1e6
