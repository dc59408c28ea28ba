"""The phase that draws the pictures which answers describe."""

from dataclasses import replace

from coherence_eval.benchmarks.base import Benchmark, Call, Outcome, Replies
from coherence_eval.benchmarks.interleaving import MAX_DRAWN_PICTURES, Block, rebased
from coherence_eval.benchmarks.rules import ILLUSTRATOR_INPUTS, LATEST, OLD
from coherence_eval.config.model import Model
from coherence_eval.engine.neighbour import neighbours_of
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import following
from coherence_eval.engine.task import Task
from coherence_eval.files import Json, safe_name
from coherence_eval.messages import Request
from coherence_eval.runners.registry import capabilities, short_name
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.settings import answer_settings


def illustration_stage(split: Split, answers: Stage, model: Model, tag: str | None) -> Stage:
    benchmark, folder = split.benchmark, answers.path.parent / f"drawn-by-{safe_name(tag or short_name(model))}"

    def task(key: str, prediction: list[Block]) -> Task:
        blocks = rebased(prediction, answers.path.parent, to=folder)
        wanted = [index for index, block in enumerate(blocks) if block.get("description") and not block["image"]]
        edits = stage.manifest.rules.get(ILLUSTRATOR_INPUTS) == LATEST
        # Every picture starts from the item's own, so that no request depends on the reply to another.
        inputs = benchmark.illustrator_inputs(split.item(key)) if edits else []
        calls = [
            Call(f"picture-{index}", Request.of(blocks[index]["description"], *inputs, draw=True))
            for index in wanted[:MAX_DRAWN_PICTURES]
        ]

        def conclude(replies: Replies) -> Outcome:
            paths = (_drawn(replies, f"picture-{index}") for index in range(len(blocks)))
            return Outcome(
                [block | {"image": path or block["image"]} for block, path in zip(blocks, paths, strict=True)]
            )

        return Task(calls, None, conclude)

    manifest = replace(answers.manifest, settings=_settings(model), prices=model.prices, metrics=(), official=None)
    stage = following(split, answers, "illustrate", folder, manifest, task)
    earlier = _with_replies(stage)
    # From the answers, so that `score`, which has no --seed, draws the same pictures as `run`.
    settings = stage.manifest.settings | {"seed": (earlier or answers.manifest).settings.get("seed", 0)}
    rules = dict(stage.manifest.rules)
    if type(benchmark).illustrator_inputs is not Benchmark.illustrator_inputs:
        rules[ILLUSTRATOR_INPUTS] = earlier.rules.get(ILLUSTRATOR_INPUTS, OLD) if earlier else LATEST
        settings |= vars(model.policy) if rules[ILLUSTRATOR_INPUTS] == LATEST else {}
    stage.manifest = replace(stage.manifest, settings=settings, rules=rules)
    if stage.stored and not stage.journal.usage.replies:
        # Items with nothing to draw have records at once, which must not bind the file to a mistyped setting.
        stage.stored = replace(stage.stored, settings=settings)
    return stage


def _drawn(replies: Replies, call: str) -> str | None:
    return next((picture.path for reply in replies.get(call, ())[-1:] for picture in reply.pictures), None)


def _settings(model: Model) -> Json:
    names = ("model", "extra_body", *["engine_options"] * capabilities(model.spec).loads_weights)
    return {name: value for name, value in answer_settings(model).items() if name in names}


def _with_replies(stage: Stage) -> Manifest | None:
    """That of this file or of another of its run, whichever has been drawn for."""
    if stage.stored and stage.journal.usage.replies:
        return stage.stored
    return next((other.manifest for other in neighbours_of([stage]) if other.file.usage.replies), None)
