"""From flags, the environment and config files, in that order, to a command's arguments."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter, config
from cyclopts.help import DefaultFormatter, HelpPanel

from coherence_eval.config.options import MAIN_OPTIONS
from coherence_eval.config.presets import VARIABLES, Presets
from coherence_eval.problems import UsageError, one_line

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions

Config = Annotated[
    tuple[Path, ...],
    Parameter(
        help="A TOML file of options, with the same names as the flags. You can repeat this option, and later files "
        "override earlier ones."
    ),
]
Format = Literal["text", "md", "latex", "csv", "tsv", "json", "png"]
ImagesRoot = Annotated[
    Path | None,
    Parameter(env_var="IMAGES_ROOT", help="The folder that holds the pictures. You need this only if it has moved."),
]

Loaded = Annotated[Presets, Parameter(parse=False)]
"""What the --config files said."""

_COMMAND_OPTIONS = ("model", "output_dir", "tag", "reasks")


class _Reflowing(DefaultFormatter):
    """Wraps each description at the terminal's width, rather than where its docstring's lines end."""

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: HelpPanel) -> None:
        for entry in panel.entries:
            text = entry.description.primary_renderable
            text.plain = " ".join(text.plain.split())
        super().__call__(console, options, panel)


def command_function(name: str) -> Callable[..., int]:
    """Each command is the function of its name, in the module of its name."""
    name = name.lstrip("-").replace("-", "_")
    function: Callable[..., int] = getattr(import_module(f"{__package__}.{name}"), name)
    return function


def command_app(name: str, function: Callable[..., int]) -> App:
    return App(
        name=name,
        default_command=function,
        default_parameter=Parameter(negative_iterable=(), negative_none=(), show_default=_shown_default),
        group_arguments=MAIN_OPTIONS,
        group_parameters=MAIN_OPTIONS,
        group_commands=MAIN_OPTIONS,
        help_format="plaintext",
        help_formatter=_Reflowing(),
        version_flags=(),
    )


def parse_command(name: str, function: Callable[..., int], argv: list[str]) -> Callable[[], int | None]:
    """The command with its arguments, ready to be called."""
    for variable in chain(*VARIABLES.values()):
        if not os.environ.get(variable, "").strip():
            os.environ.pop(variable, None)
    presets = read_presets(_config_files(argv))
    given: set[str] = set()

    def notice_given(_app: App, _commands: tuple[str, ...], parsed: ArgumentCollection) -> None:
        given.update(argument.field_info.name for argument in parsed if argument.tokens)

    from_files = config.Dict(_as_flags(presets), allow_unknown=True, use_commands_as_keys=False, source="--config")
    app = command_app(f"coherence-eval {name}", function)
    app.config = (from_files, notice_given)
    try:
        command, arguments, unparsed = app.parse_args(argv, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UsageError(f"{one_line(error)} See `coherence-eval {name} --help`.") from None
    loaded = {"presets": replace(presets, given=frozenset(given))} if "presets" in unparsed else {}
    return partial(command, *arguments.args, **arguments.kwargs, **loaded)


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
