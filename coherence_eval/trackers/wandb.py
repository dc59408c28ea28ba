"""Weights & Biases."""

import os
from typing import Any

import wandb

from coherence_eval.trackers.entry import PROJECT, Entry

_STEP = "coherence_eval_step"
"""The charts' x-axis. W&B's own step cannot go back, and checkpoints finish in any order."""
_open_rows: dict[tuple[str, int], int] = {}
"""Our step in the row that an active run has yet to commit, by the run's id and its own step."""


def log(entry: Entry) -> str:
    os.environ.pop("WANDB_SERVICE", None)  # That of the process that started ours, which may have ended.
    given = None if entry.is_named else os.environ.get("WANDB_RUN_ID")
    run = wandb.init(
        project=os.environ.get("WANDB_PROJECT") or PROJECT,
        id=given or entry.run_id,
        name=None if given else entry.run,
        resume="allow",
        # This process's output, command line and load say nothing of the model.
        settings=wandb.Settings(console="off", x_disable_meta=True, x_disable_stats=True, init_timeout=30),
    )
    place = f"the W&B run {run.name or run.id} ({run.settings.sync_dir if run.offline else run.url})"
    _add(run, entry, commit=True)
    run.finish()
    return place


def log_to_active(entry: Entry) -> bool:
    if (run := wandb.run) is None:
        return False
    if run.settings.mode == "shared":  # It has no step of its own.
        _add(run, entry, commit=True)
        return True
    # A commit would advance the run's step. One is needed only where two of our steps would share a row.
    if _open_rows.get((run.id, run.step), entry.step) != entry.step:
        run.log({}, commit=True)
    _open_rows[run.id, run.step] = entry.step
    _add(run, entry, commit=False)
    return True


def _add(run: Any, entry: Entry, *, commit: bool) -> None:
    run.define_metric(_STEP, hidden=True)
    for key in entry.metrics:
        run.define_metric(key, step_metric=_STEP)
    run.log({**entry.metrics, _STEP: entry.step}, commit=commit)
