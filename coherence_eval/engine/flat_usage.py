"""Whether an endpoint's input tokens fail to grow with its requests, which is the sign that it drops a part of them."""

from typing import NamedTuple

from coherence_eval.data.tokens import estimate_input_tokens
from coherence_eval.messages import Request

_LARGEST_KEPT = 64
# Below what any tokenizer or vision encoder takes, so that an honest count always grows by more.
_MOST_BYTES_PER_TOKEN, _MOST_WORDS_PER_TOKEN, _FEWEST_TOKENS_PER_PICTURE = 8, 2, 16
_FEWEST_WORDS, _LEAST_GROWTH = 400, 32
# So many counts within this share of each other are no coincidence, even where pictures are counted by their area.
_FLAT = ((3, 0.01), (6, 0.25))


class _Sample(NamedTuple):
    size: int
    text_bytes: int
    pictures: int
    tokens: int

    def growth_over(self, other: "_Sample") -> float:
        """The fewest tokens by which it must exceed the other. Nothing is known unless it is no smaller in any way."""
        text, pictures = self.text_bytes - other.text_bytes, self.pictures - other.pictures
        return text / _MOST_BYTES_PER_TOKEN + pictures * _FEWEST_TOKENS_PER_PICTURE if min(text, pictures) >= 0 else 0


class FlatUsage:
    """Only the largest requests are compared, since the small ones fit and are counted rightly."""

    def __init__(self) -> None:
        self._largest: list[_Sample] = []

    def shows_in(self, request: Request, tokens: int) -> bool:
        """Adds this request's count, and judges all so far."""
        text = request.text
        sample = _Sample(
            estimate_input_tokens(request), len(text.encode(errors="replace")), len(request.pictures), tokens
        )
        if (words := len(text.split())) >= _FEWEST_WORDS and tokens * _MOST_WORDS_PER_TOKEN < words:
            return True
        if len(self._largest) == _LARGEST_KEPT and sample.size <= self._largest[-1].size:
            return False
        self._largest = sorted([*self._largest, sample], reverse=True)[:_LARGEST_KEPT]
        growth, counts = 0.0, []
        for index, smaller in enumerate(self._largest):
            counts.append(smaller.tokens)
            spread = max(counts) - min(counts)
            if spread > _FLAT[-1][1] * max(counts):
                break
            growth = max([growth, *(larger.growth_over(smaller) for larger in self._largest[:index])])
            close = any(len(counts) >= many and spread <= share * max(counts) for many, share in _FLAT)
            if close and growth >= max(_LEAST_GROWTH, 2 * spread):
                return True
        return False
