"""A run: its phases in turn, one model alive at a time, and its summaries whatever happens."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from coherence_eval.benchmarks.base import UNSEEN, Benchmark
from coherence_eval.evaluation.budget import Budget
from coherence_eval.evaluation.discovery import group_runs
from coherence_eval.evaluation.manifest import SUFFIX, Manifest, manifest_path, read_manifest, refuse_other_settings
from coherence_eval.evaluation.phase import run_phase
from coherence_eval.evaluation.results import ResultFile, Run, read_result_file, summary_path
from coherence_eval.evaluation.sheets import Track, illustration_sheet, judge_sheet
from coherence_eval.evaluation.summary import summarize
from coherence_eval.evaluation.work import Reasking, Sheet, check_resumable
from coherence_eval.files import write_json
from coherence_eval.options import Json, Model, Options
from coherence_eval.problems import RunStopped, UsageError
from coherence_eval.runners.registry import check_model


@dataclass
class Evaluation:
    """What `evaluate` returns."""

    runs: list[Run]
    """One for each variant that was asked for."""
    summaries: list[Json] = field(repr=False)
    """Each run's figures, as in summary.json."""
    stopped: str | None = None
    """Why the run stopped early. Running it again resumes it."""

    @property
    def summary(self) -> Json:
        return self.summaries[0]

    @property
    def complete(self) -> bool:
        return all(run.complete for run in self.runs)


@dataclass
class _Lane:
    track: Track
    sheets: list[Sheet]
    owns_folder: bool


class Pipeline:
    """Holds the lock of every result file from before the first request to after the last summary."""

    def __init__(self, options: Options, benchmark: Benchmark[Any], budget: Budget | None = None) -> None:
        self._options, self._budget = options, budget or Budget(options.caps)
        self._judge, self._illustrator = options.judge(), options.illustrator()
        self._lanes: list[_Lane] = []
        self._locks = ExitStack()
        if self._judge and not benchmark.judge_metrics:
            raise UsageError(f"{benchmark.name} is scored without a judge: leave out --judge, or see `errors --judge`")
        if self._illustrator and not benchmark.interleaved:
            raise UsageError(f"{benchmark.name} has no pictures to draw: leave out --illustrator")
        for model in filter(None, (self._judge, self._illustrator)):
            self.check(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()

    def check(self, model: Model) -> None:
        check_model(model)
        self._budget.require_prices(model)

    def add(self, track: Track, answers: Sheet, *, owns_folder: bool = True) -> None:
        lane = _Lane(track, [], owns_folder)
        self._open(lane, answers)
        if self._illustrator:
            self._open(lane, illustration_sheet(track, answers, self._illustrator))
        if self._judge:
            self._open(lane, judge_sheet(track, lane.sheets[-1], self._judge, self._options.judging.judge_tag))
        self._lanes.append(lane)

    def _open(self, lane: _Lane, sheet: Sheet) -> None:
        self._locks.enter_context(sheet.journal)
        check_resumable(sheet, lane.track.entries)
        for path, manifest in _neighbours(sheet) if lane.owns_folder else ():
            if any(row.status not in UNSEEN for row in read_result_file(path).rows):
                refuse_other_settings(path, manifest, replace(sheet.manifest, source=manifest.source))
                _refuse_other_dataset(path, manifest, sheet.manifest)
        stored = read_manifest(sheet.path)
        if stored and not any(price is not None for price in vars(sheet.manifest.prices).values()):
            sheet.manifest = replace(sheet.manifest, prices=stored.prices)
        self._budget.charge(sheet.journal.earlier_usage, sheet.manifest.prices)
        lane.sheets.append(sheet)

    def ask(self, model: Model, reasking: Reasking) -> Callable[[list[Sheet]], None]:
        return lambda sheets: run_phase(sheets, model, reasking, self._budget)

    def run(self, answer: Callable[[list[Sheet]], None]) -> Evaluation:
        phases = [answer]
        if self._illustrator:
            phases.append(self.ask(self._illustrator, Reasking()))
        if self._judge:
            phases.append(self.ask(self._judge, Reasking(self._options.judging.judge_reasks)))
        stopped = None
        try:
            for lane in self._lanes:
                # Written first, so that a run killed before its judge began still shows as incomplete.
                for sheet in lane.sheets[1:]:
                    sheet.manifest.write(sheet.path)
                    sheet.journal.begin()
            for index, phase in enumerate(phases):
                phase([lane.sheets[index] for lane in self._lanes])
        except RunStopped as reason:
            stopped = str(reason)
        except KeyboardInterrupt:
            self._summarize()
            raise
        except UsageError:
            for sheet in (sheet for lane in self._lanes for sheet in lane.sheets if not sheet.journal.holds_answers):
                sheet.discard()
            if any(lane.sheets[0].path.exists() for lane in self._lanes):
                self._summarize()
            raise
        return replace(self._summarize(), stopped=stopped)

    def _summarize(self) -> Evaluation:
        evaluation = Evaluation([], [])
        for benchmark in dict.fromkeys(lane.track.benchmark for lane in self._lanes):
            lanes = [lane for lane in self._lanes if lane.track.benchmark is benchmark]
            last: list[ResultFile] = []
            for sheets in zip(*(lane.sheets for lane in lanes), strict=True):
                started = [sheet for sheet in sheets if sheet.path.exists() and manifest_path(sheet.path).exists()]
                if started:
                    last = [read_result_file(sheet.path) for sheet in started]
                    self._write_summaries(benchmark, lanes[0], started, last)
            for run in group_runs(last):
                evaluation.runs.append(run)
                evaluation.summaries.append(summarize(run, benchmark))
        if not evaluation.runs:
            raise UsageError(
                f"cannot write to {self._lanes[0].sheets[0].path.parent}: free some space, or choose another folder"
            )
        return evaluation

    def _write_summaries(
        self, benchmark: Benchmark[Any], lane: _Lane, sheets: list[Sheet], files: list[ResultFile]
    ) -> None:
        try:
            for sheet, file in zip(sheets, files, strict=True):
                summary = summarize(group_runs([file])[0], benchmark)
                write_json(summary_path(file.path), self._upstream_fields(sheet, summary) | summary)
            if lane.owns_folder:
                folder, ours = sheets[0].path.parent, {sheet.path for sheet in sheets}
                with FileLock(folder / ".summary.lock"):
                    others = [read_result_file(path) for path, _ in _neighbours(sheets[0]) if path not in ours]
                    summary = summarize(group_runs([*files, *others])[0], benchmark)
                    # The benchmark's own folder shows its latest judge's scores.
                    for place in {folder, files[0].phases[0].path.parent}:
                        write_json(place / "summary.json", summary)
        except OSError as error:
            print(f"cannot write the summaries: {error.strerror}", file=sys.stderr)

    def _upstream_fields(self, sheet: Sheet, summary: Json) -> Json:
        runner = sheet.manifest.runner
        fields: Json = {
            "mode": f"{runner}_ablation" if "ablation_mode" in summary else runner,
            "output_file": str(sheet.path),
            "resumed": sheet.resumed,
        }
        if runner == "vllm":
            fields |= {
                "model_path": summary["model"].partition(":")[2],
                "tensor_parallel_size": self._options.engine.tensor_parallel_size,
                "original_total": summary["total"],
                "dropped_samples": 0,
            }
        return fields


def _neighbours(sheet: Sheet) -> list[tuple[Path, Manifest]]:
    """The other domains of the same run, which earlier commands may have written."""
    paths = [
        path.with_name(path.name.removesuffix(SUFFIX)) for path in sorted(sheet.path.parent.glob(f"[!.]*{SUFFIX}"))
    ]
    found = ((path, read_manifest(path)) for path in paths if path != sheet.path and path.exists())
    ours = (sheet.manifest.runner, sheet.manifest.variant)
    return [(path, manifest) for path, manifest in found if manifest and (manifest.runner, manifest.variant) == ours]


def _refuse_other_dataset(path: Path, stored: Manifest, wanted: Manifest) -> None:
    """A folder has one Overall, so its files must be domains of one dataset."""
    theirs, ours = Path(stored.data or ""), Path(wanted.data or "")
    if theirs.parent != ours.parent and not (ours.parent / theirs.name).exists():
        raise UsageError(f"{path} is from another dataset, {theirs}: use another --output-dir or --tag")
