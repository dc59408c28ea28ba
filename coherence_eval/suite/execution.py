"""Running a suite: a thread for each provider, and the local models on the caller's own."""

import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace

from coherence_eval.config.options import changed
from coherence_eval.console import Console, say, speaking_of
from coherence_eval.engine.host import Host
from coherence_eval.engine.loop_thread import interrupted
from coherence_eval.engine.run import run_model
from coherence_eval.engine.spending import Spending
from coherence_eval.files import make_folder
from coherence_eval.problems import FunctionFailed, RunStopped, UsageError, one_line
from coherence_eval.runners.keeper import Keeper
from coherence_eval.runners.registry import capabilities, runner_class
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.journal import Journal
from coherence_eval.store.listing import update_listing
from coherence_eval.store.usage import Usage
from coherence_eval.suite.cell import Cell
from coherence_eval.suite.rehearsal import Rehearsal, is_made_by
from coherence_eval.suite.schedule import LOCAL, Schedule, Turn


class Execution:
    def __init__(self, cells: Sequence[Cell], rehearsal: Rehearsal, dialect: Dialect) -> None:
        self._dialect, self._keeper = dialect, Keeper(rehearsal.most_pictures())
        self._spending = _spent_earlier(cells, rehearsal, dialect)
        self._cells = [cell for cell in cells if not cell.problem]
        self._schedule = Schedule(self._cells)

    def run(self) -> None:
        """Leaves each cell its evaluation or its problem."""
        self._prepare()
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

    def _prepare(self) -> None:
        for cell in {cell.member: cell for cell in self._cells}.values():
            listing = replace(cell.member.listing, step=cell.options.tracking.step)
            make_folder(cell.folder)
            update_listing(cell.folder, **{name: value for name, value in vars(listing).items() if value is not None})
        for model in (model for cell in self._cells for model in cell.models if capabilities(model.spec).remote):
            runner_class(model)  # Two threads that import one SDK at once can each find it half made.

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
        if turn.submits_only:
            options = replace(options, transport=replace(options.transport, no_wait=True))
        host = Host(self._spending, [model.flag_prefix for model in turn.models], keeper)
        try:
            cell.evaluation = run_model(
                cell.data, cell.member.spec, options, cell.layout, cell.reasking, self._dialect, host=host
            )
        except (UsageError, RunStopped) as error:
            cell.problem = str(error)
        except OSError as error:
            cell.problem = f"{error.filename or 'a file'}: {error.strerror or error}: check the path and the disk"
        except (Exception, SystemExit) as error:
            cause = error.error if isinstance(error, FunctionFailed) else error
            Console().write("".join(traceback.format_exception(cause)))
            cell.problem = f"{one_line(repr(cause), 200)}, whose traceback is on stderr"

    def _unload(self) -> None:
        with suppress(Exception):  # Its replies are stored, and the other models must go on.
            self._keeper.release()


def _wait_for(threads: Sequence[threading.Thread]) -> None:
    for thread in threads:
        while thread.is_alive():
            thread.join(0.2)


def _spent_earlier(cells: Sequence[Cell], rehearsal: Rehearsal, dialect: Dialect) -> Spending:
    """By every cell, or the first to resume would spend what the later ones already have."""
    spending = Spending()
    for cell in (cell for cell in cells if cell in rehearsal and changed(cell.options.caps)):
        priced = [model for model in cell.models if Usage().cost(model.prices) is not None]
        for path, manifest in rehearsal.stored_files(cell):
            prices = next((model.prices for model in priced if is_made_by(manifest, model)), manifest.prices)
            with Journal(path, dialect) as journal:
                spending.include(journal, prices)
    return spending
