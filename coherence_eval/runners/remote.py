"""One try of one request at any provider. A subclass adds the provider's SDK and its wire format."""

import asyncio
import json
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Generic, TypeVar
from urllib.parse import parse_qsl, urlsplit

import httpx2

from coherence_eval import open_files
from coherence_eval.config.endpoints import address_in_use, address_setting, key_variable
from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.files import Json
from coherence_eval.messages import Failure, FinishReason, Reply, Request, Text, Unusable
from coherence_eval.problems import RunStopped, one_line
from coherence_eval.runners.bodies import Listener, Upload
from coherence_eval.runners.connections import http_client, why_unreachable
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.runners.providers.table import NO_RESPONSE, Endpoint
from coherence_eval.runners.providers.wire import MALFORMED, Wire, billed, holds
from coherence_eval.runners.upload_gate import UploadGate

DEFAULT_CONCURRENCY = 32
# A shorter key, such as "x", would match a model's own words.
_SHORTEST_SECRET = 16
_NO_LOGPROBS = "this API gives no log-probabilities, which --protocol pairwise needs: use vllm: or transformers:"

AnyWire = TypeVar("AnyWire", bound=Wire)


class RemoteRunner(ABC, Generic[AnyWire]):
    connection_errors: ClassVar[tuple[type[Exception], ...]] = (httpx2.HTTPError,)

    def __init__(self, model: Model, wire: AnyWire) -> None:
        self._model, self.wire = model, wire
        wanted = model.transport.concurrency or DEFAULT_CONCURRENCY
        self.concurrency = open_files.room_for(wanted)
        if self.concurrency < wanted:
            say(f"The limit on open files (ulimit -n) lowers the concurrency from {wanted} to {self.concurrency}.")
        self._address = address_in_use(model)
        # Without a key, an SDK would look for other credentials on this machine.
        self.key = model.api_key or "EMPTY"
        self.http = http_client(self._address, self.concurrency)
        self._uploads = UploadGate()
        self.ever_connected = self._ever_answered = False

    @property
    def not_applied(self) -> tuple[str, ...]:
        return tuple(name for name in self.wire.not_applied if name not in self._model.sampling.extra_body)

    @property
    def endpoints(self) -> list[Endpoint]:
        return self.wire.endpoints

    async def complete(self, request: Request) -> Reply:
        if request.logprobs and not self.wire.gives_logprobs:
            raise RunStopped(_NO_LOGPROBS)
        while True:
            body, streamed = self.wire.body(request), self.wire.streams
            result = await self._try(request, body, streamed)
            if reply := self.interpret(request, result, body, streamed):
                return reply

    def interpret(self, request: Request, result: Reply | ApiError, sent: Json, streamed: bool) -> Reply | None:
        """None where the wire has adapted, and the request is to be sent again. Raises what `complete` does."""
        if isinstance(result, Reply):
            return self._accepted(request, result)
        error = replace(result, sent=request.text, model=self._model.name)
        if error.meaning in ("refused", "truncated"):
            paid = error.billed or Reply("", input_tokens=0, output_tokens=0)
            ending: FinishReason = "refusal" if error.meaning == "refused" else "length"
            return Reply("", self.scrub(error.message), ending, paid.input_tokens, paid.output_tokens)
        if error.billed:
            raise Unusable(self._scrubbed(error.billed), self.explain(error, sent))
        if not self.wire.adapt(error, sent, streamed):
            raise self.explain(error, sent)
        return None

    def resume(self, adaptations: Json) -> None:
        """Go on from an earlier command, in which these settings were answered."""
        self.wire.adopt(adaptations)
        self._ever_answered = True

    async def close(self) -> None:
        await self.http.aclose()

    @abstractmethod
    async def _send(
        self, request: Request, upload: Upload, streamed: bool, listen: Listener
    ) -> bytes | ApiError | None:
        """The body of a plain reply, or None once a stream has ended."""

    async def _try(self, request: Request, body: Json, streamed: bool) -> Reply | ApiError:
        stream, seconds, heard = self.wire.stream(), self._model.transport.timeout, False
        clock = asyncio.get_running_loop().time

        def listen(event: Any) -> bool:
            nonlocal heard
            heard = True
            # With a little slack, so that a fast stream does not set a new timer for every token.
            if (due := clock() + seconds) > (deadline.when() or 0):
                deadline.reschedule(due + seconds / 1000)
            stream.add(event)
            return stream.closed

        await self._uploads.acquire()
        upload = Upload(self._uploads.release, self.wire.is_form(body))
        try:
            upload.chunks = await asyncio.to_thread(self.wire.serialize, request, body)
            self._uploads.measured(sum(map(len, upload.chunks)))
            try:
                async with asyncio.timeout(seconds) as deadline:
                    result = await self._send(request, upload, streamed, listen)
            except TimeoutError:
                result = _no_reply(f"no {'more of the ' * heard}reply within --timeout {seconds:g}")
            except self.connection_errors as error:
                result = self.connection_trouble(error)
            except MALFORMED as error:
                result = _no_reply(f"the response cannot be read ({type(error).__name__}: {error})")
        finally:
            upload.finish()
        self.ever_connected = True
        if isinstance(result, bytes):
            return self._read(request, result)
        if heard or result is None:
            return self.wire.read_stream(request, stream, result)
        return self.wire.with_usage(result, result.body)

    def _read(self, request: Request, content: bytes) -> Reply | ApiError:
        text = content.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            return ApiError(502, f"the response is not JSON: {one_line(self.scrub(text), 200)}")
        return self.wire.read(request, body)

    def _accepted(self, request: Request, reply: Reply) -> Reply:
        reply = self._scrubbed(reply)
        if request.logprobs and reply.logprobs is None and reply.finish_reason in ("stop", "length"):
            stop, paid = RunStopped(_NO_LOGPROBS), billed(reply)
            raise Unusable(paid, stop) if paid else stop
        self._ever_answered = True
        return reply

    def connection_trouble(self, error: BaseException) -> ApiError:
        reason = why_unreachable(error, self._address, address_setting(self._model))
        if reason and not self.ever_connected:
            raise RunStopped(self.scrub(reason)) from None
        cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
        return _no_reply(reason or str(cause) or type(cause).__name__)

    def explain(self, error: ApiError, sent: Json) -> Exception:
        said, meaning, model = one_line(self.scrub(error.message)), error.meaning, self._model
        if meaning == "account":
            return RunStopped(f"{said} (check {key_variable(model)}, and the account's quota)")
        if meaning == "address":
            ending = ", which often ends in /v1" * ("API_BASE" in address_setting(model))
            return RunStopped(f"{said} (check the model's name, and {address_setting(model)}{ending})")
        if meaning == "context_length" and error.leaves_no_room_for(model.sampling.max_tokens):
            return RunStopped(f"{said} (pass a lower {model.flag('max_tokens')}, or give the model a longer context)")
        # Settings that have been answered under are not what is wrong.
        if not self._ever_answered and (field := self.wire.refused_field(error, sent)):
            return RunStopped(f"{said} ({self._remedy(field, error)})")
        if meaning in ("needs_stream", "refused", "truncated"):
            meaning = "rejected"
        return Failure(meaning, said, error.wait)

    def _remedy(self, field: str, error: ApiError) -> str:
        model, option = self._model, self.wire.options.get(field)
        if "logprobs" in field.lower():
            return f"""{_NO_LOGPROBS}; if it only limits their number, pass --extra-body '{{"top_logprobs": 5}}'"""
        if "modalities" in field.lower() and not holds(self.wire.extra_body, field):
            return "name a model that makes pictures"
        if option is None or holds(self.wire.extra_body, field):
            return f"correct {model.flag('extra_body')}"
        if option == "temperature":
            return f"pass {model.flag('omit_temperature')} to send no temperature"
        if option == "max_tokens":
            return f"try {'a lower' if error.objects_to_size else 'another'} {model.flag(option)}"
        return f"change {model.flag(option)}, or leave it out"

    def _scrubbed(self, reply: Reply) -> Reply:
        key = self._model.api_key or ""
        if len(key) < _SHORTEST_SECRET:
            return reply
        texts: Json = {name: getattr(reply, name) for name in ("text", "reasoning", "provider_finish_reason")}
        texts = {name: text and text.replace(key, "[key]") for name, text in texts.items()}
        parts = (Text(part.text.replace(key, "[key]")) if isinstance(part, Text) else part for part in reply.parts)
        return replace(reply, parts=tuple(parts), **texts)

    def scrub(self, text: str) -> str:
        key = self._model.api_key or ""
        in_address = [value for _, value in parse_qsl(urlsplit(self._address).query) if len(value) > 20]
        for secret in [key] * (len(key) > 3) + in_address:
            text = text.replace(secret, "[key]")
        return text


def _no_reply(reason: str) -> ApiError:
    return ApiError(NO_RESPONSE, reason)
