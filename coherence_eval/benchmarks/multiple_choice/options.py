"""The multiple-choice benchmarks' options."""

from dataclasses import dataclass
from typing import Literal

from coherence_eval.benchmarks.options import OfficialOption, PromptOption, RubricOption, option


@dataclass(frozen=True)
class ChoiceOptions(RubricOption, PromptOption):
    split: str | None = option(None, "Multiple choice: the split to take, such as dev, validation or test.")
    ablation: Literal["text_only"] | None = option(None, "Multiple choice: text_only.")
    shuffles: int | None = option(None, "Multiple choice: under this many rotations of the options.")


@dataclass(frozen=True)
class PublishedOptions(OfficialOption, ChoiceOptions):
    pass
