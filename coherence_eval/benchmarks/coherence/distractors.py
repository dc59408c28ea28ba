"""Mixing an article's candidates with pictures from other articles of its domain."""

import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from random import Random

from coherence_eval.benchmarks.base import Item
from coherence_eval.benchmarks.coherence.items import Article, Board
from coherence_eval.files import Json, digest
from coherence_eval.messages import Picture
from coherence_eval.problems import UsageError

_IDENTITY = ("dataset_type", "data_id", "url_id", "title")


class _Pool:
    """A domain's pictures, each with the document that it is from."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, Picture]] = []

    @cached_property
    def in_order(self) -> list[tuple[str, Picture]]:
        return sorted(self.entries, key=lambda entry: (entry[0], entry[1].path))

    @cached_property
    def by_path(self) -> dict[str, tuple[str, Picture]]:
        return {picture.path: (origin, picture) for origin, picture in self.entries}

    @cached_property
    def _ring(self) -> list[tuple[str, int]]:
        names = ((origin, os.path.basename(picture.path)) for origin, picture in self.in_order)
        return sorted((digest("ring", *name), index) for index, name in enumerate(names))

    def after(self, point: str) -> Iterator[tuple[str, Picture]]:
        """Consistent hashing: a picture that comes or goes changes only the draws that fall just before it."""
        start, count = bisect(self._ring, (point, 0)), len(self._ring)
        return (self.in_order[self._ring[(start + step) % count][1]] for step in range(count))


@dataclass(frozen=True)
class _Met:
    """A board that a stored run was shown. `paths` is empty where its record does not name every candidate."""

    answer: list[int]
    paths: list[str]


class Distractors:
    def __init__(self, wanted: int) -> None:
        self._wanted = wanted
        self._pools: dict[str, _Pool] = defaultdict(_Pool)
        self._met: dict[str, _Met] = {}

    def survey(self, items: Iterable[Item[Article]]) -> None:
        self._pools.clear()
        for item in items:
            pictures = [picture for picture in item.content.board.candidates if not picture.forbidden]
            self._pools[item.groups["domain"]].entries += [(_origin(item), picture) for picture in pictures]

    def recall(self, records: Iterable[Json]) -> None:
        for record in (record for record in records if record.get("attempts")):
            paths = record.get("candidates") or record["raw_input"]["images"]
            if len(paths) != len(record["answer"]) + self._wanted:
                paths = []
            elif "candidates" not in record and "shuffles" in record:
                paths = [path for _, path in sorted(zip(record["shuffles"][0]["order"], paths, strict=True))]
            self._met[_name(record)] = _Met(record["answer"], paths)

    def board(self, item: Item[Article]) -> Board:
        pool, extra = self._pools[item.groups["domain"]], list[Picture]()
        for number in range(self._wanted):
            extra.append(self._first_fit(item, extra, pool.after(digest("distractor", item.key, number))))
        return _mixed(item.content.board, extra, Random(digest("distractor order", item.key)))

    def old_board(self, item: Item[Article]) -> Board:
        """The old rule draws from the whole domain, so any change to that would redraw every item of a stored run.

        It is therefore given what its records show, as far as those pictures are still there.
        """
        own, pool, extra = item.content.board, self._pools[item.groups["domain"]], list[Picture]()
        random = Random(digest("distractors", item.key))
        drawn = random.sample(pool.in_order, min(len(pool.entries), 8 * self._wanted + 64))
        met = self._met.get(_name(item.content.identity))
        if met is None or len(met.answer) != len(own.answer):
            for _ in range(self._wanted):
                extra.append(self._first_fit(item, extra, chain(drawn, pool.in_order)))
            return _mixed(own, extra, random)
        places = _places(met, own)
        placed = dict(zip(places, own.candidates, strict=True))
        count = len(own.candidates) + self._wanted
        for place in (place for place in range(count) if place not in placed):
            known = [pool.by_path[path] for path in _spellings(met, place, placed) if path in pool.by_path]
            placed[place] = self._first_fit(item, extra, chain(known, drawn, pool.in_order))
            extra.append(placed[place])
        return Board(tuple(placed[place] for place in range(count)), [places[right] for right in own.answer])

    def _first_fit(self, item: Item[Article], taken: list[Picture], offered: Iterable[tuple[str, Picture]]) -> Picture:
        for origin, picture in offered:
            if origin != _origin(item) and picture not in (*item.content.board.candidates, *taken):
                return picture
        domain = item.groups["domain"]
        raise UsageError(f"the other articles of {domain} have only {len(taken)} pictures: lower --distractors")


def _mixed(own: Board, extra: list[Picture], random: Random) -> Board:
    count = len(own.candidates) + len(extra)
    return Board((*own.candidates, *extra), own.answer).reordered(random.sample(range(count), count))


def _places(met: _Met, own: Board) -> list[int]:
    """Where each of the item's own pictures stood: by its file's name, since the answer may have been corrected."""
    by_answer = [place for _, place in sorted(zip(own.answer, met.answer, strict=True))]
    if not met.paths:
        return by_answer
    before = sorted((met.paths[place], place) for place in by_answer)
    now = sorted((picture.path, index) for index, picture in enumerate(own.candidates))
    names = [[os.path.basename(path) for path, _ in side] for side in (before, now)]
    if names[0] != names[1] or len(set(own.candidates)) < len(now):
        return by_answer
    return [place for _, place in sorted((index, place) for (_, index), (_, place) in zip(now, before, strict=True))]


def _spellings(met: _Met, place: int, placed: dict[int, Picture]) -> Iterator[str]:
    """A stored path as it was, and as it would be had it moved along with one of the item's own pictures."""
    if not met.paths:
        return
    yield met.paths[place]
    for own in met.answer:
        before, now = met.paths[own], placed[own].path
        kept = len(os.path.commonprefix([before[::-1], now[::-1]]))  # noqa: RUF071 (by character)
        yield now[: len(now) - kept] + met.paths[place].removeprefix(before[: len(before) - kept])


def _name(fields: Json) -> str:
    return digest([fields.get(name) for name in _IDENTITY])


def _origin(item: Item[Article]) -> str:
    """Parts of one long document share its url_id."""
    return str(item.content.identity["url_id"] or item.key)
