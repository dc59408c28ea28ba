"""Where a sentence ends."""

import re
from collections.abc import Iterator

CJK = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")

_CLOSERS = "\"'”’»)\\]）」』】"
_END = re.compile(rf"[.!?…।؟][{_CLOSERS}]*(?:\[[\d, –-]+\]|(?<=[a-z]\.)\d\d?)?(?=\s|$)|[。！？．｡]+[{_CLOSERS}]*")
_ABBREVIATION = re.compile(
    r"(?<![\w.])(?:(?i:e\.g|i\.e|cf|vs|viz|figs?|eqs?|eqn|sect?|chap|approx|resp|incl|ca|pp|z\. ?b|bzw|vgl|abb)"
    r"|Mrs?|Ms|Dr|Prof|St|Mt|No|Vol|Ch|Tab|Refs?|p)\.$"
)
_INITIAL = re.compile(r"(?:^|\b(?:[A-Z][a-z]*\.?|by|and|of) )[A-Z]\.$|\b(?:[A-Z]\.){2}$")
# These can also end a sentence.
_FINAL_ABBREVIATION = re.compile(r"(?:\b(?:etc|al|min|max|tsp|tbsp|oz|lbs?|[ap]\.m|Inc|Ltd|Co)\.|\.\.|…|[\"”’)])$")
_REACH = 24  # characters, for looking back


def sentence_ends(text: str) -> Iterator[int]:
    for end in _END.finditer(text):
        before, after = text[max(0, end.end() - _REACH) : end.end()], text[end.end() : end.end() + 2].strip()
        if _ABBREVIATION.search(before) or (after and _INITIAL.search(before)):
            continue
        if not (after[:1].islower() and _FINAL_ABBREVIATION.search(before)):
            yield end.end()


def ends_sentence(text: str, following: str = "") -> bool:
    tail = text[-2 * _REACH :]
    return len(tail) in sentence_ends(f"{tail} {following[:1]}".rstrip())
