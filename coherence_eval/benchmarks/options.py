"""How a benchmark declares its options. Each field becomes a flag, a key of a config file and a keyword."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval.config.options import Checked, changed

OFFICIAL_HELP = (
    "The path of a clone of the benchmark's repository. The model is then asked and judged as the benchmark's authors "
    "do it. Any other flag that you give takes precedence."
)


def option(default: Any, help: str, variable: str | None = None) -> Any:
    return field(default=default, metadata={"help": help, "variable": variable})


def departing(options: Checked, *names: str) -> dict[str, Any]:
    """Those of these options that were given, as a table names them."""
    given = {name: value for name, value in changed(options).items() if name in names}
    return {name: True if isinstance(value, Path) else value for name, value in given.items()}


@dataclass(frozen=True)
class OfficialOption(Checked):
    official: Path | None = option(None, OFFICIAL_HELP, "OFFICIAL")


@dataclass(frozen=True)
class PromptOption(Checked):
    prompt: Path | None = option(None, "A Jinja template to use instead of the built-in prompt.")


@dataclass(frozen=True)
class RubricOption(Checked):
    judge_prompt: Path | None = option(None, "A Jinja template to use instead of the judge's built-in rubric.")
