"""Keeping a stored run's prompts where its chat template moved the pictures, which shows only once the model loads."""

from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.benchmarks.rules import LATEST, OLD, PICTURE_PLACES
from coherence_eval.config.model import Model
from coherence_eval.engine.stage import Stage
from coherence_eval.runners.base import LocalRunner
from coherence_eval.runners.chat_templates import INTERLEAVE


def under_stored_rule(model: Model, stages: Sequence[Stage]) -> Model:
    if _are_new(stages):
        return model
    options = {INTERLEAVE: False} | model.engine.engine_options
    return replace(model, engine=replace(model.engine, engine_options=options))


def record_rule(stages: Sequence[Stage], runner: LocalRunner, most_pictures: int) -> None:
    rule = OLD if runner.template_moves_pictures and most_pictures and not _are_new(stages) else LATEST
    for stage in stages:
        stage.amend(rules=stage.manifest.rules | {PICTURE_PLACES: rule})


def _are_new(stages: Sequence[Stage]) -> bool:
    return all(stage.manifest.rules.get(PICTURE_PLACES) == LATEST for stage in stages)
