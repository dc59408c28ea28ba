"""The phase that draws the pictures which answers describe."""

from dataclasses import replace

from coherence_eval.benchmarks.base import Call, Outcome, Replies, last_text
from coherence_eval.benchmarks.interleaving import MAX_DRAWN_PICTURES, Block, rebased
from coherence_eval.config.model import Model
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import following
from coherence_eval.engine.task import Task
from coherence_eval.files import safe_name
from coherence_eval.messages import Request
from coherence_eval.runners.registry import full_name, short_name


def illustration_stage(split: Split, answers: Stage, model: Model, tag: str | None) -> Stage:
    folder = answers.path.parent / f"drawn-by-{safe_name(tag or short_name(model))}"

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

    settings = {"model": f"{model.runner}:{full_name(model)}", "extra_body": model.sampling.extra_body}
    manifest = replace(answers.manifest, settings=settings, prices=model.prices, metrics=(), official=None)
    return following(split, answers, "illustrate", folder, manifest, task)
