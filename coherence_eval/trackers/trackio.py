"""Hugging Face's trackio."""

import os
import re
import warnings

import trackio
from trackio import context_vars

from coherence_eval.problems import UsageError
from coherence_eval.trackers.entry import PROJECT, Entry

_LOST = re.compile(r"trackio.* (failed|could not|hit an internal error)")


def log(entry: Entry) -> str:
    project = os.environ.get("TRACKIO_PROJECT") or PROJECT
    # It reports what it could not store only by a warning.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trackio.init(project, name=entry.run, resume="allow", auto_log_gpu=False, auto_log_cpu=False)
        trackio.log(entry.metrics, step=entry.step)
        trackio.finish()
    if lost := [str(warning.message) for warning in caught if _LOST.match(str(warning.message))]:
        raise UsageError(lost[-1])
    return f"the trackio run {entry.run} in the project {project}"


def log_to_active(entry: Entry) -> bool:
    if (run := context_vars.current_run.get()) is None:
        return False
    # The user's next row would otherwise be numbered after ours. There is no public way to keep its number.
    following = getattr(run, "_next_step", 0)
    run.log(entry.metrics, step=entry.step)
    run._next_step = following
    return True
