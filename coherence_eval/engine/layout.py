"""Where a run's result files go."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Benchmark, Source
from coherence_eval.config.model import Model
from coherence_eval.files import absolute, safe_name
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities, short_name


@dataclass(frozen=True)
class Place:
    path: Path
    tag: str
    subfolder: str | None = ""
    owns_folder: bool = True
    """The folder is for this run alone, so it gets a summary.json."""
    named_after_data: bool = True
    """So a new name for the data file means a new result file, to which its replies are moved."""


Layout = Callable[[Benchmark[Any], Source, Model], Place]


def model_tag(model: Model, within: Path) -> str:
    """A visible folder's name, unless the model's results are in a hidden folder there already."""
    name = safe_name(short_name(model))
    return name if not name.startswith(".") or (within / name).is_dir() else name.lstrip("._") or f"_{name}"


def standard_layout(output_dir: Path, tag: str | None = None) -> Layout:
    def place(benchmark: Benchmark[Any], source: Source, model: Model) -> Place:
        if not tag and capabilities(model.spec).anonymous:
            raise UsageError(f"{model.spec} needs a tag, since we cannot see its weights: give --tag (in Python, tag=)")
        names = ("" if benchmark.at_top_level else safe_name(benchmark.name), benchmark.variant)
        subfolder, folder = "-".join(filter(None, names)), safe_name(tag or model_tag(model, absolute(output_dir)))
        name = f"{source.stem}_{model.runner}_{'answers' if subfolder else 'eval'}.jsonl"
        return Place(absolute(output_dir) / folder / subfolder / name, folder, subfolder)

    return place
