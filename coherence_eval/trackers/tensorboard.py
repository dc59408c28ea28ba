"""TensorBoard's event files."""

import time
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from tensorboardX import SummaryWriter

from coherence_eval.engine.flat_metrics import key_part
from coherence_eval.files import safe_name, write_atomically
from coherence_eval.trackers.entry import Entry


def log(entry: Entry) -> str:
    name = entry.run if safe_name(entry.run) == entry.run else key_part(entry.run)
    folder = Path(entry.output_dir, "tensorboard", name)
    for task, figures in groupby(entry.metrics.items(), lambda pair: pair[0].partition("/")[0]):
        # TensorBoard reads files in the order of their names, and drops the later points when a step goes back.
        stem = f"events.out.tfevents.{entry.step:019}.{task}"
        replaced = list(folder.glob(f"{stem}.*"))
        write_atomically(folder / f"{stem}.{time.time_ns()}", [_events(dict(figures), entry.step)])
        for file in replaced:
            file.unlink()
    return str(folder)


def log_to_active(entry: Entry) -> bool:
    return False


def _events(metrics: dict[str, float], step: int) -> bytes:
    with TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            for key, value in metrics.items():
                writer.add_scalar(key, value, step)
        return next(Path(folder).iterdir()).read_bytes()
