"""Keeping a local model's thinking recognisable in the text of its reply."""

import re
from collections.abc import Sequence
from typing import Any

from coherence_eval.benchmarks.thinking import after_thinking, is_marker
from coherence_eval.runners.chat import special_tokens

MARKER_TOKENS = 32
"""Enough tokens to hold a marker, even one that is spelled letter by letter."""

_TAG = r"<[^<>\s]{1,40}>|\[[^\[\]\s]{1,40}\]|◁[^▷\s]{1,40}▷"
_LAST_TAG = re.compile(rf"(?:<\|open\|> ?think ?<\|sep\|>|(?:{_TAG})(?:thought|analysis<\|message\|>)?)\s*\Z")
_AN_ANSWER = "\n[0]"


def opening_at_end(prompt: str) -> str:
    """The words with which a chat template has opened the thinking, if it has."""
    found = _LAST_TAG.search(prompt)
    return found[0] if found and not after_thinking(found[0] + _AN_ANSWER).strip() else ""


def begins_with_thinking(reply: str) -> bool:
    """Whether it opens a thought before anything else, even one that it has closed since."""
    return any(not after_thinking(reply[:end] + _AN_ANSWER).strip() for end in range(1, min(len(reply), 80) + 1))


class Thinking:
    """Finds the thinking among one tokenizer's tokens."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        special = special_tokens(tokenizer)
        self._markers = {number for number, token in special.items() if is_marker(token)}
        self._dropped = special.keys() - self._markers

    def opened_by(self, prompt: Sequence[int]) -> str:
        return opening_at_end(self._tokenizer.decode(list(prompt[-MARKER_TOKENS:]), skip_special_tokens=False))

    def has_special_marker(self, reply: Sequence[int]) -> bool:
        return not self._markers.isdisjoint(reply)

    def decode(self, reply: Sequence[int]) -> str:
        """Without special tokens, except those that mark thinking."""
        kept = [token for token in reply if token not in self._dropped]
        return str(self._tokenizer.decode(kept, skip_special_tokens=not self.has_special_marker(reply)))
