"""Whether any run is worse than its baseline, or could not be tested."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from coherence_eval.analysis.comparison import Comparison, by_pair, compare_pair, overall, with_holm
from coherence_eval.analysis.findings import basis, gap, metric_title
from coherence_eval.analysis.names import judge_of
from coherence_eval.analysis.pairs import Pair, pairs_by_task, runs_of
from coherence_eval.analysis.ranking import LEAST_SHARE
from coherence_eval.analysis.shared_items import by_identity
from coherence_eval.analysis.titles import Titles
from coherence_eval.analysis.verdict_metric import chosen_metric
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.files import natural_order
from coherence_eval.problems import UsageError, several
from coherence_eval.store.decision import Decision
from coherence_eval.store.run import Run

_FEWEST_ITEMS = 6
"""With fewer, McNemar's test is within noise even if every item is lost."""


@dataclass
class Gate:
    """A line for each run that does not simply pass."""

    worse: list[str] = field(default_factory=list)
    untested: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_gate(pairs: Sequence[Pair], comparisons: Sequence[Comparison], metric_name: str | None) -> Gate:
    """Each pair is a baseline and a run."""
    gate, tests = Gate(), by_pair(comparisons)
    for task, own in pairs_by_task(pairs).items():
        titles, metric = Titles(runs_of(own)), chosen_metric(runs_of(own), metric_name)
        if metric is None:
            gate.untested.append(f"the runs of {task} share no scores: judge them with `coherence-eval score --judge`")
            continue
        if metric.lower_is_better is None:
            raise UsageError(f"neither a higher nor a lower {metric.name} is better: choose another --metric")
        at_worst = _at_worst(own, metric)
        for baseline, run in sorted(own, key=lambda pair: natural_order(pair[1].title)):
            test = overall(tests[id(baseline), id(run)], metric.name)
            name, theirs = f"{titles.of(run)} on {task}", titles.of(baseline)
            if test is None:
                remedy = "use the same data" if baseline.metrics and run.metrics else "judge both with `score --judge`"
                gate.untested.append(f"{name} shares no scored item with the baseline: {remedy}")
            elif judge_of(baseline) != judge_of(run):
                gate.untested.append(
                    f"{name} was not judged in the same way as the baseline: give both the same --judge"
                )
            elif loss := _loss(test):
                gate.worse.append(f"{titles.of(run)} is worse than {theirs} on {task}, in {metric_title(metric)}{loss}")
            elif stored_decision(test):
                continue
            elif obstacle := _obstacle(test, loses_at_worst=at_worst.get(id(run), True)):
                gate.untested.append(f"{name} {obstacle}")
            elif caveat := _caveat(test):
                gate.notes.append(f"{name} {caveat}")
    return gate


def stored_decision(test: Comparison) -> Decision | None:
    """That of the second run's early stop, if it was against the first run and on this metric."""
    decision = test.second.decision
    if not (decision and decision.is_reached and test.second.stopped_early) or test.first.stopped_early:
        return None
    # A decision holds only the baseline's name, which other results may have taken since.
    low, high = decision.interval
    fits = low - 1e-9 <= test.result.difference <= high + 1e-9 and len(test.first.rows) >= decision.population
    # Beside a run of the same tag, a label gains a detail in brackets.
    is_named = f"{test.first.label} (".startswith(f"{decision.baseline} (")
    return decision if fits and is_named and decision.metric == test.metric.name else None


def shares_too_few(test: Comparison) -> bool:
    return test.n < min(_FEWEST_ITEMS, max(len(test.first.rows), len(test.second.rows)))


def _loss(test: Comparison) -> str | None:
    if (decision := stored_decision(test)) and decision.verdict == "worse":
        return f", as its early stop decided after {decision.items:,} items"
    return f" by {gap(test)} {basis(test)}" if _is_loss(test) else None


def _obstacle(test: Comparison, *, loses_at_worst: bool) -> str | None:
    """Why finding no loss proves nothing."""
    baseline, run = test.first, test.second
    if baseline.stopped_early:
        return "has a baseline that stopped early: finish the baseline by running it without --against"
    if run.stopped_early:
        return f"stopped early, with no decision on this baseline and {test.metric.name}: finish it without --against"
    if (unseen := _unseen(baseline, run)) and loses_at_worst:
        items = several(unseen, "item")
        return f"could hide a loss in the {items} that it or the baseline never saw: finish the incomplete run"
    if test.n < LEAST_SHARE * (most := _most_scored(baseline, run, test.metric)):
        return f"could be compared on only {test.n:,} of {most:,} items: use the same data, and score all of it"
    if shares_too_few(test):
        return f"shares only {several(test.n, 'item')} with the baseline: use the same data and --limit"
    return None


def _caveat(test: Comparison) -> str | None:
    if _is_loss(replace(test, p_adjusted=test.result.p_value)):
        return f"is {gap(test)} behind, and passes only with the correction for testing several runs"
    if test.n < _FEWEST_ITEMS:
        return f"passes on only {several(test.n, 'item')}, which are too few to show a loss"
    if test.n < (items := max(len(test.first.rows), len(test.second.rows))):
        return f"passes on the {test.n:,} of {items:,} items that could be compared"
    return None


def _is_loss(test: Comparison) -> bool:
    return test.beyond_noise and test.direction < 0


def _at_worst(pairs: Sequence[Pair], metric: Metric) -> dict[int, bool]:
    """By each run's id, whether it would lose if every unseen item went the baseline's way. Empty without bounds."""
    if metric.limits is None or not any(_unseen(*pair) for pair in pairs):
        return {}
    worst, best = reversed(metric.limits) if metric.lower_is_better else metric.limits
    tests = {
        id(run): test
        for baseline, run in pairs
        for test in compare_pair(
            _filled(baseline, metric, best), _filled(run, metric, worst, _lost_rows(baseline, run)), [metric]
        )
    }
    return dict(zip(tests, map(_is_loss, with_holm(list(tests.values()))), strict=True))


def _filled(run: Run, metric: Metric, score: float, more: Sequence[Row] = ()) -> Run:
    def filled(row: Row) -> Row:
        return structs.replace(row, status="ok", scores=dict.fromkeys(metric.parts or [metric.name], score))

    files = [
        replace(file, rows=[filled(row) if row.status in UNSEEN else row for row in file.rows]) for file in run.files
    ]
    files[0].rows += map(filled, more)
    return replace(run, files=files)


def _lost_rows(baseline: Run, run: Run) -> list[Row]:
    """The baseline's items that a damaged line or an invalid row may have kept out of the run altogether."""
    if not any(file.damaged_lines or file.manifest.invalid_rows for file in run.files):
        return []
    wanted, present = by_identity(baseline, run)
    return [row for identity, row in wanted.items() if identity not in present]


def _selected_by_both(baseline: Run, run: Run) -> list[tuple[Row, Row]]:
    theirs, ours = by_identity(baseline, run)
    return [(theirs[identity], row) for identity, row in ours.items() if identity in theirs]


def _unseen(baseline: Run, run: Run) -> int:
    unseen = sum(any(row.status in UNSEEN for row in rows) for rows in _selected_by_both(baseline, run))
    return unseen + len(_lost_rows(baseline, run))


def _most_scored(baseline: Run, run: Run, metric: Metric) -> int:
    """The items that both saw and that either has the score for."""
    seen = (rows for rows in _selected_by_both(baseline, run) if not any(row.status in UNSEEN for row in rows))
    return sum(any(map(metric.values, rows)) for rows in seen)
