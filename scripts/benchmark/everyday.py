"""The commands that people repeat all day, at COHERENCE's size and at ten times that."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median_low

from scripts.benchmark import workloads
from scripts.benchmark.measuring import HARNESS, REPEATS, measure
from scripts.benchmark.workloads import ITEMS, MODELS

_SCAN = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*_eval.jsonl"):
    for line in path.open("rb"):
        json.loads(line)
"""


def tables(source: Path, scratch: Path) -> Iterator[list[str]]:
    folder = workloads.twenty_models(source, scratch)
    stats, compare = (*HARNESS, "stats", folder), (*HARNESS, "compare", folder)
    plain, shown, ranked, paired = _cpu((sys.executable, "-c", _SCAN, folder), stats, compare, (*compare, "--pairs"))
    name = f"`stats` CPU, {MODELS} models by {ITEMS:,} records of 20 KB"
    yield [name, _beside(shown, plain), f"one `json.loads` a line {plain:.1f} s"]
    yield ["`compare` CPU there", _beside(ranked, shown), f"`stats` {shown:.1f} s"]
    yield ["`compare --pairs` CPU there", _beside(paired, shown), f"`stats` {shown:.1f} s"]


def at_scale(source: Path, scratch: Path) -> Iterator[list[str]]:
    folder = scratch / "scale"
    yield from _resume(workloads.repeat(source, folder / "data", ITEMS, shutil.copyfile), folder / "run", ITEMS)
    shutil.rmtree(folder)
    # Ten times as many pictures at their real size would fill 35 GB.
    data = workloads.repeat(source, folder / "data", 10 * ITEMS, workloads.write_thumbnail)
    yield from _resume(data, folder / "run", 10 * ITEMS)
    results = workloads.models_from(folder / "run/random", folder / "results", 2)
    for command, *flags in (["compare"], ["stats"], ["report", "--output", str(folder / "report")]):
        cost = measure(*HARNESS, command, results, *flags)
        yield [f"Peak memory of `{command}`, 2 models by {10 * ITEMS:,} items", f"{cost.megabytes:.0f} MB", ""]
    shutil.rmtree(folder)


def _resume(data: Path, results: Path, items: int) -> Iterator[list[str]]:
    run = (*HARNESS, "run", data, "--model", "baseline:random", "--tag", "random", "--output-dir", results)
    measure(*run)
    resumed, shown = _cpu(run, (*HARNESS, "stats", results))
    yield [f"CPU of a resume with nothing to do, {items:,} items", _beside(resumed, shown), f"`stats` {shown:.1f} s"]
    for receipt in results.glob("*/.*.receipt"):
        receipt.unlink()
    yield ["The same without its receipt", _beside(measure(*run).cpu, shown), f"`stats` {shown:.1f} s"]


def _cpu(*commands: Sequence[object]) -> list[float]:
    """The commands take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[measure(*command).cpu for command in commands] for _ in range(REPEATS)]
    return [median_low(seconds) for seconds in zip(*rounds, strict=True)]


def _beside(seconds: float, yardstick: float) -> str:
    return f"{seconds:.1f} s ({seconds / yardstick:.2f}x)"
