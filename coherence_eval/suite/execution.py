"""Running a suite: a thread for each provider, and the local models on the caller's own."""

import os
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path

from coherence_eval.config.options import changed
from coherence_eval.console import Console, say, speaking_of
from coherence_eval.engine.host import Host
from coherence_eval.engine.loop_thread import interrupted
from coherence_eval.engine.run import run_model
from coherence_eval.engine.spending import Spending
from coherence_eval.files import digest, make_folder
from coherence_eval.problems import FunctionFailed, RunStopped, UsageError, file_trouble, one_line
from coherence_eval.runners.keeper import Keeper
from coherence_eval.runners.registry import capabilities, runner_class
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.listing import update_listing
from coherence_eval.store.lock import Lock
from coherence_eval.suite.cell import Cell
from coherence_eval.suite.rehearsal import Rehearsal
from coherence_eval.suite.schedule import LOCAL, Schedule, Turn


class Execution:
    def __init__(self, cells: Sequence[Cell], rehearsal: Rehearsal, dialect: Dialect) -> None:
        self._cells, self._rehearsal, self._dialect = cells, rehearsal, dialect
        self._keeper, self._spending = Keeper(rehearsal.most_pictures()), Spending()
        self._is_capped = bool(changed(cells[0].options.caps))

    @contextmanager
    def alone(self, suite: Path) -> Iterator[None]:
        """A second copy of a capped suite would spend the cap again."""
        output_dir = self._cells[0].output_dir
        lock = Lock(output_dir / f".suite-{digest(os.path.realpath(suite))[:8]}.lock")
        if self._is_capped:
            make_folder(output_dir)
        with lock.held(output_dir, "wait for it") if self._is_capped else nullcontext():
            yield

    def run(self) -> None:
        """Leaves each cell its evaluation or its problem."""
        # Those of every cell, or the first to resume would spend what the later ones already have.
        for cell in self._cells if self._is_capped else ():
            for stored, prices in self._rehearsal.spent(cell):
                self._spending.include(stored.journal, prices)
        for cell in self._cells:
            _prepare(cell)
        cells = [cell for cell in self._cells if not cell.problem]
        while cells:
            spent, self._schedule = self._spending.tokens, Schedule(cells)
            # A batch reserves its worst case, so collecting it may make room for the runs that the cap stopped.
            may_make_room = self._is_capped and self._schedule.waits_for_batches
            self._serve_all()
            stopped = [cell for cell in cells if cell.evaluation and cell.evaluation.stopped and not cell.problem]
            cells = stopped if may_make_room and self._spending.tokens > spent else []

    def _serve_all(self) -> None:
        providers = [
            threading.Thread(target=copy_context().run, args=(self._serve_provider, queue), daemon=True)
            for queue in self._schedule.queues
            if queue != LOCAL
        ]
        try:
            for thread in providers:
                thread.start()
            self._serve(LOCAL, self._keeper)
            self._unload()
            _wait_for(providers)
        except BaseException:
            interrupted.set()
            self._schedule.clear()
            self._unload()
            _wait_for(providers)
            interrupted.clear()
            raise

    def _serve_provider(self, queue: str) -> None:
        with suppress(KeyboardInterrupt):
            self._serve(queue, None)

    def _serve(self, queue: str, keeper: Keeper | None) -> None:
        is_loaded, idle = (keeper.holds, self._unload) if keeper else (lambda _: False, lambda: None)
        while not interrupted.is_set() and (turn := self._schedule.take(queue, is_loaded, idle)):
            with speaking_of(turn.cell.name):
                self._take(turn, keeper)
                if self._schedule.finish(turn):
                    say(turn.cell.outcome)

    def _take(self, turn: Turn, keeper: Keeper | None) -> None:
        cell, options = turn.cell, turn.cell.options
        if turn.batches == "submits":
            options = replace(options, transport=replace(options.transport, no_wait=True))
        host = Host(self._spending, [model.flag_prefix for model in turn.models], keeper)
        try:
            cell.evaluation = run_model(
                cell.data, cell.member.spec, options, cell.layout, cell.reasking, self._dialect, host=host
            )
        except (UsageError, RunStopped) as error:
            cell.problem = str(error)
        except OSError as error:
            cell.problem = file_trouble(error)
        except (Exception, SystemExit) as error:
            cause = error.error if isinstance(error, FunctionFailed) else error
            Console().write("".join(traceback.format_exception(cause)))
            cell.problem = f"{one_line(repr(cause), 200)} (the traceback is on stderr)"

    def _unload(self) -> None:
        with suppress(Exception):  # Its replies are stored, and the other models must go on.
            self._keeper.release()


def _wait_for(threads: Sequence[threading.Thread]) -> None:
    # Not with join(): a signal that lands inside it marks the thread as ended, though it goes on asking.
    while not set(threads).isdisjoint(threading.enumerate()):
        time.sleep(0.02)


def _prepare(cell: Cell) -> None:
    if cell.problem:
        return
    listing = replace(cell.member.listing, step=cell.options.tracking.step)
    try:
        make_folder(cell.folder)
        update_listing(cell.folder, **{name: value for name, value in vars(listing).items() if value is not None})
    except OSError as error:
        cell.problem = file_trouble(error)
    for model in (model for model in cell.models if capabilities(model.spec).remote):
        runner_class(model)  # Two threads that import one SDK at once can each find it half made.
