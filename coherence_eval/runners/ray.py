"""Copies of a local runner as Ray actors. Pictures travel as bytes, so workers need no shared disk."""

import asyncio
import os
from dataclasses import replace
from typing import Any, NoReturn

import ray

from coherence_eval.config.model import Model
from coherence_eval.console import say
from coherence_eval.data import images
from coherence_eval.messages import Failure, PreparedPicture, Reply, Request, with_pictures
from coherence_eval.problems import RunStopped, UsageError, one_line
from coherence_eval.runners.registry import open_runner

_RESTARTS = 3

Settings = tuple[Model, int]
"""What a runner is made from."""


class Replica:
    """Errors are returned, not raised, so that they reach the driver as themselves."""

    def __init__(self, model: Model, most_pictures: int) -> None:
        self._problem: UsageError | None = None
        self._settings: Settings | None = model, most_pictures
        try:
            self._runner: Any = open_runner(model, most_pictures)
        except UsageError as error:
            self._problem = UsageError(str(error))

    async def describe(self, settings: Settings) -> dict[str, Any] | Exception:
        """A baseline has only the first of these."""
        try:
            self._configure(settings)
        except UsageError as error:
            return error
        traits = {"concurrency": 1, "not_applied": (), "template_moves_pictures": False}
        return {name: getattr(self._runner, name, absent) for name, absent in traits.items()}

    async def complete(self, request: Request, settings: Settings) -> Reply | Exception:
        try:
            self._configure(settings)
            reply: Reply = await self._runner.complete(request)
            return reply
        except (Failure, UsageError) as error:
            return error
        except RunStopped as reason:
            await self._die(reason)

    async def close(self) -> None:
        await self._runner.close()

    def _configure(self, settings: Settings) -> None:
        """They come with every request, because a restarted actor begins with those of its first run."""
        if self._problem:
            raise UsageError(str(self._problem))
        if settings != self._settings:
            self._settings = None  # A refusal leaves it under neither.
            self._runner.configure(*settings)
            self._settings = settings

    async def _die(self, reason: RunStopped) -> NoReturn:
        """Ray restarts an actor, and sends its requests again, only when the actor's own process has died."""
        say(f"A replica is stopping: {reason}")
        try:
            await self.close()  # The next engine needs the memory that this one's workers may still hold.
        finally:
            os._exit(1)


class RayRunner:
    def __init__(self, model: Model, most_pictures: int) -> None:
        self._owns_connection = not ray.is_initialized()
        self._load: dict[Any, int] = {}
        try:
            if self._owns_connection:
                ray.init(address=model.engine.ray_address or "local", include_dashboard=False, logging_level="WARNING")
            self._start(model, most_pictures)
        except BaseException as error:
            self._disconnect()
            if isinstance(error, ConnectionError | ValueError | ray.exceptions.RayError):
                raise _cannot_start(model, error) from error
            raise

    def _start(self, model: Model, most_pictures: int) -> None:
        engine, count = model.engine, model.engine.replicas or 1
        gpus_in_sight = ray.cluster_resources().get("GPU", 0) if engine.device != "cpu" else 0
        gpus_each = engine.tensor_parallel_size * engine.pipeline_parallel_size if gpus_in_sight else 0
        if count * gpus_each > gpus_in_sight:
            raise UsageError(
                f"{count} replicas need {count * gpus_each} GPUs, and Ray has {gpus_in_sight:g}: "
                f"lower {model.flag('replicas')}"
            )
        actor = ray.remote(Replica).options(
            num_gpus=gpus_each,
            num_cpus=0,
            max_restarts=_RESTARTS,
            max_task_retries=_RESTARTS,
            max_concurrency=10_000,
            scheduling_strategy="SPREAD",
        )
        self._load = {actor.remote(_local(model), most_pictures): 0 for _ in range(count)}
        self.configure(model, most_pictures)

    def configure(self, model: Model, most_pictures: int) -> None:
        self._policy, self._settings = model.policy, (_local(model), most_pictures)
        try:
            replicas = list(map(_unwrap, ray.get([replica.describe.remote(self._settings) for replica in self._load])))
        except ray.exceptions.RayError as error:
            raise _cannot_start(model, error) from error
        self.concurrency = sum(replica["concurrency"] for replica in replicas)
        self.not_applied = replicas[0]["not_applied"]
        self.template_moves_pictures = replicas[0]["template_moves_pictures"]

    async def complete(self, request: Request) -> Reply:
        request = await asyncio.to_thread(self._with_bytes, request)
        if not self._load:
            raise RunStopped(f"every replica died more than {_RESTARTS} times: see Ray's log above")
        replica = min(self._load, key=self._load.__getitem__)
        self._load[replica] += 1
        try:
            reply: Reply = _unwrap(await replica.complete.remote(request, self._settings))
            return reply
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.ActorDiedError):
                self._load.pop(replica, None)
            raise Failure("transport", one_line(error)) from None
        finally:
            if replica in self._load:
                self._load[replica] -= 1

    async def close(self) -> None:
        ray.wait([replica.close.remote() for replica in self._load], num_returns=len(self._load) or 1, timeout=5)
        self._disconnect()

    def _disconnect(self) -> None:
        for replica in self._load:
            ray.kill(replica)
        if self._owns_connection:
            ray.shutdown()

    def _with_bytes(self, request: Request) -> Request:
        return with_pictures(
            request, lambda picture: PreparedPicture(picture.path, images.encode(picture, self._policy))
        )


def _local(model: Model) -> Model:
    return replace(model, engine=replace(model.engine, replicas=None, ray_address=None), api_key=None, access=None)


def _cannot_start(model: Model, error: BaseException) -> UsageError:
    return UsageError(f"Ray cannot start the replicas: {one_line(error)} (check {model.flag('ray_address')})")


def _unwrap(result: Any) -> Any:
    if isinstance(result, Exception):
        raise result
    return result
