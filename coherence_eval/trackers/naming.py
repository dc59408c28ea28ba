"""The default name of a tracker's run: one for all the checkpoints of a model, and another for each other model."""

from pathlib import Path

from coherence_eval.files import digest
from coherence_eval.store.run import Run
from coherence_eval.store.step_names import step_pattern, without_step


def output_folder(run: Run) -> Path:
    return run.folder.parent if run.folder else run.files[0].path.parent


def run_name(run: Run, step: int | None) -> str:
    if step is None:
        return run.tag
    if name := without_step(step_pattern(run.tag, step)):
        return name
    # Every training job has a step-1000, so only its folder tells it from another.
    weights = Path(run.manifest.settings.get("model") or "")
    owner = weights.parent if weights.is_absolute() and weights.name == run.tag else output_folder(run)
    return f"{owner.name}-{digest(owner)[:6]}"
