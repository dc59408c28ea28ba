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
    """Test whether models differ, with paired tests on the items that both were asked.

    With more than four runs, it prints a ranking instead of every pair.

    Example: coherence-eval compare results --baseline step-1000 --metric kendall --fail-if-worse

    Parameters
    ----------
    results
        Two or more result folders, or one folder that holds several runs. The default is ./results. A positive
        difference means that the second run scored higher.
    by
        Also test within each domain, difficulty or other grouping of the items. Use variant to test each model's
        variants against each other. You can repeat this option.
    baseline
        Compare each run only with this one. Give its path, or the tag or label of a run among the results.
    metric
        The metric that decides the closing sentence, the ranking and --fail-if-worse. The default is the first metric
        in the tables.
    fail_if_worse
        Exit with code 3 if a run is significantly worse than the baseline, and with code 1 if a run could not be
        tested.
    pairs
        Show every pair of runs and every metric, however many runs there are. The csv, tsv and json formats always do.
    common_items
        Count only the items that all the runs were asked, so that runs on different items can be ranked together.
    format
        The output format. The csv, tsv and json formats give differences on a scale of 0 to 1, or on the judge's own
        scale for a judged metric.
    output
        Write the tables to this file instead of printing them.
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
