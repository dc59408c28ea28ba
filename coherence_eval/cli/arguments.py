"""From flags, the environment and config files, in that order, to a command's arguments."""

import json
import os
import tomllib
from dataclasses import fields
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter, config

from coherence_eval.config.options import Options
from coherence_eval.files import read_text
from coherence_eval.problems import UsageError, one_line

Config = Annotated[
    tuple[Path, ...],
    Parameter(help="A TOML file of options, named like the flags. May be given several times; the last wins."),
]
Format = Literal["text", "md", "latex", "csv", "tsv", "json", "png"]
ImagesRoot = Annotated[Path | None, Parameter(env_var="IMAGES_ROOT", help="The pictures' folder, if it has moved.")]

_COMMAND_OPTIONS = ("model", "output_dir", "tag", "reasks")
_VARIABLES = ("API_BASE", "OPENAI_BASE_URL", "JUDGE_API_BASE", "UPSTREAM_PROMPTS", "IMAGES_ROOT")


def call_command(name: str, argv: list[str]) -> int:
    for variable in _VARIABLES:
        if not os.environ.get(variable, "").strip():
            os.environ.pop(variable, None)
    app = App(
        name=f"coherence-eval {name}",
        default_command=getattr(import_module(f"{__package__}.{name}"), name),
        default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=_shown_default),
        config=config.Dict(_presets(argv), allow_unknown=True, use_commands_as_keys=False, source="--config"),
        help_format="plaintext",
        version_flags=(),
    )
    try:
        command, arguments, _ = app.parse_args(argv, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UsageError(f"{one_line(error)} See `coherence-eval {name} --help`.") from None
    return int(command(*arguments.args, **arguments.kwargs) or 0)


def _shown_default(value: Any) -> str | None:
    return str(value) if value else None


def _known_options() -> set[str]:
    from coherence_eval.benchmarks.registry import every_option

    groups = (*Options.groups().values(), every_option())
    return {*_COMMAND_OPTIONS, *(option.name for group in groups for option in fields(group))}


def _presets(argv: list[str]) -> dict[str, Any]:
    words = [
        word
        for argument in argv
        for word in (argument.split("=", 1) if argument.startswith("--config=") else [argument])
    ]
    presets = {}
    for path in (Path(value) for word, value in pairwise(words) if word == "--config"):
        try:
            table = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{path} is not valid TOML: {error}") from None
        for key, value in table.items():
            name = key.replace("-", "_")
            if name not in _known_options():
                advice = (
                    "keys belong in the environment"
                    if "key" in name
                    else "use the names of `run --help`, in no section"
                )
                raise UsageError(f"{path} has the unknown option '{key}': {advice}")
            presets[name.replace("_", "-")] = json.dumps(value, default=str) if isinstance(value, dict) else value
    return presets
