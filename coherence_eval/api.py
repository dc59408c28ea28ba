"""The Python API."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence_eval.config.options import Options
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.layout import standard_layout
from coherence_eval.engine.plan import Reasking
from coherence_eval.engine.run import run_model
from coherence_eval.store.discovery import scored
from coherence_eval.store.run import Run
from coherence_eval.upstream.published_harness import PublishedHarness
from coherence_eval.upstream.results import load_runs


def evaluate(
    data: str | Path,
    model: str,
    *,
    output_dir: str | Path = "results",
    tag: str | None = None,
    reasks: int = 0,
    **options: Any,
) -> Evaluation:
    """What `coherence-eval run` does. The keywords are its flags, with underscores, and `api_key`."""
    layout = standard_layout(Path(output_dir), tag)
    return run_model(Path(data), model, Options.from_keywords(**options), layout, Reasking(reasks), PublishedHarness())


def load_results(*paths: str | Path) -> list[Run]:
    """The runs in these result files and folders, ours or the published harness's."""
    return scored(load_runs(*map(Path, paths)))


def compare(*paths: str | Path, by: str | Sequence[str] = ()) -> list[dict[str, Any]]:
    """The rows of `coherence-eval compare --format json`."""
    from coherence_eval.analysis.comparison import compare_runs

    return [
        comparison.record() for comparison in compare_runs(load_results(*paths), [by] if isinstance(by, str) else by)
    ]
