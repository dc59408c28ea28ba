"""The figure command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from coherence_eval.analysis.figures.file_formats import figure_format
from coherence_eval.cli.exits import COMPLETE
from coherence_eval.console import say
from coherence_eval.files import standard_stream
from coherence_eval.problems import UsageError

if TYPE_CHECKING:
    from coherence_eval.store.run import Run

_MOST_BANDS = {"column": 5, "page": 10}


def figure(
    kind: Literal["errors", "pictures", "steps", "cost"],
    /,
    *results: Path,
    output: Path,
    metric: str | None = None,
    task: str | None = None,
    errors: Path | None = None,
    width: Literal["page", "column"] = "page",
) -> int:
    """Draw a figure for a paper, with a legend and 95% confidence intervals.

    Example: coherence-eval figure steps results --output steps.pdf

    Parameters
    ----------
    kind
        The figure to draw. errors shows each model's error types. pictures, steps and cost plot the score against the
        number of pictures, the training step or the cost.
    results
        Result folders or files, written by this tool or by the published COHERENCE harness. The default is ./results.
    output
        The file to write. Its suffix sets the format: .pdf, .svg or .png.
    metric
        The metric to plot, such as kendall. The default is the task's first metric.
    task
        The task to draw if the results hold several, such as mmmu or ablation_text_only.
    errors
        The folder that `errors --judge` wrote. You need this only if the folder is not in its default place.
    width
        Make the figure as wide as the page of a two-column paper, or as one of its columns.
    """
    figure_format(output)
    if metric and kind == "errors":
        raise UsageError("the errors figure shows the share of each error type, not a score: leave out --metric")
    if errors and kind != "errors":
        raise UsageError(f"the {kind} figure does not use a judge's verdicts: leave out --errors")
    from coherence_eval.analysis.figures.cost import cost_chart
    from coherence_eval.analysis.figures.errors import error_chart
    from coherence_eval.analysis.figures.page import write_figure
    from coherence_eval.analysis.figures.pictures import picture_chart
    from coherence_eval.analysis.figures.steps import step_chart
    from coherence_eval.analysis.miss_tables import is_arrangement_run
    from coherence_eval.store.discovery import scored
    from coherence_eval.upstream.results import load_runs

    found = [
        run for run in scored(load_runs(*results or [Path("results")])) if kind != "errors" or is_arrangement_run(run)
    ]
    if not found:
        raise UsageError(
            "the errors figure needs results of COHERENCE's arrangement task: choose the pictures, steps or cost figure"
        )
    runs = _choose_task(found, task)
    if kind == "errors":
        write_figure(error_chart(runs, errors), output, width)
    elif kind == "pictures":
        write_figure(picture_chart(runs, metric, _MOST_BANDS[width]), output, width)
    else:
        write_figure((step_chart if kind == "steps" else cost_chart)(runs, metric), output, width)
    if standard_stream(output) != 1:
        print(output)
    return COMPLETE


def _choose_task(runs: Sequence["Run"], name: str | None) -> list["Run"]:
    from coherence_eval.analysis.tables import by_task, task_title

    tasks = {task_title(task): task for task in by_task(runs)}
    fitting = [
        title
        for title, (run, *_) in tasks.items()
        if name is None or name in (run.task, run.manifest.benchmark, run.manifest.dataset, run.manifest.variant)
    ]
    if name in tasks:
        return tasks[name]
    if not fitting:
        raise UsageError(f"these results have no task '{name}' for this figure: choose {_quoted(list(tasks))}")
    if fitting[1:]:
        say(f"Note: the figure shows {fitting[0]}. Choose another with --task: {_quoted(fitting[1:])}.")
    return tasks[fitting[0]]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
