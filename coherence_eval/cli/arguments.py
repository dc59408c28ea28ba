"""From flags, the environment and config files, in that order, to a command's arguments."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter, config

from coherence_eval.config.presets import VARIABLES, Presets
from coherence_eval.problems import UsageError, one_line

Config = Annotated[
    tuple[Path, ...],
    Parameter(help="A TOML file of options, named like the flags. May be given several times; the last wins."),
]
Format = Literal["text", "md", "latex", "csv", "tsv", "json", "png"]
ImagesRoot = Annotated[Path | None, Parameter(env_var="IMAGES_ROOT", help="The pictures' folder, if it has moved.")]

Loaded = Annotated[Presets, Parameter(parse=False)]
"""What the --config files said."""

_COMMAND_OPTIONS = ("model", "output_dir", "tag", "reasks")


def call_command(name: str, argv: list[str]) -> int:
    for variable in chain(*VARIABLES.values()):
        if not os.environ.get(variable, "").strip():
            os.environ.pop(variable, None)
    presets = read_presets(_config_files(argv))
    given: set[str] = set()

    def notice_given(_app: App, _commands: tuple[str, ...], parsed: ArgumentCollection) -> None:
        given.update(argument.field_info.name for argument in parsed if argument.tokens)

    from_files = config.Dict(_as_flags(presets), allow_unknown=True, use_commands_as_keys=False, source="--config")
    app = App(
        name=f"coherence-eval {name}",
        default_command=getattr(import_module(f"{__package__}.{name}"), name),
        default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=_shown_default),
        config=(from_files, notice_given),
        help_format="plaintext",
        version_flags=(),
    )
    try:
        command, arguments, unparsed = app.parse_args(argv, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UsageError(f"{one_line(error)} See `coherence-eval {name} --help`.") from None
    loaded = {"presets": replace(presets, given=frozenset(given))} if "presets" in unparsed else {}
    return int(command(*arguments.args, **arguments.kwargs, **loaded) or 0)


def _shown_default(value: Any) -> str | None:
    return str(value) if value else None


def read_presets(paths: Sequence[Path]) -> Presets:
    if not paths:
        return Presets()
    from coherence_eval.benchmarks.registry import option_fields

    return Presets.read(paths, {*_COMMAND_OPTIONS, *(option.name for option in option_fields())})


def _config_files(argv: list[str]) -> list[Path]:
    words = [
        word
        for argument in argv
        for word in (argument.split("=", 1) if argument.startswith("--config=") else [argument])
    ]
    return [Path(value) for word, value in pairwise(words) if word == "--config"]


def _as_flags(presets: Presets) -> dict[str, Any]:
    return {
        name.replace("_", "-"): json.dumps(value, default=str) if isinstance(value, dict) else value
        for name, value in presets.defaults.items()
    }
