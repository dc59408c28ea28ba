"""The trackers. Each has a module of its name, which imports its library.

A module's `log(entry)` opens the entry's run, logs, closes the run, and returns where that is, in words. Its
`log_to_active(entry)` logs to the run that the user's process has open, and returns whether there is one.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Tracker(NamedTuple):
    library: str
    remedy: str


TRACKERS = {
    "wandb": Tracker("wandb", "check `wandb login` and the network, or set WANDB_MODE=offline"),
    "mlflow": Tracker("mlflow", "check the server or the store at MLFLOW_TRACKING_URI (SQLite needs the extra mlflow)"),
    "tensorboard": Tracker("tensorboardX", "check that the folder tensorboard in the output folder can be written"),
    "trackio": Tracker("trackio", "check that TRACKIO_DIR can be written, or that the server or Space is up"),
}


def backend(tracker: str) -> ModuleType:
    return import_module(f"{__package__}.{tracker}")
