"""How a benchmark declares its options. Each field becomes a flag, a key of a config file and a keyword."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval.config.options import Checked, changed

OFFICIAL_HELP = "A clone of the benchmark's repository: ask and judge as its authors do. Your other flags still win."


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
    prompt: Path | None = option(None, "A Jinja template to use instead of our wording.")


@dataclass(frozen=True)
class RubricOption(Checked):
    judge_prompt: Path | None = option(None, "A Jinja template to use instead of our rubric.")
