"""A record: the benchmark's fields, the dialect's, then ours. See docs/results.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from coherence_eval.benchmarks.base import Call, Outcome
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply
from coherence_eval.store.usage import Usage


def attempt_of(call: str, reply: Reply, seed: int | None = None, seconds: float | None = None) -> Json:
    attempt = {
        "call": call,
        "text": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "seconds": seconds,
        "seed": seed,
    }
    return attempt | {"logprobs": reply.logprobs} if reply.logprobs else attempt


def replies_of(attempts: Iterable[Json]) -> dict[str, list[Reply]]:
    replies = defaultdict(list)
    for attempt in attempts:
        reply = Reply(attempt["text"], attempt["reasoning"], attempt["finish_reason"], logprobs=attempt.get("logprobs"))
        replies[attempt["call"]].append(reply)
    return dict(replies)


def status_of(calls: Sequence[Call], replies: dict[str, list[Reply]]) -> str:
    if any(call.name not in replies for call in calls):
        return "failed"
    for call in calls:
        if not call.readable(final := replies[call.name][-1]):
            return {"stop": "unparsed", "length": "truncated", "refusal": "refused"}[final.finish_reason]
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
            "usage": msgspec.structs.asdict(Usage.of(attempts)),
            "attempts": attempts,
        }
    )
