"""The Python API."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from coherence_eval.cli.arguments import read_presets
from coherence_eval.config.options import Checked, Options, validated
from coherence_eval.console import quietly
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.layout import standard_layout
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.run import run_model
from coherence_eval.files import Json
from coherence_eval.problems import FunctionFailed, UsageError
from coherence_eval.runners.registry import function_spec
from coherence_eval.store.discovery import scored, tell_apart
from coherence_eval.store.run import Run
from coherence_eval.trackers import track, warn_if_missing
from coherence_eval.upstream.published_harness import PublishedHarness
from coherence_eval.upstream.results import load_runs

Results = str | Path | Evaluation | Run


@dataclass(frozen=True)
class _Command(Checked):
    model: str | None = None
    output_dir: Path = Path("results")
    tag: str | None = None
    reasks: int = 0


def evaluate(
    data: str | Path,
    model: str | Callable[..., Any] | None = None,
    *,
    output_dir: str | Path | None = None,
    tag: str | None = None,
    reasks: int | None = None,
    config: str | Path | Sequence[str | Path] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Evaluation:
    """What `coherence-eval run` does. The keywords are its flags, with underscores, and `api_key`.

    The model, the judge and the illustrator may each be a function from a list of conversations to a list of replies.
    `against` is a path, or what `evaluate` or `load_results` returned.
    """
    files = [config] if isinstance(config, str | os.PathLike) else config or ()
    presets = read_presets([Path(file).expanduser() for file in files])
    named = {"model": model, "output_dir": output_dir, "tag": tag, "reasks": reasks}
    given: Json = presets.under_variables() | {name: value for name, value in named.items() if value is not None}
    given |= options
    baselines = None
    if not isinstance(given.get("against"), str | os.PathLike | None):
        baselines = _runs_in([given.pop("against")])
    functions = {role: given[role] for role in ("model", "judge", "illustrator") if callable(given.get(role))}
    given |= {role: function_spec(function) for role, function in functions.items()}
    if given.get("tag") is not None:
        given["tag"] = str(given["tag"])  # A training step is a natural tag.
    presets = replace(presets, given=frozenset(name for name, value in given.items() if value is not None))
    command = validated(_Command, {name: given.pop(name) for name in named if name in given})
    if command.model is None:
        raise UsageError("name the model, as the second argument or in a config file")
    chosen = replace(Options.from_keywords(**given), functions=functions, presets=presets)
    layout, reasking = standard_layout(command.output_dir, command.tag), Reasking(command.reasks)
    try:
        with quietly(quiet):
            warn_if_missing(chosen.tracking)
            evaluation = run_model(
                Path(data), command.model, chosen, layout, reasking, PublishedHarness(), baselines=baselines
            )
            track(evaluation, chosen.tracking)
            return evaluation
    except FunctionFailed as failed:
        error = failed.error
    # Outside the handler, so that the traceback is the function's alone.
    raise error


def load_results(*paths: str | Path) -> list[Run]:
    """The runs in these result files and folders, ours or the published harness's."""
    return scored(load_runs(*map(Path, paths)))


def compare(
    *paths: Results | Sequence[Results],
    by: str | Sequence[str] = (),
    baseline: Results | Sequence[Results] | None = None,
    metric: str | None = None,
) -> list[dict[str, Any]]:
    """The rows of `coherence-eval compare --format json`, for paths or what `evaluate` and `load_results` return.

    `baseline` is any of those, or a tag or label among them. `metric` adds the rows of one that is no headline.
    """
    from coherence_eval.analysis.comparison import compare_runs
    from coherence_eval.analysis.pairs import split_baseline

    runs, baselines = _runs_in(paths), list[Run]()
    if baseline is not None:
        runs, baselines = split_baseline(runs, baseline if isinstance(baseline, str) else _runs_in([baseline]))
    comparisons = compare_runs(runs, [by] if isinstance(by, str) else by, baselines=baselines, metric=metric)
    return [comparison.record() for comparison in comparisons]


def _runs_in(results: Iterable[Any]) -> list[Run]:
    runs: list[Run] = []
    for in_memory, group in groupby(_flattened(results), lambda part: isinstance(part, Run)):
        parts: list[Any] = list(group)
        runs += map(replace, parts) if in_memory else load_results(*parts)
    return tell_apart(runs)


def _flattened(results: Iterable[Any]) -> Iterator[str | os.PathLike[str] | Run]:
    for one in results:
        if isinstance(one, str | os.PathLike | Run):
            yield one
        elif isinstance(one, Evaluation | list | tuple):
            yield from _flattened(one.runs if isinstance(one, Evaluation) else one)
        else:
            raise UsageError(f"cannot compare a {type(one).__name__}: give paths, or what evaluate returns")
