"""The items of one task, under each of its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence_eval.analysis.item_finder import ItemFinder
from coherence_eval.analysis.item_sets import Identity, item_identity
from coherence_eval.analysis.metric_choice import shared_metrics
from coherence_eval.analysis.report.answer import Answer, answer_of
from coherence_eval.analysis.report.current_item import CurrentItem
from coherence_eval.analysis.report.outcomes import Grading, Outcome
from coherence_eval.analysis.stored_verdicts import Verdicts, every_analysis, note_outdated
from coherence_eval.analysis.tables import by_task, groupings_of
from coherence_eval.benchmarks.base import Row
from coherence_eval.benchmarks.coherence.verdicts import EXPLAINED_TASK
from coherence_eval.console import progress, say
from coherence_eval.files import digest
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

_LONGEST_TITLE = 200


@dataclass(frozen=True)
class Case:
    """One item, with the answer of each run that has it."""

    title: str
    answers: list[Answer | None]


@dataclass(frozen=True, slots=True)
class Entry:
    """What stays in memory of a case."""

    title: str
    outcomes: list[Outcome | None]
    pictures: int | None
    """The number of an article's placeholders."""
    alike: int
    """The most runs that gave one and the same wrong answer."""

    @classmethod
    def of(cls, case: Case, known: dict[Outcome, Outcome]) -> "Entry":
        """Equal outcomes are kept once, in `known`."""
        answers = list(filter(None, case.answers))
        expected = (one.expected for answer in answers for one in answer.rounds)
        wrong = ([one.parsed for one in answer.rounds] for answer in answers if answer.outcome.good is False)
        return cls(
            " ".join(case.title[:_LONGEST_TITLE].split()),
            [known.setdefault(answer.outcome, answer.outcome) if answer else None for answer in case.answers],
            next((len(one) for one in expected if isinstance(one, list)), None),
            max(Counter(repr(parsed) for parsed in wrong if any(parsed)).values(), default=0),
        )


class Task:
    def __init__(self, runs: Sequence[Run], verdicts: Mapping[str, Sequence[Verdicts]]) -> None:
        """`verdicts` are by the run's label. The first judge of each run gives its error types."""
        self.runs, self.identity = runs, item_identity(runs)
        self.groupings = groupings_of(runs)
        self.verdicts = [verdicts.get(run.label, ()) for run in runs]
        metrics = [metric for metric in shared_metrics(runs) if metric.headline]
        self.grading = Grading(metrics, is_built_in=runs[0].manifest.is_built_in)
        self.items = {self.identity(row): row for run in runs for row in run.rows}
        self.entries: dict[Identity, Entry] = {}
        """Filled by `cases`."""

    def cases(self, data: Path | None, images_root: Path | None) -> Iterator[Case]:
        """In the order of `items`."""
        places = list(map(_place, self.runs))
        by_place = dict(zip(places, self.runs, strict=True))
        finders = {place: _finder(run, data, images_root) for place, run in by_place.items()}
        if all(finder.dataset is None for finder in finders.values()):
            say(f"{self.runs[0].task}: the dataset was not found, so items show no pictures; name it with --data")
        held = [{self.identity(row): (file, row) for file in run.files for row in file.rows} for run in self.runs]
        outcomes: dict[Outcome, Outcome] = {}
        for identity in progress(self.items, self.runs[0].task, "item"):
            case = self._case(identity, [rows.get(identity) for rows in held], [finders[place] for place in places])
            self.entries[identity] = Entry.of(case, outcomes)
            yield case

    def _case(
        self, identity: Identity, held: Sequence[tuple[ResultFile, Row] | None], finders: Sequence[ItemFinder]
    ) -> Case:
        rows = {finder: one[1] for finder, one in zip(finders, held, strict=True) if one}
        rows |= {finder: self.items[identity] for finder in finders if finder not in rows}
        items = {finder: item for finder, row in rows.items() if (item := CurrentItem.find(finder, row))}
        # A run whose data is not at hand, as the published harness's never is, borrows another run's.
        spare = next(iter(items.values()), None)
        answers = [
            one and answer_of(*one, finder.benchmark, items.get(finder, spare), self.grading, verdicts)
            for one, finder, verdicts in zip(held, finders, self.verdicts, strict=True)
        ]
        titles = (answer.title for answer in answers if answer and answer.title)
        return Case(next(titles, spare.item.title if spare else "") or self.items[identity].key, answers)


def tasks_of(runs: Sequence[Run], errors: Path | None) -> list[Task]:
    """`errors` holds the verdicts of an error analysis, if they are not in their usual place."""
    verdicts: dict[str, list[Verdicts]] = defaultdict(list)
    for label, found in every_analysis([run for run in runs if run.task == EXPLAINED_TASK], errors):
        if not verdicts[label]:
            note_outdated(label, found, "report")
        verdicts[label].append(found)
    return [Task(own, verdicts if own[0].task == EXPLAINED_TASK else {}) for own in by_task(runs)]


def _finder(run: Run, data: Path | None, images_root: Path | None) -> ItemFinder:
    """The data that the user named may be that of only one of the report's benchmarks."""
    finder = ItemFinder(run, data, images_root)
    return ItemFinder(run, None, None) if data and finder.dataset is None else finder


def _place(run: Run) -> str:
    """Runs of one place have the same items. A run on an old rule has candidates of its own."""
    manifests = [file.manifest for file in run.files]
    data = [(manifest.data, manifest.images_root) for manifest in manifests]
    return digest(data, run.manifest.benchmark_options, run.label if run.old_rules else "")
