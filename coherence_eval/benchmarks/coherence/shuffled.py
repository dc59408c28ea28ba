"""Each item under several candidate orders: does the model choose pictures, or positions?"""

from dataclasses import replace
from itertools import combinations
from random import Random
from statistics import fmean

from coherence_eval.benchmarks.base import CONSISTENCY, EVERY_ORDER, POSITION_BIAS, Call, Item, Outcome, Replies
from coherence_eval.benchmarks.coherence.arrangement import (
    DISTRACTED,
    EXACT,
    KENDALL,
    LENIENT,
    SLOT,
    Arrangement,
    read_arrangement,
)
from coherence_eval.benchmarks.coherence.items import Article
from coherence_eval.files import digest


class Shuffled(Arrangement):
    metrics = (
        replace(EXACT, binary=False),
        KENDALL,
        SLOT,
        EVERY_ORDER,
        CONSISTENCY,
        POSITION_BIAS,
        replace(LENIENT, binary=False),
    )

    def ask(self, item: Item[Article]) -> list[Call]:
        board = self.board(item)
        orders = self._orders(item.key, len(board.candidates))
        return [self.arrangement_call(name, item, board.reordered(order)) for name, order in orders.items()]

    def read(self, item: Item[Article], replies: Replies) -> Outcome:
        board = self.board(item)
        outcomes, details, picks, biases = [], [], [], []
        for name, order in self._orders(item.key, len(board.candidates)).items():
            answer = board.reordered(order).answer
            outcome = read_arrangement(replies.get(name, ()), answer)
            outcomes.append(outcome)
            details.append({"order": order, "answer": answer, "prediction": outcome.prediction})
            if outcome.prediction:
                # Back in the dataset's numbering, so that orders can be compared; -1 is no picture.
                picks.append([order[index] if index < len(order) else -1 for index in outcome.prediction])
                biases.append((_in_place(outcome.prediction[: len(answer)]) - _in_place(answer)) / len(answer))
        scores = {name: fmean(outcome.scores[name] for outcome in outcomes) for name in outcomes[0].scores}
        scores[EVERY_ORDER.name] = float(scores[EXACT.name] == 1)
        if biases:
            scores[POSITION_BIAS.name] = fmean(biases)
        if len(picks) > 1:
            scores[CONSISTENCY.name] = fmean(_agreement(*pair, len(board.answer)) for pair in combinations(picks, 2))
        if picks and self.options.distractors:
            chosen = [index for pick in picks for index in pick[: len(board.answer)]]
            scores[DISTRACTED.name] = fmean(index >= 0 and index not in board.answer for index in chosen)
        return self.outcome(item, board, picks[0] if picks else None, scores, {"shuffles": details})

    def _orders(self, key: str, count: int) -> dict[str, list[int]]:
        return {f"shuffle-{number}": seeded_order(key, number, count) for number in range(self.options.shuffles or 0)}


def seeded_order(key: str, number: int, count: int) -> list[int]:
    return Random(digest("shuffle", key, number)).sample(range(count), count)


def _in_place(arrangement: list[int]) -> int:
    return sum(index == slot for slot, index in enumerate(arrangement))


def _agreement(first: list[int], second: list[int], slots: int) -> float:
    return sum(one == other != -1 for one, other in zip(first[:slots], second, strict=False)) / slots
