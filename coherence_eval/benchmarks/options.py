"""How a benchmark declares its options. Each field becomes a flag, a key of a config file and a keyword."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval.config.options import Checked


def option(default: Any, help: str, variable: str | None = None) -> Any:
    return field(default=default, metadata={"help": help, "variable": variable})


@dataclass(frozen=True)
class PromptOption(Checked):
    prompt: Path | None = option(None, "A Jinja template to use instead of our wording.")


@dataclass(frozen=True)
class RubricOption(Checked):
    judge_prompt: Path | None = option(None, "A Jinja template to use instead of our rubric.")
