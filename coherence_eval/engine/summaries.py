"""Writing a phase's summaries: one beside each result file, and one for the folder."""

from collections.abc import Sequence
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.config.options import Engine
from coherence_eval.engine.neighbour import neighbours_of
from coherence_eval.engine.stage import Stage
from coherence_eval.files import write_json
from coherence_eval.store.discovery import group_runs
from coherence_eval.store.lock import Lock
from coherence_eval.store.result_file import ResultFile, summary_path
from coherence_eval.store.summary import summarize


def write_file_summary(benchmark: Benchmark[Any], stage: Stage, file: ResultFile, engine: Engine) -> None:
    summary = summarize(group_runs([file])[0], benchmark)
    theirs = stage.journal.dialect.summary_fields(stage.path, stage.manifest.runner, summary, stage.resumed, engine)
    write_json(summary_path(file.path), theirs | summary)


def write_folder_summary(benchmark: Benchmark[Any], stages: Sequence[Stage], files: Sequence[ResultFile]) -> None:
    folder = stages[0].path.parent
    with Lock(folder / ".summary.lock").in_turn():
        others = [
            neighbour.file
            for neighbour in neighbours_of(stages)
            if neighbour.manifest.selected or neighbour.manifest.invalid_rows
        ]
        summary = summarize(group_runs([*files, *others])[0], benchmark)
        # The benchmark's own folder shows its latest judge's scores.
        for place in {folder, files[0].phases[0].path.parent}:
            write_json(place / "summary.json", summary)
