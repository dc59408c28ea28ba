"""Looking up the items of a stored run."""

from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Item
from coherence_eval.data.dataset import Dataset
from coherence_eval.data.sources import stored_dataset
from coherence_eval.problems import DataError
from coherence_eval.store.run import Run


class ItemFinder:
    """A stored run's items, where its data is at hand. Only data that the user named has to be."""

    def __init__(self, run: Run, data: Path | None, images_root: Path | None) -> None:
        self.benchmark = run.benchmark()
        self.dataset: Dataset | None = None
        self._entries = {}
        if self.benchmark is None:
            return
        try:
            self.dataset = stored_dataset(self.benchmark, run.origin, data, images_root)
        except DataError:
            if data and not data.exists():
                raise
            return
        self.benchmark.survey(self.dataset.items())
        self._entries = {(entry.source.name, entry.key): entry for entry in self.dataset.entries}

    def find(self, source: str, key: str) -> Item[Any] | None:
        entry = self._entries.get((source, key))
        return self.dataset.item(entry) if self.dataset and entry else None
