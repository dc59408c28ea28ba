"""What `compare` shows to a reader: the pairs of a few runs, and one line a run for many."""

from collections import defaultdict
from collections.abc import Sequence

from coherence_eval.analysis.baseline_table import baseline_table
from coherence_eval.analysis.comparison import Comparison, by_pair, compare_pairs, overall
from coherence_eval.analysis.findings import signed, verdict
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.merged_notes import mismatch_notes
from coherence_eval.analysis.pairs import Pair, pairs_by_task, runs_of
from coherence_eval.analysis.ranking_tables import ranking_tables
from coherence_eval.analysis.setting_differences import setting_notes
from coherence_eval.analysis.tables import notes, show_interval
from coherence_eval.analysis.titles import Titles
from coherence_eval.analysis.verdict_metric import chosen_metric, common_metrics, named_metric
from coherence_eval.store.summary import stop_notes

_A_FEW = 4
_AFTER_A_STOP = "These intervals and p-values do not allow for an early stop. The decision in its summary.json does."


def comparison_tables(
    pairs: Sequence[Pair],
    by: Sequence[str],
    metric: str | None,
    *,
    every_pair: bool = False,
    comparisons: Sequence[Comparison] | None = None,
) -> list[Table]:
    """`comparisons` are those with a baseline. Without one, only the pairs that are shown are tested."""
    tables = []
    for task, own in pairs_by_task(pairs).items():
        runs, is_brief = runs_of(own), is_many(own) and not every_pair
        name = metric if named_metric(common_metrics(runs), metric) else None
        if is_brief and comparisons is None:
            tables += ranking_tables(runs, by, name) if common_metrics(runs) else []
            continue
        found = compare_pairs(own, by, name) if comparisons is None else [c for c in comparisons if c.task == task]
        if found:
            tables += _baseline_tables(task, own, found, name) if is_brief else [_pair_table(task, own, found, name)]
    return tables


def is_many(pairs: Sequence[Pair]) -> bool:
    """Whether one task's pairs are too many to read. Variants are different tests, and have no ranking."""
    runs = runs_of(pairs)
    return len(runs) > _A_FEW and len({run.task for run in runs}) == 1


def _baseline_tables(
    task: str, pairs: Sequence[Pair], comparisons: Sequence[Comparison], metric_name: str | None
) -> list[Table]:
    """A baseline has one run of a task for each of its judges."""
    baselines: dict[int, list[Pair]] = defaultdict(list)
    for pair in pairs:
        baselines[id(pair[0])].append(pair)
    metric = chosen_metric(runs_of(pairs), metric_name)
    return [baseline_table(task, own, comparisons, metric) for own in baselines.values() if metric]


def _pair_table(task: str, pairs: Sequence[Pair], comparisons: Sequence[Comparison], metric_name: str | None) -> Table:
    runs, tests = runs_of(pairs), by_pair(comparisons)
    titles = Titles(runs)
    header = ["First", "Second", "Metric", "Group", "n", "Difference", "95% interval", "p", "p (Holm)"]
    rows = [
        [
            titles.marked(one.first),
            titles.marked(one.second),
            one.metric.label,
            one.group,
            str(one.n),
            signed(one),
            show_interval(one.metric, one.result.interval),
            f"{one.result.p_value:.2g}",
            f"{one.p_adjusted:.2g}",
        ]
        for one in comparisons
    ]
    metric = named_metric(common_metrics(runs), metric_name) or comparisons[0].metric
    lines, verdicts = [*notes(runs), *setting_notes(runs, titles), *mismatch_notes(pairs, titles)], []
    for first, second in pairs:
        if test := overall(own := tests[id(first), id(second)], metric.name):
            verdicts.append(verdict(test, own, titles))
        else:
            lines.append(f"{titles.listed([first, second])} share no item with a score on {metric.label}.")
    footnotes = stop_notes(runs) + [_AFTER_A_STOP] * any(run.stopped_early for run in runs) + titles.marks.notes
    title = f"{task}, on the items that both models saw"
    return Table(title, header, rows, lines + verdicts, text_columns=4, footnotes=footnotes)
