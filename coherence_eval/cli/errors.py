"""The errors command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from coherence_eval.cli.arguments import Config, ImagesRoot, Loaded
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.config.options import Caps, Engine, ImagePolicy, Judging, Options, Selection, Transport, ignored
from coherence_eval.config.presets import Presets
from coherence_eval.console import say
from coherence_eval.problems import UsageError

_MORE = "For accuracy by number of pictures and by position, all shapes in every variant, and all notes, add --details."


def errors(
    results: Path,
    *,
    data: Path | None = None,
    images_root: ImagesRoot = None,
    output: Path | None = None,
    limit: int | None = None,
    sample: int | None = None,
    figure: Path | None = None,
    details: Annotated[bool, Parameter(negative=())] = False,
    judge_prompt: Path | None = None,
    official: Annotated[Path | None, Parameter(env_var="OFFICIAL")] = None,
    format: Literal["text", "md", "json"] = "text",
    presets: Loaded,
    judging: Judging = Judging(),
    caps: Caps = Caps(),
    policy: ImagePolicy = ImagePolicy(),
    transport: Transport = Transport(),
    engine: Engine = Engine(),
    config: Config = (),
) -> int:
    """Analyse the COHERENCE items that a model got wrong.

    Without a judge it costs nothing, and shows the shape of each miss and how the accuracy compares with chance.

    With --judge, it also classifies the misses into the six error types.

    Example: coherence-eval errors results --judge api:NAME --sample 300 --figure errors.pdf

    Parameters
    ----------
    results
        One model's results, or a folder with the results of several, written by this tool or by the published COHERENCE
        harness.
    data
        The dataset to take the judge's pictures from. Results written by this tool already record their dataset.
    output
        The folder for the judge's verdicts. The default is RESULTS_error_analysis.
    limit
        Judge only this many misses, starting from the first.
    sample
        Judge a seeded sample of this many misses, spread across models and domains. A larger number extends the same
        sample.
    figure
        Also draw a chart of each model's errors, and write it to this PDF, SVG or PNG file.
    details
        Print every table, including accuracy by number of pictures and by position, and the shapes of the misses in
        each variant.
    judge_prompt
        A Jinja template to use instead of the judge's built-in prompt.
    official
        The path of a clone of the published harness. The misses are then judged as its authors do it. Any other flag
        that you give takes precedence.
    format
        The output format of the tables.
    """
    from coherence_eval.analysis.error_analysis import Scope, judge_misses
    from coherence_eval.analysis.figures.file_formats import figure_format
    from coherence_eval.analysis.miss_overview import overview_tables, wrapped
    from coherence_eval.analysis.miss_tables import error_table, is_arrangement_run, structure, structure_tables
    from coherence_eval.analysis.tables import by_task
    from coherence_eval.cli.printing import emit
    from coherence_eval.upstream.error_files import ErrorFiles, default_folder, write_error_files
    from coherence_eval.upstream.results import load_runs

    if sample is not None:
        _check_sample(sample, limit, presets)
        limit = None
    if figure:
        figure_format(figure, "--figure")
    runs = list(filter(is_arrangement_run, load_runs(results)))
    if not runs:
        raise UsageError(
            f"{results} holds no results of COHERENCE's arrangement task: use `coherence-eval report` for other results"
        )
    tasks, shown, records, code = by_task(runs), [], [], COMPLETE
    if format == "json":
        records = [structure(run) for run in runs]
    else:
        shown = [table for task in tasks for table in structure_tables(task)] if details else overview_tables(tasks)
    verdicts = output if output and output.is_dir() else None
    if judging.judge:
        selection = Selection(images_root=images_root, limit=limit)
        options = Options(
            selection, policy=policy, transport=transport, engine=engine, caps=caps, judging=judging, presets=presets
        )
        folder = output or default_folder(results)
        scope = Scope(data, limit, template=judge_prompt, clone=official, sample=sample)
        analysis, files = judge_misses(runs, folder, options, scope), ErrorFiles.within(folder, results)
        summary, stopped, verdicts = write_error_files(analysis, results, files), analysis.stopped, files.cases
        shown.append(error_table(summary, tasks[0], short=not details))
        records.append(summary)
        say(*[f"stopped: {stopped}"] * bool(stopped), f"Verdicts are in {folder}")
        code = COMPLETE if summary["complete"] and not stopped else INCOMPLETE
    else:
        say(*[ignored("official", "no --judge is named")] * bool(official))
        say(*["Note: --sample has no effect, since no --judge is named."] * bool(sample))
    if shown and not details:
        shown[-1] = replace(shown[-1], notes=[*shown[-1].notes, _MORE])
    emit(format, None, list(map(wrapped, shown)) if format == "text" and not details else shown, records)
    if figure:
        from coherence_eval.analysis.figures.errors import error_chart
        from coherence_eval.analysis.figures.page import write_figure

        write_figure(error_chart(tasks[0], verdicts), figure)
        say(f"The figure is in {figure}")
    return code


def _check_sample(sample: int, limit: int | None, presets: Presets) -> None:
    if sample < 1:
        raise UsageError(f"--sample must be at least 1, not {sample}")
    # A flag beats a config file, whose limit is usually meant for `run`.
    if limit is not None and limit != presets.values.get("limit"):
        raise UsageError(
            "--limit takes the first misses, while --sample draws from all of them: give only one of the two"
        )
