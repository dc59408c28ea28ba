"""Finding the data that a stored run was made from."""

from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Item
from coherence_eval.evaluation.dataset import Dataset, data_files
from coherence_eval.evaluation.results import Run
from coherence_eval.problems import UsageError

DEFAULT_DATA = Path("datasets")


def dataset_of(run: Run, benchmark: Benchmark[Any], data: Path | None, images_root: Path | None) -> Dataset:
    """From `data`, else where the manifests say, else where `download` puts it."""
    stored = [Path(file.manifest.data) for file in run.files if file.manifest.data]
    if data is None and len(stored) == len(run.files) and all(path.is_file() for path in stored):
        return Dataset(benchmark, list(dict.fromkeys(stored)), images_root or Path(run.manifest.images_root or "."))
    try:
        return Dataset(benchmark, data_files(benchmark, data or DEFAULT_DATA), images_root)
    except UsageError:
        if data:
            raise
        raise UsageError(f"cannot find the data of {run.label}: name it with --data") from None


class ItemFinder:
    """A stored run's items, where its data is at hand. Only data that the user named has to be."""

    def __init__(self, run: Run, data: Path | None, images_root: Path | None) -> None:
        self.benchmark = run.benchmark()
        self.dataset: Dataset | None = None
        self._entries = {}
        if self.benchmark is None:
            return
        try:
            self.dataset = dataset_of(run, self.benchmark, data, images_root)
        except UsageError:
            if data and not data.exists():
                raise
            return
        self.benchmark.survey(self.dataset.items())
        self._entries = {(entry.source.name, entry.key): entry for entry in self.dataset.entries}

    def find(self, source: str, key: str) -> Item[Any] | None:
        entry = self._entries.get((source, key))
        return self.dataset.item(entry) if self.dataset and entry else None
