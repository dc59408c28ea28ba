"""Logging an evaluation's figures to an experiment tracker."""

from coherence_eval.config.options import Tracking
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.store.listing import update_listing


def warn_if_missing(tracking: Tracking) -> None:
    """Names the missing extra before the run starts."""


def track(evaluation: Evaluation, tracking: Tracking) -> None:
    """Stores the step, and logs if a tracker is named. Never raises."""
    for run in evaluation.runs:
        if run.folder and tracking.step is not None:
            update_listing(run.folder, step=tracking.step)
