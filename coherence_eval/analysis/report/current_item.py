"""An item as its data has it now, which need not be how a run saw it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from coherence_eval.analysis.item_finder import ItemFinder
from coherence_eval.benchmarks.base import Benchmark, Item, Row
from coherence_eval.benchmarks.coherence.arrangement import Arrangement
from coherence_eval.benchmarks.coherence.misses import Guess
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.records import prompt_in
from coherence_eval.store.settings import prompt_setting


class CurrentItem:
    def __init__(self, benchmark: Benchmark[Any], item: Item[Any]) -> None:
        self.benchmark, self.item, self.shown = benchmark, item, tuple(benchmark.show(item, None))
        self.board = benchmark.board(item) if isinstance(benchmark, Arrangement) else None

    @classmethod
    def find(cls, finder: ItemFinder, row: Row) -> "CurrentItem | None":
        # The data may have shrunk until it has too few distractors.
        with suppress(UsageError):
            if finder.benchmark and (item := finder.find(row.source, row.key)):
                return cls(finder.benchmark, item)
        return None

    def fits(self, manifest: Manifest, record: Json) -> bool:
        """As far as the record shows. Its answer would otherwise point at the wrong pictures or options."""
        prompt = prompt_in(record)
        if prompt and self._has_wording_of(manifest) and prompt != self._prompt:
            return False
        if self.item.gold is None or "answer" not in record:
            return True
        if self.board is None:
            return bool(record["answer"] == self.item.gold)
        stored, paths = record.get("candidates"), [picture.path for picture in self.board.candidates]
        return Guess.of(record, {}).answer == self.board.answer and (not stored or _tails(stored) == _tails(paths))

    @cached_property
    def _prompt(self) -> str:
        return self.benchmark.ask(self.item)[0].request.text

    def _has_wording_of(self, manifest: Manifest) -> bool:
        """A user's template and the authors' wording are not at hand."""
        same_words = prompt_setting(self.benchmark.wording).items() <= manifest.settings.items()
        return same_words and not manifest.official and self.benchmark.rules.items() <= manifest.rules.items()


def _tails(paths: Sequence[str]) -> list[str]:
    """Without the folder that they share, which may have moved."""
    folders = [path.split("/") for path in paths]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (of lists, so by whole names)
    return ["/".join(names[shared:]) for names in folders]
