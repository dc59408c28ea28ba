"""Recognising an article by its words, whatever its case, spacing, punctuation and title."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import xxhash
from numpy.typing import NDArray

# A line that goes on in lower case was only wrapped.
_SENTENCE_END = re.compile(r"[.!?。;؟।]|\n(?![ \t]*+[a-z])")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_MIN_SENTENCE, _MIN_SHARED = 12, 80  # bytes
_MAX_ARTICLES = 5
"""A sentence that more articles have is a site's boilerplate."""


class KnownTexts:
    """An article is a sequence of passages, which are its texts between pictures. Add them all before any search."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._marks: dict[int, str] = {}
        self._hashes, self._sizes, self._owners = array("Q"), array("I"), array("I")

    def add(self, passages: Sequence[str], name: str) -> None:
        article = _Article(passages)
        if article.whole is None or article.whole in self._marks:
            return
        for mark in (article.whole, article.edge(0, "first"), article.edge(-1, "last")):
            if mark is not None:
                self._marks.setdefault(mark, name)
        self._hashes.extend(article.sentences)
        self._sizes.extend(article.sentences.values())
        self._owners.extend([len(self._names)] * len(article.sentences))
        self._names.append(name)

    def find(self, passages: Sequence[str]) -> str | None:
        """A known article with the same text, a part that continues it, or one that holds half of the shorter one."""
        article = _Article(passages)
        # Where `build` cuts a document, one part ends with the passage that the next begins with.
        for mark in (article.whole, article.edge(0, "last"), article.edge(-1, "first")):
            if mark in self._marks:
                return self._marks[mark]
        hashes, owners, known_sizes = self._index
        wanted = np.fromiter(article.sentences, np.uint64)
        starts, ends = (hashes.searchsorted(wanted, side).tolist() for side in ("left", "right"))
        shared: Counter[int] = Counter()
        own_size = 0
        for size, start, end in zip(article.sentences.values(), starts, ends, strict=True):
            if end - start <= _MAX_ARTICLES:
                own_size += size
                for place in range(start, end):
                    shared[int(owners[place])] += size
        for owner, size in shared.most_common():
            if size >= max(_MIN_SHARED, min(own_size, known_sizes[owner]) / 2):
                return self._names[owner]
        return None

    @cached_property
    def _index(self) -> tuple[NDArray[np.uint64], NDArray[np.uint32], list[float]]:
        """The sentences in order, the article of each, and each article's size without boilerplate."""
        order = np.argsort(self._hashes)
        hashes, sizes, owners = (np.asarray(column)[order] for column in (self._hashes, self._sizes, self._owners))
        is_own = hashes.searchsorted(hashes, "right") - hashes.searchsorted(hashes) <= _MAX_ARTICLES
        return hashes, owners, np.bincount(owners, sizes * is_own, len(self._names)).tolist()


class _Article:
    def __init__(self, passages: Sequence[str]) -> None:
        pieces = [list(map(_letters, _SENTENCE_END.split(unicodedata.normalize("NFKC", text)))) for text in passages]
        self._passages = [b"".join(sentences) for sentences in pieces]
        self.whole = _hash(whole) if (whole := b"".join(self._passages)) else None
        self.sentences = {_hash(one): len(one) for passage in pieces for one in passage if len(one) >= _MIN_SENTENCE}

    def edge(self, place: int, role: str) -> int | None:
        """None where it is too short to tell, or recurs within the article as a refrain does."""
        passage = self._passages[place]
        is_telling = len(passage) >= 2 * _MIN_SENTENCE and self._passages.count(passage) == 1
        return _hash(f"{role}:".encode() + passage) if is_telling else None


def _letters(text: str) -> bytes:
    return _NOT_A_LETTER.sub("", text.casefold()).encode()


_hash = xxhash.xxh3_64_intdigest
