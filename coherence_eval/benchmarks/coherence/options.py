"""COHERENCE's variants, as users ask for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from coherence_eval.benchmarks.options import OfficialOption, PromptOption, option


@dataclass(frozen=True)
class CoherenceOptions(OfficialOption, PromptOption):
    upstream_prompts: Path | None = option(
        None, "COHERENCE: a clone of the published harness, whose exact wording to use.", "UPSTREAM_PROMPTS"
    )
    ablation: Literal["text_only", "image_only", "both", "all"] | None = option(
        None, "COHERENCE: withhold the pictures or the text. both runs the two; all adds the full task."
    )
    shuffles: int | None = option(None, "COHERENCE: ask each item under this many seeded candidate orders.")
    distractors: int = option(0, "COHERENCE: add this many candidates from other articles.")
    protocol: Literal["pairwise"] | None = option(None, "COHERENCE: pairwise asks Yes or No per picture and passage.")
