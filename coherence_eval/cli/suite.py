"""The suite command."""

from contextlib import suppress
from itertools import groupby
from pathlib import Path

from coherence_eval.cli.exits import BAD_USAGE, COMPLETE, INCOMPLETE
from coherence_eval.config.options import Caps, Selection, changed
from coherence_eval.console import say


def suite(
    file: Path,
    *,
    output_dir: Path | None = None,
    dry_run: bool = False,
    limit: int | None = None,
    caps: Caps = Caps(),
) -> int:
    """Evaluate every model in a suite file on each of its benchmarks. Run the same command again to resume.

    Example: coherence-eval suite paper.toml --dry-run

    Parameters
    ----------
    file
        A TOML file with a table of defaults, a list of benchmarks and a list of models. Their keys are the options of
        `run`.
    output_dir
        The folder for results. Each model's results go to OUTPUT_DIR/TAG. The default is the file's output_dir, or
        ./results if it has none.
    dry_run
        Validate the file, the API keys and the data, and print the number of requests and their cost. No request is
        sent to a model.
    limit
        Use only this many items of each benchmark, as a trial. The full run reuses their replies.
    """
    from coherence_eval.analysis.formats import as_text
    from coherence_eval.suite.cell import joint_evaluation
    from coherence_eval.suite.cells import cells_of
    from coherence_eval.suite.execution import Execution
    from coherence_eval.suite.file import read_suite
    from coherence_eval.suite.rehearsal import Rehearsal
    from coherence_eval.suite.tables import completion_table, dry_run_table
    from coherence_eval.trackers import track, warn_if_missing
    from coherence_eval.upstream.published_harness import PublishedHarness

    cells = cells_of(read_suite(file), output_dir, changed(Selection(limit=limit)) | changed(caps))
    for tracking in {cell.options.tracking.tracker: cell.options.tracking for cell in cells}.values():
        warn_if_missing(tracking)
    rehearsal = Rehearsal(cells, PublishedHarness())
    if dry_run:
        print(as_text([dry_run_table(cells, rehearsal)]))
        return BAD_USAGE if any(cell.problem for cell in cells) else COMPLETE
    execution = Execution(cells, rehearsal, PublishedHarness())
    with execution.alone(file):
        say(*(f"[{cell.name}] {cell.outcome}" for cell in cells if cell.problem))
        try:
            execution.run()
        finally:
            with suppress(BrokenPipeError):
                print(as_text([completion_table(cells, rehearsal)]), flush=True)
    for tracking, alike in groupby(cells, lambda cell: cell.options.tracking):
        # A tracker that hangs would do so for every checkpoint.
        if not track(joint_evaluation(alike), tracking):
            break
    say(f"Results are in {cells[0].output_dir}")
    return COMPLETE if all(cell.is_done for cell in cells) else INCOMPLETE
