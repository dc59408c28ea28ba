"""Joining lines. A hyphen at a line's end is the word's own or the typesetter's, and the document often says which."""

import re
from bisect import bisect_left
from collections import Counter
from itertools import pairwise

from coherence_eval.authoring.pdf import english
from coherence_eval.authoring.pdf.sentences import CJK

_SOFT, _TYPOGRAPHIC = "\u00ad", "\u2010"
_WORD = r"[^\W_]+(?:[-\u2010][^\W_]+)*"
_FIRST_HALF = re.compile(rf"(?<![^\W_])({_WORD})[-\u2010\u00ad]$")
_SECOND_HALF = re.compile(_WORD)
_CONJUNCTIONS = ("and", "or", "und", "oder")
_MAX_WORD = 80


class Joiner:
    def __init__(self, lines: list[str]) -> None:
        """`lines` are the whole document's, in reading order."""
        self._words: Counter[str] = Counter()
        broken = [_FIRST_HALF.search(line[-_MAX_WORD:]) is not None for line in lines]
        for line, starts_broken, ends_broken in zip(lines, [False, *broken], broken, strict=False):
            words = _SECOND_HALF.findall(line.casefold().replace(_TYPOGRAPHIC, "-"))
            for word in words[starts_broken : len(words) - ends_broken]:
                parts = word.split("-")
                self._words.update([*parts, *map("-".join, pairwise(parts))])
        self._sorted = sorted(self._words)
        # Browsers break words with a hyphen that authors do not type.
        self._typographic_is_soft = not any(_TYPOGRAPHIC in line[:-1] for line in lines)
        verdicts = Counter(self._is_own(*halves) for pair in pairwise(lines) if (halves := _halves(*pair)))
        self._hyphenates = 2 * verdicts[False] >= max(1, verdicts[True])
        if self._typographic_is_soft and any(line.endswith(_TYPOGRAPHIC) for line in lines):
            self._hyphenates = False

    def leading(self, line: str, following: str) -> str:
        """The line as it reads before the following one: without a typesetter's hyphen, or with a space."""
        if line[-1] == _SOFT or (line[-1] == _TYPOGRAPHIC and self._typographic_is_soft):
            return line[:-1]
        if not (halves := _halves(line, following)):
            is_tight = (CJK.match(line[-1]) and CJK.match(following)) or re.search(r"\w[–—]$", line[-2:])
            return line if is_tight else f"{line} "
        first, second = halves
        is_own = self._is_own(first, second)
        if second in _CONJUNCTIONS and "-" not in first and not self._words[(first + second).casefold()]:
            return f"{line} "  # "pre- and post-war"
        if is_own is None:
            is_own = not self._hyphenates or self._are_words(first.casefold(), second.casefold())
        return line if is_own else line[:-1]

    def _is_own(self, first: str, second: str) -> bool | None:
        """Whether the hyphen is the word's own, where the word itself or its spelling elsewhere tells."""
        before, after = first.rpartition("-")[2], second.partition("-")[0]
        left, right = before.casefold(), after.casefold()
        hyphenated, solid = self._words[f"{left}-{right}"], self._words[left + right]
        if left[-1].isdigit() or right[0].isdigit():
            return True
        if hyphenated or solid:
            return hyphenated >= solid
        capitals_differ = before.isupper() != after.isupper() or (after[0].isupper() and not after.isupper())
        if capitals_differ or min(len(left), len(right)) < 2:
            return True
        is_ending = english.ENDING.fullmatch(right) and right not in english.NO_ENDING
        if is_ending and not (self._words[left] and self._words[right]):
            return False
        if "-" in first + second or self._starts_a_word(f"{left}-{right[:4]}"):
            return True
        if left in english.SOLID_STARTS:
            return False
        if len(left + right[:4]) >= 6 and self._starts_a_word(left + right[: max(3, min(4, len(right) - 2))]):
            return False
        return None

    def _starts_a_word(self, start: str) -> bool:
        index = bisect_left(self._sorted, start)
        return index < len(self._sorted) and self._sorted[index].startswith(start)

    def _are_words(self, left: str, right: str) -> bool:
        if left in ("co", "de", "pre", "re") and left[-1] == right[0]:
            return True  # "re-enter"
        if left in english.PREFIXES:
            return False
        if right in english.LAST_WORDS or (left in english.FIRST_WORDS and len(left + right) > 6):
            return True
        known = [half for half in (left, right) if self._words[half] and len(half) > 2]
        # A long word is seldom a syllable of another by chance.
        return len(known) == 2 or (any(len(half) > 3 for half in known) and min(len(left), len(right)) > 3)


def _halves(line: str, following: str) -> tuple[str, str] | None:
    first, second = _FIRST_HALF.search(line[-_MAX_WORD:]), _SECOND_HALF.match(following)
    return (first[1].replace(_TYPOGRAPHIC, "-"), second[0].replace(_TYPOGRAPHIC, "-")) if first and second else None
