"""The official task, its ablations and distractors: one request for the whole arrangement."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from pydantic import TypeAdapter

from coherence_eval.benchmarks.base import (
    Benchmark,
    Call,
    Hub,
    Item,
    Metric,
    Outcome,
    Replies,
    Row,
    Slot,
    Source,
    field_of,
    text_of,
)
from coherence_eval.benchmarks.coherence import parsing
from coherence_eval.benchmarks.coherence.items import Article, Board, item_key, parse_item
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.coherence.prompts import choose_wording
from coherence_eval.files import Json, digest
from coherence_eval.messages import Part, Picture, Reply, Request, Text
from coherence_eval.metrics import exact_match, kendall_tau_mapped_0_1, slot_accuracy
from coherence_eval.problems import UsageError

EXACT = Metric("exact", "Exact", binary=True)
KENDALL = Metric("kendall", "Kendall")
SLOT = Metric("slot", "Slot")
LENIENT = Metric("lenient_exact", "Lenient exact", binary=True, headline=False)
FIRST_ATTEMPT = Metric("first_attempt_exact", "First-attempt exact", binary=True, headline=False)
DISTRACTED = Metric("distractor_rate", "Distractor chosen", optional=True)


class Arrangement(Benchmark[Article]):
    name = "coherence"
    hub = Hub("BingliW/COHERENCE")
    data_files = ("jsonl/*.jsonl", "*.jsonl", "jsonl/*.json")
    at_top_level = True
    column_order = ("cooking", "science", "storybird", "wikihow", *Benchmark.column_order)
    options_type = CoherenceOptions
    options: CoherenceOptions
    metrics: tuple[Metric, ...] = (EXACT, KENDALL, SLOT, LENIENT, FIRST_ATTEMPT)

    def __init__(self, options: CoherenceOptions) -> None:
        super().__init__(options)
        self._wording = choose_wording(options.ablation or "full", options)
        self._pools: dict[str, list[tuple[str, Picture]]] = defaultdict(list)
        self.wording = self._wording.wording
        names = (
            options.ablation and f"ablation_{options.ablation}",
            options.protocol,
            options.shuffles and f"shuffles_{options.shuffles}",
            options.distractors and f"distractors_{options.distractors}",
        )
        self.variant = "-".join(name for name in names if name)
        if options.distractors:
            self.metrics = (*self.metrics, DISTRACTED)

    def images_root(self, data_file: Path) -> Path:
        usual, beside = data_file.parent.parent / "images", data_file.parent / "images"
        return beside if beside.is_dir() and not usual.is_dir() else usual

    def parse(self, row: Json, source: Source) -> Item[Article]:
        return parse_item(row, source)

    def survey(self, items: Iterable[Item[Article]]) -> None:
        if not self.options.distractors:
            return
        self._pools.clear()
        for item in items:
            pictures = [picture for picture in item.content.board.candidates if not picture.forbidden]
            self._pools[item.groups["domain"]] += [(_origin(item), picture) for picture in pictures]
        for pool in self._pools.values():
            pool.sort(key=lambda entry: (entry[0], entry[1].path))

    def board(self, item: Item[Article]) -> Board:
        """The dataset's own candidates, or those mixed with seeded distractors from other articles of the domain."""
        board, wanted = item.content.board, self.options.distractors
        if not wanted:
            return board
        random, domain = Random(digest("distractors", item.key)), item.groups["domain"]
        pool, extra = self._pools[domain], list[Picture]()
        # A short draw nearly always suffices; the whole pool is there for tiny datasets.
        for origin, picture in chain(random.sample(pool, min(len(pool), 8 * wanted + 64)), pool):
            if origin != _origin(item) and picture not in (*board.candidates, *extra):
                extra.append(picture)
                if len(extra) == wanted:
                    break
        else:
            raise UsageError(f"the other articles of {domain} have only {len(extra)} pictures: lower --distractors")
        count = len(board.candidates) + wanted
        return Board((*board.candidates, *extra), board.answer).reordered(random.sample(range(count), count))

    def ask(self, item: Item[Article]) -> list[Call]:
        return [self.arrangement_call("answer", item, self.board(item))]

    def arrangement_call(self, name: str, item: Item[Article], board: Board) -> Call:
        choices = tuple(map(str, range(len(board.candidates))))
        request = Request.of(*self._wording.parts(item.content, board), choices=choices, picks=len(board.answer))
        return Call(name, request, lambda reply: parsing.official(reply.text) is not None)

    def read(self, item: Item[Article], replies: Replies) -> Outcome:
        board = self.board(item)
        outcome = read_arrangement(replies.get("answer", ()), board.answer)
        return self.outcome(item, board, outcome.prediction, outcome.scores, outcome.fields)

    def outcome(
        self, item: Item[Article], board: Board, prediction: list[int] | None, scores: dict[str, float], fields: Json
    ) -> Outcome:
        """Add the fields of the published harness's records."""
        if self.options.distractors and prediction:
            distractors = set(range(len(board.candidates))) - set(board.answer)
            chosen = prediction[: len(board.answer)]
            scores = {DISTRACTED.name: sum(index in distractors for index in chosen) / len(chosen)} | scores
        official = item.content.identity | {
            "answer": board.answer,
            "prediction": prediction,
            "exact_correct": scores[EXACT.name] == 1,
            "partial_score": scores[KENDALL.name],
            "partial_metric": "kendall_tau_0_1",
            "slot_accuracy": scores[SLOT.name],
        }
        if self.options.ablation:
            official["ablation_mode"] = self.options.ablation
        return Outcome(prediction, scores, official | fields)

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        if written := [name for name in ("raw_output", "reply", "response") if row.get(name)]:
            return item_key(row), text_of(row, written[0])
        prediction = field_of(row, "prediction", "raw_output", "reply", "response")
        if isinstance(prediction, list):
            prediction = TypeAdapter(list[int]).validate_python(prediction)
        return item_key(row), "" if prediction is None else str(prediction)

    def summarize(self, rows: Sequence[Row]) -> Json:
        null = sum(row.status != "ok" for row in rows)
        summary: Json = {
            "exact_correct": sum(row.scores.get(EXACT.name) == 1 for row in rows),
            "exact_accuracy": EXACT.mean(rows),
            "partial_accuracy": KENDALL.mean(rows),
            "slot_accuracy": SLOT.mean(rows),
            "miss_prediction_null": null,
            "miss_accuracy": null / len(rows) if rows else None,
        }
        if LENIENT in self.metrics:
            missed = sum(row.scores.get(LENIENT.name, 0) > row.scores.get(EXACT.name, 0) for row in rows)
            summary["missed_by_official_parser"] = missed
        if self.options.ablation:
            summary["ablation_mode"] = self.options.ablation
        return summary

    def show(self, item: Item[Article], prediction: Any) -> list[Part | Slot]:
        board = self.board(item)
        chosen = [board.candidates[index] if 0 <= index < len(board.candidates) else None for index in prediction or ()]
        chosen += [None] * len(board.answer)
        slots = (Slot(board.candidates[right], picture) for right, picture in zip(board.answer, chosen, strict=False))
        return [next(slots) if part is None else Text(part) for part in item.content.parts]


def official_scores(prediction: list[int] | None, answer: list[int]) -> dict[str, float]:
    return {
        EXACT.name: float(exact_match(prediction, answer)),
        KENDALL.name: kendall_tau_mapped_0_1(prediction, answer),
        SLOT.name: slot_accuracy(prediction, answer),
    }


def read_arrangement(attempts: Sequence[Reply], answer: list[int]) -> Outcome:
    first, final = (attempts[0], attempts[-1]) if attempts else (Reply(""), Reply(""))
    prediction, lenient = parsing.official(final.text), parsing.lenient(final, len(answer))
    scores = official_scores(prediction, answer) | {
        LENIENT.name: float(exact_match(lenient, answer)),
        FIRST_ATTEMPT.name: float(exact_match(parsing.official(first.text), answer)),
    }
    return Outcome(prediction, scores, {"lenient_prediction": lenient})


def _origin(item: Item[Article]) -> str:
    """Parts of one long document share its url_id."""
    return str(item.content.identity["url_id"] or item.key)
