"""What a kind of runner can do. The rest of the harness asks these questions, and never for a runner's name."""

from dataclasses import dataclass
from typing import Literal

INPUT_PICTURES = "input_pictures"
"""In `not_applied`, where an illustrator draws from descriptions alone because it cannot edit."""


@dataclass(frozen=True)
class Capabilities:
    runner: str | None = None
    """Its class, as module:name."""
    libraries: tuple[str, ...] = ()
    """What must be installed. The extra that installs them has the runner's name."""
    names: tuple[str, ...] = ()
    """The only models that it has, if they are few."""
    remote: bool = False
    """It is reached at an address, with a key, and each request takes a connection."""
    billed: bool = False
    """Its replies cost money, so a run's cost is unknown without prices."""
    loads_weights: bool = False
    """It loads a model from a folder or the Hub, under the engine's options."""
    tensor_parallel: bool = False
    limits_pictures: bool = False
    """The most pictures in one request are fixed when it loads."""
    batched: bool = False
    """It is a `BatchRunner`, called with several requests at once on the caller's own thread."""
    batch_api: str | None = None
    """The class, as module:name, of its provider's API for batches that are answered later at half the price."""
    anonymous: bool = False
    """Its name says nothing of its weights, so a run of it needs a tag."""
    writes: bool = True
    """It can be the model under test, or a judge."""
    draws: bool = False
    """It can be the illustrator."""
    image_models: str = ""
    """A pattern in the names of its models that answer with pictures of their own."""
    repeatable: Literal["never", "when greedy", "by seed"] = "never"
    """When one request always gets one reply. "by seed" is for a runner that ignores the temperature."""
    imported: bool = False
    """Its replies were made elsewhere and are read from a file."""
