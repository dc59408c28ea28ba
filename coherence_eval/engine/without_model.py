"""Scoring without the model under test: somebody else's predictions, or stored answers before another judge."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Outcome, Source
from coherence_eval.benchmarks.interleaving import Block
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.config.options import Options
from coherence_eval.console import say
from coherence_eval.data import images
from coherence_eval.data.dataset import Dataset, data_files, explain
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.data.sources import stored_dataset
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.fresh_scores import with_fresh_scores
from coherence_eval.engine.layout import Layout, Place
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.run import print_faults
from coherence_eval.engine.scoring import score
from coherence_eval.engine.split import split_of, splits
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import answer_stage
from coherence_eval.files import absolute, digest
from coherence_eval.messages import Failure, Picture, Reply
from coherence_eval.problems import DataError, UsageError
from coherence_eval.runners.registry import imported_model
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import find_runs, scored
from coherence_eval.store.journal import Journal
from coherence_eval.store.records import attempt_of, build_record
from coherence_eval.store.run import Run
from coherence_eval.store.summary import summarize


def score_stored(results: Path, data: Path | None, options: Options, dialect: Dialect) -> Evaluation:
    runs = find_runs([results], dialect)
    if not (options.judging.judge or options.illustrating.illustrator):
        runs = [with_fresh_scores(run, data, options) for run in scored(runs)]
        return Evaluation(runs, [summarize(run, run.benchmark()) for run in runs])
    answers = [run for run in runs if run.manifest.phase != "judge" and _may_be_judged(run)]
    # Where pictures were drawn, they are part of the answer.
    answers = (
        [run for run in answers if not run.files[0].before] if options.illustrating.illustrator else scored(answers)
    )
    if not answers:
        raise UsageError(f"{results} holds no answers that a judge scores: to explain misses, see `errors --judge`")
    total, budget = Evaluation([], []), Budget(options.caps)
    for run in answers:
        done = _judge_stored(run, data, options, dialect, budget)
        total = Evaluation(total.runs + done.runs, total.summaries + done.summaries, done.stopped)
        if done.stopped:
            break
    return total


def score_outside(
    predictions: Path, data: Path | None, options: Options, layout: Layout, dialect: Dialect, *, partial: bool
) -> Evaluation:
    """Without `data`, the predictions must hold their questions, as the input of MMIE's scorer does."""
    predictions, selection = absolute(predictions), options.selection
    benchmark = open_benchmarks(selection.benchmark, options.variant)[0]
    with Pipeline(options, benchmark) as pipeline:
        try:
            dataset = Dataset(benchmark, data_files(benchmark, data or predictions), selection.images_root)
        except DataError as error:
            raise UsageError(f"{error}" if data else f"name the dataset with --data ({error})") from None
        answers, faults = _read_predictions(predictions, benchmark, dataset)
        print_faults([*dataset.faults, *faults] if data else faults)
        if not answers:
            raise UsageError(f"{predictions} has no prediction for any item of the data: check --data and --benchmark")
        selected = [entry for entry in dataset.sample(selection.limit) if not partial or entry.key in answers]
        model, uncounted = imported_model(predictions.stem), len(faults)
        for split in splits(benchmark, selection.benchmark, dataset, selected):
            place = layout(benchmark, split.source, model)
            if split.selected or place.path.exists():
                stage = answer_stage(split, model, place, dialect)
                stage.manifest = replace(
                    stage.manifest, wording="unknown", invalid_rows=stage.manifest.invalid_rows + uncounted
                )
                pipeline.add(split, stage, place)
                uncounted = 0
        return pipeline.run(lambda stages: _store(stages, benchmark, answers))


def _may_be_judged(run: Run) -> bool:
    benchmark = run.benchmark()
    return benchmark is None or bool(benchmark.judge_metrics)


def _judge_stored(run: Run, data: Path | None, options: Options, dialect: Dialect, budget: Budget) -> Evaluation:
    spec = run.manifest.benchmark_spec if run.benchmark() else options.selection.benchmark
    benchmark = run.benchmark_named(spec, options.variant)
    if benchmark is None:
        raise UsageError(f"{run.label} ran {run.task}: name that with --benchmark, and leave out other variants")
    with Pipeline(options, benchmark, budget) as pipeline:
        dataset = stored_dataset(benchmark, run.origin, data, options.selection.images_root)
        parts, pairs = splits(benchmark, spec, dataset, dataset.entries), []
        for file in run.files:
            split = split_of(file.manifest, parts)
            if split is None or not split.entries.keys() >= file.manifest.selected.keys():
                raise UsageError(f"the data lacks items of {file.path}: name the data that it was run on with --data")
            pairs.append((file, split))
        stored = {(split.source.name, row.key) for file, split in pairs for row in file.rows}
        sample = dataset.sample(
            options.selection.limit, [e for e in dataset.entries if (e.source.name, e.key) in stored]
        )
        for file, split in pairs:
            selected = {entry.key: entry.groups for entry in sample if entry.source is split.source}
            answers = Stage(Journal(file.path, dialect), replace(file.manifest, selected=selected), lambda key: None)
            pipeline.add(split, answers, Place(file.path, file.manifest.tag, named_after_data=False))
        return pipeline.run(lambda stages: None)


def _read_predictions(path: Path, benchmark: Benchmark[Any], dataset: Dataset) -> tuple[dict[str, Any], list[Fault]]:
    known = Counter(entry.key for entry in dataset.entries)
    answers, lines, faults, strangers = {}, dict[str, int](), [], 0
    for found in read_rows(path):
        if isinstance(found, Fault):
            faults.append(found)
            continue
        try:
            key, answer = benchmark.outside(found[1], Source(path, path.parent))
            if (key := str(key)) in lines:
                raise ValueError(f"a second prediction for {key}; that of line {lines[key]} counts")
            if known[key] > 1:
                raise ValueError(f"several data files have the id {key}: score one file at a time")
        except ValueError as error:
            faults.append(Fault(path, found[0], explain(error)))
            continue
        lines[key] = found[0]
        strangers += key not in known
        if key in known:
            answers[key] = answer
    if strangers:
        say(f"{strangers} predictions are for ids that the data lacks, and are left out")
    return answers, faults


def _store(stages: list[Stage], benchmark: Benchmark[Any], answers: dict[str, Any]) -> None:
    for stage in stages:
        _store_file(stage, benchmark, answers)


def _store_file(stage: Stage, benchmark: Benchmark[Any], answers: dict[str, Any]) -> None:
    """The predictions file is the truth, so this replaces whatever an earlier `score` stored."""
    journal = stage.journal
    stage.begin()
    for key, stored in list(journal.stored.items()):
        journal.forget(key, stored)
    for key in (key for key in stage.manifest.selected if key in answers):
        answer, task = answers[key], stage.task(key)
        if task is None or len(task.calls) != 1:
            raise UsageError(f"{benchmark.variant} takes several replies an item, so it cannot score outside ones")
        if isinstance(answer, str):
            attempt = attempt_of(task.calls[0].name, digest(answer), Reply(answer, input_tokens=0, output_tokens=0))
            journal.add_record(score(stage, key, task, digest(answer), [attempt])[0])
            continue
        try:
            outcome, status, failure = Outcome([_copied(block, journal) for block in answer]), "ok", None
        except Failure as error:
            outcome, status, failure = Outcome([]), "failed", error
        journal.add_record(build_record(key, digest(answer), status, outcome, {}, [], failure))
    journal.compact()


def _copied(block: Block, journal: Journal) -> Block:
    """With its picture beside the results, so that they can be moved."""
    if not block["image"]:
        return block
    return block | {"image": journal.pictures.add(images.read_checked(Picture(block["image"])))}
