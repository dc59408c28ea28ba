"""Each phase's result file and tasks: answering and judging."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Outcome, Replies
from coherence_eval.benchmarks.interleaving import rebased
from coherence_eval.benchmarks.rules import LATEST, THINKING
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.benchmarks.thinking import after_thinking
from coherence_eval.config.model import Model
from coherence_eval.config.options import changed
from coherence_eval.engine.layout import Place
from coherence_eval.engine.official import judged_officially
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.task import Task
from coherence_eval.engine.thinking_rule import shown_prediction
from coherence_eval.files import Json, digest, safe_name
from coherence_eval.runners.registry import capabilities, short_name
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import FORMAT_VERSION, Manifest, Phase, following_name, library_versions
from coherence_eval.store.settings import answer_settings, prompt_setting


def answer_task(split: Split, key: str) -> Task:
    benchmark, item = split.benchmark, split.item(key)
    return Task(benchmark.ask(item), item.gold, partial(benchmark.read, item), partial(benchmark.stored_gold, item))


def asking_settings(benchmark: Benchmark[Any], model: Model) -> Json:
    kind = {"benchmark": benchmark.name, "variant": benchmark.variant, "version": benchmark.version}
    return answer_settings(model) | kind | prompt_setting(benchmark.wording)


def answer_stage(split: Split, model: Model, place: Place, dialect: Dialect) -> Stage:
    benchmark = split.benchmark
    clusters = {entry.cluster for entry in split.selected} - {None}
    manifest = Manifest(
        benchmark=benchmark.name,
        variant=benchmark.variant,
        dataset=benchmark.dataset_of(split.source) if isinstance(benchmark, TableBenchmark) else "",
        tag=place.tag,
        subfolder=place.subfolder,
        runner=model.runner,
        wording=benchmark.wording[0],
        official=model.official,
        settings=asking_settings(benchmark, model),
        source=split.source.name,
        global_ids=split.dataset.has_global_ids,
        data=str(split.source.path),
        images_root=str(split.source.images_root),
        benchmark_spec=split.spec,
        benchmark_options=_shown_options(benchmark),
        prices=model.prices,
        metrics=benchmark.metrics,
        column_order=benchmark.column_order,
        libraries=library_versions(),
        invalid_rows=sum(fault.file == split.source.path for fault in split.dataset.faults),
        needs_judge=sum(entry.key in benchmark.needs_judge for entry in split.selected),
        clusters={key: str(entry.cluster) for key, entry in split.entries.items() if entry.cluster in clusters},
        selected={entry.key: entry.groups for entry in split.selected},
    )
    return Stage(Journal(place.path, dialect), manifest, partial(answer_task, split))


def judge_stage(split: Split, answers: Stage, model: Model, tag: str | None) -> Stage:
    benchmark, folder = split.benchmark, answers.path.parent / f"judged-by-{safe_name(tag or short_name(model))}"

    def task(key: str, prediction: Any) -> Task:
        item, shown, kept = split.item(key), prediction, prediction
        if benchmark.interleaved:
            shown, kept = rebased(prediction, answers.path.parent), rebased(prediction, answers.path.parent, to=folder)
        calls, basis = benchmark.judge(item, shown), benchmark.grading_basis(item)
        return Task(calls, basis, lambda verdicts: benchmark.grade(item, kept, verdicts))

    settings = prompt_setting(benchmark.judge_wording) | dict(benchmark.judge_settings)
    asked_otherwise = bool(benchmark.official and benchmark.official.answering and not answers.manifest.official)
    manifest = replace(
        answers.manifest,
        settings=answer_settings(model) | settings,
        wording=benchmark.judge_wording[0],
        official=judged_officially(model, asked_otherwise),
        benchmark_options=_shown_options(benchmark),
        prices=model.prices,
        metrics=benchmark.judge_metrics,
    )
    return following(split, answers, "judge", folder, manifest, task)


def following(
    split: Split, before: Stage, phase: Phase, folder: Path, manifest: Manifest, make: Callable[[str, Any], Task]
) -> Stage:
    """A phase on the predictions of the one before, each record tied to the hash of its prediction."""

    def task(key: str) -> Task | None:
        stored = before.journal.stored.get(key)
        if stored is None or stored.status == "failed":
            return None
        record = before.journal.record(key)
        shown = shown_prediction(split, record, stage.manifest.rules[THINKING]) if ruled else record["prediction"]
        if ruled and stage.manifest.official and (attempts := record.get("attempts")):
            reply = next(one["text"] for one in reversed(attempts) if not one.get("unused"))
            is_outside = capabilities(before.manifest.runner).imported
            shown = split.benchmark.as_written(shown, reply if is_outside else after_thinking(reply), is_outside)
        made, answer_hash = make(key, shown), digest(record["prediction"])

        def conclude(replies: Replies) -> Outcome:
            outcome = made.conclude(replies)
            return replace(outcome, fields=outcome.fields | {"answer_hash": answer_hash})

        return Task(made.calls, [made.basis, digest(shown)], conclude)

    name, follows = following_name(before.path, phase), os.path.relpath(before.path, folder)
    manifest = replace(
        manifest,
        format_version=FORMAT_VERSION,
        phase=phase,
        follows=follows,
        rules={},
        not_applied=(),
        needs_judge=0,
        decision=None,
    )
    ruled = THINKING in split.benchmark.rules and before.manifest.phase == "answer"
    stage = Stage(Journal(folder / name, before.journal.dialect), manifest, task)
    if manifest.tested is not None:
        # Stored answers are being judged again, and a decision belongs to the judge whose scores it rests on.
        stage.manifest = replace(stage.manifest, decision=stage.stored.decision if stage.stored else None)
    if ruled:
        stage.manifest = replace(stage.manifest, rules=stage.manifest.rules | {THINKING: LATEST})
    return stage


def _shown_options(benchmark: Benchmark[Any]) -> dict[str, Any]:
    """A prompt's files are needed to ask, but not to show or score what was asked."""
    return {name: value for name, value in changed(benchmark.options).items() if not isinstance(value, Path)}
