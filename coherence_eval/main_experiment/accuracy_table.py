"""The published harness's table of Exact and Kendall scores, by domain or by difficulty."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from coherence_eval.config.presets import environment
from coherence_eval.main_experiment.translation import new_parser
from coherence_eval.problems import UsageError, spreadsheet_cell

if TYPE_CHECKING:
    from coherence_eval.store.run import Run

_COLUMNS = {"domain": ("cooking", "science", "storybird", "wikihow"), "difficulty": ("easy", "medium", "hard")}
_OUTPUTS, _SCORES = ("png", "tsv"), ("exact", "kendall")


def print_table(grouping: str) -> int:
    parser = new_parser(
        f"main_experiment.stats_accuracy_by_{grouping}", f"Scores by {grouping}.", "--output_tsv table.tsv"
    )
    parser.add_argument("--results_dir", type=Path, default="results", help="the folder to search for result files")
    parser.add_argument(
        "--benchmark_subset_dir",
        type=Path,
        help="count only the items in this folder's data files; if not given, those in datasets/jsonl, if it exists",
    )
    parser.add_argument(
        "--sort_by", choices=["model", "overall"], default="model", help="the column to sort the rows by"
    )
    parser.add_argument("--descending", action="store_true", help="reverse the order")
    parser.add_argument("--num_workers", type=int, help="accepted for compatibility, and ignored")
    parser.add_argument(
        "--output_png",
        type=Path,
        default=f"results/{grouping}_exact_kendall_table.png",
        help="where to write the table as a picture",
    )
    parser.add_argument("--output_tsv", type=Path, help="where to write the table as tab-separated values")
    arguments = _parse_with_aliases(parser)

    from coherence_eval.analysis import formats, tables
    from coherence_eval.analysis.protocol_marks import ProtocolMarks
    from coherence_eval.benchmarks.base import split
    from coherence_eval.benchmarks.coherence.arrangement import EXACT, KENDALL
    from coherence_eval.files import write_atomically
    from coherence_eval.store.summary import stop_notes
    from coherence_eval.upstream.results import load_runs

    runs = [run for run in load_runs(arguments.results_dir) if run.task == "coherence"]
    runs, coverage = _within_subset(runs, arguments.benchmark_subset_dir)
    if not runs:
        raise UsageError(
            f"no COHERENCE result in {arguments.results_dir} shares an id with the data: check --benchmark_subset_dir"
        )
    runs.sort(key=lambda run: run.title, reverse=arguments.descending)
    if arguments.sort_by == "overall":
        runs.sort(key=lambda run: (EXACT.mean(run.rows), KENDALL.mean(run.rows)), reverse=arguments.descending)
        runs.sort(key=lambda run: run.stopped_early)
    groups = list(dict.fromkeys([*_COLUMNS[grouping], *split((row for run in runs for row in run.rows), grouping)]))
    header = ["Model", *(f"{tables.group_label(g)} {m.label}" for g in [*groups, "overall"] for m in (EXACT, KENDALL))]
    rows = []
    for run in runs:
        parts = [*(split(run.rows, grouping).get(group, []) for group in groups), run.rows]
        rows.append([tables.run_label(run), *(m.show(m.mean(part)) for part in parts for m in (EXACT, KENDALL))])
    marks = ProtocolMarks(runs)
    marked = [[marks.after(row[0], run), *row[1:]] for row, run in zip(rows, runs, strict=True)]
    footnotes = stop_notes(runs) + marks.notes
    table = formats.Table(f"COHERENCE by {grouping}", header, marked, tables.notes(runs) + coverage, 1, footnotes)
    print(formats.as_text([table]), flush=True)
    write_atomically(arguments.output_png, [formats.as_png([table])])
    if arguments.output_tsv:
        lines = [header, *([spreadsheet_cell(row[0]), *row[1:]] for row in rows)]
        # Under one protocol the file stays as the published harness writes it.
        if marks.mixed:
            added = [("Protocol", "Departures"), *((r.protocol.name, "; ".join(r.protocol.departures)) for r in runs)]
            lines = [[*line, *map(spreadsheet_cell, more)] for line, more in zip(lines, added, strict=True)]
        write_atomically(arguments.output_tsv, (("\t".join(line) + "\n").encode() for line in lines))
    return 0


def _parse_with_aliases(parser: ArgumentParser) -> Namespace:
    """The published scripts have hidden names for each output, such as --output_png_exact, which beat the plain one."""
    for kind in _OUTPUTS:
        for score in _SCORES:
            parser.add_argument(f"--output_{kind}_{score}", type=Path, help=SUPPRESS)
        # The aliases would make these abbreviations ambiguous.
        abbreviations = (f"--output_{kind[:length]}" for length in range(1, len(kind)))
        parser.add_argument(*abbreviations, dest=f"output_{kind}", type=Path, default=SUPPRESS, help=SUPPRESS)
    arguments = parser.parse_args()
    for kind in _OUTPUTS:
        given = [path for score in _SCORES if (path := getattr(arguments, f"output_{kind}_{score}"))]
        if len(given) > 1:
            raise UsageError(f"--output_{kind}_exact and --output_{kind}_kendall name one file: give only one of them")
        if given:
            setattr(arguments, f"output_{kind}", given[0])
    return arguments


def _within_subset(runs: list["Run"], subset: Path | None) -> tuple[list["Run"], list[str]]:
    """The runs with only the subset's items, and a note on each that lacks some."""
    from coherence_eval.benchmarks.coherence.items import item_key
    from coherence_eval.benchmarks.registry import open_benchmarks
    from coherence_eval.data.dataset import data_files
    from coherence_eval.data.readers import Fault, read_rows
    from coherence_eval.store.run import Run

    usual = Path(environment("JSONL_DIR") or "datasets/jsonl")
    if subset is None and not any(usual.glob("*.jsonl")):
        return runs, []
    keys = set()
    for file in data_files(open_benchmarks("coherence", {})[0], subset or usual):
        for found in read_rows(file):
            try:
                keys.add(item_key({} if isinstance(found, Fault) else found[1]))
            except ValueError as error:
                fault = found if isinstance(found, Fault) else Fault(file, found[0], str(error))
                raise UsageError(f"{fault}: correct the row") from None
    kept = [
        Run(run.label, [replace(f, rows=[row for row in f.rows if row.key in keys]) for f in run.files]) for run in runs
    ]
    short = [
        f"{run.label} covers {len(run.rows)} of the data's {len(keys)} items."
        for run in kept
        if len(run.rows) < len(keys)
    ]
    return [run for run in kept if run.rows], short
