"""What a suite's cells have stored already. It is read without a lock, as tables are."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.config.model import Model, Prices
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import Manifest, read_manifest, result_files_in
from coherence_eval.store.settings import answer_settings
from coherence_eval.store.usage import Usage


@dataclass(frozen=True)
class StoredFile:
    manifest: Manifest
    journal: Journal

    def is_made_by(self, model: Model) -> bool:
        phase = {"": "answer", "illustrator_": "illustrate", "judge_": "judge"}[model.flag_prefix]
        return self.manifest.phase == phase and self.manifest.settings.get("model") == answer_settings(model)["model"]

    def prices(self, models: list[Model]) -> Prices:
        """Those given now replace the stored ones, as they do in a run."""
        priced = (model for model in models if Usage().cost(model.prices) is not None)
        return next((model.prices for model in priced if self.is_made_by(model)), self.manifest.prices)


def stored_files(folders: list[Path], dialect: Dialect) -> Iterator[StoredFile]:
    """Of the answers in these folders, and of their later phases. A damaged one is left to its run to report."""
    for folder in folders:
        for path in result_files_in(folder):
            try:
                if manifest := read_manifest(path):
                    yield StoredFile(manifest, Journal(path, dialect, only_reads=True))
            except (UsageError, OSError):
                continue
        yield from stored_files(sorted([*folder.glob("drawn-by-*"), *folder.glob("judged-by-*")]), dialect)
