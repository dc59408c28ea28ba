"""The multiple-choice benchmarks' options."""

from dataclasses import dataclass
from typing import Literal

from coherence_eval.benchmarks.options import OfficialOption, PromptOption, RubricOption, option


@dataclass(frozen=True)
class ChoiceOptions(RubricOption, PromptOption):
    split: str | None = option(None, "For multiple choice, use this split, such as dev, validation or test.")
    ablation: Literal["text_only"] | None = option(None, "For multiple choice, only text_only applies.")
    shuffles: int | None = option(
        None, "For multiple choice, ask each question with this many rotations of its options."
    )


@dataclass(frozen=True)
class PublishedOptions(OfficialOption, ChoiceOptions):
    pass
