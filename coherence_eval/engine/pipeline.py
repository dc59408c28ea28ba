"""A run: its phases in turn, one model alive at a time, and then its summaries."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from coherence_eval import open_files
from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.rules import THINKING
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.config.roles import illustrator_model, judge_model
from coherence_eval.console import say
from coherence_eval.data.file_states import FileStates
from coherence_eval.engine.batches.checks import check_batch_flags, require_batch_api
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.host import Host
from coherence_eval.engine.illustration import illustration_stage
from coherence_eval.engine.layout import Place
from coherence_eval.engine.neighbour import fellows_of, neighbours_of
from coherence_eval.engine.official import under_official
from coherence_eval.engine.phase import run_phase
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.renames import reclaim
from coherence_eval.engine.resuming import (
    check_resumable,
    earlier_manifests,
    keep_answer_rules,
    keep_judge_rule,
    keep_picture_rule,
)
from coherence_eval.engine.settled_replies import keep_reask_rule
from coherence_eval.engine.split import Split
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stages import judge_stage
from coherence_eval.engine.stopping.portion import Portion
from coherence_eval.engine.summaries import write_summaries
from coherence_eval.engine.thinking_rule import keep_thinking_rule, retie_followers
from coherence_eval.engine.variant import Variant
from coherence_eval.problems import FunctionFailed, RunStopped, UsageError
from coherence_eval.runners.registry import check_model
from coherence_eval.store.run import Run
from coherence_eval.store.settings import differing_setting, refuse_other_settings


class Pipeline:
    """Holds the lock of every result file from before the first request to after the last summary."""

    def __init__(
        self, options: Options, benchmark: Benchmark[Any], budget: Budget | None = None, host: Host | None = None
    ) -> None:
        self._options, self._host = options, host
        self._budget = budget or Budget(options.caps, host.spending if host else None)
        self._judge, self._illustrator = judge_model(options), illustrator_model(options)
        self._variants: dict[Benchmark[Any], Variant] = {}
        self._locks = ExitStack()
        if self._judge and not benchmark.judge_metrics:
            raise UsageError(f"{benchmark.name} is scored without a judge: leave out --judge, or see `errors --judge`")
        if self._illustrator and not benchmark.interleaved:
            raise UsageError(f"{benchmark.name} has no pictures to draw: leave out --illustrator")
        for model in filter(None, (self._judge, self._illustrator)):
            self.check(model)
        self._judge_reasking = Reasking(options.judging.judge_reasks)
        if self._judge:
            self._judge, self._judge_reasking = under_official(
                self._judge, self._judge_reasking, benchmark.official, options.presets.given
            )
        check_batch_flags(options)
        self._store_verdicts: Callable[[list[Stage]], None] | None = None
        self._against: tuple[Model, Sequence[Run]] | None = None
        self._portion: Portion | None = None
        self._reaskings: dict[Stage, Reasking] = {}
        open_files.raise_limit()
        say(*options.overrides(), *benchmark.official.notes if benchmark.official else ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()

    @property
    def helpers(self) -> list[Model]:
        return list(filter(None, (self._illustrator, self._judge)))

    @property
    def stages(self) -> list[Stage]:
        return [stage for variant in self._variants.values() for stages in variant.phases for stage in stages]

    def check(self, model: Model) -> None:
        check_model(model)
        self._budget.require_prices(model)

    def add(self, split: Split, answers: Stage, place: Place) -> None:
        variant = self._variants.setdefault(split.benchmark, Variant(split.benchmark, place))
        variant.splits.append(split)
        variant.phases[0].append(self._locked(answers))

    def take_verdicts(self, judge: Model, store: Callable[[list[Stage]], None]) -> None:
        """For verdicts that were given elsewhere, in place of a judge's turn."""
        self._judge, self._store_verdicts = judge, store

    def stop_early(self, model: Model, baselines: Sequence[Run]) -> None:
        """For a run of one variant: end it once it is known how `model` compares with the one of these that fits."""
        self._against = model, baselines

    def ask(self, model: Model, reasking: Reasking) -> Callable[[list[Stage]], None]:
        def turn(stages: list[Stage]) -> None:
            if self._host and model.flag_prefix not in self._host.roles:
                return
            ruled = any(THINKING in benchmark.rules for benchmark in self._variants)
            # Once, since a later round would take this command's replies for an earlier release's.
            if stages[0] not in self._reaskings:
                self._reaskings[stages[0]] = keep_reask_rule(stages, reasking) if ruled else reasking
            keeper = self._host.keeper if self._host else None
            run_phase(stages, model, self._reaskings[stages[0]], self._budget, self._portion, keeper)

        return turn

    def run(self, answer: Callable[[list[Stage]], None], inputs: FileStates | None = None) -> Evaluation:
        """`inputs` is told of every picture that a record comes to depend on."""
        variants = self._variants.values()
        for variant in variants:
            self._prepare(variant)
        for stage in self.stages:
            stage.inputs = inputs
        turns: list[Callable[[list[Stage]], None]] = [partial(self._answer, answer)]
        if self._illustrator:
            turns.append(self.ask(self._illustrator, Reasking()))
        if self._judge:
            turns.append(self._store_verdicts or self.ask(self._judge, self._judge_reasking))
        phases = [[stage for variant in variants for stage in variant.phases[index]] for index in range(len(turns))]

        def take_turns(portion: Portion | None = None) -> None:
            self._portion = portion
            for turn, stages in zip(turns, phases, strict=True):
                turn(stages)

        work: Callable[[], None] = take_turns
        if self._against:
            from coherence_eval.engine.stopping.contest import Contest  # numpy is slow to import

            (model, baselines), (variant,) = self._against, variants
            models = [model, *self.helpers]
            work = partial(Contest(baselines, self._options, variant.splits, phases).run, take_turns, models)
        try:
            if self._judge and not self._store_verdicts:
                require_batch_api(self._judge, phases[-1])
            # Written first, so that a run killed before its judge began still shows as incomplete.
            for stage in (stage for stages in phases[1:] for stage in stages):
                stage.begin()
            work()
            if self._options.transport.cancel_batches:
                raise RunStopped("--cancel-batches sends no new requests: leave it out to continue")
        except RunStopped as reason:
            return replace(self._summarize(), stopped=str(reason))
        except BaseException as error:
            with suppress(Exception):
                if isinstance(error, UsageError | FunctionFailed):
                    _discard_unanswered(phases)
                self._summarize()
            raise
        return self._summarize()

    def _answer(self, answer: Callable[[list[Stage]], None], stages: list[Stage]) -> None:
        try:
            answer(stages)
        except RunStopped:
            self._retie()
            raise
        self._retie()

    def _retie(self) -> None:
        for variant in self._variants.values():
            held = {stage.path: stage.journal for stages in variant.phases for stage in stages}
            for split, answers in zip(variant.splits, variant.phases[0], strict=True):
                retie_followers(split, answers, held)

    def _locked(self, stage: Stage) -> Stage:
        self._locks.enter_context(stage.journal)
        return stage

    def _prepare(self, variant: Variant) -> None:
        """Open its later phases, and settle what each may reuse."""
        options, place, answers = self._options, variant.place, variant.phases[0]
        neighbours = neighbours_of(answers) if place.named_after_data or place.owns_folder else []
        keep_answer_rules(variant.benchmark, answers, neighbours, options.selection.rules_from)
        self._check_settings(variant)
        if place.named_after_data:
            reclaim({stage: split.entries for stage, split in zip(answers, variant.splits, strict=True)}, neighbours)
        for neighbour in fellows_of(answers) if place.owns_folder else ():
            if neighbour.counts:
                neighbour.refuse_other_dataset(answers[0].manifest)
        if model := self._illustrator:
            self._follow(variant, partial(illustration_stage, model=model, tag=options.illustrating.illustrator_tag))
            self._check_settings(variant)
        if judge := self._judge:
            stages = self._follow(variant, partial(judge_stage, model=judge, tag=options.judging.judge_tag))
            earlier = earlier_manifests(stages, neighbours_of(stages))
            keep_picture_rule(stages, earlier)
            self._judge = keep_judge_rule(judge, options, stages, earlier)
            self._check_settings(variant)
        for stage in (stage for stages in variant.phases for stage in stages):
            if stage.stored and not any(price is not None for price in vars(stage.manifest.prices).values()):
                stage.manifest = replace(stage.manifest, prices=stage.stored.prices)
            self._budget.include(stage.journal, stage.manifest.prices)

    def _follow(self, variant: Variant, make: Callable[[Split, Stage], Stage]) -> list[Stage]:
        variant.phases.append(
            [self._locked(make(*step)) for step in zip(variant.splits, variant.phases[-1], strict=True)]
        )
        keep_thinking_rule(variant.splits, *variant.phases[-2:])
        return variant.phases[-1]

    def _check_settings(self, variant: Variant) -> None:
        stages = variant.phases[-1]
        for stage, split in zip(stages, variant.splits, strict=True):
            check_resumable(stage, split.entries)
        for neighbour in fellows_of(stages) if variant.place.owns_folder else ():
            if differing_setting(neighbour.manifest, stages[0].manifest) and neighbour.counts:
                refuse_other_settings(neighbour.path, neighbour.manifest, stages[0].manifest)

    def _summarize(self) -> Evaluation:
        return write_summaries(list(self._variants.values()), self._options.engine)


def _discard_unanswered(phases: list[list[Stage]]) -> None:
    """Only phases of which nothing was answered: a domain that was not reached must still show as missing."""
    for stages in reversed(phases):
        if any(stage.journal.holds_answers for stage in stages):
            return
        for stage in stages:
            stage.discard()
