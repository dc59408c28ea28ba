"""Logging an evaluation's figures to an experiment tracker, whose failure never fails the run."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from coherence_eval.config.options import Tracking
from coherence_eval.console import quietly, say
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.problems import UsageError, needs_extra, several
from coherence_eval.store.listing import update_listing
from coherence_eval.trackers.entry import Entry
from coherence_eval.trackers.failures import reason
from coherence_eval.trackers.naming import output_folder, run_name
from coherence_eval.trackers.registry import TRACKERS, backend
from coherence_eval.trackers.worker import log_in_worker


def warn_if_missing(tracking: Tracking) -> None:
    """Names the missing extra before the run starts."""
    if tracking.tracker and (advice := _missing(tracking.tracker)):
        _warn(f"{advice}. The run goes on, and can be logged afterwards.")


def track(evaluation: Evaluation, tracking: Tracking) -> bool:
    """Stores the step, and logs if a tracker is named. Returns False if that failed: only Ctrl-C raises."""
    if tracking.step is not None:
        _store_step(evaluation, tracking.step)
    if not (tracker := tracking.tracker):
        return True
    problem = _missing(tracker)
    try:
        for entry in () if problem else _entries(evaluation, tracking):
            place = _log(tracker, entry)
            say(f"Logged {several(len(entry.metrics), 'figure')} at step {entry.step} to {place}")
    except (Exception, SystemExit) as error:
        problem = f"{reason(error)}. To fix: {TRACKERS[tracker].remedy}"
    if problem:
        _warn(f"logging to {tracker} failed: {problem}. Then the same command logs the stored results.")
    return not problem


def _store_step(evaluation: Evaluation, step: int) -> None:
    for folder in dict.fromkeys(run.folder for run in evaluation.runs if run.folder):
        try:
            update_listing(folder, step=step)
        except OSError as error:
            _warn(f"cannot store the step in {folder} ({error.strerror}): check the folder and the disk.")
    for run in evaluation.runs:
        vars(run).pop("listing", None)  # It may have been read before the step was stored.


def _entries(evaluation: Evaluation, tracking: Tracking) -> Iterator[Entry]:
    """One for each tag: `score` takes a folder of many, each of which may have a stored step."""
    tags: dict[tuple[Path, str], Evaluation] = {}
    for run, summary in zip(evaluation.runs, evaluation.summaries, strict=True):
        part = tags.setdefault((output_folder(run), run.tag), Evaluation([], []))
        part.runs.append(run)
        part.summaries.append(summary)
    for (folder, _), part in tags.items():
        step = part.runs[0].listing.step if tracking.step is None else tracking.step
        name = tracking.tracker_run or run_name(part.runs[0], step)
        yield Entry(name, step or 0, part.metrics, str(folder), is_named=bool(tracking.tracker_run))


def _log(tracker: str, entry: Entry) -> str:
    """Returns where the figures went, in words."""
    # A process that has not imported the library has no run open.
    if TRACKERS[tracker].library in sys.modules and backend(tracker).log_to_active(entry):
        return f"the active {tracker} run"
    return log_in_worker(tracker, entry)


def _missing(tracker: str) -> str | None:
    library = TRACKERS[tracker].library
    try:
        with needs_extra(tracker):
            # W&B leaves a folder of its own name, which Python takes for a package without an origin.
            if not sys.modules.get(library) and not getattr(find_spec(library), "origin", None):
                raise ModuleNotFoundError(name=library)
    except UsageError as error:
        return str(error)
    return None


def _warn(text: str) -> None:
    # Otherwise a quiet training job could lose its whole curve unnoticed.
    with quietly(False):
        say(f"Warning: {text}")
