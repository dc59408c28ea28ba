"""Evaluating a model on a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.registry import BUILT_IN
from coherence_eval.benchmarks.table_benchmark import row_notes
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options, changed
from coherence_eval.config.presets import Presets
from coherence_eval.console import say
from coherence_eval.data.dataset import Dataset, data_files, sources_of
from coherence_eval.data.readers import Fault
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.host import Host
from coherence_eval.engine.layout import Layout
from coherence_eval.engine.phase import reuse_note
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.receipt import Receipt
from coherence_eval.engine.renames import lasting_sample
from coherence_eval.engine.setup import Setup, set_up
from coherence_eval.engine.split import Split, splits
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import answer_stage
from coherence_eval.files import absolute
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.run import Run
from coherence_eval.store.settings import answer_settings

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
        files = data_files(benchmarks[0], data)
        receipt = None if host else _receipt(setup, files, pipeline.helpers, layout, dialect)
        if receipt and (finished := receipt.redeem()):
            pipeline.check(model)
            say(*map(_nothing_to_do, finished.runs))
            return finished
        dataset = Dataset(benchmarks[0], files, selection.images_root)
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

        evaluation = pipeline.run(answer, receipt.inputs if receipt else None)
        if receipt:
            receipt.issue(evaluation, pipeline.stages, options.engine)
        return evaluation


def _receipt(setup: Setup, files: list[Path], helpers: list[Model], layout: Layout, dialect: Dialect) -> Receipt | None:
    """None for a run that depends on more than we can list: other results, a user's code, or a search for pictures."""
    options, first = setup.options, next(iter(setup.asked))
    uses_results = setup.baselines is not None or options.selection.rules_from or options.transport.cancel_batches
    if uses_results or options.selection.benchmark.lower() not in BUILT_IN or first.searches_for_pictures:
        return None
    sources, models = sources_of(first, files, options.selection.images_root), [setup.asked[first][0], *helpers]
    places = [layout(one, source, models[0]) for one in setup.asked for source in sources]
    command = [
        replace(options, functions={}, presets=Presets()),
        *[sources, places, helpers, list(map(answer_settings, models))],
        *((one.wording, one.judge_wording, asked) for one, asked in setup.asked.items()),
    ]
    named = [value for value in changed(first.options).values() if isinstance(value, Path)]
    within = [file for clone in named for file in clone.rglob("*.py")]
    return Receipt(places[0].path, command, [*files, *map(absolute, named + within)], dialect)


def _nothing_to_do(run: Run) -> str:
    answers = [file.phases[0] for file in run.files]
    replies = sum(phase.usage.replies for file in run.files for phase in file.phases)
    day, folder = min(file.manifest.started or "" for file in answers), answers[0].path.parent
    other = "another output" if answers[0].manifest.subfolder is None else "another --tag"
    return f"Nothing has changed. {reuse_note(replies, day, str(folder), other)}"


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
