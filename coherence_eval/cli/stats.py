"""The stats command."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coherence_eval.cli.arguments import Format


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Rows live to the end and hold no cycles, yet looking through them would take a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_without_garbage_collection()
def stats(*results: Path, by: str | None = None, format: Format = "text", output: Path | None = None) -> int:
    """Tables of scores, with counts and 95% intervals.

    Example: coherence-eval stats results --by difficulty --format latex

    Parameters
    ----------
    results
        Result folders or files, ours or the published harness's. ./results, unless given.
    by
        domain, difficulty, another benchmark's grouping such as task, or variant for ablations side by side.
    format
        latex and png have a paper's wide layout.
    output
        Write to this file instead of printing.
    """
    from coherence_eval.analysis import layouts, tables
    from coherence_eval.cli.printing import emit
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    runs = scored(load_runs(*results or [Path("results")]))
    boards = tables.scoreboards(runs, by)
    if format in ("latex", "png") or by == "variant":
        shown = [layouts.wide_table(board, groups_wanted=board.grouping == by) for board in boards]
    else:
        shown = list(map(layouts.long_table, boards))
    if by is None and (ablated := {run.manifest.benchmark for run in runs if "ablation" in run.manifest.variant}):
        shown += map(
            layouts.wide_table, tables.scoreboards([r for r in runs if r.manifest.benchmark in ablated], "variant")
        )
    emit(format, output, shown, *layouts.records(boards))
    return 0
