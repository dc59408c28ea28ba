"""The compare command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from coherence_eval.cli.arguments import Format
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE, WORSE
from coherence_eval.console import say
from coherence_eval.problems import UsageError

_Switch = Annotated[bool, Parameter(negative=())]
_ON_COMMON_ITEMS = "Only the items that all the runs saw are counted, so these are not scores on the whole selection."


def compare(
    *results: Path,
    by: tuple[str, ...] = (),
    baseline: str | None = None,
    metric: str | None = None,
    fail_if_worse: _Switch = False,
    pairs: _Switch = False,
    common_items: _Switch = False,
    format: Format = "text",
    output: Path | None = None,
) -> int:
    """Paired tests between models, on the items that both saw. More than four runs are ranked.

    Example: coherence-eval compare results --baseline step-1000 --metric kendall --fail-if-worse

    Parameters
    ----------
    results
        Two or more result folders, or one that holds several. A positive difference means that the second is higher.
    by
        Also test within each domain, difficulty or other grouping; or variant, for each model's variants against each
        other. May be given several times.
    baseline
        Compare each run with this one only: a path, or a tag or label among the results.
    metric
        The metric of the closing sentence, the ranking and --fail-if-worse. The first of the tables, unless given.
    fail_if_worse
        Exit with 3 if a run is worse than the baseline beyond noise, and with 1 if a run could not be tested.
    pairs
        Show every pair and metric, however many runs there are. csv, tsv and json always do.
    common_items
        Count only the items that all the runs saw, so that runs on different items can be ranked together.
    format
        csv, tsv and json give differences on a scale of 0 to 1, or a judge's own.
    output
        Write to this file instead of printing.
    """
    from coherence_eval.analysis.comparison import NOTHING_IN_COMMON, compare_pairs, record_parts
    from coherence_eval.analysis.comparison_tables import comparison_tables
    from coherence_eval.analysis.gate import check_gate
    from coherence_eval.analysis.pairs import (
        choose_pairs,
        lacking_tasks,
        pairs_by_task,
        pairs_on_common_items,
        runs_of,
        split_baseline,
        without_baseline,
    )
    from coherence_eval.analysis.verdict_metric import require_metric
    from coherence_eval.cli.printing import emit
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    if fail_if_worse and baseline is None:
        raise UsageError("--fail-if-worse needs a run to compare with: add --baseline RUN")
    if fail_if_worse and common_items:
        raise UsageError("--common-items could hide a loss from --fail-if-worse: leave one of them out")
    runs = scored(load_runs(*results or [Path("results")]))
    runs, baselines = (runs, []) if baseline is None else split_baseline(runs, baseline)
    chosen = choose_pairs(runs, by, baselines)
    left_out = without_baseline(runs, chosen) if baselines else []
    chosen = pairs_on_common_items(chosen) if common_items else chosen
    require_metric(map(runs_of, pairs_by_task(chosen).values()), metric)

    for_programs = format in ("csv", "tsv", "json")
    found = compare_pairs(chosen, by, metric) if for_programs or baselines else None
    tables = [] if for_programs else comparison_tables(chosen, by, metric, every_pair=pairs, comparisons=found)
    if not (found or tables):
        raise UsageError(NOTHING_IN_COMMON)
    if common_items:
        tables = [replace(table, footnotes=[_ON_COMMON_ITEMS, *table.footnotes]) for table in tables]
    gate = check_gate(chosen, found, metric) if found and fail_if_worse else None
    emit(format, output, tables, *record_parts(found if found and for_programs else [], in_columns=format != "json"))
    say(*(f"Note: {line}." for line in lacking_tasks(runs, baselines)))
    if gate is None:
        say(*(f"Note: {line}." for line in left_out))
        return COMPLETE
    untested = [*left_out, *gate.untested]
    say(*(f"Note: {line}." for line in gate.notes), *(f"not tested: {line}" for line in untested))
    say(*(f"worse: {line}" for line in gate.worse))
    return WORSE if gate.worse else INCOMPLETE if untested else COMPLETE
