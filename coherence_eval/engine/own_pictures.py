"""Asking a model that is known to return pictures for those, and not for their descriptions."""

from dataclasses import replace
from pathlib import Path

from coherence_eval.benchmarks.base import Source
from coherence_eval.benchmarks.interleaving import InterleavingOptions
from coherence_eval.benchmarks.registry import open_benchmarks
from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.engine.layout import Layout
from coherence_eval.runners.registry import returns_pictures
from coherence_eval.store.manifest import read_manifest, result_files_in


def with_own_pictures(options: Options, model: Model, data: Path, layout: Layout) -> Options:
    """With the default of --own-pictures for this model. A stored run keeps the prompt that it began with."""
    if not returns_pictures(model) or options.variant.get("own_pictures") is not None:
        return options
    benchmark = open_benchmarks(options.selection.benchmark, options.variant)[0]
    if not isinstance(benchmark.options, InterleavingOptions):
        return options
    folder = layout(benchmark, Source(data, data), model).path.parent
    stored = filter(None, map(read_manifest, result_files_in(folder)))
    if all(manifest.benchmark_options.get("own_pictures") for manifest in stored):
        return replace(options, variant=options.variant | {"own_pictures": True})
    return options
