"""The items of one task, under each of its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.analysis.item_finder import ItemFinder
from coherence_eval.analysis.item_sets import Identity, item_identity
from coherence_eval.analysis.metric_choice import shared_metrics
from coherence_eval.analysis.report.answer import Answer, answer_of
from coherence_eval.analysis.report.outcomes import Grading, Outcome
from coherence_eval.analysis.report.rounds import Exchange
from coherence_eval.analysis.stored_verdicts import Verdicts, every_analysis
from coherence_eval.analysis.tables import by_task
from coherence_eval.benchmarks.base import Row
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

_LONGEST_TITLE = 200
_JUDGED_TASK = "coherence"
"""The only task whose misses a judge explains."""


@dataclass(frozen=True)
class Case:
    """One item, with the answer of each run that has it."""

    title: str
    answers: list[Answer | None]


@dataclass(frozen=True)
class Entry:
    """What stays in memory of a case."""

    title: str
    outcomes: list[Outcome | None]
    pictures: int | None
    """The number of an article's placeholders."""
    alike: int
    """The most runs that gave one and the same wrong answer."""

    @classmethod
    def of(cls, case: Case) -> "Entry":
        answers = list(filter(None, case.answers))
        expected = (one.expected for answer in answers for one in answer.rounds)
        wrong = ([one.parsed for one in answer.rounds] for answer in answers if answer.outcome.good is False)
        return cls(
            " ".join(case.title[:_LONGEST_TITLE].split()),
            [answer.outcome if answer else None for answer in case.answers],
            next((len(one) for one in expected if isinstance(one, list)), None),
            max(Counter(repr(parsed) for parsed in wrong if any(parsed)).values(), default=0),
        )


class Task:
    def __init__(self, runs: Sequence[Run], verdicts: Mapping[str, Sequence[Verdicts]]) -> None:
        """`verdicts` are by the run's label. The first judge of each run gives its error types."""
        self.runs, self.identity = runs, item_identity(runs)
        self.verdicts = [verdicts.get(run.label, ()) for run in runs]
        self.grading = Grading([metric for metric in shared_metrics(runs) if metric.headline])
        self._rows = [{self.identity(row): (file, row) for file in run.files for row in file.rows} for run in runs]
        self.items = {identity: row for rows in self._rows for identity, (_, row) in rows.items()}
        self.entries: dict[Identity, Entry] = {}
        """Filled by `cases`."""

    def cases(self, data: Path | None, images_root: Path | None) -> Iterator[Case]:
        """In the order of `items`."""
        # A run on an old rule has candidates of its own.
        places = [
            (*(file.manifest.data for file in run.files), run.label if run.old_rules else "") for run in self.runs
        ]
        by_place = dict(zip(places, self.runs, strict=True))
        finders = {place: ItemFinder(run, data, images_root) for place, run in by_place.items()}
        if all(finder.dataset is None for finder in finders.values()):
            say(f"{self.runs[0].task}: no dataset at hand, so items show no pictures; name it with --data")
        for identity in self.items:
            case = self._case(identity, [finders[place] for place in places])
            self.entries[identity] = Entry.of(case)
            yield case

    def _case(self, identity: Identity, finders: Sequence[ItemFinder]) -> Case:
        held = [rows.get(identity) for rows in self._rows]
        rows = {finder: one[1] for finder, one in zip(finders, held, strict=True) if one}
        rows |= {finder: self.items[identity] for finder in finders if finder not in rows}
        items = {finder: item for finder, row in rows.items() if (item := finder.find(row.source, row.key))}
        shown = {finder: tuple(finder.benchmark.show(item, None)) for finder, item in items.items() if finder.benchmark}
        answers: list[Answer | None] = []
        title = next((item.title for item in items.values()), "")
        for index, (own, one) in enumerate(zip(finders, held, strict=True)):
            if one is None:
                answers.append(None)
                continue
            # A run of the published harness names no data, and borrows another run's.
            finder, (file, row) = own if own in items else next(iter(items), own), one
            final = _record(file, row)
            answered = (file.phases[0].record(row.key) or {}) if file.before else final
            exchange = Exchange(file.manifest, answered, final, finder.benchmark, items.get(finder))
            answers.append(answer_of(file, row, exchange, shown.get(finder, ()), self.grading, self.verdicts[index]))
            title = title or str(answered.get("title") or "")
        return Case(title or self.items[identity].key, answers)


def tasks_of(runs: Sequence[Run], errors: Path | None) -> list[Task]:
    """`errors` holds the verdicts of an error analysis, if they are not in their usual place."""
    verdicts = defaultdict(list)
    for label, found in every_analysis([run for run in runs if run.task == _JUDGED_TASK], errors):
        verdicts[label].append(found)
    return [Task(own, verdicts if own[0].task == _JUDGED_TASK else {}) for own in by_task(runs)]


def _record(file: ResultFile, row: Row) -> Json:
    """Empty if a run that is still going has replaced the record that the row came from."""
    record = file.record(row.key) or {}
    return record if record.get("status", row.status) == row.status else {}
