"""Checking what a user's function returned."""

import io
import math
import reprlib
from collections.abc import Sequence
from typing import Any

from PIL import Image

from coherence_eval.data import images
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import UsageError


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
        except (ValueError, TypeError, AttributeError, OSError) as error:
            replies.append(UsageError(f"{name} returned the reply {reprlib.repr(reply)}: {error}"))
    return replies


def _written(reply: Any, request: Request) -> Reply:
    reply = Reply(reply) if isinstance(reply, str) else reply
    if not (isinstance(reply, Reply) and isinstance(reply.text, str)):
        raise TypeError("a reply must be a string, or a coherence_eval.plugin.Reply of one")
    if request.logprobs and not reply.logprobs and reply.finish_reason != "refusal":
        raise ValueError("this task needs Reply(text, logprobs={token: log-probability}) for the first token")
    return _plain(reply, reply.text, None)


def _drawn(reply: Any) -> Reply:
    reply = reply if isinstance(reply, Reply) else Reply("", picture=reply)
    picture: Any = reply.picture
    if isinstance(picture, Image.Image):
        picture.convert("RGBA" if picture.has_transparency_data else "RGB").save(file := io.BytesIO(), "PNG")
        picture = file.getvalue()
    if isinstance(picture, bytes):
        images.open_within_limits(picture).load()
    elif picture is not None or reply.finish_reason != "refusal":
        raise TypeError("an illustrator's reply must be a PIL image, or the bytes of a picture's file")
    return _plain(reply, "", picture)


def _plain(reply: Reply, text: str, picture: bytes | None) -> Reply:
    """With Python's own numbers in place of NumPy's or PyTorch's."""
    if reply.finish_reason not in ("stop", "length", "refusal"):
        raise ValueError("finish_reason must be one of stop, length, refusal")
    sent, received = (None if count is None else int(count) for count in (reply.input_tokens, reply.output_tokens))
    logprobs = {str(token): max(float(value), -9999.0) for token, value in (reply.logprobs or {}).items()}
    if any(map(math.isnan, logprobs.values())):
        raise ValueError("a log-probability is NaN, as after an overflow in half precision")
    reasoning = None if reply.reasoning is None else str(reply.reasoning)
    return Reply(str(text), reasoning, reply.finish_reason, sent, received, logprobs or None, picture)
