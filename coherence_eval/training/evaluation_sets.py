"""The evaluation sets whose articles and pictures must stay out of the training data."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from coherence_eval.benchmarks.base import Slot
from coherence_eval.benchmarks.registry import BUILT_IN, open_benchmarks
from coherence_eval.config.options import Options, Selection
from coherence_eval.data.dataset import Dataset, Entry, data_files
from coherence_eval.data.implied import with_implied_options
from coherence_eval.data.readers import Fault
from coherence_eval.messages import Failure, Part, Picture, Text
from coherence_eval.problems import UsageError, within
from coherence_eval.training.known_pictures import KnownPictures, Seen, look_at
from coherence_eval.training.known_texts import KnownTexts
from coherence_eval.training.threads import REMEMBERED_PICTURES, for_each

Shown = Sequence[Part | Slot]


@dataclass(frozen=True, slots=True)
class Overlap:
    shares: Literal["article", "picture"]
    item: str
    """The evaluation item, by its file and its id."""


class EvaluationSets:
    def __init__(self, named: Sequence[str], images_root: Path | None) -> None:
        """Each is DATA or BENCHMARK:DATA. `images_root` serves those that have no folder of pictures of their own."""
        self.size = 0
        self.faults: list[Fault] = []
        self._texts, self._pictures = KnownTexts(), KnownPictures()
        self._find_picture = lru_cache(REMEMBERED_PICTURES)(self._pictures.find)
        for name in named:
            with within(f"--exclude {name}"):
                self._add(name, images_root)

    def overlap(self, shown: Shown) -> Overlap | None:
        if item := self._texts.find(_passages(shown)):
            return Overlap("article", item)
        for picture in _pictures(shown):
            with suppress(Failure):  # Exporting the item reports it.
                if item := self._find_picture(picture):
                    return Overlap("picture", item)
        return None

    def _add(self, name: str, images_root: Path | None) -> None:
        kind, _, path = name.partition(":")
        kind, data = (kind, Path(path)) if path and kind.lower() in BUILT_IN else (Selection.benchmark, Path(name))
        benchmark = open_benchmarks(kind, with_implied_options(Options(Selection(kind)), data).variant)[0]
        files = data_files(benchmark, data)
        root = None if os.path.isdir(benchmark.images_root(files[0])) else images_root
        dataset = Dataset(benchmark, files, root, "name another benchmark as NAME:DATA")
        benchmark.survey(dataset.items())
        look = lru_cache(REMEMBERED_PICTURES)(_look)

        def read(entry: Entry) -> tuple[list[str], list[Seen | str]]:
            shown = benchmark.show(dataset.item(entry), None)
            return _passages(shown), list(map(look, _pictures(shown)))

        unreadable, has_readable = [], False
        for entry, (passages, pictures) in for_each(dataset.entries, read, "reading the evaluation set"):
            self._texts.add(passages, item := f"{entry.source.path}: {entry.key}")
            for seen in pictures:
                if isinstance(seen, str):
                    unreadable.append(Fault(entry.source.path, entry.line, seen))
                else:
                    self._pictures.add(seen, item)
                    has_readable = True
        if unreadable and not has_readable:
            raise UsageError(
                f"none of its pictures can be read, so overlap with them cannot be checked ({unreadable[0].cause}): "
                f"put them in {dataset.sources[0].images_root}, or link to them from there"
            )
        self.size += len(dataset.entries)
        self.faults += [*dataset.faults, *unreadable]


def _look(picture: Picture) -> Seen | str:
    try:
        return look_at(picture)
    except Failure as failure:
        return failure.message


def _passages(shown: Shown) -> list[str]:
    passages: list[list[str]] = [[]]
    for part in shown:
        if isinstance(part, Text):
            passages[-1].append(part.text)
        else:
            passages.append([])
    return list(map("\n".join, passages))


def _pictures(shown: Shown) -> list[Picture]:
    return [part.right if isinstance(part, Slot) else part for part in shown if not isinstance(part, Text)]
