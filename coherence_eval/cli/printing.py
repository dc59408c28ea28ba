"""Results on stdout; everything else on stderr."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from coherence_eval.analysis import formats
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.names import with_mark
from coherence_eval.analysis.own_columns import missing_notes
from coherence_eval.analysis.protocol_marks import protocol_note
from coherence_eval.cli.exits import COMPLETE, INCOMPLETE
from coherence_eval.console import say
from coherence_eval.engine.evaluation import Evaluation, is_done
from coherence_eval.files import Json, standard_stream, write_atomically
from coherence_eval.problems import UsageError, several
from coherence_eval.store.batch_ledger import open_batches_under
from coherence_eval.store.own_figures import own_figures
from coherence_eval.store.run import Run
from coherence_eval.store.summary import advice, stop_notes


def emit(
    format: str, output: Path | None, tables: Sequence[Table], records: Sequence[Json], last: Sequence[Json] = ()
) -> None:
    """`last` has more fields of each record, for the last columns of a CSV or TSV."""
    if format == "png" and output is None:
        raise UsageError("a PNG cannot be printed to the terminal: add --output table.png")
    writers: dict[str, Callable[[], str]] = {
        "text": lambda: formats.as_text(tables),
        "md": lambda: formats.as_markdown(tables),
        "latex": lambda: _latex(tables),
        "csv": lambda: formats.as_delimited(records, ",", last),
        "tsv": lambda: formats.as_delimited(records, "\t", last),
        "json": lambda: formats.as_json(formats.joined(records, last)),
    }
    if output is None:
        print(writers[format]())
        return
    printed = standard_stream(output) == 1
    write_atomically(output, [formats.as_png(tables) if format == "png" else f"{writers[format]()}\n".encode()])
    if not printed:
        print(output)


def _latex(tables: Sequence[Table]) -> str:
    from coherence_eval.analysis.latex import as_latex
    from coherence_eval.analysis.latex_fit import fit_pages

    if len(pages := fit_pages(tables)) > 1:
        say(
            f"Note: this takes {len(pages)} pages. Put it directly inside a table* environment, and the rest "
            "continues in further floats."
        )
    return as_latex(pages)


def finish(evaluation: Evaluation) -> int:
    """Print each run's scores, and give the exit code."""
    tables = [summary_table(*pair) for pair in zip(evaluation.runs, evaluation.summaries, strict=True)]
    with suppress(BrokenPipeError):  # The exit code speaks of the run, whose scores are stored.
        print(formats.as_text(tables), flush=True)
    lines = [f"stopped: {evaluation.stopped}"] if evaluation.stopped else []
    for run, summary in zip(evaluation.runs, evaluation.summaries, strict=True):
        lines += [f"incomplete: {problem}" for problem in summary["problems"]]
        lines.append(f"Results are in {run.files[0].path.parent}")
    say(*lines, *_other_batches(evaluation.runs))
    return COMPLETE if is_done(evaluation) else INCOMPLETE


def _other_batches(runs: Sequence[Run]) -> list[str]:
    own = {phase.path for run in runs for file in run.files for phase in file.phases}
    folders = {run.files[0].phases[0].path.parent for run in runs}
    held = {file: calls for folder in folders for file, calls in open_batches_under(folder).items() if file not in own}
    return [
        f"Note: {file} has {several(calls, 'call')} at the provider. Only a command with the same data, variant and "
        "judge can collect or cancel them."
        for file, calls in held.items()
    ]


def summary_table(run: Run, summary: Json) -> Table:
    grouping = next((name for name in summary if name.startswith("by_")), "")
    metrics = [metric for metric in run.metrics if metric.headline or metric.beside or metric.name == "lenient_exact"]

    def row(name: str, figures: Json) -> list[str]:
        covered = {name: f" ({count} of {figures['total']})" for name, count in figures.get("coverage", {}).items()}
        return [
            name,
            str(figures["total"]),
            *(m.show(figures["scores"][m.name]) + covered.get(m.name, "") for m in metrics),
        ]

    own = own_figures(run)
    rows = [row(name, figures) + [""] * len(own) for name, figures in summary.get(grouping, {}).items()]
    rows.append(row("Overall", summary) + [column.metric.show(figure.value) for column, figure in own.items()])
    notes = [
        f"Statuses: {', '.join(f'{count} {status}' for status, count in summary['statuses'].items())}. "
        f"Prompt wording: {summary['wording']}."
    ]
    if summary["input_tokens"]:
        cost = "unknown without prices" if summary["cost"] is None else f"{summary['cost']:.4g}"
        notes.append(f"Tokens: {summary['input_tokens']:,} in, {summary['output_tokens']:,} out. Cost: {cost}.")
    if run.manifest.phase == "judge":
        notes.append("The judge's scores are model-labelled.")
    if not metrics:
        notes.append("These answers have no scores yet: add --judge MODEL to the same command.")
    for metric in run.metrics:
        if run.decision and run.decision.metric == metric.name:
            notes += run.decision.sentences(metric)
    title = with_mark(f"{run.title} on {run.task}", run)
    header = [grouping[3:].capitalize(), "n", *(m.label for m in metrics), *(column.metric.label for column in own)]
    footnotes = [*stop_notes([run]), protocol_note(run.protocol), *missing_notes([(run.title, own)])]
    return Table(title, header, rows, notes + advice(summary), footnotes=footnotes)
