"""What a release makes public: its names, flags and variables. To record them, run this with that release installed:

python -m tests.support.surface > tests/fixtures/surface-N.txt
"""

import contextlib
import dataclasses
import inspect
import io
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import coherence_eval
from coherence_eval import metrics, plugin
from coherence_eval.cli.main import COMMANDS

PACKAGE = Path(coherence_eval.__file__).parent


def _members(name, thing):
    yield name, "exists"
    if inspect.isclass(thing) and thing.__module__.startswith("coherence_eval"):
        own = {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        own |= set(dir(thing)) - set(dir(Exception))
        yield from ((name, f".{member}") for member in own if not member.startswith("_"))
    if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
        for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
            # A program may pass an argument by its place or by its name.
            yield name, f"{place}:" * (parameter.kind == parameter.POSITIONAL_OR_KEYWORD) + parameter.name


def _python():
    for module in (coherence_eval, plugin):
        for name in module.__all__:
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))
    for name, thing in vars(metrics).items():
        if getattr(thing, "__module__", None) == metrics.__name__:
            yield from _members(f"{metrics.__name__}.{name}", thing)
    for name, method in inspect.getmembers(plugin.Benchmark, inspect.isfunction):
        if not name.startswith("_"):
            yield from _members(f"Benchmark.{name}", method)
    with tempfile.TemporaryDirectory() as folder:
        evaluation = coherence_eval.evaluate(PACKAGE / "sample", "baseline:random", output_dir=folder)
    for name, thing in (("Evaluation", evaluation), ("Run", evaluation.runs[0])):
        yield from ((name, f".{member}") for member in dir(thing) if not member.startswith("_"))
    yield from (("summary.json", field) for field in evaluation.summary)


def _help(module, *words):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.suppress(SystemExit),
        patch.object(sys, "argv", [module, *words, "--help"]),
        patch.dict(os.environ, COLUMNS="1000"),
        patch("signal.signal"),
    ):
        runpy.run_module(module, run_name="__main__")
    return out.getvalue()


def _commands():
    for command in COMMANDS:
        for line in _help("coherence_eval", command).splitlines():
            if flags := re.match(r"│ [* ]*(?:[A-Z_]+ )?(--[\w-]+)(?: (--no-[\w-]+))?", line):
                yield from ((command, flag) for flag in flags.groups() if flag)
                for kind, listed in re.findall(r"\[(choices|env var|default): ([^]]+)]", line):
                    mark = {"choices": "=", "env var": "$", "default": "~"}[kind]
                    yield from ((command, flags[1] + mark + value) for value in listed.split(", "))
    for path in PACKAGE.glob("*_experiment/*.py"):
        if "__main__" in path.read_text():
            usage = _help(module := f"coherence_eval.{path.parent.name}.{path.stem}")
            yield from ((module, flag) for line in re.findall(r"(?m)^  --.*", usage) for flag in _flags(line))
    for path in PACKAGE.parent.glob("scripts/*.sh"):
        yield from ((f"scripts/{path.name}", name) for name in re.findall(r"\$\{([A-Z_]+):[-=]", path.read_text()))


def _flags(line):
    return re.findall(r"--[\w-]+", line.strip().partition("  ")[0])


def surface():
    return {*_python(), *_commands()}


if __name__ == "__main__":
    found = sorted(surface())
    for owner in dict(found):
        print(owner, *(word for name, word in found if name == owner))
