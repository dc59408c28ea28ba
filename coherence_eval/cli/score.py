"""The score command."""

from dataclasses import replace
from pathlib import Path

from coherence_eval.cli.arguments import Config, Loaded
from coherence_eval.cli.variant import Variant
from coherence_eval.config.options import (
    Caps,
    Engine,
    Illustrating,
    ImagePolicy,
    Judging,
    Options,
    Selection,
    Tracking,
    Transport,
    changed,
)
from coherence_eval.problems import UsageError


def score(
    predictions: Path,
    *,
    data: Path | None = None,
    partial: bool = False,
    skipped_rows: int | None = None,
    output_dir: Path = Path("results"),
    tag: str | None = None,
    presets: Loaded,
    selection: Selection = Selection(),
    variant: Variant = Variant(),
    judging: Judging = Judging(),
    illustrating: Illustrating = Illustrating(),
    caps: Caps = Caps(),
    policy: ImagePolicy = ImagePolicy(),
    transport: Transport = Transport(),
    engine: Engine = Engine(),
    tracking: Tracking = Tracking(),
    config: Config = (),
) -> int:
    """Score stored results, or predictions from another tool, without calling the model that made them.

    Example: coherence-eval score answers.jsonl --benchmark alignmmbench --data datasets --judge api:NAME

    Parameters
    ----------
    predictions
        Results written by this tool or by the published COHERENCE harness, or a file of predictions from another tool.
    data
        The dataset that the predictions are for. Stored results already record their dataset.
    partial
        For predictions from another tool, score only the items that have one, instead of counting the rest as missing.
    skipped_rows
        For MIR's vlm_results.json, the number of data rows that MIR's sampler skipped before the row with id 0.
    output_dir
        The folder for results. Predictions from another tool are stored in OUTPUT_DIR/TAG.
    tag
        The name of the model that made the predictions from another tool. The default is the file's name.
    """
    from coherence_eval.cli.printing import finish
    from coherence_eval.engine.evaluation import Evaluation
    from coherence_eval.engine.layout import standard_layout
    from coherence_eval.engine.outside import score_outside
    from coherence_eval.engine.stored_answers import score_stored
    from coherence_eval.trackers import track, warn_if_missing
    from coherence_eval.upstream.mir_results import is_sampler_file, read_sampled
    from coherence_eval.upstream.published_harness import PublishedHarness
    from coherence_eval.upstream.results import is_stored

    def conclude(evaluation: Evaluation) -> int:
        code = finish(evaluation)
        track(evaluation, tracking)
        return code

    options = Options(
        selection=selection,
        variant=changed(variant),
        judging=judging,
        illustrating=illustrating,
        caps=caps,
        policy=policy,
        transport=transport,
        engine=engine,
        presets=presets,
    )
    if transport.cancel_batches and not judging.judge:
        raise UsageError(
            "score can cancel only a judge's batches: add --judge, or cancel the model's batches with `run`"
        )
    warn_if_missing(tracking)
    if is_stored(predictions, data):
        return conclude(score_stored(predictions, data, options, PublishedHarness(reparse=True)))
    layout = standard_layout(output_dir, tag)
    rows = None
    if selection.benchmark.lower() == "mir" and is_sampler_file(predictions):
        sampled = read_sampled(predictions, data, skipped_rows)
        rows, options = sampled.rows, replace(options, variant={"samples": sampled.samples} | options.variant)
    elif skipped_rows is not None:
        raise UsageError("--skipped-rows applies only to the results of MIR's sampler: leave it out")
    dialect = PublishedHarness()
    return conclude(score_outside(predictions, data, options, layout, dialect, only_predicted=partial, rows=rows))
