"""What a model was asked in each call of an item, what it said, and how that was read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from coherence_eval.analysis.report.current_item import CurrentItem
from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.benchmarks.coherence import parsing
from coherence_eval.benchmarks.coherence.misses import Guess
from coherence_eval.benchmarks.multiple_choice.base import MultipleChoice, letters_in, listed
from coherence_eval.benchmarks.multiple_choice.scores import rights
from coherence_eval.benchmarks.question import Question
from coherence_eval.files import Json, natural_order
from coherence_eval.messages import Part, Picture, Reply
from coherence_eval.store.manifest import Manifest

Reading = str | list[int] | None


@dataclass(frozen=True)
class Said:
    """The reply that counts."""

    reply: Reply
    tries: int

    @property
    def is_cut_off(self) -> bool:
        return self.reply.finish_reason == "length"


@dataclass(frozen=True)
class Round:
    name: str
    """Empty for an item's only call."""
    said: Said | None
    is_right: bool | None = None
    expected: Reading = None
    parsed: Reading = None
    lenient: Reading = None
    """Only where the lenient parser reads something else than the official one."""
    lenient_is_right: bool = False
    by_judge: Reading = None
    shape: str | None = None
    question: Sequence[Part] = ()
    """As it was presented, where the item's calls differ in it."""
    candidates: Sequence[Picture] = ()
    """In the order in which they were presented."""


@dataclass(frozen=True)
class Exchange:
    """One run's records of one item."""

    manifest: Manifest
    answered: Json
    """The model's own record. Empty for an item that it has not answered."""
    final: Json
    """That of the last phase, which may be a judge's."""
    benchmark: Benchmark[Any] | None
    current: CurrentItem | None
    """None where the data is not at hand."""

    @cached_property
    def said(self) -> dict[str, Said]:
        return said_in(self.answered)


def said_in(record: Json) -> dict[str, Said]:
    """By call. A reply that is only log-probabilities has nothing to read."""
    if "attempts" not in record:
        text = record.get("raw_output")
        return {"answer": Said(Reply(str(text), record.get("reasoning_content")), 1)} if text else {}
    found: dict[str, Said] = {}
    for attempt in record["attempts"]:
        if not attempt.get("unused") and "logprobs" not in attempt:
            reply = Reply(attempt["text"] or "", attempt["reasoning"], attempt["finish_reason"])
            earlier = found.get(attempt["call"])
            found[attempt["call"]] = Said(reply, earlier.tries + 1 if earlier else 1)
    return dict(sorted(found.items(), key=lambda pair: natural_order(pair[0]))) if len(found) > 1 else found


def rounds_of(exchange: Exchange, is_seen: bool) -> list[Round]:
    if exchange.manifest.benchmark_spec.lower() == "coherence":
        rounds = _arrangements(exchange, is_seen)
    elif isinstance(exchange.benchmark, MultipleChoice) and exchange.current:
        rounds = _choices(exchange, exchange.benchmark.asked(exchange.current.item))
    else:
        rounds = _other_rounds(exchange)
    return [replace(rounds[0], name="", question=())] if len(rounds) == 1 else rounds


def _arrangements(exchange: Exchange, is_seen: bool) -> list[Round]:
    record, board = exchange.answered, exchange.current.board if exchange.current else None
    if not record:
        return [Round("", None, expected=board.answer, candidates=board.candidates)] if board else []
    rounds = []
    for number, order in enumerate(record.get("shuffles") or [record]):
        guess = Guess.of(order, exchange.manifest.benchmark_options)
        said = exchange.said.get(f"shuffle-{number}" if "order" in order else "answer")
        shown = board.reordered(order["order"]) if board and "order" in order else board
        lenient = order.get("lenient_prediction")
        if said and "lenient_prediction" not in order and guess.shape:
            lenient = parsing.lenient(said.reply, len(guess.answer))
        lenient = lenient if guess.shape and lenient != guess.prediction else None
        rounds.append(
            Round(
                f"Order {number + 1}",
                said,
                is_right=guess.shape is None if is_seen or said else None,
                expected=guess.answer,
                parsed=guess.prediction,
                lenient=lenient,
                lenient_is_right=lenient == guess.answer,
                shape=guess.shape if is_seen else None,
                candidates=shown.candidates if shown else (),
            )
        )
    return rounds


def _choices(exchange: Exchange, asked: dict[str, Question]) -> list[Round]:
    def by_call(choices: Sequence[Any]) -> dict[str, str | None]:
        return dict(zip(asked, choices, strict=False))

    official = by_call(letters_in(exchange.answered.get("prediction")))
    lenient = by_call(listed(exchange.answered.get("lenient_prediction")))
    final = by_call(letters_in((exchange.final or exchange.answered).get("prediction")))
    rounds = []
    for number, (call, question) in enumerate(asked.items(), 1):
        said, parsed = exchange.said.get(call), official.get(call)
        other, judged = (one.get(call) if one.get(call) != parsed else None for one in (lenient, final))
        is_right, lenient_is_right = map(bool, rights([question] * 2, [final.get(call), other]))
        rounds.append(
            Round(
                f"Order {number}",
                said,
                is_right=is_right if said and question.answers else None,
                expected=" or ".join(question.answers) or None,
                parsed=parsed,
                lenient=other,
                lenient_is_right=lenient_is_right and not is_right,
                by_judge=judged,
                question=question.shown,
            )
        )
    return rounds


def _other_rounds(exchange: Exchange) -> list[Round]:
    """From the records alone."""
    calls, prediction = exchange.said, exchange.answered.get("prediction")
    expected = _text(exchange.answered.get("answer"))
    if exchange.manifest.benchmark_spec.lower() == "mir" and prediction:
        final = exchange.final.get("prediction") or prediction
        samples = zip(calls.values(), prediction["options"], final["options"], strict=False)
        return [
            Round(f"Sample {n}", said, expected=expected, parsed=parsed, by_judge=judged if judged != parsed else None)
            for n, (said, parsed, judged) in enumerate(samples, 1)
        ]
    is_choice = isinstance(exchange.benchmark, MultipleChoice)
    if len(calls) > 1:
        return [Round(call, said) for call, said in calls.items()]
    # The prediction of a built-in benchmark that a judge scores only repeats the reply.
    parsed = letters_in(prediction)[0] if is_choice else None if exchange.benchmark else prediction
    return [Round("", next(iter(calls.values()), None), expected=expected, parsed=_text(parsed))]


def _text(value: object) -> str | None:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
