"""Tables of the misses of stored COHERENCE runs."""

from collections.abc import Sequence

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.names import titles, with_mark
from coherence_eval.analysis.protocol_marks import ProtocolMarks, protocol_fields, protocol_note
from coherence_eval.analysis.tables import notes
from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.benchmarks.coherence.misses import SHAPES, Guess, breakdown
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from coherence_eval.console import progress
from coherence_eval.files import Json
from coherence_eval.problems import several
from coherence_eval.store.protocol import Protocol
from coherence_eval.store.run import Run
from coherence_eval.store.summary import stop_fields, stop_notes
from coherence_eval.upstream.error_files import misses_of

_LONGEST_TITLE = 40
_TYPE_HEADINGS = ("Drift", "Step", "Detail", "Semantic", "Visual", "Instruction")


def is_arrangement_run(run: Run) -> bool:
    """With one arrangement an item."""
    return run.manifest.benchmark == "coherence" and "shuffles" not in run.manifest.benchmark_options


def structure(run: Run) -> Json:
    seen = [(file, row) for file in run.files for row in file.rows if row.status not in UNSEEN]
    records = (file.record(row.key) for file, row in progress(seen, f"reading {run.label}", "record"))
    guesses = [Guess.of(record, run.manifest.benchmark_options) for record in records if record]
    about = {"model": run.label, "task": run.task, "complete": run.complete} | stop_fields(run)
    return about | protocol_fields(run) | breakdown(guesses)


def short_titles(runs: Sequence[Run]) -> dict[str, str]:
    """By the run's label. A very long title loses its middle, unless that is what tells it from another."""
    whole, half = titles(runs), _LONGEST_TITLE // 2
    cut = {
        label: f"{one[: half - 3]}...{one[-half:]}" if len(one) > _LONGEST_TITLE else one
        for label, one in whole.items()
    }
    return cut if len(set(cut.values())) == len(cut) else whole


def row_labels(runs: Sequence[Run], marks: ProtocolMarks, *, short: bool = False) -> dict[str, str]:
    """Each run's title with its marks, by its label."""
    names = short_titles(runs) if short else titles(runs)
    return {run.label: marks.after(with_mark(names[run.label], run), run) for run in runs}


def structure_tables(runs: Sequence[Run]) -> list[Table]:
    """For the runs of one task."""
    found, marks, task = [structure(run) for run in runs], ProtocolMarks(runs), runs[0].task
    labels = list(row_labels(runs, marks).values())
    footnotes = stop_notes(runs) + marks.notes
    shapes = [[shape, *(str(one["misses"][shape]) for one in found)] for shape in SHAPES]
    shapes.append(["all misses", *(f"{sum(one['misses'].values())} of {one['items_seen']}" for one in found)])

    def against_chance(name: str, key: str, scores: list[str]) -> list[list[str]]:
        return [
            [label if index == 0 else "", str(row[key]), str(row["n"]), *(f"{row[score]:.1%}" for score in scores)]
            for label, one in zip(labels, found, strict=True)
            for index, row in enumerate(one[name])
        ]

    return [
        Table(f"{task}: the shape of each miss", ["Shape", *labels], shapes, notes(runs), footnotes=footnotes),
        Table(
            f"{task}: by number of pictures",
            ["Model", "Pictures", "n", "Exact", "Chance", "Slot", "Chance"],
            against_chance("by_pictures", "pictures", ["exact", "exact_chance", "slot", "slot_chance"]),
            footnotes=footnotes,
        ),
        Table(
            f"{task}: by position in the article",
            ["Model", "Position", "n", "Slot", "Chance"],
            against_chance("by_position", "position", ["slot", "slot_chance"]),
            footnotes=footnotes,
        ),
    ]


def error_table(summary: Json, runs: Sequence[Run] = (), *, short: bool = False) -> Table:
    """`runs` are those that were judged. They give the rows their order, titles and marks."""
    marks, sample = ProtocolMarks(runs), summary.get("sample")
    counts = summary["by_model"]
    labels = row_labels(runs, marks, short=short) or {name: name for name in counts}
    misses = {run.label: f" of {sum(len(misses_of(file)) for file in run.files)}" for run in runs}
    rows = [
        [
            label,
            *([str(sample["by_model"][name]["sampled"])] if sample else []),
            f"{sum(counts[name].values())}{misses.get(name, '')}",
            *(str(counts[name][kind]) for kind in ERROR_TYPES),
        ]
        for name, label in labels.items()
    ]
    title = f"Primary error types, {summary['labelled_by']}"
    if sample:
        title += f", in a seeded sample of {several(sample['size'], 'miss', 'misses')}"
    coverage = (
        f"{summary['total_reviewed']} of {summary['all_misses']} misses have a verdict; "
        f"{summary['parse_failures_skipped']} verdicts were unreadable."
    )
    if name := summary.get("protocol"):
        coverage += f" {protocol_note(Protocol(name, tuple(summary.get('departures', ()))))}"
    key = [f"{heading}: {kind}." for heading, kind in zip(_TYPE_HEADINGS, ERROR_TYPES, strict=True)]
    lines = [" ".join(key[:3]), " ".join(key[3:]), coverage]
    lines += [*summary["problems"], *summary.get("early_stops", ()), *(marks.notes if marks.mixed else ())]
    return Table(title, ["Model", *["Sampled"] * bool(sample), "Judged", *_TYPE_HEADINGS], rows, lines)
