"""COHERENCE's variants, as users ask for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from coherence_eval.benchmarks.options import OfficialOption, PromptOption, option


@dataclass(frozen=True)
class CoherenceOptions(OfficialOption, PromptOption):
    upstream_prompts: Path | None = option(
        None, "For COHERENCE, use the exact prompts from this clone of the published harness.", "UPSTREAM_PROMPTS"
    )
    ablation: Literal["text_only", "image_only", "both", "all"] | None = option(
        None,
        "For COHERENCE, text_only withholds the pictures and image_only withholds the text; both runs these two "
        "ablations, and all also runs the full task.",
    )
    shuffles: int | None = option(
        None, "For COHERENCE, ask each item this many times, with the candidates in seeded random orders."
    )
    distractors: int = option(0, "For COHERENCE, add this many candidate pictures from other articles.")
    protocol: Literal["pairwise"] | None = option(
        None, "For COHERENCE, pairwise asks a Yes or No question about each pair of a picture and a passage."
    )
