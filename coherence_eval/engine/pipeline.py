"""A run: its phases in turn, one model alive at a time, and its summaries whatever happens."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from coherence_eval.benchmarks.base import UNSEEN, Benchmark
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.config.roles import illustrator_model, judge_model
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.phase import run_phase
from coherence_eval.engine.plan import Reasking, check_resumable
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import illustration_stage, judge_stage
from coherence_eval.files import write_json
from coherence_eval.problems import RunStopped, UsageError
from coherence_eval.runners.registry import check_model
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import group_runs
from coherence_eval.store.manifest import SUFFIX, Manifest, manifest_path, read_manifest, refuse_other_settings
from coherence_eval.store.result_file import ResultFile, read_result_file, summary_path
from coherence_eval.store.summary import summarize


@dataclass
class _Chain:
    split: Split
    stages: list[Stage]
    owns_folder: bool


class Pipeline:
    """Holds the lock of every result file from before the first request to after the last summary."""

    def __init__(
        self, options: Options, benchmark: Benchmark[Any], dialect: Dialect, budget: Budget | None = None
    ) -> None:
        self._options, self._budget = options, budget or Budget(options.caps)
        self._judge, self._illustrator = judge_model(options), illustrator_model(options)
        self._dialect = dialect
        self._chains: list[_Chain] = []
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

    def add(self, split: Split, answers: Stage, *, owns_folder: bool = True) -> None:
        chain = _Chain(split, [], owns_folder)
        self._open(chain, answers)
        if self._illustrator:
            self._open(chain, illustration_stage(split, answers, self._illustrator))
        if self._judge:
            self._open(chain, judge_stage(split, chain.stages[-1], self._judge, self._options.judging.judge_tag))
        self._chains.append(chain)

    def _open(self, chain: _Chain, stage: Stage) -> None:
        self._locks.enter_context(stage.journal)
        check_resumable(stage, chain.split.entries)
        for path, manifest in _neighbours(stage) if chain.owns_folder else ():
            if any(row.status not in UNSEEN for row in read_result_file(path, self._dialect).rows):
                refuse_other_settings(path, manifest, replace(stage.manifest, source=manifest.source))
                _refuse_other_dataset(path, manifest, stage.manifest)
        stored = read_manifest(stage.path)
        if stored and not any(price is not None for price in vars(stage.manifest.prices).values()):
            stage.manifest = replace(stage.manifest, prices=stored.prices)
        self._budget.charge(stage.journal.earlier_usage, stage.manifest.prices)
        chain.stages.append(stage)

    def ask(self, model: Model, reasking: Reasking) -> Callable[[list[Stage]], None]:
        return lambda stages: run_phase(stages, model, reasking, self._budget)

    def run(self, answer: Callable[[list[Stage]], None]) -> Evaluation:
        phases = [answer]
        if self._illustrator:
            phases.append(self.ask(self._illustrator, Reasking()))
        if self._judge:
            phases.append(self.ask(self._judge, Reasking(self._options.judging.judge_reasks)))
        stopped = None
        try:
            for chain in self._chains:
                # Written first, so that a run killed before its judge began still shows as incomplete.
                for stage in chain.stages[1:]:
                    stage.manifest.write(stage.path)
                    stage.journal.begin()
            for index, phase in enumerate(phases):
                phase([chain.stages[index] for chain in self._chains])
        except RunStopped as reason:
            stopped = str(reason)
        except KeyboardInterrupt:
            self._summarize()
            raise
        except UsageError:
            for stage in (stage for chain in self._chains for stage in chain.stages if not stage.journal.holds_answers):
                stage.discard()
            if any(chain.stages[0].path.exists() for chain in self._chains):
                self._summarize()
            raise
        return replace(self._summarize(), stopped=stopped)

    def _summarize(self) -> Evaluation:
        evaluation = Evaluation([], [])
        for benchmark in dict.fromkeys(chain.split.benchmark for chain in self._chains):
            chains = [chain for chain in self._chains if chain.split.benchmark is benchmark]
            last: list[ResultFile] = []
            for stages in zip(*(chain.stages for chain in chains), strict=True):
                started = [stage for stage in stages if stage.path.exists() and manifest_path(stage.path).exists()]
                if started:
                    last = [read_result_file(stage.path, self._dialect) for stage in started]
                    self._write_summaries(benchmark, chains[0], started, last)
            for run in group_runs(last):
                evaluation.runs.append(run)
                evaluation.summaries.append(summarize(run, benchmark))
        if not evaluation.runs:
            raise UsageError(
                f"cannot write to {self._chains[0].stages[0].path.parent}: free some space, or choose another folder"
            )
        return evaluation

    def _write_summaries(
        self, benchmark: Benchmark[Any], chain: _Chain, stages: list[Stage], files: list[ResultFile]
    ) -> None:
        try:
            for stage, file in zip(stages, files, strict=True):
                summary = summarize(group_runs([file])[0], benchmark)
                theirs = self._dialect.summary_fields(
                    stage.path, stage.manifest.runner, summary, stage.resumed, self._options.engine
                )
                write_json(summary_path(file.path), theirs | summary)
            if chain.owns_folder:
                folder, ours = stages[0].path.parent, {stage.path for stage in stages}
                with FileLock(folder / ".summary.lock"):
                    others = [
                        read_result_file(path, self._dialect) for path, _ in _neighbours(stages[0]) if path not in ours
                    ]
                    summary = summarize(group_runs([*files, *others])[0], benchmark)
                    # The benchmark's own folder shows its latest judge's scores.
                    for place in {folder, files[0].phases[0].path.parent}:
                        write_json(place / "summary.json", summary)
        except OSError as error:
            print(f"cannot write the summaries: {error.strerror}", file=sys.stderr)


def _neighbours(stage: Stage) -> list[tuple[Path, Manifest]]:
    """The other domains of the same run, which earlier commands may have written."""
    paths = [
        path.with_name(path.name.removesuffix(SUFFIX)) for path in sorted(stage.path.parent.glob(f"[!.]*{SUFFIX}"))
    ]
    found = ((path, read_manifest(path)) for path in paths if path != stage.path and path.exists())
    ours = (stage.manifest.runner, stage.manifest.variant)
    return [(path, manifest) for path, manifest in found if manifest and (manifest.runner, manifest.variant) == ours]


def _refuse_other_dataset(path: Path, stored: Manifest, wanted: Manifest) -> None:
    """A folder has one Overall, so its files must be domains of one dataset."""
    theirs, ours = Path(stored.data or ""), Path(wanted.data or "")
    if theirs.parent != ours.parent and not (ours.parent / theirs.name).exists():
        raise UsageError(f"{path} is from another dataset, {theirs}: use another --output-dir or --tag")
