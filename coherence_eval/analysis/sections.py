"""The headings that rows stand under, and which scores are the best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf

from coherence_eval.analysis.item_sets import by_items
from coherence_eval.analysis.names import judge_of
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import natural_order
from coherence_eval.store.run import Run

_STOPPED, _OTHER_ITEMS = "Stopped early", "On other items"
_OTHER_JUDGE = "Not comparable with the above: {}"


def by_judge(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of one task under each judge, since two judges do not score alike. The commonest judge is first."""
    judges: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        judges[judge_of(run)].append(run)
    return [judges[name] for name in sorted(judges, key=lambda name: (-len(judges[name]), name))]


def ranked_apart(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of one task that can be ranked against each other. Those that stopped early come last."""
    stopped, finished = ([run for run in runs if run.stopped_early == wanted] for wanted in (True, False))
    return [alike for judged in by_judge(finished) for alike in by_items(judged)] + [stopped] * bool(stopped)


class Sections:
    def __init__(self, tasks: Sequence[Sequence[Run]]) -> None:
        self._apart: dict[tuple[str, str], str] = {}
        self._on_other_items: set[tuple[str, str]] = set()
        for task in tasks:
            self._apart |= {(run.task, run.label): _STOPPED for run in task if run.stopped_early}
            for index, judged in enumerate(by_judge([run for run in task if not run.stopped_early])):
                self._set_apart(by_items(judged), _OTHER_JUDGE.format(judge_of(judged[0])) if index else "")

    def _set_apart(self, sets: list[list[Run]], judge: str) -> None:
        sizes = [len(alike[0].rows) for alike in sets]
        for index, alike in enumerate(sets):
            selection = f", selection {index + 1}" * (sizes.count(sizes[index]) > 1)
            items = f"{_OTHER_ITEMS} (n = {sizes[index]:,}{selection})" if index else ""
            keys = [(run.task, run.label) for run in alike]
            self._on_other_items.update(keys if items else ())
            self._apart |= dict.fromkeys(keys if judge or items else (), ". ".join(filter(None, (judge, items))))

    def is_on_other_items(self, run: Run) -> bool:
        return (run.task, run.label) in self._on_other_items

    def competes(self, run: Run) -> bool:
        return run.complete and (run.task, run.label) not in self._apart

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
