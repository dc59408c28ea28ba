"""The other files of a run: domains that earlier commands wrote into the same folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.engine.stage import Stage
from coherence_eval.files import Json
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.manifest import Manifest, read_manifest, result_files_in
from coherence_eval.store.result_file import ResultFile, read_result_file
from coherence_eval.store.scanning import scan


@dataclass
class Neighbour:
    path: Path
    manifest: Manifest
    dialect: Dialect

    @cached_property
    def file(self) -> ResultFile:
        return read_result_file(self.path, self.dialect)

    @property
    def counts(self) -> bool:
        """Whether it adds to the run's scores, or will once its batches are collected."""
        return bool(self.file.held) or any(row.status not in UNSEEN for row in self.file.rows)

    @property
    def holds_replies(self) -> bool:
        set_aside = not self.manifest.selected and self.path.stat().st_size > 0
        return self.counts or set_aside or self.file.usage.replies > 0

    def records(self) -> Iterator[Json]:
        return (json.loads(line.text) for line in scan(self.path, self.dialect) if line.brief and line.brief.status)

    def has_data_beside(self, wanted: Manifest) -> bool:
        file = Path(self.manifest.data or "")
        beside = wanted.data_folder / file.relative_to(self.manifest.data_folder)
        return beside.exists() or (self.is_apart_from(wanted) and file.exists())

    def is_apart_from(self, wanted: Manifest) -> bool:
        """It shares the folder, but has scores of its own."""
        return self.manifest.dataset != wanted.dataset

    def refuse_other_dataset(self, wanted: Manifest) -> None:
        """A folder has one Overall, so its files must be domains of one dataset."""
        if self.manifest.data_folder != wanted.data_folder and not self.has_data_beside(wanted):
            raise UsageError(
                f"{self.path} is from another dataset, {self.manifest.data}: use another --output-dir or --tag"
            )


def neighbours_of(stages: Sequence[Stage]) -> list[Neighbour]:
    """For stages that share a folder, a runner and a variant."""
    first, ours = stages[0], {stage.path for stage in stages}
    found = ((path, read_manifest(path)) for path in result_files_in(first.path.parent) if path not in ours)
    return [
        Neighbour(path, manifest, first.journal.dialect)
        for path, manifest in found
        if manifest and (manifest.runner, manifest.variant) == (first.manifest.runner, first.manifest.variant)
    ]


def fellows_of(stages: Sequence[Stage]) -> list[Neighbour]:
    """The neighbours whose items enter the same scores as those of these stages."""
    return [one for one in neighbours_of(stages) if not all(one.is_apart_from(stage.manifest) for stage in stages)]
