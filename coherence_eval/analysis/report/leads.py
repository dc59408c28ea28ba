"""Whether each lead is beyond noise, by the tests and in the words of `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from coherence_eval.analysis.comparison import Comparison, by_pair, compare_pair, compare_pairs, with_holm
from coherence_eval.analysis.comparison_tables import is_many
from coherence_eval.analysis.findings import verdict
from coherence_eval.analysis.ranking import comparable_sets, rank
from coherence_eval.analysis.ranking_tables import closing
from coherence_eval.analysis.sections import by_judge
from coherence_eval.analysis.titles import Titles
from coherence_eval.analysis.verdict_metric import chosen_metric
from coherence_eval.benchmarks.base import Metric
from coherence_eval.console import progress
from coherence_eval.store.run import Run

_TESTS = "Leads are tested on the items that both runs saw, as the compare command tests them."
_MANY_TESTS = (
    " The best run's p-values allow for picking the best."
    " The others allow for testing all {:,} pairs, as under compare --pairs."
)


@dataclass(frozen=True)
class Lead:
    sentence: str
    beyond_noise: bool


_CLOSE_TO_BEST = Lead("It cannot be told from the best.", beyond_noise=False)


class Leads:
    """Among the runs of one task, judged or not, since `compare` corrects its p-values for all their pairs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._titles, self._leads = Titles(runs), dict[frozenset[str], Lead]()
        self._closings: dict[str, str] = {}
        self._close_to_best: set[str] = set()
        pairs = list(combinations(runs, 2))
        self._is_many = is_many(pairs)
        self.note = _TESTS + _MANY_TESTS.format(len(pairs)) * self._is_many
        if not self._is_many:
            for own in by_pair(compare_pairs(pairs)).values():
                self._add(own[0], own)
            return
        # Only the first metric is tested, since each has a correction of its own.
        metrics = ((pair, chosen_metric(pair, None)) for pair in progress(pairs, "comparing", "pair"))
        for test in with_holm([test for pair, metric in metrics if metric for test in compare_pair(*pair, [metric])]):
            self._add(test)
        for judged in by_judge(runs):
            if (metric := chosen_metric(judged, None)) and metric.lower_is_better is not None:
                self._add_rankings(judged, metric)

    def between(self, one: Run, other: Run) -> Lead | None:
        return self._leads.get(frozenset((one.label, other.label)))

    def of(self, run: Run, below: Sequence[Run]) -> list[Lead]:
        """Over each of the runs below it or, among many, over the next."""
        leads = (self.between(run, other) for other in (below[:1] if self._is_many else below))
        return [_CLOSE_TO_BEST] * (run.label in self._close_to_best) + list(filter(None, leads))

    def closings(self, runs: Sequence[Run]) -> list[str]:
        """The sentence that ends the ranking of many runs."""
        return [self._closings[run.label] for run in runs if run.label in self._closings]

    def _add_rankings(self, runs: Sequence[Run], metric: Metric) -> None:
        for alike in comparable_sets(runs, metric)[0]:
            standings = rank(alike, metric)
            self._closings[standings[0].run.label] = closing(standings, metric, self._titles)
            for standing in standings:
                self._add(standing.against_best)
            self._close_to_best.update(one.run.label for one in standings if one.against_best and one.may_be_best)

    def _add(self, test: Comparison | None, others: Sequence[Comparison] = ()) -> None:
        if test:
            # Such a lead differs from the gap between the two scores, and may even be the lower row's.
            is_partial = test.n < max(len(test.first.rows), len(test.second.rows))
            scope = "On the items that both have a score for: " * is_partial
            lead = Lead(scope + verdict(test, others, self._titles), test.beyond_noise)
            self._leads[frozenset((test.first.label, test.second.label))] = lead
