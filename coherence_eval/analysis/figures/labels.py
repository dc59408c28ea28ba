"""The names, marks and notes of a figure's runs."""

from collections.abc import Sequence

from coherence_eval.analysis.item_sets import by_items
from coherence_eval.analysis.names import titles
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.console import say
from coherence_eval.problems import several
from coherence_eval.store.run import Run


class Labels:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs, self._protocols = runs, ProtocolMarks(runs)
        self._titles = titles(runs)
        # The items of most runs are the usual ones, even where a few runs have more.
        self._usual = max(by_items(runs), key=len)
        self._on_other_items = {run.label for run in runs} - {run.label for run in self._usual}

    def of(self, run: Run) -> str:
        return _joined(self._titles[run.label], self.marks(run))

    def marks(self, run: Run) -> str:
        """All that `of` adds to a run's name."""
        return _joined(run.mark and f"({run.mark})", self._protocols.of(run), self._size(run))

    @property
    def items(self) -> str:
        others = " Runs with their own n cover other items, so they are not comparable." * bool(self._on_other_items)
        return f"n = {several(len(self._usual[0].rows), 'item')}.{others}"

    @property
    def notes(self) -> list[str]:
        stopped = "Runs that stopped early are biased by the stop, and are not official scores."
        return self._protocols.notes + [stopped] * any(run.stopped_early for run in self._runs)

    def left_out(self, runs: Sequence[Run], reason: str) -> list[str]:
        """A note for the figure, which the user is told too."""
        if not runs:
            return []
        note = f"Left out {reason}: {'; '.join(map(self.of, runs))}."
        say(f"Note: {note}")
        return [note]

    def _size(self, run: Run) -> str:
        return f"(n = {len(run.rows):,})" if run.label in self._on_other_items else ""


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))
