"""The wire format of Anthropic's Messages API."""

from collections import defaultdict
from typing import Any, ClassVar

from anthropic import transform_schema

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.messages import Picture, Reply, Request
from coherence_eval.runners.chat import chat_messages
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.wire import (
    PICTURE_DATA,
    PICTURE_TYPE,
    Stream,
    Wire,
    counts,
    finished,
    joined,
    merged,
    without_nulls,
)

# The API's makers allow a plain request only this much, which is ten minutes' worth.
_LONGEST_PLAIN_REPLY = 21_333
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicMessages(Wire):
    spellings: ClassVar = {
        "max_tokens": "max_tokens",
        "output_config.format": r"output_config\.format|output.format|structured output|json_schema",
        "output_config.effort": "effort|output_config",
        "thinking": "thinking|adaptive thinking|budget_tokens",
        "stream": "stream|streaming",
    }
    optional = ("output_config.format", "stream")
    options: ClassVar = {
        "max_tokens": "max_tokens",
        "output_config.effort": "reasoning_effort",
        "thinking": "reasoning_effort",
    }
    gives_logprobs = False

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        sampling = model.sampling
        self.streams |= sampling.max_tokens > _LONGEST_PLAIN_REPLY
        self._thinking = _thinking(sampling.reasoning_effort)
        wanted = {
            "temperature": not sampling.omit_temperature,
            "top_p": sampling.top_p not in (None, 1),
            "seed": True,
            "reasoning_effort": sampling.reasoning_effort and not self._thinking,
            "chat_template_options": sampling.chat_template_options,
        }
        self.not_applied += [name for name, is_set in wanted.items() if is_set]

    def usage(self, body: Json) -> tuple[int | None, int | None]:
        given = counts(body.get("usage"))
        if not given:
            return None, None
        return sum(given.get(name, 0) for name in _INPUT_COUNTS), given.get("output_tokens", 0)

    def stream(self) -> Stream:
        return _MessageStream()

    def _body(self, request: Request) -> Json:
        messages = chat_messages(request, _picture_part, always_parts=True)
        for message in messages:
            # A block of white space is refused.
            message["content"] = [part for part in message["content"] if part.get("text", "a picture").strip()]
        body = {
            "model": self._model.name,
            "max_tokens": self._model.sampling.max_tokens,
            "messages": messages,
            "stream": self.streams or None,
        }
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": transform_schema({**request.schema})}}
        return merged(without_nulls(body), self._thinking)

    def _read(self, request: Request, body: Any) -> Reply | ApiError:
        if body.get("error"):
            return ApiError(200, body["error"])
        blocks = (body.get("content") or []) if body.get("stop_reason") else body["content"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        thinking = "\n\n".join(filter(None, (block["thinking"] for block in blocks if block["type"] == "thinking")))
        return finished(Reply(text, thinking or None, "stop", *self.usage(body)), body.get("stop_reason"))


class _MessageStream(Stream):
    def __init__(self) -> None:
        self._blocks: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: dict[str, int] = {}
        self._stop_reason = None

    def add(self, event: Any) -> None:
        piece = event.get("delta") or event.get("content_block") or {}
        for kind in ("text", "thinking"):
            if piece.get(kind):
                self._blocks[event.get("index", 0), kind].append(piece[kind])
        # The counts are running totals, of which a later event may leave some at zero.
        for name, count in counts(event.get("message", event).get("usage")).items():
            self._usage[name] = count or self._usage.get(name, 0)
        if piece.get("stop_reason"):
            self._stop_reason, self.finished = piece["stop_reason"], True
        if event.get("error") and not self.finished:
            self.error = event["error"]
        self.closed = event.get("type") in ("message_stop", "error")

    def body(self) -> Json:
        blocks = [{"type": kind, kind: joined(pieces)} for (_, kind), pieces in self._blocks.items()]
        return {"content": blocks, "usage": self._usage, "stop_reason": self._stop_reason}


def _picture_part(picture: Picture) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": PICTURE_TYPE, "data": PICTURE_DATA}}


def _thinking(effort: str | None) -> Json:
    """Empty where the API has nothing like it. A level that we do not know is passed on, for the API to judge."""
    effort = (effort or "").lower()
    if effort in ("", "minimal"):
        return {}
    if effort in ("none", "0"):
        return {"thinking": {"type": "disabled"}}
    if effort.isdecimal():
        return {"thinking": {"type": "enabled", "budget_tokens": int(effort)}}
    return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
