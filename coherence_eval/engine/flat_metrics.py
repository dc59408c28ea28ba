"""A run's figures as one flat dict, under keys that every experiment tracker takes."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from coherence_eval.benchmarks.base import Row, split
from coherence_eval.files import Json, digest
from coherence_eval.store.own_figures import own_figures
from coherence_eval.store.protocol import OFFICIAL, Protocol
from coherence_eval.store.run import Run

_FAILURES = ("failed", "missing", "unparsed", "truncated", "refused")
_USAGE = ("input_tokens", "output_tokens", "cost")
_MARKS = ("complete", "incomplete", "stopped_early", "official_protocol", "model_labelled")
_RESERVED = {"items", *_FAILURES, *_USAGE, *_MARKS}
_PLAIN = re.compile(r"\w+(-\w+)*")
# MLflow takes keys of 250 characters, and ours have up to four parts and a mark.
_PART_BYTES = 56


def flat_metrics(runs: Sequence[Run], summaries: Sequence[Json]) -> dict[str, float]:
    return {
        f"{task}/{key}": value
        for task, run, summary in zip(_task_names(runs), runs, summaries, strict=True)
        for key, value in _figures(run, summary)
        if value is not None and math.isfinite(value)
    }


def key_part(*names: str) -> str:
    """One component of a key. Names that had to be changed get a hash, which keeps them apart."""
    joined = "--".join(names)
    if all(map(_PLAIN.fullmatch, names)) and len(joined.encode()) <= _PART_BYTES:
        return joined
    ending = f"--{digest(*names)[:8]}"
    readable = re.sub(r"[^\w-]+", "_", joined).encode()[: _PART_BYTES - len(ending)].decode(errors="ignore")
    return (readable.strip("_-") or "_") + ending


def _task_names(runs: Sequence[Run]) -> Iterator[str]:
    """Runs of one task, such as those before two judges, are told apart as their labels are."""
    tasks, has_one_tag = Counter(run.task for run in runs), len({run.tag for run in runs}) == 1
    for run in runs:
        label = run.label.removeprefix(run.tag).strip(", ") if has_one_tag else run.label
        names = run.manifest.benchmark, run.manifest.dataset, run.manifest.variant, label * (tasks[run.task] > 1)
        yield key_part(*filter(None, names))


def _figures(run: Run, summary: Json) -> Iterator[tuple[str, float | None]]:
    # A chart shows no footnote, so scores that are not official get keys of their own.
    mark = f"{run.mark.replace(' ', '_')}/" if run.mark else ""
    yield from ((mark + key, value) for key, value in _scores(run))
    yield "complete", int(run.complete)
    yield "official_protocol", int(run.protocol == Protocol(OFFICIAL))
    yield "model_labelled", int(run.manifest.phase == "judge")
    yield "items", len(run.rows)
    yield from ((status, summary["statuses"].get(status, 0)) for status in _FAILURES)
    yield from ((name, summary[name]) for name in ("input_tokens", "output_tokens") if summary["input_tokens"])
    yield "cost", summary["cost"]


def _scores(run: Run) -> Iterator[tuple[str, float | None]]:
    # MLflow's file store refuses a key that is also the folder of another.
    keys = {m.name: key_part(m.name, *["score"] * (m.name in _RESERVED)) for m in run.metrics}
    own = {column.metric.name: figure.value for column, figure in own_figures(run).items()}
    taken = {*_RESERVED, *keys, *own}

    def means(rows: Sequence[Row]) -> dict[str, float | None]:
        return {keys[metric.name]: metric.mean(rows) for metric in run.metrics}

    yield from (means(run.rows) | own).items()
    for grouping in dict.fromkeys(name for row in run.rows for name in row.groups):
        heading = key_part(grouping, *["group"] * (grouping in taken))
        for name, rows in split(run.rows, grouping).items():
            folder = f"{heading}/{key_part(name)}"
            yield from ((f"{folder}/{key}", value) for key, value in (means(rows) | {"items": len(rows)}).items())
