"""One model's turn: plan, load the model if anything is due, execute, and tidy up."""

import errno
import gc
import os
from contextlib import suppress
from functools import partial

from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.batches.checks import has_open_batches
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.endpoint_watch import EndpointWatch
from coherence_eval.engine.function_executor import FunctionExecutor
from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.picture_places import record_rule, under_stored_rule
from coherence_eval.engine.plan import Pending, Plan, Reasking
from coherence_eval.engine.progress import Progress
from coherence_eval.engine.stage import Stage
from coherence_eval.engine.stopping.portion import Portion
from coherence_eval.engine.stopping.refereed_function_executor import RefereedFunctionExecutor
from coherence_eval.engine.stopping.refereed_live_executor import RefereedLiveExecutor
from coherence_eval.problems import RunStopped
from coherence_eval.runners.keeper import Keeper
from coherence_eval.runners.registry import (
    address_of,
    capabilities,
    is_repeatable,
    open_runner,
    returns_pictures,
    uses_batch_api,
)
from coherence_eval.store.usage import Usage


def run_phase(
    stages: list[Stage],
    model: Model,
    reasking: Reasking,
    budget: Budget,
    portion: Portion | None = None,
    keeper: Keeper | None = None,
) -> None:
    """After any exception but a clean stop, the files are left as they were appended, which is always valid."""
    if is_repeatable(model):
        reasking = Reasking()
    try:
        for stage in stages:
            stage.begin()
        plan = Plan(stages, reasking, portion.items if portion else None)
        _compact(stages)
        if not portion or portion.items is None:
            _report(plan, model)
        if portion and portion.items is None:
            return
        if (pending := _to_ask(plan.pending, model, budget)) or has_open_batches(stages):
            _execute(pending, stages, model, reasking, budget, portion, keeper)
            _warn_of_refused_pictures(stages, model)
    except OSError as error:
        raise cannot_write(error) from None
    except RunStopped:
        _compact(stages)
        raise
    finally:
        budget.hold(Usage(), model.prices)
    _compact(stages)


def cannot_write(error: OSError) -> RunStopped:
    remedy = "raise ulimit -n" if error.errno in (errno.EMFILE, errno.ENFILE) else "free some space"
    return RunStopped(f"cannot write {error.filename or 'results'}: {error.strerror or error} ({remedy})")


def _to_ask(pending: list[Pending], model: Model, budget: Budget) -> list[Pending]:
    def is_held(item: Pending) -> bool:
        return item.key in item.stage.journal.batches.held_keys

    if model.transport.cancel_batches:
        return list(filter(is_held, pending))
    # Sending a run's failures again each time that it comes to collect would keep it from ever ending.
    leaves_failures = uses_batch_api(model) and budget.awaits_batches
    return [item for item in pending if not (leaves_failures and item.failed_before) or is_held(item)]


def _compact(stages: list[Stage]) -> None:
    for stage in stages:
        # On a full disk the appended file is valid as it is.
        with suppress(OSError):
            stage.journal.compact(stage.manifest.selected)


def reuse_note(replies: int, day: str, folder: str, other: str) -> str:
    return f"Reusing {replies:,} stored replies from {day}, in {folder}. To start afresh, use {other}."


def _report(plan: Plan, model: Model) -> None:
    if capabilities(model.spec).remote:
        say(f"{model.spec} is at {address_of(model)} ({model.address_source})")
    if reused := +plan.reused:
        day = min(stage.manifest.started or "" for stage in reused)
        folder = os.path.commonpath([stage.path.parent for stage in reused])
        other = (
            "another output"
            if any(stage.manifest.subfolder is None for stage in reused)
            else f"another {model.flag('tag')}"
        )
        say(reuse_note(reused.total(), day, folder, other))
    if plan.rescoring.moved:
        say(plan.rescoring)


def _warn_of_refused_pictures(stages: list[Stage], model: Model) -> None:
    """Tables show the judge's statuses, in which these leave no trace."""
    text = f"{model.spec} refused some pictures or blacked them out, so those answers are judged without them."
    for stage in (stage for stage in stages if stage.manifest.phase == "illustrate"):
        if any(stored.status == "refused" for stored in stage.journal.stored.values()):
            stage.amend(warnings=stage.manifest.warnings | {"refused_pictures": text})


def _execute(
    pending: list[Pending],
    stages: list[Stage],
    model: Model,
    reasking: Reasking,
    budget: Budget,
    portion: Portion | None,
    keeper: Keeper | None,
) -> None:
    can = capabilities(model.spec)
    is_capped = budget.applies_to(model) and not budget.others_in_flight
    if can.loads_weights and is_capped and (passed := budget.cap_passed_by(Usage(), model.prices)):
        raise RunStopped(f"{passed}: raise it to continue")  # Before the minutes that loading takes.
    if referee := portion.referee if portion else None:
        pending = sorted(pending, key=lambda item: referee.place(item.stage, item.key))
    if pending and not has_open_batches(stages):
        calls = sum(item.calls for item in pending)
        say(f"{model.spec}: {'at most ' * bool(referee)}{calls:,} requests for {len(pending):,} items")
    busy = dict.fromkeys(item.stage for item in pending)
    for stage in busy:
        stage.journal.open_files()
        if stage.manifest.phase == "illustrate" or returns_pictures(model):
            stage.journal.pictures.open()
    most_pictures = max((item.most_pictures for item in pending), default=0)
    has_chat_template = can.loads_weights and can.writes
    opener = keeper.open if keeper else open_runner
    runner = opener(under_stored_rule(model, stages) if has_chat_template else model, most_pictures)
    if has_chat_template:
        record_rule(stages, runner, most_pictures)
    for stage in busy if can.batched or can.loads_weights else ():
        # The pictures that are left to draw may have no inputs, unlike the earlier ones.
        earlier = () if can.writes else stage.manifest.not_applied
        stage.amend(not_applied=tuple(dict.fromkeys([*earlier, *runner.not_applied])))
    allowance = Allowance(budget, model, Usage.total(stage.journal.usage for stage in stages))
    total, manifest = sum(len(stage.manifest.selected) for stage in stages), stages[0].manifest
    stored = sum(len(stage.manifest.selected.keys() & stage.journal.stored.keys()) for stage in stages)
    live = partial(RefereedLiveExecutor, referee) if referee else LiveExecutor
    by_function = partial(RefereedFunctionExecutor, referee) if referee else FunctionExecutor
    with Progress(manifest.phase, total, stored if portion else total - len(pending), manifest.metrics) as progress:
        if can.remote:
            with EndpointWatch(runner, model, stages, allowance, progress) as watch:
                if uses_batch_api(model) or has_open_batches(stages):
                    from coherence_eval.engine.batches.executor import BatchExecutor  # slow to import

                    BatchExecutor(runner, model, reasking, allowance, progress, watch.observe, stages).run(pending)
                else:
                    live(runner, model, reasking, allowance, progress, watch.observe).run(pending)
        else:
            executor = by_function if can.batched else live
            executor(runner, model, reasking, allowance, progress).run(pending)
    if not can.remote:
        # The next phase's model may need this one's memory.
        del runner
        gc.collect()
