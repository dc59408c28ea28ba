"""The headings that rows stand under, and which scores are the best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf

from coherence_eval.analysis.item_sets import by_items
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import natural_order
from coherence_eval.store.run import Run

_STOPPED, _OTHER_ITEMS = "Stopped early", "On other items"


def ranked_apart(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of one task that can be ranked against each other. Those that stopped early come last."""
    stopped = [run for run in runs if run.stopped_early]
    return by_items([run for run in runs if not run.stopped_early]) + [stopped] * bool(stopped)


class Sections:
    def __init__(self, tasks: Sequence[Sequence[Run]]) -> None:
        self._apart: dict[tuple[str, str], str] = {}
        for task in tasks:
            sets = ranked_apart(task)
            sizes = [len(alike[0].rows) for alike in sets]
            for index, alike in enumerate(sets):
                selection = f", selection {index + 1}" * (sizes.count(sizes[index]) > 1)
                heading = _STOPPED if alike[0].stopped_early else f"{_OTHER_ITEMS} (n = {sizes[index]:,}{selection})"
                if index or heading == _STOPPED:
                    self._apart |= {(run.task, run.label): heading for run in alike}

    def is_on_other_items(self, run: Run) -> bool:
        return (run.task, run.label) in self._apart and not run.stopped_early

    def competes(self, run: Run) -> bool:
        return run.complete and not self.is_on_other_items(run)

    def apart(self, runs: Sequence[Run]) -> str:
        """The heading of a row, if all of its runs are set apart."""
        headings = {self._apart.get((run.task, run.label), "") for run in runs}
        if "" in headings:
            return ""
        return headings.pop() if len(headings) == 1 else _OTHER_ITEMS

    def arrange(self, rows: Mapping[str, Sequence[Run]]) -> list[tuple[str, list[str]]]:
        """Each heading with the keys of its rows, which keep their order: the models' groups, then those set apart."""
        groups: dict[str, list[str]] = defaultdict(list)
        apart: dict[str, list[str]] = defaultdict(list)
        for key, runs in rows.items():
            (apart[heading] if (heading := self.apart(runs)) else groups[runs[0].listing.group.strip()]).append(key)

        def order(group: str) -> tuple[bool, float, object]:
            places = (place for key in groups[group] if (place := rows[key][0].listing.place) is not None)
            return not group, min(places, default=inf), natural_order(group)

        rest = "Other models" if len(groups) > 1 else ""
        return [*((group or rest, groups[group]) for group in sorted(groups, key=order)), *apart.items()]


def merit(metric: Metric, value: float | None) -> float:
    """A sort key under which the best score comes first, and a missing one last."""
    return inf if value is None else round(value if metric.lower_is_better else -value, 12)


def best_places(metric: Metric, values: Mapping[int, float | None]) -> dict[int, int]:
    """1 for the rows with the best value and 2 for those with the next. Values that print alike are tied."""
    if metric.lower_is_better is None:
        return {}
    printed = {row: float(metric.show(value).rstrip("%")) for row, value in values.items() if value is not None}
    best = sorted(set(printed.values()), reverse=not metric.lower_is_better)[:2]
    return {row: best.index(value) + 1 for row, value in printed.items() if value in best}
