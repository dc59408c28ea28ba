"""Where a run's result files go."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Source
from coherence_eval.config.model import Model
from coherence_eval.files import absolute, safe_name
from coherence_eval.runners.registry import short_name


@dataclass(frozen=True)
class Place:
    path: Path
    tag: str
    subfolder: str | None = ""
    owns_folder: bool = True
    """The folder is for this run alone, so it gets a summary.json."""


Layout = Callable[[Benchmark[Any], Source, Model], Place]


def model_tag(model: Model) -> str:
    return safe_name(short_name(model))


def standard_layout(output_dir: Path, tag: str | None = None) -> Layout:
    def place(benchmark: Benchmark[Any], source: Source, model: Model) -> Place:
        names = ("" if benchmark.at_top_level else safe_name(benchmark.name), benchmark.variant)
        subfolder, folder = "-".join(filter(None, names)), safe_name(tag or model_tag(model))
        name = f"{source.path.stem}_{model.runner}_{'answers' if subfolder else 'eval'}.jsonl"
        return Place(absolute(output_dir) / folder / subfolder / name, folder, subfolder)

    return place
