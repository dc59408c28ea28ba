"""A record: the published harness's fields, then ours. See docs/results.md."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from coherence_eval.benchmarks.base import Call, Outcome
from coherence_eval.benchmarks.coherence.items import item_key
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply
from coherence_eval.runners.chat import chat_messages
from coherence_eval.store.usage import Usage


class Brief(msgspec.Struct, gc=False):
    """The short fields of a record. Skipping the long ones makes a scan several times quicker."""

    key: str | None = None
    status: str | None = None
    item_hash: str | None = None
    answer_hash: str | None = None
    scores: dict[str, float] | None = None
    usage: Usage = Usage()
    failure: dict[str, Any] | None = None
    dataset_type: Any = None
    data_id: Any = None
    url_id: Any = None
    title: Any = None
    answer: Any = None
    prediction: Any = None
    ablation_mode: Any = None
    partial_score: float | None = None


class Line(msgspec.Struct, frozen=True, gc=False):
    number: int
    offset: int
    text: bytes
    key: str | None = None
    brief: Brief | None = None
    """None where the line is not a record."""


_BRIEF = msgspec.json.Decoder(Brief)


def scan(path: Path) -> Iterator[Line]:
    offset = 0
    with path.open("rb", buffering=2**20) as file:
        for number, text in enumerate(file, start=1):
            if not text.isspace():
                yield Line(number, offset, text, *_identify(text))
            offset += len(text)


def _identify(text: bytes) -> tuple[str | None, Brief | None]:
    try:
        try:
            brief = _BRIEF.decode(text)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # msgspec refuses lone surrogates, NaN and a BOM, which Python writes or reads.
            brief = msgspec.convert(json.loads(text), Brief, strict=False)
        if brief.key is not None and brief.status is not None:
            return brief.key, brief
        identity = {"data_id": brief.data_id, "dataset_type": brief.dataset_type, "url_id": brief.url_id}
        return item_key(identity | {"title": brief.title}), brief
    except (ValueError, msgspec.ValidationError, RecursionError):
        return None, None


def upstream_error(record: Json) -> str | None:
    """Why the model never saw an item, in a record of the published harness."""
    error = record.get("api_error") or (record.get("model_input") or {}).get("error")
    if not error or record.get("raw_output") or record.get("prediction") is not None:
        return None
    return str(error[-1] if isinstance(error, list) else error)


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


def exchange_fields(
    calls: Sequence[Call], attempts: list[Json], failure: Failure | None, api: bool, reasks: int
) -> Json:
    """The published harness's account of the first call."""
    if not calls:
        return {}
    request = calls[0].request
    own = [attempt for attempt in attempts if attempt["call"] == calls[0].name]
    fields: Json = {
        "raw_input": {"prompt": request.text, "images": [picture.path for picture in request.pictures]},
        "model_input": {"prediction_retry_max": reasks, "prediction_attempts": len(own)},
        "raw_output": own[-1]["text"] if own else "",
        "reasoning_content": own[-1]["reasoning"] if own else None,
    }
    if failure:
        fields["model_input"]["error"] = failure.message
    if api:
        hidden = {"type": "image_url", "image_url": {"url": "[image]"}}
        fields["input_messages"] = chat_messages(request, lambda _: hidden, str)
        fields["api_error"] = [failure.message] if failure else None
    return fields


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
