"""Which turn goes next. Each provider has a queue of its own, and all local models share one."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf
from typing import Literal

from coherence_eval.config.model import Model
from coherence_eval.runners.registry import address_of, capabilities, uses_batch_api
from coherence_eval.suite.cell import Cell

LOCAL = ""
"""The queue of the models that run here."""


@dataclass(frozen=True, eq=False)
class Turn:
    """The phases of a cell that go together."""

    cell: Cell
    queue: str
    models: tuple[Model, ...]
    batches: Literal["submits", "waits", None] = None
    """A turn that submits leaves its batches at the provider, so that all are sent before any is waited for."""

    @property
    def rank(self) -> int:
        return ("", "illustrator_", "judge_").index(self.models[0].flag_prefix)


class Schedule:
    def __init__(self, cells: Iterable[Cell]) -> None:
        self._left = {cell: _turns(cell) for cell in cells}
        """The turns of each cell that is not finished."""
        self.waits_for_batches = any(turn.batches for turns in self._left.values() for turn in turns)
        self._busy: set[Cell] = set()
        self._changed = threading.Condition()

    @property
    def queues(self) -> list[str]:
        return list(dict.fromkeys(turn.queue for turns in self._left.values() for turn in turns))

    def take(self, queue: str, is_loaded: Callable[[Model], bool], idle: Callable[[], None]) -> Turn | None:
        """Waits for one. None once the queue has no more. `idle` is called before a wait for other queues."""
        while True:
            with self._changed:
                ahead = [turn for turns in self._left.values() for turn in turns if turn.queue == queue]
                if turn := self._next(ahead, is_loaded):
                    self._busy.add(turn.cell)
                    return turn
                if not ahead:
                    return None
            if not any(is_loaded(model) for turn in ahead for model in turn.models):
                idle()
            with self._changed:
                self._changed.wait(0.2)

    def finish(self, turn: Turn) -> bool:
        """Returns whether its cell is finished too."""
        cell = turn.cell
        with self._changed:
            self._busy.remove(cell)
            later, stopped = self._left[cell][1:], cell.evaluation and cell.evaluation.stopped
            if turn.batches == "submits" and stopped and not cell.problem:
                self._left[cell] = [replace(turn, batches="waits"), *later]
            elif later and not (stopped or cell.problem):
                self._left[cell] = later
            else:
                del self._left[cell]
            self._changed.notify_all()
            return cell not in self._left

    def clear(self) -> None:
        """Hand out no more turns."""
        with self._changed:
            self._left = {cell: turns[:1] for cell, turns in self._left.items() if cell in self._busy}
            self._changed.notify_all()

    def _next(self, ahead: list[Turn], is_loaded: Callable[[Model], bool]) -> Turn | None:
        # Two entries of one benchmark may share their result files.
        locked = {folder for cell in self._busy for folder in cell.folders.values()}
        first_turns = (turn for turn in ahead if turn is self._left[turn.cell][0])
        ready = [turn for turn in first_turns if locked.isdisjoint(turn.cell.folders.values())]
        if not ready or ready[0].queue != LOCAL:
            # A wait holds the queue, so it follows every other turn that does not depend on it.
            first_rank = min((turn.rank for turn in ahead if turn.batches != "waits"), default=inf)
            waits = sorted((turn for turn in ready if turn.rank < first_rank), key=lambda turn: turn.rank)
            return next(iter([turn for turn in ready if turn.batches != "waits"] or waits), None)
        # A local judge waits for every answer that it will judge, so that it loads only once.
        earliest = min(turn.rank for turn in ahead)
        first = {turn for turn in ahead if turn.rank == earliest}
        if loaded := [turn for turn in ready if is_loaded(turn.models[0])]:
            return loaded[0]
        must_wait = any(is_loaded(turn.models[0]) for turn in first) or (earliest and not first.issubset(ready))
        return None if must_wait else next((turn for turn in ready if turn in first), None)


def _queue(model: Model) -> str:
    return address_of(model).rstrip("/").lower() if capabilities(model.spec).remote else LOCAL


def _turns(cell: Cell) -> list[Turn]:
    models = cell.models
    if cell.options.stopping.against:
        # An early stop takes each round of items through every phase.
        return [Turn(cell, min(map(_queue, models)), tuple(models))]
    waits = not cell.options.transport.no_wait and not cell.options.transport.cancel_batches

    def together(model: Model) -> str:
        """Only live phases at one provider are. A local model is loaded for all its cells, and so has its own turn."""
        return model.flag_prefix if _queue(model) == LOCAL or uses_batch_api(model) else _queue(model)

    groups = (tuple(group) for _, group in groupby(models, together))
    return [
        Turn(cell, _queue(group[0]), group, "submits" if waits and uses_batch_api(group[0]) else None)
        for group in groups
    ]
