"""The bodies of requests to an OpenAI-compatible endpoint."""

import json
import secrets
from collections import deque
from pathlib import Path

import pybase64

from coherence_eval.config.model import Model
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Picture, PreparedPicture, Request
from coherence_eval.runners.chat import TOP_LOGPROBS, chat_messages, encodable
from coherence_eval.runners.providers.openai_replies import ApiError

_PICTURE_MARK = secrets.token_hex(16)
_OPTIONAL_FIELDS = ("seed", "response_format")


class OpenAIRequests:
    """Remembers which fields the endpoint has refused."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._length_field = "max_tokens"
        self._refused_fields: set[str] = set()

    def path(self, request: Request) -> str:
        return "/images/generations" if request.draw else "/chat/completions"

    def body(self, request: Request) -> Json:
        """With a mark in the place of each picture, for `serialize`."""
        body = self._picture_body(request) if request.draw else self._chat_body(request)
        body = {name: value for name, value in body.items() if name not in self._refused_fields}
        return {name: value for name, value in (body | self._model.sampling.extra_body).items() if value is not None}

    def serialize(self, request: Request, body: Json) -> deque[bytes]:
        """JSON with the pictures spliced in: base64 needs no escaping, and an encoder would scan all of it."""
        first, *rest = json.dumps(body).encode().split(_PICTURE_MARK.encode())
        chunks = deque([first])
        # Those that go as paths are encoded too, which finds a bad one before it is paid for.
        encoded = [(picture, images.encode(picture, self._model.policy, for_api=True)) for picture in request.pictures]
        inline = (data for picture, data in encoded if self._goes_inline(picture))
        for data, after in zip(inline, rest, strict=False):
            chunks[-1] += f"data:{images.mime_type(data)};base64,".encode()
            chunks += (pybase64.b64encode(data), after)
        return chunks

    def adapt(self, error: ApiError, sent: Json) -> bool:
        """Drop or rename a field that this endpoint refuses, if the answer does not depend on it."""
        named = error.parameter
        if named is None or named in self._model.sampling.extra_body:
            return False
        if named in _OPTIONAL_FIELDS and named in sent:
            self._refused_fields.add(named)
            return True
        if named.startswith("max_") and "max_tokens" in sent and not error.objects_to_size:
            self._length_field = "max_completion_tokens"
            return "max_tokens" not in self._model.sampling.extra_body
        return False

    def _chat_body(self, request: Request) -> Json:
        sampling = self._model.sampling
        schema = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": request.schema, "strict": True}}
        body = {
            "model": self._model.name,
            "messages": chat_messages(request, self._picture_part),
            self._length_field: 1 if request.logprobs else sampling.max_tokens,
            "temperature": None if sampling.omit_temperature else sampling.temperature,
            "top_p": sampling.top_p,
            "seed": request.seed,
            "reasoning_effort": sampling.reasoning_effort,
            "chat_template_kwargs": sampling.chat_template_options or None,
            "response_format": schema if request.schema else None,
        }
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return body

    def _picture_body(self, request: Request) -> Json:
        return {"model": self._model.name, "prompt": encodable(request.text), "response_format": "b64_json"}

    def _picture_part(self, picture: Picture) -> Json:
        url = _PICTURE_MARK
        if not self._goes_inline(picture):
            url = Path(picture.path).as_uri() if self._model.transport.image_url_mode == "file_url" else picture.path
        return {"type": "image_url", "image_url": {"url": url}}

    def _goes_inline(self, picture: Picture) -> bool:
        has_no_file = picture.data is not None and not isinstance(picture, PreparedPicture)
        return has_no_file or self._model.transport.image_url_mode == "data_uri"
