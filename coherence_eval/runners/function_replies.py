"""Checking what a user's function returned."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from coherence_eval.messages import Part, Picture, Reply, Request, Text, with_parts
from coherence_eval.problems import UsageError
from coherence_eval.runners.returned_parts import read_part


def read_replies(returned: Any, requests: Sequence[Request], name: str) -> list[Reply | Exception]:
    """One unusable reply does not cost the others."""
    count = len(requests)
    if not isinstance(returned, list) or len(returned) != count:
        got = f"{len(returned)} replies" if isinstance(returned, list) else f"{reprlib.repr(returned)}, not a list,"
        raise UsageError(
            f"{name} returned {got} for {count} conversations: return a list with one reply for each, in their order"
        )
    replies: list[Reply | Exception] = []
    for request, reply in zip(requests, returned, strict=True):
        try:
            replies.append(_drawn(reply) if request.draw else _written(reply, request))
        except (ValueError, TypeError, AttributeError) as error:
            replies.append(UsageError(f"{name} returned the reply {reprlib.repr(reply)}: {error}"))
    return replies


def _written(returned: Any, request: Request) -> Reply:
    reply = _read(returned)
    # Where no pictures are asked for, a list of strings is more likely several samples, or a batch.
    if not (request.interleaved or reply.pictures) and _is_list_of_strings(returned):
        raise TypeError("a reply must be a string, and not a list of them")
    if request.logprobs and not reply.logprobs and reply.finish_reason != "refusal":
        raise ValueError("this task needs Reply(text, logprobs={token: log-probability}) for the first token")
    return reply


def _is_list_of_strings(returned: Any) -> bool:
    return isinstance(returned, list | tuple) and all(isinstance(part, str) for part in returned)


def _drawn(returned: Any) -> Reply:
    reply = _read(returned)
    if not reply.pictures and reply.finish_reason != "refusal":
        raise TypeError("an illustrator's reply must be a PIL image, or the bytes of a picture's file")
    return replace(reply, text="", parts=(), picture=next((picture.data for picture in reply.pictures), None))


def _read(returned: Any) -> Reply:
    if not isinstance(returned, Reply):
        return with_parts(Reply(""), map(read_part, returned if isinstance(returned, list | tuple) else [returned]))
    if not isinstance(returned.text, str):
        raise TypeError("the text of a Reply must be a string; a list of texts and pictures goes in parts=")
    parts: list[Part] = [read_part(part) for part in returned.parts]
    if all(isinstance(part, Picture) for part in parts):
        parts.insert(0, Text(str(returned.text)))
    if returned.picture is not None:
        parts.append(read_part({"type": "image", "image": returned.picture}))
    return with_parts(_plain(returned), parts)


def _plain(reply: Reply) -> Reply:
    """Without its content, and with Python's own numbers in place of NumPy's or PyTorch's."""
    if reply.finish_reason not in ("stop", "length", "refusal"):
        raise ValueError("finish_reason must be one of stop, length, refusal")
    sent, received = (None if count is None else int(count) for count in (reply.input_tokens, reply.output_tokens))
    logprobs = {str(token): max(float(value), -9999.0) for token, value in (reply.logprobs or {}).items()}
    if any(map(math.isnan, logprobs.values())):
        raise ValueError("a log-probability is NaN, as after an overflow in half precision")
    reasoning = None if reply.reasoning is None else str(reply.reasoning)
    return Reply("", reasoning, reply.finish_reason, sent, received, logprobs or None)
