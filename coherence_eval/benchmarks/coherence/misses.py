"""The shape of each wrong arrangement, and accuracy against chance. No judge is needed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, perm
from statistics import fmean

from coherence_eval.benchmarks.schema import converted
from coherence_eval.files import Json
from coherence_eval.metrics import slot_accuracy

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
class Guess:
    prediction: list[int] | None
    answer: list[int]
    candidates: int

    @classmethod
    def of(cls, record: Json, options: Json) -> "Guess":
        prediction, answer = converted(record.get("prediction"), list[int]), converted(record["answer"], list[int])
        return cls(prediction, answer, len(answer) + options.get("distractors", 0))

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


def chance(metric: str, pictures: int, distractors: int = 0) -> float | None:
    """The mean score of a random arrangement. None for a metric whose chance level is not known."""
    candidates = pictures + distractors
    if metric in ("exact", "lenient_exact", "first_attempt_exact"):
        return 1 / perm(candidates, pictures)
    if metric == "kendall":
        # Half of the pairs are in order, but the score is 0 with fewer than two of the article's own pictures.
        too_few = comb(distractors, pictures) + pictures * comb(distractors, pictures - 1)
        return (1 - too_few / comb(candidates, pictures)) / 2
    return {"slot": 1 / candidates, "distractor_rate": distractors / candidates}.get(metric)


def breakdown(guesses: Sequence[Guess]) -> Json:
    shapes = Counter(guess.shape for guess in guesses)
    by_count: dict[int, list[Guess]] = defaultdict(list)
    by_position: dict[int, list[tuple[bool, float]]] = defaultdict(list)
    for one in guesses:
        by_count[len(one.answer)].append(one)
        for slot, right in enumerate(one.answer):
            by_position[slot + 1].append(((one.prediction or [])[slot : slot + 1] == [right], 1 / one.candidates))
    return {
        "items_seen": len(guesses),
        "misses": {shape: shapes[shape] for shape in SHAPES},
        "by_pictures": [
            {
                "pictures": count,
                "n": len(group),
                "exact": fmean(one.prediction == one.answer for one in group),
                "exact_chance": chance("exact", count, group[0].candidates - count),
                "slot": fmean(slot_accuracy(one.prediction, one.answer) for one in group),
                "slot_chance": chance("slot", count, group[0].candidates - count),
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
