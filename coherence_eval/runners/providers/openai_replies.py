"""What an OpenAI-compatible endpoint's response holds, plain or streamed."""

import math
from dataclasses import replace
from typing import Any

from coherence_eval.files import Json
from coherence_eval.messages import Reply
from coherence_eval.problems import RunStopped
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.wire import MALFORMED, Stream, counts, finished, joined
from coherence_eval.runners.returned_parts import picture_in_base64


def read_completion(body: Json) -> Reply | ApiError:
    if not body.get("choices") and (error := _error_in(body)):
        return ApiError(200, error)
    # Gemini's own words for a blocked prompt, which gateways pass through.
    blocked = not body.get("choices") and (body.get("promptFeedback") or {}).get("blockReason")
    choice: Json = {"finish_reason": f"content_filter: {blocked}"} if blocked else body["choices"][0]
    message = choice.get("message") or {}
    text, thinking, refusal = _texts(message)
    reply = Reply(
        text or refusal,
        thinking or None,
        "refusal" if refusal else "stop",
        *token_counts(body.get("usage")),
        logprobs=_first_token_logprobs(choice.get("logprobs")),
    )
    result = finished(reply, choice.get("finish_reason"), choice.get("native_finish_reason"))
    if error := choice.get("error") or (isinstance(result, ApiError) and body.get("error")):
        return replace(result, body=error) if isinstance(result, ApiError) else ApiError(200, error)
    if not message and isinstance(result, Reply) and result.finish_reason == "stop":
        raise LookupError("message")
    return result


class ChatStream(Stream):
    def __init__(self) -> None:
        self._text, self._thinking, self._refusal = list[str](), list[str](), list[str]()
        self._choice: Json = {}
        self._rest: Json = {}

    def add(self, event: Any) -> None:
        """It runs for every token, so it makes no call that it can do without."""
        if event == "[DONE]":
            self.closed = True
            return
        for name in ("promptFeedback", "system_fingerprint"):
            if event.get(name):
                self._rest[name] = event[name]
        if usage := event.get("usage"):
            self._count(usage)
        if groq := event.get("x_groq"):
            self._count(groq.get("usage"))
        error = _error_in(event)
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue
            text, thinking, refusal = _texts(choice.get("delta") or {})
            if text:
                self._text.append(text)
            if thinking:
                self._thinking.append(thinking)
            if refusal:
                self._refusal.append(refusal)
            if usage := choice.get("usage"):
                self._count(usage)
            if (choice.get("logprobs") or {}).get("content"):
                self._choice.setdefault("logprobs", choice["logprobs"])
            error = error or choice.get("error")
            reason = choice.get("finish_reason")
            # A filter may overrule a normal stop, but not the other way round.
            if reason not in (None, "", "null") and not (self.finished and reason == "stop"):
                self._choice |= {name: choice.get(name) for name in ("finish_reason", "native_finish_reason")}
                self.finished |= not (error or self.error)
        if error and not self.finished:
            self.error = self.error or error

    def _count(self, usage: Any) -> None:
        if usage and (any(counts(usage).values()) or "usage" not in self._rest):
            self._rest["usage"] = usage

    def body(self) -> Json:
        message = {"content": joined(self._text), "reasoning": joined(self._thinking), "refusal": joined(self._refusal)}
        return self._rest | {"choices": [self._choice | {"message": message}]}


def read_picture(body: Json) -> Reply | ApiError:
    if body.get("error"):
        return ApiError(200, body["error"])
    try:
        drawn = body["data"][0]
        if drawn.get("url") and not drawn.get("b64_json"):
            raise RunStopped("the images API returns links, which are not followed: use one that returns b64_json")
        picture = picture_in_base64(drawn["b64_json"])
    except MALFORMED as error:
        return ApiError(502, f"the response holds no picture ({error!r})")
    sent, received = token_counts(body.get("usage"))
    return Reply("", input_tokens=sent, output_tokens=received, picture=picture)


def token_counts(usage: Any) -> tuple[int | None, int | None]:
    given = counts(usage)
    sent = given.get("prompt_tokens", given.get("input_tokens"))
    if sent is None:
        return None, None
    # Some providers bill reasoning without counting it as completion, and leave out a count of zero.
    received = given.get("completion_tokens", given.get("output_tokens", 0))
    return sent, max(received, given.get("total_tokens", 0) - sent)


def _error_in(body: Json) -> Any:
    is_one = "error" in (body.get("object"), body.get("type")) or (body.get("code") and not body.get("choices"))
    return body.get("error") or (body if is_one else None)


def _texts(message: Json) -> tuple[str, str, str]:
    """Text, thinking and refusal, of a message or of a stream's piece of one."""
    text, thinking, refusal = _content(message.get("content"))
    thinking = message.get("reasoning_content") or message.get("reasoning") or thinking
    return text, str(thinking), str(message.get("refusal") or refusal)


def _content(content: Any) -> tuple[str, str, str]:
    """From a string or a list of parts."""
    if not isinstance(content, list):
        return str(content or ""), "", ""
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]

    def of_type(*types: str) -> str:
        chosen = [part for part in parts if part.get("type", "text") in types]
        return "".join(_content(part.get("text") or part.get(str(part.get("type"))))[0] for part in chosen)

    return of_type("text", "output_text"), of_type("thinking", "reasoning"), of_type("refusal")


def _first_token_logprobs(logprobs: Any) -> dict[str, float] | None:
    if not logprobs or not logprobs.get("content"):
        return None
    first = logprobs["content"][0]
    # JSON has no NaN, so a server may write null or a string for it.
    entries = [
        (math.nan if entry["logprob"] is None else float(entry["logprob"]), entry["token"])
        for entry in (first, *(first.get("top_logprobs") or ()))
    ]
    return {token: value for value, token in sorted(entries, key=lambda entry: entry[0])}
