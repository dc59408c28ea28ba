"""Scores of one prediction, and of groups of ratings. All pure."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from statistics import pstdev
from typing import Any


def exact_match(prediction: Sequence[int] | None, answer: Sequence[int]) -> bool:
    return prediction is not None and list(prediction) == list(answer)


def kendall_tau_mapped_0_1(pred: Any, answer: Any, num_placeholders: int | None = None) -> float:
    """COHERENCE's partial score: of the values that both lists hold, the share of pairs in the same order."""
    if not isinstance(pred, list) or not isinstance(answer, list):
        return 0.0
    count = len(answer) if num_placeholders is None else num_placeholders
    rank = {value: place for place, value in enumerate(dict.fromkeys(answer[:count]))}
    ranks = [rank[value] for value in dict.fromkeys(pred[:count]) if value in rank]
    if len(ranks) < 2:
        return 0.0
    pairs = len(ranks) * (len(ranks) - 1) // 2
    concordant = sum(first < second for first, second in combinations(ranks, 2))
    return concordant / pairs


def slot_accuracy(prediction: Sequence[int] | None, answer: Sequence[int]) -> float:
    """The share of placeholders that got their own picture."""
    return sum(chosen == right for chosen, right in zip(prediction or (), answer, strict=False)) / len(answer)


def alignment_score(groups: Iterable[Sequence[float]]) -> float | None:
    """AlignMMBench's steadiness under paraphrase: one over the mean population standard deviation."""
    deviations = [pstdev(ratings) for ratings in groups]
    return len(deviations) / sum(deviations) if sum(deviations) else None
