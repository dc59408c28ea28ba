"""Everything that can be known of a suite's cells before a model is asked. Nothing is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from coherence_eval.benchmarks.base import UNSEEN, Source
from coherence_eval.benchmarks.interleaving import MAX_DRAWN_PICTURES
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.config.model import Model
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
from coherence_eval.store.manifest import Manifest, read_manifest, result_files_in
from coherence_eval.store.result_file import read_result_file
from coherence_eval.store.settings import answer_settings, differing_setting, refuse_other_settings
from coherence_eval.store.usage import Usage
from coherence_eval.suite.cell import Cell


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
        self._folders: dict[Cell, dict[str, Path]] = {}
        """Of each variant's answers."""
        self._findings: dict[str, Findings | UsageError] = {}
        self._claims: dict[tuple[Path, str], tuple[Cell, Json]] = {}
        for cell in cells:
            try:
                with quietly(True):
                    self._check(cell)
            except UsageError as error:
                cell.problem = cell.problem or str(error)

    def __contains__(self, cell: Cell) -> bool:
        """Whether its options are sound enough to tell what it would ask."""
        return cell in self._folders

    def stored_files(self, cell: Cell) -> Iterator[tuple[Path, Manifest]]:
        """The result files of its variants, of every phase."""
        folders = list(self._folders.get(cell, {}).values())
        for folder in folders:
            folders += sorted(path for start in ("drawn", "judged") for path in folder.glob(f"{start}-by-*"))
            yield from ((path, manifest) for path in result_files_in(folder) if (manifest := read_manifest(path)))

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
        for cell in self._cells:
            for model in (
                one for one in (() if cell.problem else cell.models) if capabilities(one.spec).limits_pictures
            ):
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
        settled: set[tuple[str, str]] = set()
        for path, manifest in self.stored_files(cell):
            is_this_role = manifest.phase == ("judge" if model.flag_prefix else "answer")
            if is_this_role and manifest.variant == variant and is_made_by(manifest, model):
                stored = read_result_file(path, self._dialect)
                keys = {row.key for row in stored.rows if row.status not in UNSEEN} | stored.held
                settled |= {(manifest.source, key) for key in keys}
        left = [size for size in sizes if size.variant == variant and (size.source, size.item) not in settled]
        longest = sum(1 if size.longest_reply == 1 else model.sampling.max_tokens for size in left)
        return Due(model, Usage(len(left), sum(size.tokens for size in left), longest))

    def _check(self, cell: Cell) -> None:
        setup = set_up(cell.data, cell.models[0].spec, cell.options, cell.layout, cell.reasking, self._dialect)
        somewhere = Source(cell.data, cell.data)
        self._setups[cell] = setup
        self._folders[cell] = {
            benchmark.variant: cell.layout(benchmark, somewhere, model).path.parent
            for benchmark, (model, _) in setup.asked.items()
        }
        for benchmark, (model, _) in setup.asked.items():
            Pipeline(setup.options, benchmark).check(model)
            files, settings = data_files(benchmark, cell.data), asking_settings(benchmark, model)
            folder = self._folders[cell][benchmark.variant]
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


def is_made_by(manifest: Manifest, model: Model) -> bool:
    return bool(manifest.settings.get("model") == answer_settings(model)["model"])
