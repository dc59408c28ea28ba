"""Where the published harness puts its files."""

import json
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Source
from coherence_eval.config.model import Model
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.layout import Layout, Place, model_tag, standard_layout
from coherence_eval.files import absolute, write_json
from coherence_eval.store.result_file import summary_path


def upstream_layout(output_file: Path | None, output_dir: Path, both_ablations: bool) -> Layout:
    def place(benchmark: Benchmark[Any], source: Source, model: Model) -> Place:
        mode = benchmark.options.ablation
        if output_file is None and mode is None:
            return standard_layout(output_dir)(benchmark, source, model)
        if output_file is None:
            path = absolute(output_dir) / f"{source.path.stem}_ablation_{mode}.jsonl"
            return Place(path, model_tag(model, path.parent), None, owns_folder=not both_ablations)
        path = absolute(output_file)
        if both_ablations:
            path = path.with_name(f"{path.name.removesuffix('.jsonl')}.{mode}.jsonl")
        return Place(
            path, model_tag(model, path.parent), None if mode else "", owns_folder=False, named_after_data=False
        )

    return place


def write_ablation_summary(output_file: Path, evaluation: Evaluation) -> None:
    summaries = [json.loads(summary_path(run.files[0].path).read_bytes()) for run in evaluation.runs]
    path = output_file.with_name(f"{output_file.name}.ablation.summary.json")
    write_json(path, {summary["ablation_mode"]: summary for summary in summaries})
