"""Evaluate vision-language models on interleaved image-text benchmarks.

The public API is these names and the modules `metrics`, `plugin` and `rewards`. The rest may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence_eval.problems import UsageError

if TYPE_CHECKING:
    from coherence_eval.api import compare, evaluate, load_results
    from coherence_eval.rewards import reward

__all__ = ["UsageError", "compare", "evaluate", "load_results", "reward"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help does not wait for them.
    if name in __all__:
        return getattr(import_module("coherence_eval.rewards" if name == "reward" else "coherence_eval.api"), name)
    raise AttributeError(f"module 'coherence_eval' has no attribute '{name}'")
