"""Keeping a local model's thinking recognisable in the text of its reply."""

import re
from collections.abc import Sequence
from typing import Any

from coherence_eval.runners.chat import special_tokens

MARKER_TOKENS = 32
"""Enough tokens to hold a marker, even one that is spelled letter by letter."""

_TAG = r"<[^<>\s]{1,40}>|\[[^\[\]\s]{1,40}\]|◁[^▷\s]{1,40}▷"
_FIRST_TAG = re.compile(rf"\s*({_TAG})(?!final)")
_LAST_TAG = re.compile(rf"({_TAG})(?:thought|analysis<\|message\|>)?\s*\Z")
_OPENS_NOTHING = re.compile(r"/|end|close|no_?think|^<channel\||message", re.IGNORECASE)


def is_thinking_marker(token: str) -> bool:
    """Gemma 4 and harmony think in a channel, and harmony's <|message|> ends the channel's name."""
    return re.search(r"think|thought|reason|channel|<\|message\|>", token, re.IGNORECASE) is not None


def opening_at_end(prompt: str) -> str:
    """The words with which a chat template has opened the thinking, if it has."""
    return _opening(_LAST_TAG.search(prompt))


def opening_at_start(reply: str) -> str:
    return _opening(_FIRST_TAG.match(reply))


def _opening(tag: re.Match[str] | None) -> str:
    return tag[0] if tag and is_thinking_marker(tag[1]) and not _OPENS_NOTHING.search(tag[1]) else ""


class Thinking:
    """Finds the thinking among one tokenizer's tokens."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        special = special_tokens(tokenizer)
        self._markers = {number for number, token in special.items() if is_thinking_marker(token)}
        self._dropped = special.keys() - self._markers

    def opened_by(self, prompt: Sequence[int]) -> str:
        return opening_at_end(self._tokenizer.decode(list(prompt[-MARKER_TOKENS:]), skip_special_tokens=False))

    def has_special_marker(self, reply: Sequence[int]) -> bool:
        return not self._markers.isdisjoint(reply)

    def decode(self, reply: Sequence[int]) -> str:
        """Without special tokens, except those that mark thinking."""
        kept = [token for token in reply if token not in self._dropped]
        return str(self._tokenizer.decode(kept, skip_special_tokens=not self.has_special_marker(reply)))
