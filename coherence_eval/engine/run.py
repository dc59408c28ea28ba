"""Evaluating a model on a dataset."""

import os
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.table_benchmark import row_notes
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.console import say
from coherence_eval.data.dataset import Dataset, data_files
from coherence_eval.data.readers import Fault
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.host import Host
from coherence_eval.engine.layout import Layout
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.renames import lasting_sample
from coherence_eval.engine.setup import set_up
from coherence_eval.engine.split import Split, splits
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import answer_stage
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.run import Run

_FAULTS_SHOWN = 20


def run_model(
    data: Path,
    spec: str,
    options: Options,
    layout: Layout,
    reasking: Reasking,
    dialect: Dialect,
    benchmarks: Sequence[Benchmark[Any]] = (),
    baselines: Sequence[Run] | None = None,
    host: Host | None = None,
) -> Evaluation:
    """`benchmarks` replaces the variants that the options ask for, and `baselines` the runs at --against."""
    setup = set_up(data, spec, options, layout, reasking, dialect, benchmarks, baselines)
    options, benchmarks, asked, baselines = setup.options, list(setup.asked), setup.asked, setup.baselines
    selection, model = options.selection, asked[benchmarks[0]][0]
    with Pipeline(options, benchmarks[0], host=host) as pipeline:
        dataset = Dataset(benchmarks[0], data_files(benchmarks[0], data), selection.images_root)
        pipeline.check(model)
        if baselines is not None:
            pipeline.stop_early(model, baselines)
        print_faults(dataset.faults)
        first = layout(benchmarks[0], dataset.sources[0], model)
        selected = lasting_sample(benchmarks[0], dataset, selection.limit, first, model.runner)
        turns: dict[Stage, tuple[Model, Reasking]] = {}
        for benchmark in benchmarks:
            for split in splits(benchmark, selection.benchmark, dataset, selected):
                place = layout(benchmark, split.source, model)
                if split.selected:
                    _require_images(split)
                if split.selected or place.path.exists() or not split.entries:
                    stage = answer_stage(split, asked[benchmark][0], place, dialect)
                    pipeline.add(split, stage, place)
                    turns[stage] = asked[benchmark]
        say(*row_notes(benchmarks[0]))

        def answer(stages: list[Stage]) -> None:
            for turn, alike in groupby(stages, turns.__getitem__):
                pipeline.ask(*turn)(list(alike))

        return pipeline.run(answer)


def print_faults(faults: Sequence[Fault]) -> None:
    for fault in faults[:_FAULTS_SHOWN]:
        say(fault)
    if len(faults) > _FAULTS_SHOWN:
        say(f"and {len(faults) - _FAULTS_SHOWN} more faults")


def _require_images(split: Split) -> None:
    if split.source.images_root.is_dir():
        return
    calls = split.benchmark.ask(split.item(split.selected[0].key))
    pictures = (picture for call in calls for picture in call.request.pictures)
    if any(not os.path.exists(picture.path) for picture in pictures if picture.is_file):
        raise UsageError(f"there is no folder {split.source.images_root}: name the pictures' folder with --images-root")
