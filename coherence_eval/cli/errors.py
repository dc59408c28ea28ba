"""The errors command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from coherence_eval.cli.arguments import Config, ImagesRoot, Loaded
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.config.options import Caps, Engine, ImagePolicy, Judging, Options, Selection, Transport, ignored
from coherence_eval.console import say
from coherence_eval.problems import UsageError


def errors(
    results: Path,
    *,
    data: Path | None = None,
    images_root: ImagesRoot = None,
    output: Path | None = None,
    limit: int | None = None,
    judge_prompt: Path | None = None,
    official: Annotated[Path | None, Parameter(env_var="OFFICIAL")] = None,
    format: Literal["text", "md", "json"] = "text",
    config: Config = (),
    presets: Loaded,
    judging: Judging = Judging(),
    caps: Caps = Caps(),
    policy: ImagePolicy = ImagePolicy(),
    transport: Transport = Transport(),
    engine: Engine = Engine(),
) -> int:
    """The shape of each COHERENCE miss and accuracy against chance, for free; with --judge, the six error types too.

    Example: coherence-eval errors results --judge api:NAME

    Parameters
    ----------
    results
        One model's results or a folder of them, ours or the published harness's.
    data
        The dataset, for the judge's pictures. Our results remember theirs.
    output
        The folder for the judge's verdicts. RESULTS_error_analysis, unless set.
    limit
        Judge only the first so many misses.
    judge_prompt
        A Jinja template to use instead of our wording.
    official
        A clone of the published harness: judge as its authors do. Your other flags still win.
    format
        How to print the tables.
    """
    from coherence_eval.analysis.error_analysis import Scope, judge_misses
    from coherence_eval.analysis.miss_tables import error_table, is_arrangement_run, structure, structure_tables
    from coherence_eval.analysis.tables import by_task
    from coherence_eval.cli.printing import emit
    from coherence_eval.upstream.error_files import ErrorFiles, default_folder, write_error_files
    from coherence_eval.upstream.results import load_runs

    runs = list(filter(is_arrangement_run, load_runs(results)))
    if not runs:
        raise UsageError(f"{results} holds no COHERENCE arrangements: `coherence-eval report` shows other results")
    shown = [] if format == "json" else [table for task in by_task(runs) for table in structure_tables(task)]
    records, code = [structure(run) for run in runs] if format == "json" else [], COMPLETE
    if judging.judge:
        selection = Selection(images_root=images_root, limit=limit)
        options = Options(
            selection, policy=policy, transport=transport, engine=engine, caps=caps, judging=judging, presets=presets
        )
        folder = output or default_folder(results)
        analysis = judge_misses(runs, folder, options, Scope(data, limit, template=judge_prompt, clone=official))
        summary, stopped = write_error_files(analysis, results, ErrorFiles.within(folder, results)), analysis.stopped
        shown.append(error_table(summary))
        records.append(summary)
        say(*[f"stopped: {stopped}"] * bool(stopped), f"Verdicts are in {folder}")
        code = COMPLETE if summary["complete"] and not stopped else INCOMPLETE
    elif official:
        say(ignored("official", "no --judge is named"))
    emit(format, None, shown, records)
    return code
