"""The contract of a runner."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from coherence_eval.config.model import Model
from coherence_eval.messages import Picture, Reply, Request
from coherence_eval.runners.providers.table import Endpoint


class Runner(Protocol):
    """Made from a `Model` and the most pictures that one request holds. Making it loads the model."""

    concurrency: int
    """How many requests to keep in flight."""

    async def complete(self, request: Request) -> Reply:
        """Try once. Raises `Failure` for this request alone, or `RunStopped` if no other would fare better."""

    async def close(self) -> None: ...


class ProviderRunner(Runner, Protocol):
    """A remote one. Its `complete` may also raise `Unusable`."""

    @property
    def not_applied(self) -> tuple[str, ...]:
        """The settings that the endpoint cannot honour. A run may find more."""

    @property
    def endpoints(self) -> Sequence[Endpoint]:
        """What is known of it by now."""


class LocalRunner(Runner, Protocol):
    """One that loads weights."""

    not_applied: tuple[str, ...]
    template_moves_pictures: bool
    """Its chat template would take pictures from their labels, if it were left to."""

    def configure(self, model: Model, most_pictures: int) -> None:
        """Take up the settings of another run on the same weights and engine options."""


class BatchRunner(Protocol):
    """Made as a `Runner` is, but called with several requests at once, on the caller's own thread."""

    batch_size: int
    concurrency: int
    """How many requests to keep in flight, where a batch is not finished by the time that `start` returns."""
    not_applied: tuple[str, ...]

    def configure(self, model: Model, most_pictures: int) -> None:
        """Take up the settings of another run of the same function."""

    def load(self, picture: Picture) -> Any:
        """On another thread, ahead of the call. Raises `Failure`."""

    def start(self, requests: Sequence[Request], loaded: Mapping[Picture, Any]) -> Future[list[Reply | Exception]]:
        """The future raises a too_large `Failure` where a smaller batch may fit. Any other exception stops the run."""

    def close(self) -> None: ...
