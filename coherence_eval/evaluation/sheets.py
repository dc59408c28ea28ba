"""Each phase's result file and tasks: answering, illustrating and judging."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Call, Item, Outcome, Replies, Source, last_text
from coherence_eval.benchmarks.interleaving import MAX_DRAWN_PICTURES, Block, rebased
from coherence_eval.evaluation.dataset import Dataset, Entry, absolute
from coherence_eval.evaluation.journal import Journal
from coherence_eval.evaluation.manifest import Manifest, Phase, answer_settings, library_versions, prompt_setting
from coherence_eval.evaluation.work import Sheet, Task
from coherence_eval.files import digest, safe_name
from coherence_eval.messages import Request
from coherence_eval.options import Model, changed

# A prompt's files are needed to ask, but not to show or score what was asked.
_WORDING_OPTIONS = ("prompt", "upstream_prompts", "judge_prompt")


@dataclass(frozen=True)
class Place:
    path: Path
    tag: str
    subfolder: str | None = ""
    owns_folder: bool = True
    """The folder is for this run alone, so it gets a summary.json."""


Layout = Callable[[Benchmark[Any], Source, Model], Place]


def model_tag(model: Model) -> str:
    if model.runner == "baseline":
        return f"baseline-{model.name}"
    return safe_name(model.name if model.runner == "api" else model.name.rstrip("/").rpartition("/")[2])


def standard_layout(output_dir: Path, tag: str | None = None) -> Layout:
    def place(benchmark: Benchmark[Any], source: Source, model: Model) -> Place:
        names = ("" if benchmark.name == "coherence" else safe_name(benchmark.name), benchmark.variant)
        subfolder, folder = "-".join(filter(None, names)), safe_name(tag or model_tag(model))
        name = f"{source.path.stem}_{model.runner}_{'answers' if subfolder else 'eval'}.jsonl"
        return Place(absolute(output_dir) / folder / subfolder / name, folder, subfolder)

    return place


@dataclass(frozen=True)
class Track:
    """One data file under one variant, on its way through the phases."""

    benchmark: Benchmark[Any]
    spec: str
    dataset: Dataset
    source: Source
    entries: dict[str, Entry]
    """Every valid item of the file."""
    selected: list[Entry]

    def item(self, key: str) -> Item[Any]:
        return self.dataset.item(self.entries[key])


def answer_sheet(track: Track, model: Model, place: Place) -> Sheet:
    benchmark = track.benchmark

    def task(key: str) -> Task:
        item = track.item(key)
        return Task(benchmark.ask(item), item.gold, lambda replies: benchmark.read(item, replies))

    kind = {"benchmark": benchmark.name, "variant": benchmark.variant, "version": benchmark.version}
    manifest = Manifest(
        benchmark=benchmark.name,
        variant=benchmark.variant,
        tag=place.tag,
        subfolder=place.subfolder,
        runner=model.runner,
        wording=benchmark.wording[0],
        settings=answer_settings(model) | kind | prompt_setting(benchmark.wording),
        source=track.source.name,
        data=str(track.source.path),
        images_root=str(track.source.images_root),
        benchmark_spec=track.spec,
        benchmark_options=_shown_options(benchmark),
        prices=model.prices,
        metrics=benchmark.metrics,
        libraries=library_versions(),
        invalid_rows=sum(fault.file == track.source.path for fault in track.dataset.faults),
        clusters={entry.key: entry.cluster for entry in track.selected if entry.cluster is not None},
        selected={entry.key: entry.groups for entry in track.selected},
    )
    return Sheet(Journal(place.path), manifest, task)


def illustration_sheet(track: Track, answers: Sheet, model: Model) -> Sheet:
    folder = answers.path.parent / f"drawn-by-{model_tag(model)}"

    def task(key: str, prediction: list[Block]) -> Task:
        blocks = rebased(prediction, answers.path.parent, to=folder)
        wanted = [index for index, block in enumerate(blocks) if block.get("description") and not block["image"]]
        calls = [
            Call(f"picture-{index}", Request.of(blocks[index]["description"], draw=True))
            for index in wanted[:MAX_DRAWN_PICTURES]
        ]

        def conclude(replies: Replies) -> Outcome:
            paths = (last_text(replies, f"picture-{index}") for index in range(len(blocks)))
            return Outcome(
                [block | {"image": path or block["image"]} for block, path in zip(blocks, paths, strict=True)]
            )

        return Task(calls, None, conclude)

    settings = {"model": model.spec, "extra_body": model.sampling.extra_body}
    manifest = replace(answers.manifest, settings=settings, prices=model.prices, metrics=())
    return _following(answers, "illustrate", folder, manifest, task)


def judge_sheet(track: Track, answers: Sheet, model: Model, tag: str | None) -> Sheet:
    benchmark, folder = track.benchmark, answers.path.parent / f"judged-by-{safe_name(tag or model_tag(model))}"

    def task(key: str, prediction: Any) -> Task:
        item, shown, kept = track.item(key), prediction, prediction
        if benchmark.interleaved:
            shown, kept = rebased(prediction, answers.path.parent), rebased(prediction, answers.path.parent, to=folder)
        calls, basis = benchmark.judge(item, shown), benchmark.grading_basis(item)
        return Task(calls, basis, lambda verdicts: benchmark.grade(item, kept, verdicts))

    settings = prompt_setting(benchmark.judge_wording) | {"official_cut": benchmark.options.official_cut}
    manifest = replace(
        answers.manifest,
        settings=answer_settings(model) | settings,
        wording=benchmark.judge_wording[0],
        benchmark_options=_shown_options(benchmark),
        prices=model.prices,
        metrics=benchmark.judge_metrics,
    )
    return _following(answers, "judge", folder, manifest, task)


def _following(
    before: Sheet, phase: Phase, folder: Path, manifest: Manifest, make: Callable[[str, Any], Task]
) -> Sheet:
    """A phase on the predictions of the one before, each record tied to the hash of its prediction."""

    def task(key: str) -> Task | None:
        stored = before.journal.stored.get(key)
        if stored is None or stored.status == "failed":
            return None
        prediction = before.journal.record(key)["prediction"]
        made, answer_hash = make(key, prediction), digest(prediction)

        def conclude(replies: Replies) -> Outcome:
            outcome = made.conclude(replies)
            return replace(outcome, fields=outcome.fields | {"answer_hash": answer_hash})

        return Task(made.calls, [made.basis, answer_hash], conclude)

    name = f"{before.path.stem.rpartition('_')[0]}_{'judged' if phase == 'judge' else 'drawn'}.jsonl"
    follows = os.path.relpath(before.path, folder)
    manifest = replace(manifest, phase=phase, follows=follows)
    return Sheet(Journal(folder / name), manifest, task)


def _shown_options(benchmark: Benchmark[Any]) -> dict[str, Any]:
    return {name: value for name, value in changed(benchmark.options).items() if name not in _WORDING_OPTIONS}
