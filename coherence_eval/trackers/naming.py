"""The default name of a tracker's run: one for all the checkpoints of a model, and another for each other model."""

import re
from pathlib import Path

from coherence_eval.files import digest
from coherence_eval.store.run import Run

_COUNTER = r"(?:global[-_]?)?(?:steps?|checkpoint|ckpt|iter|iteration|epoch)"
_MARKED_NUMBER = re.compile(rf"(?<![a-z]){_COUNTER}[-_.]?\d+(?:\.\d+)?k?(?![^\W_])", re.IGNORECASE)


def output_folder(run: Run) -> Path:
    return run.folder.parent if run.folder else run.files[0].path.parent


def run_name(run: Run, step: int | None) -> str:
    if step is None:
        return run.tag
    if name := without_step(run.tag, step):
        return name
    # Every training job has a step-1000, so only its folder tells it from another.
    weights = Path(run.manifest.settings.get("model") or "")
    owner = weights.parent if weights.is_absolute() and weights.name == run.tag else output_folder(run)
    return f"{owner.name}-{digest(owner)[:6]}"


def without_step(tag: str, step: int) -> str:
    """Without a part like step-1000 or epoch_2, or else without the step's bare number, which 7b and 2.7 are not."""
    parts, bare = _MARKED_NUMBER.split(tag), list(re.finditer(rf"(?<!\d)(?<!\d\.)0*{step}(?![^\W_]|\.\d)", tag))
    if len(parts) == 1 and bare:
        parts = [tag[: bare[-1].start()], tag[bare[-1].end() :]]
    return "-".join(filter(None, (part.strip("-_.") for part in parts)))
