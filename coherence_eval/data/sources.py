"""Finding the data that a stored run was made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.data.dataset import Dataset, data_files
from coherence_eval.problems import DataError

DEFAULT_DATA = Path("datasets")


@dataclass(frozen=True)
class Origin:
    """Where a stored run says that its data was."""

    label: str
    files: list[str | None]
    images_root: str | None


def stored_dataset(benchmark: Benchmark[Any], origin: Origin, data: Path | None, images_root: Path | None) -> Dataset:
    """From `data`, else from where the run read it, else from where `download` puts it."""
    stored = [Path(file) for file in origin.files if file]
    if data is None and len(stored) == len(origin.files) and all(path.is_file() for path in stored):
        return Dataset(benchmark, list(dict.fromkeys(stored)), images_root or Path(origin.images_root or "."))
    try:
        return Dataset(benchmark, data_files(benchmark, data or DEFAULT_DATA), images_root)
    except DataError:
        if data:
            raise
        raise DataError(f"cannot find the data of {origin.label}: name it with --data") from None
