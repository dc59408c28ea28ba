"""A record: the benchmark's fields, the dialect's, then ours. See docs/results.md."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coherence_eval.benchmarks.base import Call, Outcome
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Part, Picture, Reply, Text
from coherence_eval.store.usage import Usage

Identity = tuple[str, str, int | str | None]
"""What tells one of an item's replies from another: its call, the hash of its request, and its seed or, since a retry
has the same seed, its number among the discarded ones."""


def attempt_of(
    call: str, request_hash: str, reply: Reply, seed: int | None = None, seconds: float | None = None
) -> Json:
    attempt: Json = {
        "call": call,
        "request_hash": request_hash,
        "text": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "seconds": seconds,
        "seed": seed,
    }
    if reply.provider_finish_reason:
        attempt["provider_finish_reason"] = reply.provider_finish_reason
    if reply.parts:
        attempt["parts"] = [{"text": one.text} if isinstance(one, Text) else {"image": one.path} for one in reply.parts]
    # One NaN makes the rest meaningless. JSON has neither it nor infinity.
    if reply.logprobs and not any(map(math.isnan, reply.logprobs.values())):
        attempt["logprobs"] = {token: min(max(value, -9999.0), 9999.0) for token, value in reply.logprobs.items()}
    return attempt


def discarded(attempt: Json, others: Iterable[Json]) -> Json:
    """It was paid for, and is counted, but is no answer: it is not scored, and its request is still due."""
    return attempt | {"discarded": max((other.get("discarded", 0) for other in others), default=0) + 1}


def kept(attempts: Iterable[Json]) -> list[Json]:
    return [attempt for attempt in attempts if "discarded" not in attempt]


def attempt_fields(attempts: Sequence[Json]) -> Json:
    """The inverse of `attempts_in`."""
    others = [attempt for attempt in attempts if "discarded" in attempt]
    return {"attempts": kept(attempts)} | ({"discarded": others} if others else {})


def stamped(attempt: Json, request_hash: str) -> Json:
    return {"call": attempt["call"], "request_hash": request_hash} | attempt | {"request_hash": request_hash}


def attempts_in(record: Json) -> list[Json]:
    """Format 1 has no request hashes: there the hash of the whole item stands in."""
    attempts = [*record.get("discarded", ()), *record.get("attempts", ())] if "item_hash" in record else ()
    return [one if "request_hash" in one else stamped(one, record["item_hash"]) for one in attempts]


def prompt_in(record: Json) -> str:
    """Empty if none was stored."""
    return str((record.get("raw_input") or {}).get("prompt") or "")


def identity(attempt: Json) -> Identity:
    last = f"discarded {attempt['discarded']}" if "discarded" in attempt else attempt["seed"]
    return attempt["call"], attempt["request_hash"], last


def identities_in(record: Json) -> set[Identity]:
    """Also as they were in format 1."""
    own = set(map(identity, attempts_in(record)))
    return own | {(call, record["item_hash"], seed) for call, _, seed in own}


def plain_scores(scores: Mapping[str, Any]) -> dict[str, float]:
    """A benchmark may give bools, NumPy's numbers, or None or NaN for no score. Format 1 stored NumPy's as text."""
    words = {"True": 1.0, "False": 0.0}
    given = {
        str(name): float(words.get(value, value) if isinstance(value, str) else value)
        for name, value in scores.items()
        if value is not None
    }
    return {name: value for name, value in given.items() if not math.isnan(value)}


def reply_of(attempt: Json) -> Reply:
    said = attempt["text"], attempt["reasoning"], attempt["finish_reason"]
    return Reply(*said, logprobs=attempt.get("logprobs"), parts=_parts_in(attempt))


def _parts_in(attempt: Json) -> tuple[Part, ...]:
    """A text is a picture's path only under `drawn`, which no model can set."""
    if attempt.get("drawn"):
        return (Picture(attempt["text"]),)
    return tuple(Picture(part["image"]) if "image" in part else Text(part["text"]) for part in attempt.get("parts", ()))


def replies_of(attempts: Iterable[Json]) -> dict[str, list[Reply]]:
    replies = defaultdict(list)
    for attempt in attempts:
        replies[attempt["call"]].append(reply_of(attempt))
    return dict(replies)


def status_of(calls: Sequence[Call], replies: dict[str, list[Reply]]) -> str:
    if any(call.name not in replies for call in calls):
        return "failed"
    for call in calls:
        if not call.readable(final := replies[call.name][-1]):
            return {"length": "truncated", "refusal": "refused"}.get(final.finish_reason, "unparsed")
    return "ok"


def build_record(
    key: str,
    item_hash: str,
    status: str,
    outcome: Outcome,
    exchange: Json,
    attempts: list[Json],
    failure: Failure | None,
) -> Json:
    cause = failure and {"cause": failure.cause, "passing": failure.transient, "message": failure.message}
    return (
        outcome.fields
        | {"prediction": outcome.prediction}
        | exchange
        | {
            "key": key,
            "status": status,
            "failure": cause if status == "failed" else None,
            "item_hash": item_hash,
            "scores": outcome.scores,
            "usage": Usage.of(attempts).as_json(),
        }
        | attempt_fields(attempts)
    )
