"""A reward for reinforcement learning on exported items. It imports nothing outside the standard library."""

import json
from collections.abc import Iterable, Mapping, Sequence
from operator import index
from typing import Any

from coherence_eval.benchmarks.coherence import parsing
from coherence_eval.benchmarks.thinking import after_thinking, leaves_thinking_open
from coherence_eval.metrics import slot_accuracy

__all__ = ["compute_score", "reward", "trl_reward"]

_PARTIAL_CREDIT = 0.2
"""Visual Jigsaw's discount (arXiv 2509.25190), which keeps a near miss well below the exact answer."""


def reward(reply: str, answer: Iterable[int] | str) -> float:
    """1 for the exact answer, 0.2 times the share of right places for another legal arrangement, and otherwise 0.

    `answer` is an exported row's, as a list or as its JSON text. This never raises.
    """
    right = _indices(answer)
    if not right or not isinstance(reply, str) or leaves_thinking_open(reply):
        return 0.0
    # The benchmark's own parser reads the last line, even where that is a draft inside the thinking.
    chosen = parsing.official(reply)
    if chosen is None or chosen != parsing.official(after_thinking(reply)):
        return 0.0
    if chosen == right:
        return 1.0
    is_legal = len(chosen) == len(set(chosen)) == len(right) and max(chosen) <= max(right)
    return _PARTIAL_CREDIT * slot_accuracy(chosen, right) if is_legal else 0.0


def trl_reward(completions: Sequence[Any], answer: Sequence[Iterable[int] | str], **_: Any) -> list[float]:
    """For `reward_funcs` of TRL's trainers, which pass each column of the rows by its name."""
    return [reward(_text_of(completion), right) for completion, right in zip(completions, answer, strict=True)]


def compute_score(
    data_source: str, solution_str: str, ground_truth: Iterable[int] | str, extra_info: Any = None, **_: Any
) -> float:
    """For verl's `custom_reward_function`, under the name that it looks for."""
    return reward(solution_str, ground_truth)


def _indices(answer: Iterable[int] | str) -> list[int]:
    try:
        return [index(entry) for entry in (json.loads(answer) if isinstance(answer, str) else answer)]
    except (TypeError, ValueError, RecursionError):
        return []


def _text_of(completion: Any) -> Any:
    """A completion is a text or a list of messages, whose content is a text or a list of parts."""
    if isinstance(completion, list) and completion:
        completion = completion[-1]
    content = completion.get("content") if isinstance(completion, Mapping) else completion
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in content if isinstance(part, Mapping))
    return content
