"""A run against a baseline: what is asked when, and what is recorded at the end."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from coherence_eval.benchmarks.base import Metric
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.console import say
from coherence_eval.engine.batches.checks import has_open_batches
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stopping.baseline import baseline_rows, choose_baseline, choose_metric, other_differences
from coherence_eval.engine.stopping.pairing import Pairing
from coherence_eval.engine.stopping.portion import Portion
from coherence_eval.engine.stopping.referee import Referee
from coherence_eval.engine.stopping.same_items import require_same_items
from coherence_eval.problems import RunStopped, UsageError
from coherence_eval.runners.registry import capabilities, uses_batch_api
from coherence_eval.store.run import Run

_FIRST_ROUND, _FIRST_SLOW_ROUND, _ROUNDS_PER_DOUBLING = 32, 64, 3


class Contest:
    def __init__(
        self, runs: Sequence[Run], options: Options, splits: Sequence[Split], phases: Sequence[list[Stage]]
    ) -> None:
        """Refuses an incomparable baseline, and writes nothing."""
        self._phases, self._stages = phases, [stage for stages in phases for stage in stages]
        metrics = phases[-1][0].manifest.metrics
        if not metrics or any(stage.manifest.needs_judge for stage in phases[-1]):
            raise UsageError("--against needs a score for every item, which requires a judge here: add --judge")
        self._baseline = baseline = choose_baseline(runs, phases)
        metric = choose_metric(options.stopping.metric, metrics, baseline)
        pairing = Pairing(metric, baseline_rows(baseline, phases[0], metric), options.sampling.seed)
        self._referee = Referee(pairing, phases, _margin(options.stopping.margin, metric, pairing.span))
        if not require_same_items(baseline, splits, phases[0]):
            say(f"Note: {baseline.label} used a different prompt, so its items were matched by id and right answer.")
        say(*other_differences(baseline, phases))

    def run(self, ask: Callable[[Portion], None], models: Sequence[Model]) -> None:
        """`ask` takes a portion through every phase. Raises `RunStopped` unless it ends with a verdict."""
        try:
            self._decide(ask, models)
        except BaseException:
            with suppress(OSError):
                self._record()
            raise
        try:
            self._record()
        except OSError as error:
            raise RunStopped(f"cannot write the decision: {error.strerror} (free some space)") from None

    def _decide(self, ask: Callable[[Portion], None], models: Sequence[Model]) -> None:
        referee, had_batches = self._referee, has_open_batches(self._stages)
        try:
            ask(Portion())
            referee.look()
            if not referee.decided:
                # The earlier rounds must stay settled while a batch of a later one is open.
                referee.reopen_failures(lasting_too=not had_batches)
                self._go_on(ask, models)
            if referee.decided and had_batches:
                # They may hold items beyond the verdict, which are collected and scored but not asked for again.
                ask(Portion(set()))
                ask(Portion())
        except RunStopped:
            # A stop may have discarded replies, or have come after the last one that was needed.
            referee.look_afresh()
            if has_open_batches(self._stages) or referee.wants_more:
                raise
        if referee.blocked_by and not referee.decided:
            raise RunStopped(
                f"no verdict yet, since item {referee.blocked_by.key} failed and the test takes the items in order: "
                "fix that and run again, or leave out --against"
            )
        if not referee.decided:
            decision = referee.decision(self._baseline.label)
            raise RunStopped(
                f"no verdict, since {decision.unpaired:,} of the {decision.items:,} items tested have failed or lack a "
                "score: fix that and run again"
            )

    def _record(self) -> None:
        """Write the decision into the manifests. A phase that has a record of every item is not cut short."""
        decision, tested = self._referee.decision(self._baseline.label), defaultdict(list)
        for row in self._referee.order[: decision.items]:
            tested[row.source].append(row.key)
        for stages in self._phases:
            spared = any(stage.manifest.selected.keys() - stage.journal.stored.keys() for stage in stages)
            stopped = spared and decision.is_reached and decision.items < decision.population
            for stage in stages:
                keys = tuple(tested[stage.manifest.source]) if stopped else None
                stage.amend(decision=decision if stages is self._phases[-1] else None, tested=keys)

    def _go_on(self, ask: Callable[[Portion], None], models: Sequence[Model]) -> None:
        referee, total = self._referee, len(self._referee.order)
        batched = has_open_batches(self._stages) or any(map(uses_batch_api, models))
        if len(self._phases) == 1 and not batched:
            ask(Portion(set(referee.unasked(total)), referee))
            referee.look()
            return
        # Each round waits for a batch, or loads a model again.
        slow = batched or not all(capabilities(model.spec).remote for model in models)
        for number in count():
            end = _FIRST_SLOW_ROUND << number if slow else round(_FIRST_ROUND * 2 ** (number / _ROUNDS_PER_DOUBLING))
            if (end := min(end, total)) > referee.reached:
                say(f"No verdict yet: this round goes to item {end:,} of {total:,}.")
                ask(Portion(set(referee.unasked(end))))
                referee.look()
            if not referee.wants_more or referee.reached < end:
                return


def _margin(points: float | None, metric: Metric, span: float) -> float:
    """On the scale of the stored scores. A point is one as the tables print it."""
    scale = 100 if metric.percent else 1
    if points and points >= span * scale:
        raise UsageError(
            f"--margin {points:g} covers the whole range of {metric.name}: give fewer than {span * scale:g} points"
        )
    return (points or 0) / scale
