"""The `coherence-eval` command. Only the module of the command that runs is imported."""

import sys
from collections.abc import Callable, Sequence

from coherence_eval.cli.exits import guarded
from coherence_eval.problems import UsageError

COMMANDS = {
    "demo": "Evaluate a small model on the bundled sample, on the CPU.",
    "download": "Download a benchmark and unpack it.",
    "check": "Validate a dataset, and estimate a run's tokens and cost.",
    "run": "Evaluate a model, or resume an evaluation.",
    "suite": "Evaluate many models on many benchmarks, from one file.",
    "score": "Score existing predictions without calling the model.",
    "stats": "Print tables of scores with confidence intervals.",
    "compare": "Test whether the differences between models are significant.",
    "errors": "Analyse the items that a model got wrong.",
    "figure": "Draw a figure for a paper, as PDF, SVG or PNG.",
    "report": "Write a static HTML report that shows every item.",
    "agreement": "Measure how well a judge agrees with human scores.",
    "build": "Build a dataset from your own documents.",
    "export": "Export training data for TRL, verl, LLaMA-Factory or ms-swift.",
}
INSTALL_COMPLETION = "--install-completion"
_OVERVIEW = """\
Usage: coherence-eval COMMAND [OPTIONS]

Evaluate vision-language models on interleaved image-text benchmarks.

Commands:
{commands}

Options:
  --install-completion [--shell bash|zsh|fish] [--output FILE]
             Install tab completion for your shell.
  --version  Print the version.

Example: coherence-eval run datasets --model api:NAME --limit 100
Run `coherence-eval COMMAND --help` to see a command's options."""


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(lambda: parse(list(sys.argv[1:] if argv is None else argv))() or 0)


def parse(argv: list[str]) -> Callable[[], int | None]:
    """What the arguments ask for, ready to be called."""
    if argv[:1] in ([], ["--help"], ["-h"]):
        commands = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
        return lambda: _show(_OVERVIEW.format(commands=commands), 0 if argv else 2)
    name, *arguments = argv
    if name == "--version":
        from importlib.metadata import version

        return lambda: _show(version("coherence-eval"), 0)
    if name not in (*COMMANDS, INSTALL_COMPLETION):
        raise UsageError(f"unknown command '{name}': choose {', '.join(COMMANDS)}")
    from coherence_eval.cli.arguments import command_function, parse_command

    return parse_command(name, command_function(name), arguments)


def _show(text: str, code: int) -> int:
    print(text)
    return code
