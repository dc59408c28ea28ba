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
    config: Config = (),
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
) -> int:
    """Score stored or outside predictions, without the model under test.

    Example: coherence-eval score answers.jsonl --benchmark alignmmbench --data datasets --judge api:NAME

    Parameters
    ----------
    predictions
        Stored results, ours or the published harness's; or a file of predictions from elsewhere.
    data
        The dataset. Stored results remember theirs.
    partial
        Score only the items that have an outside prediction, instead of counting the rest as missing.
    skipped_rows
        For MIR's vlm_results.json: how many rows of the data its sampler skipped before id 0.
    output_dir
        Outside predictions are stored in OUTPUT_DIR/TAG.
    tag
        Names the outside predictions' model. The file's name, unless set.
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
        raise UsageError("score cancels only a judge's batches: name the --judge, or cancel with `run`")
    warn_if_missing(tracking)
    if is_stored(predictions, data):
        return conclude(score_stored(predictions, data, options, PublishedHarness(reparse=True)))
    layout = standard_layout(output_dir, tag)
    rows = None
    if selection.benchmark.lower() == "mir" and is_sampler_file(predictions):
        sampled = read_sampled(predictions, data, skipped_rows)
        rows, options = sampled.rows, replace(options, variant={"samples": sampled.samples} | options.variant)
    elif skipped_rows is not None:
        raise UsageError("--skipped-rows is for the results of MIR's sampler: leave it out")
    dialect = PublishedHarness()
    return conclude(score_outside(predictions, data, options, layout, dialect, only_predicted=partial, rows=rows))
