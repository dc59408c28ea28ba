"""A ranking as tables: one line a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from coherence_eval.analysis.findings import basis, gap, metric_title, signed
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.merged_notes import merged_footnotes, merged_notes
from coherence_eval.analysis.names import judge_of
from coherence_eval.analysis.ranking import Standing, by_name, comparable_sets, in_order, rank, score_of, scored_items
from coherence_eval.analysis.sections import by_judge
from coherence_eval.analysis.tables import group_label, show_interval
from coherence_eval.analysis.titles import Titles
from coherence_eval.analysis.verdict_metric import chosen_metric, common_metrics, official_metrics
from coherence_eval.benchmarks.base import UNSEEN, Metric, split
from coherence_eval.problems import several
from coherence_eval.store.own_figures import leaderboard_of
from coherence_eval.store.run import Run

_MAY_BE_BEST = "*"
_TESTS = f"{_MAY_BE_BEST} cannot be told from the best. The p-values allow for picking the best; the intervals do not."
_UNSEEN = "An item that a run never saw is left out of its test."
_COMMON_ITEMS = "Runs on other items are set apart: --common-items ranks them all on the items that all saw."


def ranking_tables(runs: Sequence[Run], by: Sequence[str], metric_name: str | None) -> list[Table]:
    """For the runs of one task. Those of each judge stand apart, and the commonest judge's close the output."""
    tables: list[Table] = []
    judges = by_judge(runs)
    for alike in reversed(judges):
        judge = judge_of(alike[0])
        named = f", {judge if len(judges) > 1 else 'judged'}" if judge else ""
        if metric := chosen_metric(alike, metric_name):
            tables += _tables(runs[0].task + named, alike, metric, by)
        else:
            note = "These answers have no scores yet: run `coherence-eval score RESULTS --judge MODEL`."
            tables.append(Table(runs[0].task, ["Not ranked"], [[run.title] for run in by_name(alike)], [note]))
    return tables


def score_cells(run: Run, metric: Metric) -> list[str]:
    score = score_of(run, metric)
    return [metric.show(score.mean), show_interval(metric, score.interval)]


def _tables(task: str, runs: Sequence[Run], metric: Metric, by: Sequence[str]) -> Iterator[Table]:
    titles = Titles(runs)
    if metric.lower_is_better is None:
        sentence = f"Neither a higher nor a lower {metric.label} is better, so these runs are not ranked."
        yield _unranked(f"{task}, by name", [(run, "") for run in by_name(runs)], metric, titles, [sentence])
        return
    sets, apart = comparable_sets(runs, metric)
    on_other_items = len(sets) > 1 or any(reason in ("other items", "too few items") for _, reason in apart)
    advice = [_COMMON_ITEMS] * on_other_items
    if not sets:
        sentence = "No two of these runs can be ranked together. --baseline or --pairs compares them two at a time."
        yield _unranked(f"{task}, not ranked", apart, metric, titles, [*advice, sentence])
    # The main ranking comes last, so that its sentence closes the output.
    for index, alike in enumerate(sorted(sets, key=lambda alike: (len(alike), len(alike[0].rows))), 1):
        is_main, standings = index == len(sets), rank(alike, metric)
        titles = Titles([*alike, *(run for run, _ in apart * is_main)])
        title = f"{task}, ranked by {metric_title(metric)}" + f" on {len(alike[0].rows):,} items" * (len(sets) > 1)
        for grouping in dict.fromkeys(by):
            if rows := list(_group_rows(standings, metric, grouping, titles)):
                yield _group_table(f"{task}, the best in each {grouping}", grouping, rows, standings, metric, titles)
        yield _ranked(title, standings, apart * is_main, metric, titles, advice * is_main)


def _ranked(
    title: str,
    standings: Sequence[Standing],
    apart: Sequence[tuple[Run, str]],
    metric: Metric,
    titles: Titles,
    advice: Sequence[str],
) -> Table:
    header = ["Rank", "Model", "n", metric.label, "95% interval", "From the best", "95% interval", "p (adjusted)"]
    rows = [
        [f"{one.rank} {_MAY_BE_BEST * one.may_be_best}".strip(), *_cells(one.run, metric, titles), *_test_cells(one)]
        for one in standings
    ]
    rows += [["-", *_cells(run, metric, titles), reason, "", ""] for run, reason in apart]
    ranked = [one.run for one in standings]
    runs = [*ranked, *(run for run, _ in apart)]
    pairs = [(test.first, test.second) for one in standings if (test := one.against_best)]
    lines = merged_notes(runs, pairs, titles)
    if any(row.status in UNSEEN for run in ranked for row in run.rows):
        lines.append(
            _UNSEEN + " It counts as 0 in the run's score." * (not metric.optional and not metric.lower_is_better)
        )
    lines += [
        f"The leaderboard ranks by {column.metric.label}, which `stats` shows. This table ranks by the mean over items."
        for column in leaderboard_of(ranked).columns
        if column.ranks
    ]
    lines += [*advice, closing(standings, metric, titles)]
    return Table(title, header, rows, lines, text_columns=2, footnotes=[_TESTS, *merged_footnotes(runs, titles)])


def _unranked(
    title: str, apart: Sequence[tuple[Run, str]], metric: Metric, titles: Titles, sentences: Sequence[str]
) -> Table:
    runs, has_reasons = [run for run, _ in apart], any(reason for _, reason in apart)
    header = ["Model", "n", metric.label, "95% interval", *["Reason"] * has_reasons]
    rows = [[*_cells(run, metric, titles), *[reason] * has_reasons] for run, reason in apart]
    lines = [*merged_notes(runs, [], titles), *sentences]
    return Table(title, header, rows, lines, footnotes=merged_footnotes(runs, titles))


def _cells(run: Run, metric: Metric, titles: Titles) -> list[str]:
    count = scored_items(run, metric)
    n = str(count) if count == len(run.rows) else f"{count} of {len(run.rows)}"
    return [titles.marked(run), n, *score_cells(run, metric)]


def _test_cells(standing: Standing) -> list[str]:
    if (test := standing.against_best) is None:
        return ["best" if standing.rank == 1 else "not tested", "", ""]
    return [signed(test), show_interval(test.metric, test.result.interval), f"{test.p_adjusted:.2g}"]


def closing(standings: Sequence[Standing], metric: Metric, titles: Titles) -> str:
    top = [one.run for one in standings if one.rank == 1]
    close = [one.run for one in standings if one.rank > 1 and one.may_be_best]
    verb = "is best" if len(top) == 1 else "are level and best"
    lead = f"{titles.listed(top)} {verb} on {metric_title(metric)}, at {metric.show(score_of(top[0], metric).mean)}"
    if len(top) == len(standings):
        sentences = [f"All {len(top)} runs are level on {metric_title(metric)}: no difference beyond noise."]
    elif close:
        whom = "it" if len(top) == 1 else "them"
        others = f"{several(len(close), 'other run')} cannot be told from {whom}"
        sentences = [f"{lead}, but that may be chance: {others} ({titles.listed(close)})."]
    else:
        nearest = standings[len(top)].against_best
        assert nearest
        sentences = [
            f"{lead}: the lead over every other run is beyond noise, and is {gap(nearest)} over "
            f"{titles.of(nearest.second)} {basis(nearest)}."
        ]
    sentences += _disagreement([one.run for one in standings], metric, titles)
    if len({one.run.protocol for one in standings}) > 1:
        sentences.append("They ran under different protocols, so this does not compare the models alone.")
    return " ".join(sentences)


def _disagreement(runs: Sequence[Run], ranked_by: Metric, titles: Titles) -> list[str]:
    """Where no run is best on all the official metrics."""
    official = [metric for metric in common_metrics(runs) if metric.name in official_metrics(runs[0])]
    tops = {metric: [run for place, run in in_order(runs, metric) if place == 1] for metric in official}
    if len(tops) < 2 or set.intersection(*({id(run) for run in top} for top in tops.values())):
        return []
    bests = (
        f"{titles.listed(top)} {'is' if len(top) == 1 else 'are'} best on {metric.label}"
        for metric, top in tops.items()
        if metric.name != ranked_by.name
    )
    return [f"The official metrics disagree: {', and '.join(bests)}."]


def _group_rows(standings: Sequence[Standing], metric: Metric, grouping: str, titles: Titles) -> Iterator[list[str]]:
    runs = {one.run.label: one.run for one in standings}
    first = standings[0].run
    for group, rows in split(first.rows, grouping, first.column_order).items():
        if within := rank([_in_group(run, grouping, group) for run in runs.values()], metric):
            best, tied = within[0].run, sum(one.rank == 1 for one in within) - 1
            place = next((str(one.rank) for one in within if one.run.label == first.label), "-")
            yield [
                group_label(group),
                titles.marked(runs[best.label]) + f" and {tied} more" * bool(tied),
                str(len(rows)),
                *score_cells(best, metric),
                f"{sum(one.may_be_best for one in within)} of {len(within)}",
                place,
            ]


def _group_table(
    title: str, grouping: str, rows: list[list[str]], standings: Sequence[Standing], metric: Metric, titles: Titles
) -> Table:
    leader = f"Rank of {titles.of(standings[0].run)}"
    header = [group_label(grouping), "Best", "n", metric.label, "95% interval", "May be best", leader]
    footnotes = merged_footnotes([one.run for one in standings], titles)
    return Table(title, header, rows, text_columns=2, footnotes=footnotes)


def _in_group(run: Run, grouping: str, group: str) -> Run:
    files = [replace(file, rows=[row for row in file.rows if row.groups.get(grouping) == group]) for file in run.files]
    return replace(run, files=files)
