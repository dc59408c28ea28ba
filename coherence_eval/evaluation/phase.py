"""One model's turn: find what is pending, load the model if it is needed, run the loop, tidy up."""

import asyncio
import gc
import os
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from tqdm import tqdm

from coherence_eval.benchmarks.base import Metric
from coherence_eval.evaluation.budget import Allowance, Budget
from coherence_eval.evaluation.loop import Loop
from coherence_eval.evaluation.records import Usage
from coherence_eval.evaluation.work import Pending, Reasking, Sheet, find_pending
from coherence_eval.options import Json, Model
from coherence_eval.problems import RunStopped
from coherence_eval.runners.registry import is_repeatable, open_runner


def run_phase(sheets: list[Sheet], model: Model, reasking: Reasking, budget: Budget) -> None:
    if is_repeatable(model):
        reasking = Reasking()
    try:
        for sheet in sheets:
            sheet.manifest.write(sheet.path)
            sheet.journal.begin()
        if pending := find_pending(sheets, reasking):
            _buy(pending, sheets, model, reasking, budget)
    except OSError as error:
        raise RunStopped(f"cannot write {error.filename or 'results'}: {error.strerror} (free some space)") from None
    finally:
        for sheet in sheets:
            # On a full disk the appended file is valid as it is.
            with suppress(OSError):
                sheet.journal.compact(sheet.manifest.selected)


def _buy(pending: list[Pending], sheets: list[Sheet], model: Model, reasking: Reasking, budget: Budget) -> None:
    calls = sum(item.calls for item in pending)
    if calls:
        print(f"{model.spec}: {calls:,} requests for {len(pending):,} items", file=sys.stderr)
    runner = open_runner(model, max(item.most_pictures for item in pending)) if calls else None
    allowance = Allowance(budget, model, Usage.total(sheet.journal.earlier_usage for sheet in sheets))
    total = sum(len(sheet.manifest.selected) for sheet in sheets)
    with _Progress(sheets[0].manifest.phase, total, total - len(pending), sheets[0].manifest.metrics) as progress:
        _run_interruptibly(Loop(runner, model, reasking, allowance, progress.add).run(pending))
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


class _Progress:
    """A bar with the scores of the items finished since it appeared."""

    def __init__(self, name: str, total: int, done: int, metrics: tuple[Metric, ...]) -> None:
        self._metrics = [metric for metric in metrics if metric.headline][:2]
        self._sums = {metric.name: [0.0, 0] for metric in self._metrics}
        self._failed = 0
        self._bar = tqdm(
            desc=name, total=total, initial=done, unit="item", mininterval=0.2 if sys.stderr.isatty() else 15
        )

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def add(self, record: Json) -> None:
        self._failed += record["status"] == "failed"
        shown = []
        for metric in self._metrics:
            tally = self._sums[metric.name]
            if metric.name in record["scores"]:
                tally[:] = tally[0] + record["scores"][metric.name], tally[1] + 1
            if tally[1]:
                shown.append(f"{metric.label} {metric.show(tally[0] / tally[1])}")
        self._bar.set_postfix_str(", ".join(shown + [f"{self._failed} failed"] * bool(self._failed)), refresh=False)
        self._bar.update()
