"""The run command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from coherence_eval.cli.arguments import Config, Loaded
from coherence_eval.cli.variant import Variant
from coherence_eval.config.options import SAMPLING_GROUP, Options, changed


def run(
    data: Path,
    *,
    model: str,
    output_dir: Path = Path("results"),
    tag: str | None = None,
    reasks: Annotated[int, Parameter(group=SAMPLING_GROUP)] = 0,
    presets: Loaded,
    options: Options = Options(),
    variant: Variant = Variant(),
    config: Config = (),
) -> int:
    """Evaluate a model on a benchmark. Run the same command again to resume.

    Example: coherence-eval run datasets --model api:NAME --limit 100

    Parameters
    ----------
    data
        A data file, or the folder of a dataset.
    model
        The model to evaluate. Use api:NAME for an OpenAI-compatible API, anthropic:NAME or gemini:NAME for those
        providers, vllm:ID_OR_PATH or transformers:ID_OR_PATH for local weights, python:FILE.py:NAME for a function, and
        baseline:random or baseline:identity for a baseline.
    output_dir
        The folder for results. This run's results go to OUTPUT_DIR/TAG.
    tag
        The name of the run. Use it to keep one model's runs under different settings apart. The default is the model's
        name.
    reasks
        How many times to ask again when no answer can be parsed from a reply. The default is 0.
    """
    from coherence_eval.cli.printing import finish
    from coherence_eval.engine.layout import standard_layout
    from coherence_eval.engine.plan import Reasking
    from coherence_eval.engine.run import run_model
    from coherence_eval.trackers import track, warn_if_missing
    from coherence_eval.upstream.published_harness import PublishedHarness

    options = replace(options, variant=changed(variant), presets=presets)
    warn_if_missing(options.tracking)
    evaluation = run_model(data, model, options, standard_layout(output_dir, tag), Reasking(reasks), PublishedHarness())
    code = finish(evaluation)
    track(evaluation, options.tracking)
    return code
