"""A stored run's scores under today's code and data, without writing anything."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from coherence_eval.benchmarks.base import UNSEEN, Row
from coherence_eval.benchmarks.registry import BUILT_IN
from coherence_eval.config.options import Options
from coherence_eval.console import progress, say
from coherence_eval.data.sources import stored_dataset
from coherence_eval.engine.matching import replies_to
from coherence_eval.engine.scoring import Rescoring, counted, numbers
from coherence_eval.engine.split import Split, split_of, splits
from coherence_eval.engine.stages import answer_task
from coherence_eval.problems import DataError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.protocol import OURS
from coherence_eval.store.records import attempts_in, replies_of, status_of
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run


def with_fresh_scores(run: Run, data: Path | None, options: Options) -> Run:
    """An item keeps its stored scores if its data is not at hand, or its replies are to another request."""
    clone = options.variant.get("official")
    if clone and run.protocol.name == OURS:
        say(f"{run.label} stays under our protocol: to change that, run the model or its --judge with --official.")
    if run.manifest.by_judge and not capabilities(run.manifest.settings["model"]).imported:
        say(f"{run.label} shows its stored scores: to read its verdicts again for free, name the same --judge.")
    if not (run.metrics and all(file.manifest.format_version and not file.before for file in run.files)):
        return run
    benchmark, spec = run.benchmark(), options.selection.benchmark
    if benchmark and clone and run.manifest.official:
        benchmark = run.benchmark_named(run.manifest.benchmark_spec, {"official": clone})
    if benchmark is None and spec.lower() not in BUILT_IN:
        benchmark = run.benchmark_named(spec, options.variant)
    if benchmark is None:
        say(f"{run.label} shows its stored scores: to rescore it, name its benchmark with --benchmark.")
        return run
    try:
        dataset = stored_dataset(benchmark, run.origin, data, options.selection.images_root)
    except DataError as error:
        say(f"{run.label} shows its stored scores ({error}).")
        return run
    parts, tally = splits(benchmark, run.manifest.benchmark_spec, dataset, dataset.entries), Rescoring(0)
    files = []
    for file in run.files:
        split = split_of(file.manifest, parts)
        rows = progress(file.rows, f"scoring {file.manifest.source}", "item")
        files.append(replace(file, rows=[_rescored(file, row, split, tally) for row in rows]) if split else file)
    if tally.moved:
        files = [replace(file, manifest=replace(file.manifest, decision=None)) for file in files]
        say(tally, "Nothing was written: run the model's command again to store these scores.")
    if kept := sum(row.status not in UNSEEN for row in run.rows) - tally.items:
        unasked = run.manifest.official and not clone
        reason = "rescoring them takes --official" if unasked else "their data or prompt differs from the run's"
        say(f"{kept:,} items of {run.label} show their stored scores, since {reason}.")
    return Run(run.label, files)


def _rescored(file: ResultFile, row: Row, split: Split, tally: Rescoring) -> Row:
    if row.status in UNSEEN or row.key not in split.entries or not (record := file.record(row.key)):
        return row
    task, attempts = answer_task(split, row.key), attempts_in(record)
    if not capabilities(file.manifest.runner).imported:
        attempts = replies_to(task, task.hashes(), record, attempts)
    replies = replies_of(counted(task, attempts))
    if (status := status_of(task.calls, replies)) == "failed":
        return row
    scores = numbers(task.conclude(replies).scores, row.key)
    if file.manifest.metrics[0].name in row.scores.keys() - scores.keys():
        return row  # This copy of the data withholds the answer.
    tally.count(row.scores, scores)
    return structs.replace(row, status=status, scores=scores)
