"""Crossing a suite's models with its benchmarks. A mistake in the file is refused here, before anything runs."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.registry import BUILT_IN, benchmark_class, every_option, options_of
from coherence_eval.config.options import Checked, Options, Tracking, validated
from coherence_eval.config.presets import VARIABLES, Presets, environment
from coherence_eval.engine.plan import Reasking
from coherence_eval.files import Json, absolute
from coherence_eval.problems import UsageError, suggestion, within
from coherence_eval.runners.registry import capabilities
from coherence_eval.suite.access import ACCESS_KEYS, access_of
from coherence_eval.suite.cell import Cell
from coherence_eval.suite.file import ROLES, Entry, SuiteFile, beside, overlaid
from coherence_eval.suite.models import Member, located, members_of

_BENCHMARK_OPTIONS = frozenset(option.name for option in fields(every_option()))


@dataclass(frozen=True)
class _Reasks(Checked):
    reasks: int = 0


@dataclass(frozen=True)
class _Column:
    heading: str
    spec: str
    values: Json
    unused: frozenset[str]
    """The options that this benchmark has no use for."""


def cells_of(suite: SuiteFile, output_dir: Path | None, flags: Json) -> list[Cell]:
    """Model by model. `flags` are options from the command line, which beat the file's."""
    output_dir = absolute(output_dir or suite.defaults.get("output_dir") or Path("results"))
    columns = [_column(suite, *pair) for pair in zip(suite.benchmarks, _headings(suite.benchmarks), strict=True)]
    for entry in (Entry(f"{suite.path}, [defaults]", suite.defaults), *suite.models):
        for name in (name for name in entry.values if all(name in column.unused for column in columns)):
            raise UsageError(f"{entry.place}: {name} applies to none of these benchmarks: leave it out")
    members = members_of(suite, output_dir)
    cells = [_cell(suite, member, column, output_dir, flags) for member in members for column in columns]
    _refuse_shared_points(cells)
    return cells


def _refuse_shared_points(cells: list[Cell]) -> None:
    members: dict[Tracking, Member] = {}
    for cell in (cell for cell in cells if cell.options.tracking.tracker_run):
        if (other := members.setdefault(cell.options.tracking, cell.member)) is not cell.member:
            raise UsageError(
                f"{cell.member.place}: {other.tag} and {cell.member.tag} would log to one tracker_run at one step: "
                "give each its own step or tracker_run"
            )


def _headings(entries: list[Entry]) -> list[str]:
    """Entries of one benchmark are told apart by the options in which they differ."""

    def heading(entry: Entry) -> str:
        alike = [other.values for other in entries if other.values["name"] == entry.values["name"]]
        differing = {key: value for key, value in entry.values.items() if any(one.get(key) != value for one in alike)}
        details = (value.name if isinstance(value, Path) else f"{key}={value}" for key, value in differing.items())
        return " ".join([entry.values["name"].rpartition(":")[2], *details])

    headings = list(map(heading, entries))
    counts = Counter(headings)
    return [name if counts[name] == 1 else f"{name} ({n})" for n, name in enumerate(headings, start=1)]


def _column(suite: SuiteFile, entry: Entry, heading: str) -> _Column:
    values = dict(entry.values)
    spec = values.pop("name")
    with within(entry.place):
        file, _, name = spec.rpartition(":")
        if not file and spec.lower() not in BUILT_IN and (advice := suggestion(spec, BUILT_IN)):
            raise UsageError(f"unknown benchmark '{spec}': {advice}")
        spec = f"{beside(suite.path, file)}:{name}" if file.endswith(".py") else spec
        unused = _unused_by(benchmark_class(spec))
        for key in (key for key in values if key in unused):
            raise UsageError(f"{key} does not apply to {spec}: leave it out")
        if not (values.get("data") or suite.defaults.get("data")):
            raise UsageError('add data = "...", a data file or folder, relative to this file')
    return _Column(heading, spec, values, unused)


def _unused_by(benchmark: type[Benchmark[Any]]) -> frozenset[str]:
    # A user's own benchmark may declare its metrics only once it is made.
    has_role = {"judge": benchmark.judge is not Benchmark.judge, "illustrator": benchmark.interleaved}
    return _BENCHMARK_OPTIONS.difference(options_of(benchmark)).union(role for role in has_role if not has_role[role])


def _cell(suite: SuiteFile, member: Member, column: _Column, output_dir: Path, flags: Json) -> Cell:
    shared = overlaid(suite.defaults, column.values)
    written = {name: value for name, value in (shared | member.values).items() if name not in column.unused}
    data, specs = written["data"], {"model": member.spec}
    for name in ("data", "output_dir", "group", *ACCESS_KEYS):
        written.pop(name, None)
    with within(f"{member.place} ({member.tag} on {column.heading})"):
        specs |= {role: located(suite.path, written[role]) for role in ROLES if written.get(role)}
        given = written | dict.fromkeys(ROLES) | specs | _variables(column.unused) | flags | {"benchmark": column.spec}
        has_batches = any(capabilities(specs.get(role, "")).batch_api for role in ("model", "judge"))
        if "batch" not in member.values and not has_batches:
            given |= {"batch": False, "no_wait": False}
        del given["model"]
        presets = Presets(written, dict.fromkeys(written, suite.path), frozenset(given))
        reasking = Reasking(validated(_Reasks, {"reasks": given.pop("reasks", 0)}).reasks)
        options = replace(Options.from_keywords(**given), presets=presets, answering=member.spec)
        validated(every_option(), options.variant)
    cell = Cell(member, column.heading, data, output_dir, options, reasking)
    try:
        cell.options = replace(options, access=access_of(suite.path, specs, shared, member.values))
    except UsageError as error:
        cell.problem = str(error)
    return cell


def _variables(unused: frozenset[str]) -> Json:
    names = (name for name in VARIABLES if name not in ACCESS_KEYS and name not in unused)
    return {name: value for name in names if (value := environment(*VARIABLES[name]))}
