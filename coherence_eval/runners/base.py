"""The contract of a runner."""

from typing import Protocol

from coherence_eval.messages import Reply, Request


class Runner(Protocol):
    """Made from a `Model` and the most pictures that one request holds. Making it loads the model."""

    concurrency: int
    """How many requests to keep in flight."""

    async def complete(self, request: Request) -> Reply:
        """Try once. Raises `Failure` for this request alone, or `RunStopped` if no other would fare better."""

    async def close(self) -> None: ...
