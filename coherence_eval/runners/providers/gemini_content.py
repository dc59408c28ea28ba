"""The wire format of Gemini's generateContent."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Reply, Request, Text, with_parts
from coherence_eval.runners.chat import TOP_LOGPROBS, encodable
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.wire import (
    MALFORMED,
    PICTURE_DATA,
    PICTURE_TYPE,
    Stream,
    Wire,
    counts,
    finished,
    joined,
    without_nulls,
)
from coherence_eval.runners.registry import returns_pictures
from coherence_eval.runners.returned_parts import picture_in_base64

_PICTURE = {"inlineData": {"mimeType": PICTURE_TYPE, "data": PICTURE_DATA}}
_CONFIG, _THINKING = "generationConfig", "generationConfig.thinkingConfig"
# Some image models refuse IMAGE alone.
_WITH_PICTURES = {"responseModalities": ["TEXT", "IMAGE"]}
# Given a bare description, a model may only talk about it.
_DRAW, _EDIT = "Generate this picture: ", "Generate this picture from the attached ones: "


class GeminiContent(Wire):
    spellings: ClassVar = {
        f"{_CONFIG}.maxOutputTokens": "max_?output_?tokens",
        f"{_CONFIG}.temperature": "temperature",
        f"{_CONFIG}.topP": "top_?p",
        f"{_CONFIG}.seed": "seed",
        f"{_CONFIG}.responseLogprobs": "logprobs",
        f"{_CONFIG}.responseJsonSchema": "response_?json_?schema|response_?schema|json mode",
        f"{_CONFIG}.responseMimeType": "response.?mime.?type|json mode",
        f"{_CONFIG}.responseModalities": "response.?modalities|multi-modal output|supports text output",
        f"{_THINKING}.thinkingLevel": "thinking.?level|thinking",
        f"{_THINKING}.thinkingBudget": r"thinking.?budget|thinking|budget \d",
        f"{_THINKING}.includeThoughts": "include_?thoughts|thinking|thinking_?config",
    }
    optional = (
        f"{_CONFIG}.seed",
        f"{_CONFIG}.responseJsonSchema",
        f"{_CONFIG}.responseMimeType",
        f"{_THINKING}.includeThoughts",
    )
    options: ClassVar = {
        f"{_CONFIG}.maxOutputTokens": "max_tokens",
        f"{_CONFIG}.temperature": "temperature",
        f"{_CONFIG}.topP": "top_p",
        f"{_CONFIG}.seed": "seed",
        f"{_THINKING}.thinkingLevel": "reasoning_effort",
        f"{_THINKING}.thinkingBudget": "reasoning_effort",
    }

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.extra_body = _in_camel_case(self.extra_body)
        effort = (model.sampling.reasoning_effort or "").lower()
        self._thinking: Json = {"includeThoughts": True}
        if effort in ("none", "0"):
            self._thinking = {"thinkingBudget": 0}
        elif effort.isdecimal():
            self._thinking["thinkingBudget"] = int(effort)
        elif effort == "max":
            self.not_applied.append("reasoning_effort")
        elif effort:
            self._thinking["thinkingLevel"] = effort.upper()
        if model.sampling.chat_template_options:
            self.not_applied.append("chat_template_options")

    def usage(self, body: Json) -> tuple[int | None, int | None]:
        given = counts(body.get("usageMetadata"))
        if "promptTokenCount" not in given:
            return None, None
        return given["promptTokenCount"], given.get("candidatesTokenCount", 0) + given.get("thoughtsTokenCount", 0)

    def stream(self) -> Stream:
        return _ContentStream()

    def _body(self, request: Request) -> Json:
        if request.draw:
            words = {"text": (_EDIT if request.pictures else _DRAW) + encodable(request.text)}
            content = {"role": "user", "parts": [words, *[_PICTURE] * len(request.pictures)]}
            return {"contents": [content], _CONFIG: _WITH_PICTURES | {"seed": request.seed}}
        sampling = self._model.sampling
        config: Json = {
            "maxOutputTokens": 1 if request.logprobs else sampling.max_tokens,
            "temperature": None if sampling.omit_temperature else sampling.temperature,
            "topP": sampling.top_p,
            "seed": request.seed if self._model.sends_seed else None,
            "thinkingConfig": self._thinking,
        }
        if returns_pictures(self._model):
            config |= _WITH_PICTURES
        if request.schema:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": {**request.schema}}
        if request.logprobs:
            config |= {"responseLogprobs": True, "logprobs": TOP_LOGPROBS}
        contents = [
            {
                "role": "user" if message.role == "user" else "model",
                "parts": [
                    {"text": encodable(part.text)} if isinstance(part, Text) else _PICTURE
                    for part in message.parts
                    if part != Text("")
                ],
            }
            for message in request.messages
        ]
        return {"contents": contents, _CONFIG: without_nulls(config)}

    def _with_extra(self, body: Json) -> Json:
        """Streaming is chosen by the path here."""
        return {name: value for name, value in super()._with_extra(body).items() if name != "stream"}

    def _read(self, request: Request, body: Any) -> Reply | ApiError:
        if body.get("error"):
            return ApiError(200, body["error"])
        if blocked := (body.get("promptFeedback") or {}).get("blockReason"):
            sent, received = self.usage(body)
            return finished(Reply("", None, "refusal", sent or 0, received or 0), blocked)
        candidate = body["candidates"][0]
        thinking = joined([part.get("text") or "" for part in _parts(candidate) if part.get("thought")])
        first = ((candidate.get("logprobsResult") or {}).get("topCandidates") or [{}])[0].get("candidates", ())
        # The protocol leaves out a field that is zero.
        logprobs = {one.get("token", ""): float(one.get("logProbability", 0)) for one in reversed(first)}
        reply = Reply("", thinking or None, "stop", *self.usage(body), logprobs=logprobs or None)
        try:
            reply = with_parts(reply, _answer(_parts(candidate)))
        except MALFORMED as error:
            return ApiError(502, f"the response holds a part that cannot be read ({error})")
        return (_drawn if request.draw else finished)(reply, candidate.get("finishReason"))


class _ContentStream(Stream):
    def __init__(self) -> None:
        self._parts: list[Json] = []
        self._candidate: Json = {}
        self._rest: Json = {}

    def add(self, event: Any) -> None:
        self._rest |= {name: event[name] for name in ("usageMetadata", "promptFeedback") if event.get(name)}
        for candidate in (one for one in event.get("candidates") or () if not one.get("index")):
            self._parts += _parts(candidate)
            given = {name: candidate[name] for name in ("finishReason", "logprobsResult") if candidate.get(name)}
            self._candidate = given | self._candidate
        self.finished = "finishReason" in self._candidate or "blockReason" in self._rest.get("promptFeedback", ())

    def body(self) -> Json:
        return self._rest | {"candidates": [self._candidate | {"content": {"parts": self._parts}}]}


def _in_camel_case(fields: Json) -> Json:
    """The API takes both spellings, and two spellings of one setting would not be merged."""
    renamed = {re.sub("_([a-z])", lambda found: found[1].upper(), name): value for name, value in fields.items()}
    return {
        name: _in_camel_case(value) if name.endswith("Config") and isinstance(value, dict) else value
        for name, value in renamed.items()
    }


def _parts(candidate: Json) -> list[Json]:
    return list((candidate.get("content") or {}).get("parts") or ())


def _answer(parts: Iterable[Json]) -> Iterator[Part]:
    """Without the thinking, whose pictures are drafts."""
    said = (part for part in parts if not part.get("thought"))
    for are_pictures, run in groupby(said, lambda part: _inline_picture(part) is not None):
        if are_pictures:
            yield from (Picture(data=picture_in_base64(_inline_picture(part) or "")) for part in run)
        else:
            yield Text(joined([part.get("text") or "" for part in run]))


def _inline_picture(part: Json) -> str | None:
    inline = _in_camel_case(part.get("inlineData") or part.get("inline_data") or {})
    return str(inline.get("data", "")) if inline and inline.get("mimeType", "image/").startswith("image/") else None


def _drawn(reply: Reply, reason: str | None) -> Reply | ApiError:
    """An illustrator's words are no part of the answer. Words in place of a picture are a refusal."""
    picture = reply.pictures[-1].data if reply.pictures else None
    declined = picture is None and (reason in ("STOP", "NO_IMAGE") or (not reason and reply.text))
    drawn = replace(reply, text="", parts=(), reasoning=reply.text or reply.reasoning, picture=picture)
    return finished(replace(drawn, finish_reason="refusal" if declined else "stop"), reason)
