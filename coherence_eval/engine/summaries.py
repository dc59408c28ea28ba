"""Writing each phase's summaries: one beside each result file, and one for the folder."""

from collections.abc import Sequence
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.config.options import Engine
from coherence_eval.console import say
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.neighbour import fellows_of
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.submissions import write_submission
from coherence_eval.engine.variant import Variant
from coherence_eval.files import write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.discovery import group_runs
from coherence_eval.store.lock import Lock
from coherence_eval.store.manifest import manifest_path
from coherence_eval.store.result_file import ResultFile, read_result_file, summary_path
from coherence_eval.store.summary import summarize


def write_summaries(variants: Sequence[Variant], engine: Engine) -> Evaluation:
    """Returns the last phase that each variant has begun."""
    evaluation = Evaluation([], [])
    for variant in variants:
        last: list[ResultFile] = []
        for stages in variant.phases:
            if started := [stage for stage in stages if stage.path.exists() and manifest_path(stage.path).exists()]:
                last = [read_result_file(stage.path, stage.journal.dialect) for stage in started]
                _write_phase(variant, started, last, engine)
        for run in group_runs(last):
            evaluation.runs.append(run)
            evaluation.summaries.append(summarize(run, variant.benchmark))
    if not evaluation.runs:
        raise UsageError(f"cannot write to {variants[0].place.path.parent}: free some space, or choose another folder")
    return evaluation


def _write_phase(variant: Variant, stages: Sequence[Stage], files: Sequence[ResultFile], engine: Engine) -> None:
    try:
        for stage, file in zip(stages, files, strict=True):
            _write_file_summary(variant.benchmark, stage, file, engine)
        if variant.place.owns_folder:
            _write_folder_summary(variant, stages, files)
    except OSError as error:
        say(f"cannot write the summaries: {error.strerror}")


def _write_file_summary(benchmark: Benchmark[Any], stage: Stage, file: ResultFile, engine: Engine) -> None:
    summary = summarize(group_runs([file])[0], benchmark)
    theirs = stage.journal.dialect.summary_fields(stage.path, stage.manifest.runner, summary, stage.resumed, engine)
    write_json(summary_path(file.path), theirs | summary)


def _write_folder_summary(variant: Variant, stages: Sequence[Stage], files: Sequence[ResultFile]) -> None:
    folder = stages[0].path.parent
    with Lock(folder / ".summary.lock").in_turn():
        others = [
            neighbour.file
            for neighbour in fellows_of(stages)
            if neighbour.manifest.selected or neighbour.manifest.invalid_rows
        ]
        runs = group_runs([*files, *others])
        summary = summarize(runs[0], variant.benchmark)
        # The benchmark's own folder shows its latest judge's scores.
        for place in {folder, files[0].phases[0].path.parent}:
            write_json(place / "summary.json", summary)
        for run in runs:
            write_submission(run, variant.splits)
