"""The wire format of an OpenAI-compatible endpoint: chat completions, and the images API."""

import json
import re
import secrets
from collections import deque
from pathlib import Path
from typing import Any, ClassVar

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Picture, PreparedPicture, Reply, Request
from coherence_eval.runners.capabilities import INPUT_PICTURES
from coherence_eval.runners.chat import TOP_LOGPROBS, chat_messages, encodable
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.openai_replies import ChatStream, read_completion, read_picture, token_counts
from coherence_eval.runners.providers.table import ENDPOINTS
from coherence_eval.runners.providers.wire import PICTURE_DATA, PICTURE_TYPE, Wire, without_nulls

_LENGTHS = "max_tokens|max_completion_tokens"
_EDIT = secrets.token_hex(16)
"""The key that marks a body as an edit, which goes as a form with the request's pictures."""
_NO_SUCH_ROUTE = (404, 405, 501)


class OpenAIChat(Wire):
    spellings: ClassVar = {
        "max_tokens": _LENGTHS,
        "max_completion_tokens": _LENGTHS,
        "temperature": "temperature",
        "top_p": "top_p",
        "seed": "seed",
        "reasoning_effort": r"reasoning_effort|reasoning\.effort",
        "chat_template_kwargs": "chat_template_kwargs",
        "response_format": "response_format|json_schema",
        "logprobs": "logprobs",
        "stream_options": "stream_options|include_usage",
        "stream": "stream|streaming",
    }
    optional = ("seed", "response_format", "stream_options", "stream")
    options: ClassVar = {
        **{name: name for name in ("max_tokens", "temperature", "top_p", "seed", "reasoning_effort")},
        "max_completion_tokens": "max_tokens",
        "chat_template_kwargs": "chat_template_options",
    }

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        # Ark refuses the two together.
        named = self.extra_body.get("max_completion_tokens") is not None
        self._may_fall_back = model.upstream_fields and not self.extra_body.keys() & set(_LENGTHS.split("|"))
        self._length_field = "max_completion_tokens" if named or self._may_fall_back else "max_tokens"
        self._has_edited = False
        self._recognize(f"{model.transport.api_base} {model.name}")
        ignored = (name for endpoint in self.endpoints for name in endpoint.ignores)
        self.not_applied += [name for name in ignored if getattr(model.sampling, name) is not None]

    def path(self, request: Request) -> str:
        """Of a request that goes as JSON."""
        return "/images/generations" if request.draw else "/chat/completions"

    def is_form(self, body: Json) -> bool:
        return _EDIT in body

    def serialize(self, request: Request, body: Json) -> deque[bytes]:
        if _EDIT not in body:
            return super().serialize(request, body)
        pictures = [images.encode(picture, self._model.policy, for_api=True) for picture in request.pictures]
        fields = {name: value for name, value in body.items() if name != _EDIT}
        return deque([json.dumps(fields).encode(), *pictures])

    def adapt(self, error: ApiError, sent: Json, streamed: bool) -> bool:
        field = self.refused_field(error, sent)
        if _EDIT in sent and not self._has_edited and field is None and _cannot_edit(error):
            self.not_applied += [INPUT_PICTURES] * (INPUT_PICTURES not in self.not_applied)
            return True
        # As in the published harness, since a server that lacks the newer field need not name it.
        suspect = "max_completion_tokens" in sent and field in ("max_completion_tokens", None)
        if self._may_fall_back and suspect and error.meaning == "rejected" and not error.objects_to_size:
            self._length_field = "max_tokens"
            return True
        if field == "max_tokens" and not error.objects_to_size:
            self._may_fall_back = False
            self._length_field = "max_completion_tokens"
            return not self.extra_body.keys() & {"max_tokens", "max_completion_tokens"}
        cannot_stream = "messages" not in sent
        return super().adapt(error, sent, streamed or cannot_stream)

    @property
    def adaptations(self) -> Json:
        return super().adaptations | {"length_field": self._length_field}

    def adopt(self, adaptations: Json) -> None:
        super().adopt(adaptations)
        self._length_field, self._may_fall_back = adaptations.get("length_field", self._length_field), False

    def usage(self, body: Json) -> tuple[int | None, int | None]:
        return token_counts(body.get("usage"))

    def stream(self) -> ChatStream:
        return ChatStream()

    def _read(self, request: Request, body: Any) -> Reply | ApiError:
        if body.get("choices") and self._length_field != "max_tokens":
            self._may_fall_back = False
        if fingerprint := body.get("system_fingerprint"):
            self._recognize(str(fingerprint)[:100])
        if not request.draw:
            return read_completion(body)
        result = read_picture(body)
        self._has_edited |= self._edits(request) and isinstance(result, Reply)
        return result

    def _edits(self, request: Request) -> bool:
        return bool(request.pictures) and INPUT_PICTURES not in self.not_applied

    def _recognize(self, sign: str) -> None:
        self.endpoints += [one for one in ENDPOINTS if one not in self.endpoints and re.search(one.sign, sign, re.I)]

    def _body(self, request: Request) -> Json:
        if request.draw:
            asked = {"model": self._model.name, "prompt": encodable(request.text), "response_format": "b64_json"}
            return asked | ({_EDIT: True} if self._edits(request) else {})
        sampling = self._model.sampling
        schema = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": request.schema, "strict": True}}
        body = {
            "model": self._model.name,
            "messages": chat_messages(request, self._picture_part, always_parts=self._model.upstream_fields),
            self._length_field: 1 if request.logprobs else sampling.max_tokens,
            "temperature": None if sampling.omit_temperature else sampling.temperature,
            "top_p": sampling.top_p,
            "seed": request.seed if self._model.sends_seed else None,
            "reasoning_effort": sampling.reasoning_effort,
            "chat_template_kwargs": sampling.chat_template_options or None,
            "response_format": schema if request.schema else None,
        }
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if self.streams:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    def _with_extra(self, body: Json) -> Json:
        """An extra field replaces ours whole."""
        return without_nulls(body | self.extra_body | ({"stream": True} if "stream" in body else {}))

    def _picture_part(self, picture: Picture) -> Json:
        url = f"data:{PICTURE_TYPE};base64,{PICTURE_DATA}"
        if not self._goes_inline(picture):
            url = Path(picture.path).as_uri() if self._model.transport.image_url_mode == "file_url" else picture.path
        return {"type": "image_url", "image_url": {"url": url}}

    def _goes_inline(self, picture: Picture) -> bool:
        has_no_file = not (picture.is_file or isinstance(picture, PreparedPicture))
        return has_no_file or self._model.transport.image_url_mode == "data_uri"


def _cannot_edit(error: ApiError) -> bool:
    """The server has no route for edits, or does not take this model there."""
    return error.http_status in _NO_SUCH_ROUTE or error.param == "model"
