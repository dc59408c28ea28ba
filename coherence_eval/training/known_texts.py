"""Recognising an article by its letters and digits, whatever its case, spacing and punctuation."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash
from numpy.typing import NDArray

_NOT_A_LETTER = re.compile(r"[\W_]+")
_WORD = 8  # bytes in a uint64
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64)
_SHINGLE = _WORD * len(_MULTIPLIERS)
"""Texts are compared by their overlapping runs of this many bytes, which are about seven English words."""
_SHORT, _SAMPLING = 512, 16
"""Of a known article that has more shingles than the first, one in so many is kept."""
_MIN_SHARED, _MIN_SHARE, _NEARLY_ALL = 240, 0.4, 0.9
_MAX_ARTICLES = 5
"""What more articles have is a site's boilerplate, unless it is nearly all that they have."""


@dataclass(frozen=True)
class _Index:
    """The known shingles in order, and what is known of each."""

    shingles: NDArray[np.uint64]
    owners: NDArray[np.uint32]
    is_boilerplate: NDArray[np.bool_]
    sizes: list[float]
    """By article, without its boilerplate."""


class KnownTexts:
    """An article is a sequence of passages, which are its texts between pictures. Add them all before any search."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._wholes: dict[int, str] = {}
        self._edges: dict[int, str | None] = {}
        self._shingles, self._owners, self._weights = array("Q"), array("I"), array("I")

    def add(self, passages: Sequence[str], name: str) -> None:
        letters = list(map(_letters, passages))
        if not (text := b"".join(letters)) or _hash(text) in self._wholes:
            return
        self._wholes[_hash(text)] = name
        for edge in _edges(letters, first=b"<", last=b">"):
            self._edges[edge] = None if edge in self._edges else name
        shingles = _shingles(text)
        weight = _SAMPLING if len(shingles) > _SHORT else 1
        kept = shingles[shingles <= np.uint64(2**64 // weight - 1)]
        self._shingles.frombytes(kept.tobytes())
        self._owners.extend([len(self._names)] * len(kept))
        self._weights.append(weight)
        self._names.append(name)

    def find(self, passages: Sequence[str]) -> str | None:
        """A known article that has the same text, continues or precedes this one, or shares much of it."""
        letters = list(map(_letters, passages))
        text = b"".join(letters)
        # Where `build` cuts a document, one part ends with the passage that the next begins with.
        neighbours = filter(None, map(self._edges.get, _edges(letters, first=b">", last=b"<")))
        return self._wholes.get(_hash(text)) or next(neighbours, None) or self._sharing_much(_shingles(text))

    def _sharing_much(self, shingles: NDArray[np.uint64]) -> str | None:
        index, own_size = self._index, len(shingles)
        if not len(index.shingles):
            return None
        starts = index.shingles.searchsorted(shingles).clip(max=len(index.shingles) - 1)
        shared: Counter[int] = Counter()
        for start in starts[index.shingles[starts] == shingles].tolist():
            near = slice(start, start + _MAX_ARTICLES)
            owners = index.owners[near][index.shingles[near] == index.shingles[start]].tolist()
            if index.is_boilerplate[start]:
                own_size -= self._weights[owners[0]]
            else:
                shared.update({owner: self._weights[owner] for owner in owners})
        for owner, size in shared.most_common():
            known_size = index.sizes[owner]
            is_enough = size >= max(_SHINGLE, min(_MIN_SHARED, _NEARLY_ALL * known_size))
            if is_enough and size >= _MIN_SHARE * min(own_size, known_size):
                return self._names[owner]
        return None

    @cached_property
    def _index(self) -> _Index:
        order = np.argsort(self._shingles, kind="stable")
        shingles, owners = np.asarray(self._shingles)[order], np.asarray(self._owners)[order]
        _, alike = np.unique(shingles, return_inverse=True)

        def count(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
            return np.bincount(owners[chosen], minlength=len(self._names))

        is_common = np.bincount(alike)[alike] > _MAX_ARTICLES
        is_a_version = count(is_common) > _NEARLY_ALL * np.bincount(owners, minlength=len(self._names))
        is_boilerplate = np.bincount(alike, ~is_a_version[owners])[alike] > _MAX_ARTICLES
        return _Index(shingles, owners, is_boilerplate, (count(~is_boilerplate) * np.asarray(self._weights)).tolist())


def _letters(text: str) -> bytes:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKC", text).casefold()).encode()


def _edges(passages: list[bytes], *, first: bytes, last: bytes) -> list[int]:
    """The outer passages under these marks, unless one is short or recurs as a refrain does."""
    marked = ((first, passages[0]), (last, passages[-1]))
    return [_hash(mark + edge) for mark, edge in marked if len(edge) >= _SHINGLE and passages.count(edge) == 1]


def _shingles(text: bytes) -> NDArray[np.uint64]:
    """The distinct hashes of its runs of bytes."""
    if (count := len(text) - _SHINGLE + 1) < 1:
        return np.array([], np.uint64)
    runs = np.ndarray((count, len(_MULTIPLIERS)), np.uint64, text, strides=(1, _WORD))
    return np.unique(runs @ _MULTIPLIERS)


_hash = xxhash.xxh3_64_intdigest
