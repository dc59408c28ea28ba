"""Finding a benchmark by its name."""

import runpy
from collections.abc import Callable
from importlib import import_module
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.config.options import Variant, changed, flag
from coherence_eval.problems import UsageError

BUILT_IN = {
    "coherence": "coherence.arrangement:Coherence",
    "mir": "mir:Mir",
    "alignmmbench": "alignmmbench:AlignMMBench",
    "mmie": "mmie:Mmie",
    "interleavedbench": "interleavedbench:InterleavedBench",
}


def benchmark_class(name: str) -> type[Benchmark[Any]]:
    """A built-in benchmark, or the user's own as FILE.py:CLASS or MODULE:CLASS."""
    place = f"{__package__}.{BUILT_IN[name.lower()]}" if name.lower() in BUILT_IN else name
    module, _, class_name = place.rpartition(":")
    if not module:
        raise UsageError(f"unknown benchmark '{name}': choose {', '.join(BUILT_IN)}, or your own as FILE.py:CLASS")
    load: Callable[[str], dict[str, Any]] = runpy.run_path if module.endswith(".py") else _module_names
    try:
        found = load(module).get(class_name)
    except (ImportError, SyntaxError) as error:
        raise UsageError(f"cannot load the benchmark {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Benchmark)):
        raise UsageError(f"{module} has no subclass of Benchmark named {class_name}")
    return found


def open_benchmarks(name: str, options: Variant) -> list[Benchmark[Any]]:
    chosen = benchmark_class(name)
    for option in changed(options):
        # UPSTREAM_PROMPTS may be set in a shell for good.
        if option not in chosen.takes and option != "upstream_prompts":
            raise UsageError(f"{flag(option)} does not apply to {chosen.name}: leave it out")
    return chosen.variants(options)


def _module_names(module: str) -> dict[str, Any]:
    return vars(import_module(module))
