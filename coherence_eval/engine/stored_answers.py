"""Scoring stored answers again, without the model under test: by today's code, or before another judge."""

from dataclasses import replace
from pathlib import Path

from coherence_eval.config.options import Options, ignored
from coherence_eval.console import say
from coherence_eval.data.sources import stored_dataset
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.fresh_scores import with_fresh_scores
from coherence_eval.engine.layout import Place
from coherence_eval.engine.pipeline import Pipeline
from coherence_eval.engine.split import split_of, splits
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import find_runs, scored
from coherence_eval.store.journal import Journal
from coherence_eval.store.run import Run
from coherence_eval.store.summary import summarize


def score_stored(results: Path, data: Path | None, options: Options, dialect: Dialect) -> Evaluation:
    runs = find_runs([results], dialect)
    if options.variant.get("upstream_prompts"):
        say(ignored("upstream_prompts", "stored answers are not generated again"))
        options = replace(options, variant={**options.variant, "upstream_prompts": None})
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


def _may_be_judged(run: Run) -> bool:
    benchmark = run.benchmark()
    holds_verdicts_alone = next(run.records(), {}).get("prediction", "") is None
    return benchmark is None or (bool(benchmark.judge_metrics) and not holds_verdicts_alone)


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
