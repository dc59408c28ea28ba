"""The shape of each wrong arrangement, and accuracy against chance. No judge is needed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import perm
from statistics import fmean

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.tables import notes, run_label
from coherence_eval.benchmarks.base import UNSEEN, Row
from coherence_eval.files import Json
from coherence_eval.metrics import slot_accuracy
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

SHAPES = (
    "no answer",
    "wrong length",
    "counted from 1",
    "repeated or illegal index",
    "presented order copied",
    "inverse mapping",
    "neighbours swapped",
    "shift",
    "other",
)


@dataclass(frozen=True)
class Arrangement:
    prediction: list[int] | None
    answer: list[int]
    candidates: int

    @classmethod
    def of(cls, run: Run, record: Json) -> "Arrangement":
        distractors = run.manifest.benchmark_options.get("distractors", 0)
        return cls(record.get("prediction"), record["answer"], len(record["answer"]) + distractors)

    @property
    def shape(self) -> str | None:
        """The first of SHAPES that fits; None for a right answer."""
        guess, answer, count = self.prediction, self.answer, len(self.answer)
        if guess == answer:
            return None
        if not guess:
            return "no answer"
        if len(guess) != count:
            return "wrong length"
        if len(set(guess)) < count or not all(0 <= index < self.candidates for index in guess):
            from_one = len(set(guess)) == count and all(1 <= index <= self.candidates for index in guess)
            return "counted from 1" if from_one else "repeated or illegal index"
        if guess == list(range(count)):
            return "presented order copied"
        if self.candidates == count and all(guess[picture] == slot for slot, picture in enumerate(answer)):
            return "inverse mapping"
        wrong = [slot for slot in range(count) if guess[slot] != answer[slot]]
        swaps = zip(wrong[::2], wrong[1::2], strict=False)
        if len(wrong) % 2 == 0 and all(b == a + 1 and (guess[a], guess[b]) == (answer[b], answer[a]) for a, b in swaps):
            return "neighbours swapped"
        given, right = guess[wrong[0] : wrong[-1] + 1], answer[wrong[0] : wrong[-1] + 1]
        turn = right.index(given[0]) if given[0] in right else 0
        return "shift" if given == right[turn:] + right[:turn] else "other"


def is_arrangement_run(run: Run) -> bool:
    """With one arrangement an item."""
    return run.manifest.benchmark == "coherence" and "shuffles" not in run.manifest.benchmark_options


def seen_records(run: Run) -> Iterator[tuple[ResultFile, Row, Json]]:
    for file in run.files:
        for row in file.rows:
            if row.status not in UNSEEN and (record := file.record(row.key)):
                yield file, row, record


def structure(run: Run) -> Json:
    arrangements = [Arrangement.of(run, record) for *_, record in seen_records(run)]
    shapes = Counter(arrangement.shape for arrangement in arrangements)
    by_count: dict[int, list[Arrangement]] = defaultdict(list)
    by_position: dict[int, list[tuple[bool, float]]] = defaultdict(list)
    for one in arrangements:
        by_count[len(one.answer)].append(one)
        for slot, right in enumerate(one.answer):
            by_position[slot + 1].append(((one.prediction or [])[slot : slot + 1] == [right], 1 / one.candidates))
    return {
        "model": run.label,
        "task": run.task,
        "complete": run.complete,
        "items_seen": len(arrangements),
        "misses": {shape: shapes[shape] for shape in SHAPES},
        "by_pictures": [
            {
                "pictures": count,
                "n": len(group),
                "exact": fmean(one.prediction == one.answer for one in group),
                "exact_chance": 1 / perm(group[0].candidates, count),
                "slot": fmean(slot_accuracy(one.prediction, one.answer) for one in group),
                "slot_chance": 1 / group[0].candidates,
            }
            for count, group in sorted(by_count.items())
        ],
        "by_position": [
            {
                "position": slot,
                "n": len(hits),
                "slot": fmean(h for h, _ in hits),
                "slot_chance": fmean(c for _, c in hits),
            }
            for slot, hits in sorted(by_position.items())
        ],
    }


def structure_tables(runs: Sequence[Run]) -> list[Table]:
    """For the runs of one task."""
    found, labels, task = [structure(run) for run in runs], list(map(run_label, runs)), runs[0].task
    shapes = [[shape, *(str(one["misses"][shape]) for one in found)] for shape in SHAPES]
    shapes.append(["all misses", *(f"{sum(one['misses'].values())} of {one['items_seen']}" for one in found)])

    def against_chance(name: str, key: str, scores: list[str]) -> list[list[str]]:
        return [
            [label if index == 0 else "", str(row[key]), str(row["n"]), *(f"{row[score]:.1%}" for score in scores)]
            for label, one in zip(labels, found, strict=True)
            for index, row in enumerate(one[name])
        ]

    return [
        Table(f"{task}: the shape of each miss", ["Shape", *labels], shapes, notes(runs)),
        Table(
            f"{task}: by number of pictures",
            ["Model", "Pictures", "n", "Exact", "Chance", "Slot", "Chance"],
            against_chance("by_pictures", "pictures", ["exact", "exact_chance", "slot", "slot_chance"]),
        ),
        Table(
            f"{task}: by position in the article",
            ["Model", "Position", "n", "Slot", "Chance"],
            against_chance("by_position", "position", ["slot", "slot_chance"]),
        ),
    ]
