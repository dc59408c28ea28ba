"""One model's turn: find what is pending, load the model if it is needed, run the loop, tidy up."""

import asyncio
import gc
import os
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.budget import Budget
from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.plan import Pending, Reasking, find_pending
from coherence_eval.engine.progress import Progress
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import RunStopped
from coherence_eval.runners.registry import is_repeatable, open_runner
from coherence_eval.store.usage import Usage


def run_phase(stages: list[Stage], model: Model, reasking: Reasking, budget: Budget) -> None:
    if is_repeatable(model):
        reasking = Reasking()
    try:
        for stage in stages:
            stage.manifest.write(stage.path)
            stage.journal.begin()
        if pending := find_pending(stages, reasking):
            _execute(pending, stages, model, reasking, budget)
    except OSError as error:
        raise RunStopped(f"cannot write {error.filename or 'results'}: {error.strerror} (free some space)") from None
    finally:
        for stage in stages:
            # On a full disk the appended file is valid as it is.
            with suppress(OSError):
                stage.journal.compact(stage.manifest.selected)


def _execute(pending: list[Pending], stages: list[Stage], model: Model, reasking: Reasking, budget: Budget) -> None:
    calls = sum(item.calls for item in pending)
    if calls:
        print(f"{model.spec}: {calls:,} requests for {len(pending):,} items", file=sys.stderr)
    runner = open_runner(model, max(item.most_pictures for item in pending)) if calls else None
    allowance = Allowance(budget, model, Usage.total(stage.journal.earlier_usage for stage in stages))
    total = sum(len(stage.manifest.selected) for stage in stages)
    with Progress(stages[0].manifest.phase, total, total - len(pending), stages[0].manifest.metrics) as progress:
        _run_interruptibly(LiveExecutor(runner, model, reasking, allowance, progress.add).run(pending))
    # The next phase's model may need this one's memory.
    del runner
    gc.collect()


def _run_interruptibly(work: Coroutine[Any, Any, None]) -> None:
    """On a thread of its own, so that Ctrl-C never lands inside a write and a notebook's loop is no obstacle."""
    loop = asyncio.new_event_loop()
    # Picture work is CPU-bound; more threads only add memory.
    loop.set_default_executor(ThreadPoolExecutor(min(16, (os.cpu_count() or 1) + 1)))
    task = loop.create_task(work)

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):
            loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(drive)
        try:
            while not wait([finished], timeout=0.2).done:
                pass
        except KeyboardInterrupt:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
            raise
    finished.result()
