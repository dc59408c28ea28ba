"""The stats command."""

from pathlib import Path

from coherence_eval.cli.arguments import Format


def stats(
    *results: Path,
    by: tuple[str, ...] = (),
    metrics: tuple[str, ...] = (),
    intervals: bool = True,
    mark_best: bool = False,
    published: Path | None = None,
    common_items: bool = False,
    format: Format = "text",
    output: Path | None = None,
) -> int:
    """Print tables of scores, with item counts and 95% confidence intervals.

    Example: coherence-eval stats results --by domain --by benchmark --mark-best --format latex

    Parameters
    ----------
    results
        Result folders or files, written by this tool or by the published COHERENCE harness. The default is ./results.
    by
        Break the scores down by domain, difficulty, task or another grouping of the items. Use variant to compare
        ablations, and benchmark to put all benchmarks in one table. You can repeat this option.
    metrics
        Show only these metrics, in this order, such as exact,kendall. The rows are ranked by the first one.
    intervals
        Show the 95% confidence intervals.
    mark_best
        Put each column's best score in bold, and underline the second best.
    published
        Add scores that others have published, from a CSV file with the columns model, group, metric and value. The
        columns benchmark and source are optional.
    common_items
        Score the runs of each task only on the items that all of them were asked.
    format
        The output format. The latex and png formats use a wide layout that suits a paper.
    output
        Write the tables to this file instead of printing them.
    """
    from coherence_eval.analysis.item_sets import on_common_items
    from coherence_eval.analysis.metric_choice import check_metrics
    from coherence_eval.analysis.published import Published, read_published
    from coherence_eval.analysis.score_tables import ScoreTables
    from coherence_eval.analysis.tables import by_task, ranked_by_task
    from coherence_eval.analysis.view import View
    from coherence_eval.cli.printing import emit
    from coherence_eval.console import say
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    runs = scored(load_runs(*results or [Path("results")]))
    if common_items:
        runs = [run for task in by_task(runs) for run in on_common_items(task)]
    named = [name.strip() for names in metrics for name in names.split(",") if name.strip()]
    tasks = ranked_by_task(runs, named)
    check_metrics(tasks, named)
    quoted = read_published(published, tasks) if published else Published()
    say(*(f"Note: {published} {doubt}" for doubt in quoted.doubts))
    found = ScoreTables(tasks, by, named, View(format in ("latex", "png"), intervals, mark_best, quoted))
    if format in ("csv", "tsv", "json"):
        emit(format, output, [], *found.records())
    else:
        emit(format, output, found.tables(), [])
    return 0
