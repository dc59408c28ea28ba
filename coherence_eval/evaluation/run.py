"""Evaluating a model on a dataset."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.evaluation.dataset import Dataset, Entry, data_files
from coherence_eval.evaluation.pipeline import Evaluation, Pipeline
from coherence_eval.evaluation.sheets import Layout, Track, answer_sheet
from coherence_eval.evaluation.work import Reasking
from coherence_eval.files import Fault
from coherence_eval.options import Options
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import is_repeatable

_FAULTS_SHOWN = 20


def run_model(
    data: Path,
    spec: str,
    options: Options,
    layout: Layout,
    reasking: Reasking,
    benchmarks: Sequence[Benchmark[Any]] = (),
) -> Evaluation:
    """`benchmarks` replaces the variants that the options ask for."""
    model, selection = options.model(spec), options.selection
    benchmarks = benchmarks or open_benchmarks(selection.benchmark, options.variant)
    if options.variant.samples and model.runner != "baseline" and is_repeatable(model):
        raise UsageError("--samples would repeat one greedy reply: set --temperature, such as 0.7")
    with Pipeline(options, benchmarks[0]) as pipeline:
        dataset = Dataset(benchmarks[0], data_files(benchmarks[0], data), selection.images_root)
        pipeline.check(model)
        print_faults(dataset.faults)
        selected = dataset.sample(selection.limit)
        for benchmark in benchmarks:
            for track in tracks(benchmark, selection.benchmark, dataset, selected):
                place = layout(benchmark, track.source, model)
                if track.selected:
                    _require_images(track)
                if track.selected or place.path.exists() or not track.entries:
                    pipeline.add(track, answer_sheet(track, model, place), owns_folder=place.owns_folder)
        return pipeline.run(pipeline.ask(model, reasking))


def tracks(benchmark: Benchmark[Any], spec: str, dataset: Dataset, selected: list[Entry]) -> list[Track]:
    benchmark.survey(dataset.items())
    return [
        Track(
            benchmark,
            spec,
            dataset,
            source,
            {entry.key: entry for entry in dataset.entries if entry.source is source},
            [entry for entry in selected if entry.source is source],
        )
        for source in dataset.sources
    ]


def print_faults(faults: Sequence[Fault]) -> None:
    for fault in faults[:_FAULTS_SHOWN]:
        print(fault, file=sys.stderr)
    if len(faults) > _FAULTS_SHOWN:
        print(f"and {len(faults) - _FAULTS_SHOWN} more faults", file=sys.stderr)


def _require_images(track: Track) -> None:
    if track.source.images_root.is_dir():
        return
    calls = track.benchmark.ask(track.item(track.selected[0].key))
    if any(not os.path.exists(picture.path) for call in calls for picture in call.request.pictures):
        raise UsageError(f"there is no folder {track.source.images_root}: name the pictures' folder with --images-root")
