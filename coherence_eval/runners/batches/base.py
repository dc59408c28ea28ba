"""What every provider's batch API has in common. Each operation is one try, and raises `Refusal`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import IO, Any, ClassVar, Literal
from urllib.parse import quote

import httpx2

from coherence_eval.config.model import Model
from coherence_eval.files import Json
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import one_line
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.runners.providers.api_error import ApiError, decoded, error_of
from coherence_eval.runners.providers.table import NO_RESPONSE
from coherence_eval.runners.providers.wire import MALFORMED
from coherence_eval.runners.remote import RemoteRunner

_SLOWEST_BYTES_A_SECOND = 100_000
_MOST_REDIRECTS = 5

Result = Json | ApiError | None
"""A row's response as a live call would have got it, its error, or None if it never ran."""


@dataclass(frozen=True)
class Limits:
    bytes: float
    rows: int
    row_bytes: float = float("inf")


@dataclass(frozen=True)
class BatchState:
    step: Literal["validating", "running", "ended"]
    """While it is validating, a full queue may still turn it away."""
    said: str
    """The provider's own word."""
    results: tuple[str, ...] = ()
    """The paths of its result files, with that of the replies first."""
    succeeded: int | None = None
    """None where the provider does not count."""
    awaits_output: bool = False
    """Its end shows before the file of replies that it must have."""
    error: ApiError | None = None
    """Why it failed as a whole."""


@dataclass(frozen=True)
class Match:
    """What a search found for a batch whose creation had no clear reply."""

    id: str | None = None
    lookalike: str | None = None
    """A running batch that may be it, which only its results can tell."""


class BatchApi(ABC):
    limits: Limits
    framing: ClassVar[tuple[bytes, bytes, bytes]] = b"", b"\n", b"\n"
    """What goes before, between and after the rows."""
    validates_late: ClassVar[bool] = False

    def __init__(self, model: Model, runner: RemoteRunner[Any]) -> None:
        self._model, self.runner = model, runner

    @abstractmethod
    async def check(self) -> None:
        """Raises a `Refusal` of the kind "not_found" if the endpoint has no batches. It costs nothing."""

    @abstractmethod
    async def create(self, label: str, upload: str | None, file: IO[bytes]) -> str:
        """Returns the batch's id."""

    @abstractmethod
    async def find(self, label: str, upload: str | None, rows: int, others: Collection[str]) -> Match:
        """`others` are the batches that are known not to be it."""

    @abstractmethod
    async def state(self, batch: str) -> BatchState: ...

    @abstractmethod
    async def cancel(self, batch: str) -> None: ...

    @abstractmethod
    def result(self, line: Json) -> tuple[str, Result]:
        """With the row's id. May raise any of MALFORMED."""

    @abstractmethod
    def _around(self, name: str) -> bytes:
        """A row as far as its body, which a closing brace follows."""

    @abstractmethod
    async def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """The response, whatever its status, with its body unread unless it is an error."""

    async def upload(self, label: str, file: IO[bytes]) -> str | None:
        """The file's id, or None where the provider takes the rows with the batch."""
        return None

    async def uploads(self, label: str) -> list[str]:
        """The ids of the files with this label, for an upload whose reply was lost."""
        return []

    async def delete(self, upload: str) -> None:
        raise NotImplementedError

    async def lookalikes(self, rows: int) -> list[str]:
        """The batches that `find` could take for a new one of this size."""
        return []

    def row(self, name: str, request: Request) -> list[bytes]:
        """The bytes of the live request, which a batch takes unstreamed. Raises `Failure` for a bad picture."""
        return [self._around(name), *self.runner.wire.serialize(request, self._body(request)), b"}"]

    def reply(self, request: Request, result: Json | ApiError) -> Reply | None:
        """As the runner's `interpret`."""
        wire = self.runner.wire
        read = wire.with_usage(result, result.body) if isinstance(result, ApiError) else wire.read(request, result)
        return self.runner.interpret(request, read, self._body(request), streamed=True)

    async def download(self, path: str, file: IO[bytes]) -> None:
        async with self._guard() as deadline, aclosing(await self._fetch("GET", path)) as response:
            async for chunk in response.aiter_bytes():
                deadline.reschedule(asyncio.get_running_loop().time() + self._model.transport.timeout)
                file.write(chunk)

    def refusal(self, error: ApiError) -> Refusal:
        return Refusal(error, one_line(self.runner.scrub(error.message)))

    def _body(self, request: Request) -> Json:
        body = self.runner.wire.body(request)
        return {name: value for name, value in body.items() if name not in ("stream", "stream_options")}

    @asynccontextmanager
    async def _guard(self, size: int = 0) -> AsyncIterator[asyncio.Timeout]:
        """Around an exchange that sends `size` bytes, and the reading of its response."""
        seconds = self._model.transport.timeout
        try:
            async with asyncio.timeout(seconds + size / _SLOWEST_BYTES_A_SECOND) as deadline:
                yield deadline
        except TimeoutError:
            raise self.refusal(ApiError(NO_RESPONSE, f"no reply within --timeout {seconds:g}")) from None
        except self.runner.connection_errors as error:
            raise self.refusal(self.runner.connection_trouble(error)) from None
        except MALFORMED as error:
            raise self.refusal(ApiError(NO_RESPONSE, f"the response cannot be read ({error!r})")) from None

    async def _json(self, method: str, path: str, **options: Any) -> Any:
        async with aclosing(await self._fetch(method, path, **options)) as response:
            body = decoded((await response.aread()).decode(errors="replace"))
        if isinstance(body, dict) and body.get("error") and not body.keys() & {"id", "name"}:
            raise self.refusal(ApiError(200, body))
        return body

    async def _require_list(self, path: str, field: str, **options: Any) -> None:
        """A server without the route may answer it with a web page, or with its models."""
        async with self._guard():
            page = await self._json("GET", path, **options)
            # Google leaves out a list that is empty.
            is_list = isinstance(page, dict) and (field in page or not page)
            if not is_list or any(entry.get("object") == "model" for entry in page.get(field) or ()):
                raise self.refusal(ApiError(404, "the response is not a list of batches"))

    async def _fetch(self, method: str, path: str, **options: Any) -> httpx2.Response:
        response = await self._send(method, path, **options)
        self.runner.ever_connected = True
        # Providers serve result files from elsewhere. The key goes along only to the same server.
        for _ in range(_MOST_REDIRECTS):
            if method != "GET" or not response.has_redirect_location:
                break
            await response.aclose()
            before = response.request
            url = before.url.join(response.headers["location"])
            headers = before.headers if (url.scheme, url.netloc) == (before.url.scheme, before.url.netloc) else None
            response = await self.runner.http.send(httpx2.Request("GET", url, headers=headers), stream=True)
        if not response.is_success:
            await response.aread()
            raise self.refusal(error_of(response))
        return response


def path_of(*parts: str) -> str:
    """An id from a provider or a ledger stays one part of the path."""
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def size_of(file: IO[bytes]) -> int:
    """Leaves it at its start."""
    size = file.seek(0, 2)
    file.seek(0)
    return size


def count(value: Any) -> int:
    """Google writes its counts as text, and others leave them null."""
    return int(value) if str(value).isdecimal() else 0


def successes(counts: Json | None, field: str) -> int | None:
    """Counts that are all zero were not filled in."""
    return count(counts.get(field)) if counts and any(map(count, counts.values())) else None
