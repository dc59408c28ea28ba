"""The run command."""

from dataclasses import replace
from pathlib import Path

from coherence_eval.cli.arguments import Config, Loaded
from coherence_eval.cli.variant import Variant
from coherence_eval.config.options import Options, changed


def run(
    data: Path,
    *,
    model: str,
    output_dir: Path = Path("results"),
    tag: str | None = None,
    reasks: int = 0,
    config: Config = (),
    presets: Loaded,
    options: Options = Options(),
    variant: Variant = Variant(),
) -> int:
    """Evaluate a model. Running the same command again resumes it.

    Example: coherence-eval run datasets --model api:NAME --limit 100

    Parameters
    ----------
    data
        A data file, or a dataset's folder.
    model
        api:NAME, anthropic:NAME, gemini:NAME, vllm:ID_OR_PATH, transformers:ID_OR_PATH, python:FILE.py:NAME,
        baseline:random or baseline:identity.
    output_dir
        Results go to OUTPUT_DIR/TAG.
    tag
        Names the run, so that one model can be run under two settings. The model's name, unless set.
    reasks
        How often to ask again when a reply holds no readable answer.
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
