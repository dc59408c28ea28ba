"""Evaluating a model on a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.benchmarks.table_benchmark import row_notes
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options, Stopping, changed, flag
from coherence_eval.config.roles import answering_model
from coherence_eval.console import say
from coherence_eval.data.dataset import Dataset, data_files
from coherence_eval.data.implied import with_implied_options
from coherence_eval.data.readers import Fault
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.layout import Layout
from coherence_eval.engine.official import under_official
from coherence_eval.engine.own_pictures import with_own_pictures
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.renames import lasting_sample
from coherence_eval.engine.split import Split, splits
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import answer_stage
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import is_greedy
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import find_runs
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
) -> Evaluation:
    """`benchmarks` replaces the variants that the options ask for, and `baselines` the runs at --against."""
    options = with_implied_options(replace(options, answering=spec), data)
    options = with_own_pictures(options, answering_model(options, spec), data, layout)
    selection, given = options.selection, options.presets.given
    benchmarks = benchmarks or open_benchmarks(selection.benchmark, options.variant)
    baselines = _baselines(options.stopping, baselines, len(benchmarks), dialect)
    # The authors' settings differ between variants.
    asked = {one: under_official(answering_model(options, spec), reasking, one.official, given) for one in benchmarks}
    model = asked[benchmarks[0]][0]
    if (official := benchmarks[0].official) and not (official.answering or options.judging.judge):
        say("Note: --official has no effect without --judge, since these authors publish only their judging.")
    if (repeating := benchmarks[0].repeating_flag) and is_greedy(model):
        raise UsageError(f"{repeating} would repeat one greedy reply: set --temperature, such as 0.7")
    with Pipeline(options, benchmarks[0]) as pipeline:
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


def _baselines(
    stopping: Stopping, given: Sequence[Run] | None, variants: int, dialect: Dialect
) -> Sequence[Run] | None:
    if given is None and stopping.against is None:
        if needless := " and ".join(map(flag, changed(stopping))):
            raise UsageError(f"there is no baseline for {needless}: add --against RESULTS, or leave that out")
        return None
    if variants > 1:
        raise UsageError(f"--against decides on one variant, and these options ask for {variants}: run each by itself")
    return find_runs([stopping.against], dialect) if stopping.against else given


def _require_images(split: Split) -> None:
    if split.source.images_root.is_dir():
        return
    calls = split.benchmark.ask(split.item(split.selected[0].key))
    pictures = (picture for call in calls for picture in call.request.pictures)
    if any(not os.path.exists(picture.path) for picture in pictures if picture.is_file):
        raise UsageError(f"there is no folder {split.source.images_root}: name the pictures' folder with --images-root")
