"""One reply, written in whichever protocol it was asked for, plain or streamed."""

import base64
from dataclasses import dataclass

from tests.support.server import Events, Response, completion

DONE = b"data: [DONE]\n\n"
ROUTES = [(runner, streamed) for runner in ("api", "anthropic", "gemini") for streamed in (False, True)]


def is_streamed(seen):
    return bool(seen.body.get("stream")) or "streamGenerateContent" in seen.path


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def inline(picture, **fields):
    return {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(picture).decode()}, **fields}


def gemini_parts(seen, *parts, finish="STOP"):
    """A stream has each part in an event of its own."""

    def chunk(parts, **fields):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 1300}
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}], "usageMetadata": usage}

    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    if not is_streamed(seen):
        return Response(chunk(parts, finishReason=finish))
    return Events([*(chunk([part]) for part in parts), chunk([], finishReason=finish)])


@dataclass
class Said:
    """It takes 100 input tokens, of which 60 are cached, and 10 of output, of which 4 are thinking."""

    text: str
    thinking: str = ""
    finish: str | None = None

    def __call__(self, seen):
        if seen.path.endswith("/v1/messages"):
            return self._anthropic(seen)
        return self._gemini(seen) if "/v1beta/models/" in seen.path else self._openai(seen)

    def _openai(self, seen):
        if not is_streamed(seen):
            return completion(self.text, self.finish or "stop", reasoning_content=self.thinking)
        events = [delta(role="assistant"), *(delta(reasoning_content=piece) for piece in _pieces(self.thinking))]
        events += [*(delta(content=piece) for piece in _pieces(self.text)), delta(self.finish or "stop")]
        if seen.body.get("stream_options") == {"include_usage": True}:
            events.append({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
        return Events([*events, DONE])

    def _anthropic(self, seen):
        usage = {"input_tokens": 40, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 10}
        message = {"type": "message", "role": "assistant", "content": [], "usage": usage | {"output_tokens": 1}}
        texts, ending = {"thinking": self.thinking, "text": self.text}, {"stop_reason": self.finish or "end_turn"}
        if not is_streamed(seen):
            blocks = [{"type": kind, kind: text} for kind, text in texts.items() if text]
            return Response(message | ending | {"content": blocks, "usage": usage | {"output_tokens": 10}})
        events = [{"type": "message_start", "message": message}, {"type": "ping"}]
        for index, (kind, text) in enumerate(texts.items()):
            events.append({"type": "content_block_start", "index": index, "content_block": {"type": kind, kind: ""}})
            for piece in _pieces(text):
                change = {"type": f"{kind}_delta", kind: piece}
                events.append({"type": "content_block_delta", "index": index, "delta": change})
            events.append({"type": "content_block_stop", "index": index})
        last = {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
        return Events([*events, last, {"type": "message_stop"}])

    def _gemini(self, seen):
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60}
        thoughts = [{"text": piece, "thought": True} for piece in _pieces(self.thinking)]
        parts = [*thoughts, *({"text": piece} for piece in _pieces(self.text))]

        def chunk(parts, counts, **fields):
            return {"candidates": [{"content": {"role": "model", "parts": parts}, **fields}], "usageMetadata": counts}

        total, ending = usage | {"candidatesTokenCount": 6, "thoughtsTokenCount": 4}, self.finish or "STOP"
        if not is_streamed(seen):
            return Response(chunk(parts, total, finishReason=ending))
        return Events([*(chunk([part], usage) for part in parts), chunk([], total, finishReason=ending)])
