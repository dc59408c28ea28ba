"""Everything that can be known of a suite's cells before a model is asked. Nothing is written."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from coherence_eval.benchmarks.base import Source
from coherence_eval.benchmarks.interleaving import MAX_DRAWN_PICTURES
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Options
from coherence_eval.console import quietly
from coherence_eval.data.check import Findings, Size, check_data
from coherence_eval.data.dataset import data_files
from coherence_eval.engine.official import under_official
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.setup import Setup, set_up
from coherence_eval.engine.stages import asking_settings
from coherence_eval.files import Json, digest
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.listing import read_listing
from coherence_eval.store.manifest import read_manifest, result_files_in
from coherence_eval.store.result_file import read_result_file
from coherence_eval.store.settings import differing_setting, refuse_other_settings
from coherence_eval.store.usage import Usage
from coherence_eval.suite.cell import Cell
from coherence_eval.suite.stored import StoredFile, stored_files


@dataclass
class Due:
    """What one model has yet to be asked in one cell."""

    model: Model
    usage: Usage = field(default_factory=Usage)
    """With every reply at its limit."""


class Rehearsal:
    def __init__(self, cells: Sequence[Cell], dialect: Dialect) -> None:
        """Gives each cell that cannot run its problem."""
        self._cells, self._dialect = cells, dialect
        self._setups: dict[Cell, Setup] = {}
        self._findings: dict[str, Findings | UsageError] = {}
        self._claims: dict[tuple[Path, str], tuple[Cell, Json]] = {}
        self._counted: dict[tuple[Path, str, str], set[tuple[str, str]]] = defaultdict(set)
        for cell in cells:
            try:
                with quietly(True):
                    self._check(cell)
            except UsageError as error:
                cell.problem = cell.problem or str(error)

    def stored_files(self, cell: Cell) -> Iterator[StoredFile]:
        """Where its variants are unknown, those of every variant of its benchmark."""
        if cell.folders:
            return stored_files(list(cell.folders.values()), self._dialect)
        found = stored_files([cell.folder, *cell.folder.glob("*/")], self._dialect)
        return (one for one in found if one.manifest.benchmark_spec.lower() == cell.options.selection.benchmark.lower())

    def spent(self, cell: Cell) -> Iterator[tuple[StoredFile, Prices]]:
        return ((one, one.prices(cell.models if cell.folders else [])) for one in self.stored_files(cell))

    def findings(self, cell: Cell, *, decode: bool) -> Findings:
        """Cells that ask the same share one look at the data."""
        options = self._setups[cell].options
        selection, policy, judged = options.selection, options.policy, bool(options.judging.judge)
        key = digest(cell.data, selection, policy, options.variant, judged, decode, "images" in options.presets.given)
        if key not in self._findings:
            asked = Options(selection, policy=policy, variant=options.variant, presets=options.presets)
            try:
                with quietly(True):
                    self._findings[key] = check_data(cell.data, asked, decode=decode, judged=judged)
            except UsageError as error:
                self._findings[key] = error
        if isinstance(found := self._findings[key], UsageError):
            raise found
        return found

    def most_pictures(self) -> dict[str, int]:
        """In one request to each model that must know this when it loads."""
        most: dict[str, int] = {}
        for cell in (cell for cell in self._cells if not cell.problem):
            for model in (one for one in cell.models if capabilities(one.spec).limits_pictures):
                try:
                    found = self.findings(cell, decode=False)
                except UsageError as error:
                    cell.problem = str(error)
                    break
                sizes = found.judge_requests if model.flag_prefix else found.requests
                may_draw = cell.options.illustrating.illustrator or cell.options.variant.get("own_pictures")
                drawn = MAX_DRAWN_PICTURES if model.flag_prefix and may_draw else 0
                most[model.spec] = max(most.get(model.spec, 0), *(size.pictures + drawn for size in sizes), 0)
        return most

    def due(self, cell: Cell) -> list[Due]:
        """For its model, and for its judge if it has one."""
        setup, found = self._setups[cell], self.findings(cell, decode=True)
        due = []
        for benchmark, (model, _) in setup.asked.items():
            due.append(self._due(cell, model, benchmark.variant, found.requests))
            for judge in (one for one in cell.models if one.flag_prefix == "judge_"):
                judge = under_official(judge, Reasking(), benchmark.official, setup.options.presets.given)[0]
                due.append(self._due(cell, judge, benchmark.variant, found.judge_requests))
        return due

    def _due(self, cell: Cell, model: Model, variant: str, sizes: Sequence[Size]) -> Due:
        folder = cell.folders[variant]
        # What another entry of this model asks for too is counted there.
        settled = self._counted[folder, model.flag_prefix, model.spec]
        for stored in (one for one in stored_files([folder], self._dialect) if one.is_made_by(model)):
            manifest, journal = stored.manifest, stored.journal
            keys = {key for key, record in journal.stored.items() if record.status != "failed"}
            is_decided = cell.options.stopping.against and manifest.tested is not None
            keys.update(journal.batches.held_keys, manifest.selected if is_decided else ())
            settled.update((manifest.source, key) for key in keys)
        left = [size for size in sizes if size.variant == variant and (size.source, size.item) not in settled]
        settled.update((size.source, size.item) for size in left)
        longest = sum(1 if size.longest_reply == 1 else model.sampling.max_tokens for size in left)
        return Due(model, Usage(len(left), sum(size.tokens for size in left), longest))

    def _check(self, cell: Cell) -> None:
        setup = set_up(cell.data, cell.models[0].spec, cell.options, cell.layout, cell.reasking, self._dialect)
        somewhere = Source(cell.data, cell.data)
        self._setups[cell] = setup
        cell.folders = {
            benchmark.variant: cell.layout(benchmark, somewhere, model).path.parent
            for benchmark, (model, _) in setup.asked.items()
        }
        _check_folder(cell)
        for benchmark, (model, _) in setup.asked.items():
            Pipeline(setup.options, benchmark).check(model)
            files, settings = data_files(benchmark, cell.data), asking_settings(benchmark, model)
            folder = cell.folders[benchmark.variant]
            is_apart = isinstance(benchmark, TableBenchmark) and benchmark.files_are_datasets
            self._refuse_stored_settings(folder, model, settings, files if is_apart else None)
            for name, data in {file.name: file for file in files}.items() if is_apart else [("", files[0].parent)]:
                self._claim(cell, folder, name, settings | {"limit": setup.options.selection.limit, "data": data})

    def _refuse_stored_settings(self, folder: Path, model: Model, settings: Json, only: list[Path] | None) -> None:
        """As its run would, hours later."""
        for path in result_files_in(folder):
            stored = read_manifest(path)
            if not stored or stored.runner != model.runner or (only and Path(stored.data or "") not in only):
                continue
            wanted = replace(stored, settings=settings, official=model.official)
            if differing_setting(stored, wanted) and read_result_file(path, self._dialect).usage.replies:
                refuse_other_settings(path, stored, wanted)

    def _claim(self, cell: Cell, folder: Path, dataset: str, wanted: Json) -> None:
        other, theirs = self._claims.setdefault((folder, dataset), (cell, wanted))
        if differing := next((name for name in wanted if wanted[name] != theirs.get(name)), None):
            raise UsageError(
                f"it would share its results with {other.heading}, but differs in {differing}: "
                "list the model twice instead, under two tags, or use a second suite"
            )


def _check_folder(cell: Cell) -> None:
    if cell.folder.is_file():
        raise UsageError(f"{cell.folder} is a file, where its results would go: move it, or use another tag")
    if wanted := cell.member.listing.function:
        earlier = read_listing(cell.folder).function
        if earlier and os.path.exists(earlier) and not os.path.samefile(earlier, wanted):
            raise UsageError(f"{cell.folder} holds the answers of {earlier}: give this glob another tag")
