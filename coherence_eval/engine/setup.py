"""From a run's options to its variants and their models. Nothing is written yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options, Stopping, changed, flag
from coherence_eval.config.roles import answering_model
from coherence_eval.console import say
from coherence_eval.data.implied import with_implied_options
from coherence_eval.engine.layout import Layout
from coherence_eval.engine.official import under_official
from coherence_eval.engine.own_pictures import with_own_pictures
from coherence_eval.engine.plan import Reasking
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import is_greedy
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import find_runs
from coherence_eval.store.run import Run


@dataclass(frozen=True)
class Setup:
    options: Options
    asked: dict[Benchmark[Any], tuple[Model, Reasking]]
    """For each variant, since the authors' settings differ between them."""
    baselines: Sequence[Run] | None


def set_up(
    data: Path,
    spec: str,
    options: Options,
    layout: Layout,
    reasking: Reasking,
    dialect: Dialect,
    benchmarks: Sequence[Benchmark[Any]] = (),
    baselines: Sequence[Run] | None = None,
) -> Setup:
    options = with_implied_options(replace(options, answering=spec), data)
    options = with_own_pictures(options, answering_model(options, spec), data, layout)
    benchmarks = benchmarks or open_benchmarks(options.selection.benchmark, options.variant)
    baselines = _baselines(options.stopping, baselines, len(benchmarks), dialect)
    model, given = answering_model(options, spec), options.presets.given
    asked = {one: under_official(model, reasking, one.official, given) for one in benchmarks}
    if (official := benchmarks[0].official) and not (official.answering or options.judging.judge):
        say("Note: --official has no effect without --judge, since these authors publish only their judging.")
    if (repeating := benchmarks[0].repeating_flag) and is_greedy(asked[benchmarks[0]][0]):
        raise UsageError(f"{repeating} would repeat one greedy reply: set --temperature, such as 0.7")
    return Setup(options, asked, baselines)


def _baselines(
    stopping: Stopping, given: Sequence[Run] | None, variants: int, dialect: Dialect
) -> Sequence[Run] | None:
    if given is None and stopping.against is None:
        if needless := " and ".join(map(flag, changed(stopping))):
            raise UsageError(f"there is no baseline for {needless}: add --against RESULTS, or leave that out")
        return None
    if variants > 1:
        raise UsageError(
            f"--against decides on one variant, and these options ask for {variants}: run each variant separately"
        )
    return find_runs([stopping.against], dialect) if stopping.against else given
