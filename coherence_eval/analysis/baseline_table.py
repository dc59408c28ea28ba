"""Many runs against one baseline: one line a run."""

from collections import defaultdict
from collections.abc import Sequence

from coherence_eval.analysis.comparison import Comparison, by_pair, overall
from coherence_eval.analysis.findings import disagreeing, metric_title, signed
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.gate import shares_too_few, stored_decision
from coherence_eval.analysis.item_sets import by_items
from coherence_eval.analysis.merged_notes import merged_footnotes, merged_notes
from coherence_eval.analysis.names import judge_of
from coherence_eval.analysis.pairs import Pair
from coherence_eval.analysis.ranking import by_name, scored_items
from coherence_eval.analysis.ranking_tables import score_cells
from coherence_eval.analysis.tables import show_interval
from coherence_eval.analysis.titles import Titles
from coherence_eval.benchmarks.base import Metric
from coherence_eval.store.run import Run

_WITHIN_NOISE, _WITHIN_MARGIN, _UNTESTED = "within noise", "within its margin", "not tested"


def baseline_table(task: str, pairs: Sequence[Pair], comparisons: Sequence[Comparison], metric: Metric) -> Table:
    """The pairs all have one baseline."""
    baseline, runs, tests = pairs[0][0], by_name([run for _, run in pairs]), by_pair(comparisons)
    titles, has_groups = Titles([baseline, *runs]), any(one.grouping for one in comparisons)
    header = ["Model", "Result", "n", metric.label, "Difference", "95% interval", "p (Holm)"]
    header += ["Groups beyond noise"] * has_groups
    rows = [
        [titles.marked(baseline), "baseline", str(scored_items(baseline, metric)), score_cells(baseline, metric)[0]]
    ]
    results: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        own = tests[id(baseline), id(run)]
        test = overall(own, metric.name)
        results[result := _result(test)].append(run)
        rows.append([titles.marked(run), result, str(test.n if test else 0), score_cells(run, metric)[0]])
        if test:
            groups = (one for one in own if one.grouping and one.metric.name == metric.name and one.beyond_noise)
            p_value = "-" if test.stopped_early else f"{test.p_adjusted:.2g}"
            rows[-1] += [signed(test), show_interval(metric, test.result.interval), p_value]
            rows[-1] += [", ".join(f"{one.group} {signed(one)}" for one in groups)] * has_groups
    sentences = [f"Against {titles.of(baseline)} on {metric_title(metric)}: {_counts(results, titles)}."]
    if split := [run for run in runs if disagreeing(tests[id(baseline), id(run)])]:
        sentences.append(f"The official metrics disagree on {titles.listed(split)}: --pairs shows both.")
    if titles.marks.mixed:
        sentences.append("They ran under different protocols, so this does not compare the models alone.")
    lines = merged_notes([baseline, *runs], pairs, titles)
    if len(by_items([baseline, *runs])) > 1:
        lines.append("The runs are on different items, so compare their differences and not their scores.")
    if any(run.stopped_early for run in runs):
        lines.append(
            "A run that stopped early shows its stored decision, if that was made for this baseline and metric."
        )
    return Table(
        f"{task}, against {titles.of(baseline)}. Each difference is on the n items that both saw",
        header,
        [row + [""] * (len(header) - len(row)) for row in rows],
        [*lines, " ".join(sentences)],
        text_columns=2,
        footnotes=merged_footnotes([baseline, *runs], titles),
    )


def _result(test: Comparison | None) -> str:
    if test and (decision := stored_decision(test)):
        return _WITHIN_MARGIN if decision.verdict == "within_margin" else decision.verdict
    if test is None or test.stopped_early or judge_of(test.first) != judge_of(test.second):
        return _UNTESTED
    if not test.beyond_noise:
        return _UNTESTED if shares_too_few(test) else _WITHIN_NOISE
    up, down = ("higher", "lower") if test.metric.lower_is_better is None else ("better", "worse")
    return up if test.direction > 0 else down


def _counts(results: dict[str, list[Run]], titles: Titles) -> str:
    def count(result: str, runs: list[Run]) -> str:
        start = f"{len(runs)} {'is' if len(runs) == 1 else 'are'} {result}"
        if result in (_WITHIN_NOISE, _WITHIN_MARGIN, _UNTESTED):
            return start
        return f"{start} beyond noise ({titles.listed(runs)})"

    order = ("worse", "better", "lower", "higher", _WITHIN_NOISE, _WITHIN_MARGIN, _UNTESTED)
    return "; ".join(count(result, results[result]) for result in order if result in results)
