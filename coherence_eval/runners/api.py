"""Any OpenAI-compatible endpoint, through the openai SDK."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai
import pybase64

from coherence_eval.config.model import Model
from coherence_eval.config.options import flag
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Picture, Reply, Request
from coherence_eval.problems import RunStopped, one_line
from coherence_eval.runners.chat import TOP_LOGPROBS, chat_messages, encodable
from coherence_eval.runners.providers.openai_replies import (
    ApiError,
    no_reply,
    read_completion,
    retry_after,
    token_counts,
)

DEFAULT_CONCURRENCY = 32
# Pictures are in memory only while they upload, so this bounds memory at any concurrency.
_UPLOADS_AT_ONCE = 32
_PICTURE_MARK = secrets.token_hex(16)
_OPTIONAL_FIELDS = ("seed", "response_format")
_NO_LOGPROBS = "this API gives no log-probabilities, which --protocol pairwise needs: use vllm: or transformers:"


class ApiRunner:
    def __init__(self, model: Model, most_pictures: int) -> None:
        self._model = model
        self.concurrency = model.transport.concurrency or DEFAULT_CONCURRENCY
        limits = httpx2.Limits(max_connections=self.concurrency, keepalive_expiry=4)
        self._client = openai.AsyncOpenAI(
            base_url=(model.transport.api_base or "https://api.openai.com/v1").removesuffix("/chat/completions"),
            api_key=model.api_key or "EMPTY",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),
            http_client=openai.DefaultAioHttpClient(limits=limits, follow_redirects=False),
        )
        self._uploads = asyncio.Semaphore(_UPLOADS_AT_ONCE)
        self._length_field = "max_tokens"
        self._refused_fields: set[str] = set()
        self._ever_connected = False

    async def complete(self, request: Request) -> Reply:
        while True:
            body = self._picture_body(request) if request.draw else self._chat_body(request)
            result = await self._post(request, body)
            if isinstance(result, Reply):
                if request.logprobs and result.logprobs is None and result.finish_reason != "refusal":
                    raise RunStopped(_NO_LOGPROBS)
                return result
            if result.kind == "filtered":
                return Reply("", self._scrub(result.message), "refusal", 0, 0)
            if not self._adapt(result, body):
                raise self._explain(result)

    async def close(self) -> None:
        await self._client.close()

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
        return self._finished(body)

    def _picture_body(self, request: Request) -> Json:
        return self._finished(
            {"model": self._model.name, "prompt": encodable(request.text), "response_format": "b64_json"}
        )

    def _finished(self, body: Json) -> Json:
        body = {name: value for name, value in body.items() if name not in self._refused_fields}
        return {name: value for name, value in (body | self._model.sampling.extra_body).items() if value is not None}

    def _picture_part(self, picture: Picture) -> Json:
        mode = self._model.transport.image_url_mode
        url = (
            _PICTURE_MARK if mode == "data_uri" else Path(picture.path).as_uri() if mode == "file_url" else picture.path
        )
        return {"type": "image_url", "image_url": {"url": url}}

    def _serialize(self, request: Request, body: Json) -> deque[bytes]:
        """JSON with the pictures spliced in: base64 needs no escaping, and an encoder would scan all of it."""
        first, *rest = json.dumps(body).encode().split(_PICTURE_MARK.encode())
        chunks = deque([first])
        pictures = [images.encode(picture, self._model.policy, for_api=True) for picture in request.pictures]
        for data, after in zip(pictures, rest, strict=False):
            chunks[-1] += f"data:{images.mime_type(data)};base64,".encode()
            chunks += (pybase64.b64encode(data), after)
        return chunks

    async def _post(self, request: Request, body: Json) -> Reply | ApiError:
        await self._uploads.acquire()
        upload = _Upload(self._uploads.release)
        try:
            upload.chunks = await asyncio.to_thread(self._serialize, request, body)
            async with asyncio.timeout(self._model.transport.timeout):
                response = await self._client.post(
                    "/images/generations" if request.draw else "/chat/completions",
                    cast_to=httpx2.Response,
                    content=upload,
                    options={"headers": {"Content-Length": str(upload.size), "Content-Type": "application/json"}},
                )
        except openai.APIStatusError as error:
            self._ever_connected = True
            return ApiError(error.status_code, error.body, retry_after(error.response.headers))
        except TimeoutError:
            raise no_reply(f"no reply within --timeout {self._model.transport.timeout:g}") from None
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise self._connection_trouble(error) from None
        finally:
            upload.finish()
        self._ever_connected = True
        return self._read(request, response.content)

    def _read(self, request: Request, content: bytes) -> Reply | ApiError:
        text = content.decode(errors="replace")
        # A short key such as "x" would match a model's own words.
        text = self._scrub(text) if len(self._model.api_key or "") >= 16 else text
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            return ApiError(502, f"the response is not JSON: {one_line(self._scrub(text), 200)}")
        return _read_picture(body) if request.draw else read_completion(body)

    def _connection_trouble(self, error: BaseException) -> Exception:
        never_opened = False
        while error.__cause__ is not None and not never_opened:
            error = error.__cause__
            never_opened = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
        if never_opened and not self._ever_connected:
            address = urlsplit(str(self._client.base_url)).netloc.rpartition("@")[2]
            reason = getattr(error, "strerror", None) or type(error).__name__
            return RunStopped(
                f"nothing answers at {address} ({reason}): start the server, or check {self._variable('BASE')}"
            )
        self._ever_connected = True
        return no_reply(self._scrub(f"{type(error).__name__}: {error}"))

    def _adapt(self, error: ApiError, sent: Json) -> bool:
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

    def _explain(self, error: ApiError) -> Exception:
        said, kind, prefix = one_line(self._scrub(error.message)), error.kind, self._model.flag_prefix
        if kind == "account":
            return RunStopped(f"{said} (check {self._variable('KEY')}, and the account's quota)")
        if kind in ("address", "filtered"):
            return RunStopped(f"{said} (check the model's name, and {self._variable('BASE')}, which often ends in /v1)")
        if error.parameter == "temperature":
            return RunStopped(f"{said} (pass {flag(prefix + 'omit_temperature')} to send none)")
        if error.parameter == "logprobs":
            return RunStopped(
                f"""{said} ({_NO_LOGPROBS}; if it gives fewer, pass --extra-body '{{"top_logprobs": 5}}')"""
            )
        if error.parameter in ("max_tokens", "max_completion_tokens"):
            return RunStopped(f"{said} (try a lower {flag(prefix + 'max_tokens')})")
        return Failure(kind, said, error.retry_after)

    def _variable(self, name: str) -> str:
        return f"{self._model.flag_prefix.upper()}API_{name}"

    def _scrub(self, text: str) -> str:
        key = self._model.api_key
        return text.replace(key, "[key]") if key and len(key) > 3 else text


class _Upload:
    """A request body that lets go of each chunk once it is sent."""

    def __init__(self, on_finish: Callable[[], None]) -> None:
        self.chunks: deque[bytes] = deque()
        self._on_finish: Callable[[], None] | None = on_finish

    @property
    def size(self) -> int:
        return sum(map(len, self.chunks))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self.chunks:
            yield self.chunks.popleft()
        self.finish()

    def finish(self) -> None:
        self.chunks.clear()
        if self._on_finish:
            self._on_finish()
            self._on_finish = None


def _read_picture(body: Any) -> Reply | ApiError:
    if isinstance(body, dict) and body.get("error"):
        return ApiError.inside(body["error"])
    try:
        drawn = body["data"][0]
        if drawn.get("url") and not drawn.get("b64_json"):
            raise RunStopped("the images API returns links, which are not followed: use one that returns b64_json")
        picture = pybase64.b64decode(drawn["b64_json"])
        images.open_within_limits(picture).load()
    except (LookupError, TypeError, AttributeError, ValueError, OSError) as error:
        return ApiError(502, f"the response holds no picture ({error!r})")
    sent, received = token_counts(body.get("usage"))
    return Reply("", input_tokens=sent, output_tokens=received, picture=picture)
