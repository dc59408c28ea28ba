"""Any OpenAI-compatible endpoint, through the openai SDK."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Callable
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai

from coherence_eval import open_files
from coherence_eval.config.model import Model
from coherence_eval.config.options import flag
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply, Request
from coherence_eval.problems import RunStopped, one_line
from coherence_eval.runners.providers.openai_replies import (
    ApiError,
    no_reply,
    read_completion,
    read_picture,
    retry_after,
)
from coherence_eval.runners.providers.openai_requests import OpenAIRequests
from coherence_eval.runners.registry import DEFAULT_ADDRESS

DEFAULT_CONCURRENCY = 32
# Pictures are in memory only while they upload, so this bounds memory at any concurrency.
_UPLOADS_AT_ONCE = 32
_NO_LOGPROBS = "this API gives no log-probabilities, which --protocol pairwise needs: use vllm: or transformers:"


class ApiRunner:
    def __init__(self, model: Model, most_pictures: int) -> None:
        self._model = model
        wanted = model.transport.concurrency or DEFAULT_CONCURRENCY
        self.concurrency = open_files.room_for(wanted)
        if self.concurrency < wanted:
            say(f"The limit on open files (ulimit -n) lowers the concurrency from {wanted} to {self.concurrency}.")
        limits = httpx2.Limits(max_connections=self.concurrency, keepalive_expiry=4)
        self._client = openai.AsyncOpenAI(
            base_url=(model.transport.api_base or DEFAULT_ADDRESS).removesuffix("/chat/completions"),
            api_key=model.api_key or "EMPTY",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=30),
            http_client=openai.DefaultAioHttpClient(limits=limits, follow_redirects=False),
        )
        self._uploads = asyncio.Semaphore(_UPLOADS_AT_ONCE)
        self._requests = OpenAIRequests(model)
        self._ever_connected = False

    async def complete(self, request: Request) -> Reply:
        while True:
            body = self._requests.body(request)
            result = await self._post(request, body)
            if isinstance(result, Reply):
                if request.logprobs and result.logprobs is None and result.finish_reason != "refusal":
                    raise RunStopped(_NO_LOGPROBS)
                return result
            if result.kind == "filtered":
                return Reply("", self._scrub(result.message), "refusal", 0, 0)
            if not self._requests.adapt(result, body):
                raise self._explain(result)

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, request: Request, body: Json) -> Reply | ApiError:
        await self._uploads.acquire()
        upload = _Upload(self._uploads.release)
        try:
            upload.chunks = await asyncio.to_thread(self._requests.serialize, request, body)
            async with asyncio.timeout(self._model.transport.timeout):
                response = await self._client.post(
                    self._requests.path(request),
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
        return read_picture(body) if request.draw else read_completion(body)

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
