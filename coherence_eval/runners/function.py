"""A Python function as the model: it takes a list of conversations, and returns a list of replies."""

import asyncio
import inspect
import os
import re
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from PIL import Image

from coherence_eval.config.model import Model
from coherence_eval.config.options import changed
from coherence_eval.data import images
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Picture, Reply, Request
from coherence_eval.problems import FunctionFailed, one_line
from coherence_eval.runners.chat import chat_messages
from coherence_eval.runners.function_loading import load_function
from coherence_eval.runners.function_replies import read_replies

_KEYWORDS = ("max_tokens", "temperature", "seed")
_ASYNC_BATCHES = 4
_OUT_OF_MEMORY = re.compile(
    r"out ?of ?memory|can(?:no|')t allocate memory|ALLOC_FAILED|RESOURCE_?EXHAUSTED.*(?:OOM|alloc)", re.IGNORECASE
)


class FunctionRunner:
    def __init__(self, model: Model, most_pictures: int) -> None:
        with ExitStack() as cleanup:
            self._function = load_function(model, cleanup) if model.function is None else model.function
            self._cleanup = cleanup.pop_all()
        self.configure(model, most_pictures)

    def configure(self, model: Model, most_pictures: int) -> None:
        self._model = model
        self.concurrency = model.transport.concurrency or _ASYNC_BATCHES * model.transport.batch_size
        self.batch_size = model.transport.batch_size
        wanted = [name for name in _KEYWORDS if not (name == "temperature" and model.sampling.omit_temperature)]
        self._keywords = _taken_by(self._function, wanted)
        given = dict.fromkeys([*wanted, *changed(model.sampling)])
        self.not_applied = tuple(name for name in given if name not in (*self._keywords, "omit_temperature"))

    def load(self, picture: Picture) -> Image.Image:
        image = images.decode(picture, self._model.policy)
        return image if image.mode == "RGB" else image.convert("RGB")

    def start(self, requests: Sequence[Request], loaded: Mapping[Picture, Any]) -> Future[list[Reply | Exception]]:
        def part(picture: Picture) -> Json:
            # A copy, since the function may change it, and it may be shown again.
            return {"type": "image", "image": loaded[picture].copy()}

        sampling, first = self._model.sampling, requests[0]
        values = {
            "max_tokens": 1 if first.logprobs else sampling.max_tokens,
            "temperature": sampling.temperature,
            "seed": first.seed,
        }
        finished: Future[list[Reply | Exception]] = Future()
        try:
            with _users_code():
                conversations = [chat_messages(request, part, always_parts=True) for request in requests]
                returned = self._function(conversations, **{name: values[name] for name in self._keywords})
            if inspect.isawaitable(returned):
                return asyncio.run_coroutine_threadsafe(self._awaited(returned, requests), _event_loop(os.getpid()))
            finished.set_result(self._read(returned, requests))
        except Exception as error:
            finished.set_exception(error)
        return finished

    def close(self) -> None:
        del self._function
        self._cleanup.close()

    async def _awaited(self, waiting: Awaitable[Any], requests: Sequence[Request]) -> list[Reply | Exception]:
        with _users_code():
            returned = await waiting
        return self._read(returned, requests)

    def _read(self, returned: Any, requests: Sequence[Request]) -> list[Reply | Exception]:
        if isinstance(returned, Iterable) and not isinstance(returned, str | bytes | Mapping | set):
            with _users_code():
                returned = list(returned)
        return read_replies(returned, requests, self._model.spec)


def _taken_by(function: Callable[..., Any], names: Sequence[str]) -> list[str]:
    """Those that its signature takes as keywords, less any that a partial has bound."""
    try:
        # A PyTorch module takes anything, and hands it on to its forward.
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (ValueError, TypeError):
        return []
    named = {one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)}
    takes_any = any(one.kind == one.VAR_KEYWORD for one in parameters)
    return [name for name in names if (takes_any or name in named) and name not in getattr(function, "keywords", ())]


@contextmanager
def _users_code() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        said = f"{type(error).__name__}: {error}"
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(said[:2000])):
            raise FunctionFailed(error) from None
        # Its frames hold the tensors that did not fit.
        traceback.clear_frames(error.__traceback__)
        raise Failure("too_large", one_line(said, 200)) from None


@cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for the whole process: an async client stays bound to the loop that it first ran on."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            # These two leave the loop, although the task that raised them has them as its result.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=serve, name="coherence-eval", daemon=True).start()
    return loop
