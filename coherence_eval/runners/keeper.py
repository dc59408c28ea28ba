"""Keeping a local model loaded from one run to the next."""

import asyncio
import gc
import threading
from collections.abc import Coroutine, Mapping
from typing import Any

from coherence_eval.config.model import Model
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import RunStopped, UsageError
from coherence_eval.runners.registry import capabilities, open_runner


class Keeper:
    """Holds at most one model. Opening another frees it first."""

    def __init__(self, most_pictures: Mapping[str, int]) -> None:
        """`most_pictures` has, by a model's spec, the most that any of its later requests is known to hold."""
        self._most_pictures = most_pictures
        self._kept: _Kept | None = None
        self._unloadable: list[tuple[object, str]] = []

    def holds(self, model: Model) -> bool:
        return self._kept is not None and (self._kept.model.spec, self._kept.model.engine) == (model.spec, model.engine)

    def open(self, model: Model, most_pictures: int) -> Any:
        """As `open_runner`, but closing what it returns leaves the model loaded."""
        can = capabilities(model.spec)
        if not (can.loads_weights or can.batched):
            return open_runner(model, most_pictures)
        kept = self._kept
        if kept and self.holds(model) and kept.works and (most_pictures <= kept.room or not can.limits_pictures):
            kept.runner.configure(model, most_pictures)
            return kept
        self.release()
        room = max(most_pictures, self._most_pictures.get(model.spec, 0) * can.limits_pictures)
        self._kept = (_Kept if can.batched else _KeptOnLoop)(self._load(model, room), model, room)
        return self._kept

    def release(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            kept.unload()
            gc.collect()

    def _load(self, model: Model, room: int) -> Any:
        """Failing to load can take as long as loading, so it is not tried again under the same settings."""
        attempt = model.spec, model.engine, model.sampling.extra_body, model.sampling.chat_template_options, bool(room)
        for earlier, reason in self._unloadable:
            if earlier == attempt:
                raise UsageError(reason)
        try:
            return open_runner(model, room)
        except UsageError as error:
            self._unloadable.append((attempt, str(error)))
            raise


class _Kept:
    """Stands in for a `BatchRunner`."""

    def __init__(self, runner: Any, model: Model, room: int) -> None:
        self.runner, self.model, self.room, self.works = runner, model, room, True

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__["runner"], name)

    def close(self) -> Any:
        pass

    def unload(self) -> None:
        self.runner.close()
        del self.runner


class _KeptOnLoop(_Kept):
    """Stands in for a `Runner`. An engine stays bound to the event loop that it first ran on, so it gets its own."""

    def __init__(self, runner: Any, model: Model, room: int) -> None:
        super().__init__(runner, model, room)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    async def complete(self, request: Request) -> Reply:
        work: Coroutine[Any, Any, Reply] = self.runner.complete(request)
        try:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        except RunStopped:
            self.works = False
            raise

    async def close(self) -> None:
        pass

    def unload(self) -> None:
        try:
            asyncio.run_coroutine_threadsafe(self.runner.close(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            del self.runner

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()
