"""The items of one data file."""

from dataclasses import dataclass
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Item, Source
from coherence_eval.data.dataset import Dataset, Entry
from coherence_eval.store.manifest import Manifest


@dataclass(frozen=True)
class Split:
    """One data file under one variant, on its way through the phases."""

    benchmark: Benchmark[Any]
    spec: str
    dataset: Dataset
    source: Source
    entries: dict[str, Entry]
    """Every valid item of the file."""
    selected: list[Entry]

    def item(self, key: str) -> Item[Any]:
        return self.dataset.item(self.entries[key])


def splits(benchmark: Benchmark[Any], spec: str, dataset: Dataset, selected: list[Entry]) -> list[Split]:
    benchmark.survey(dataset.items())
    return [
        Split(
            benchmark,
            spec,
            dataset,
            source,
            {entry.key: entry for entry in dataset.entries if entry.source is source},
            [entry for entry in selected if entry.source is source],
        )
        for source in dataset.sources
    ]


def split_of(stored: Manifest, among: list[Split]) -> Split | None:
    """That of a stored file's data: by its name or, after a rename, as the only one that has all its items."""
    found = [split for split in among if split.source.name == stored.source]
    found = found or [split for split in among if split.entries.keys() >= stored.selected.keys()]
    return found[0] if len(found) == 1 else None
