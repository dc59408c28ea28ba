"""The misses of stored COHERENCE runs on one screen, with one row a model."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.analysis.formats import Table, as_text
from coherence_eval.analysis.miss_tables import row_labels, short_titles, structure
from coherence_eval.analysis.names import with_mark
from coherence_eval.analysis.protocol_marks import ProtocolMarks
from coherence_eval.analysis.tables import notes
from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.benchmarks.coherence.misses import SHAPES
from coherence_eval.problems import several
from coherence_eval.store.run import Run
from coherence_eval.upstream.error_files import misses_of

COLUMNS = 120
_MOST_NOTE_LINES = 2
_HEADINGS = ("No answer", "Length", "From 1", "Illegal", "Copied", "Inverse", "Swapped", "Shift", "Other")


def overview_tables(tasks: Sequence[Sequence[Run]]) -> list[Table]:
    """The shapes in the first task, and the number of misses in the others."""
    return [_shape_table(tasks[0]), *([_variant_table(tasks)] if tasks[1:] else [])]


def wrapped(table: Table) -> Table:
    lines = (textwrap.wrap(note, COLUMNS, break_long_words=False, break_on_hyphens=False) for note in table.all_notes)
    return replace(table, footnotes=[], notes=[line for note in lines for line in note])


def _shape_table(runs: Sequence[Run]) -> Table:
    found, marks = [structure(run) for run in runs], ProtocolMarks(runs)
    labels = row_labels(runs, marks, short=True)
    totals = {shape: sum(one["misses"][shape] for one in found) for shape in SHAPES}
    commonest = sorted(filter(totals.__getitem__, SHAPES), key=lambda shape: -totals[shape])

    def table(shown: Sequence[str]) -> Table:
        columns = {heading: [shape] for shape, heading in zip(SHAPES, _HEADINGS, strict=True) if shape in shown}
        columns |= {"Rarer": commonest[len(shown) :]} if len(shown) < len(commonest) else {}
        rows = [
            [
                labels[run.label],
                _misses(run),
                *(str(sum(one["misses"][shape] for shape in shapes)) for shapes in columns.values()),
            ]
            for run, one in zip(runs, found, strict=True)
        ]
        return Table(f"{runs[0].task}: the shape of each miss", ["Model", "Misses", *columns], rows)

    fitted = _widest([table(commonest[:count]) for count in range(min(3, len(commonest)), len(commonest) + 1)])
    wording, *others = notes(runs)
    if (most := max(found, key=lambda one: one["items_seen"]))["items_seen"]:
        right = sum(row["exact_chance"] * row["n"] for row in most["by_pictures"])
        wording += f" A random order would miss {1 - right / most['items_seen']:.1%} of the items."
    if sum(len(textwrap.wrap(note, COLUMNS)) for note in others) > _MOST_NOTE_LINES:
        others = [f"Left out here: {several(len(others), 'note')} on these runs."]
    return replace(fitted, notes=[wording, *others], footnotes=_footnotes(runs, marks))


def _variant_table(tasks: Sequence[Sequence[Run]]) -> Table:
    def table(shown: Sequence[Sequence[Run]]) -> Table:
        runs = [run for task in shown for run in task]
        marks = ProtocolMarks([*tasks[0], *runs])
        present = {run.label for run in runs}
        titles = short_titles([run for run in (*tasks[0], *runs) if run.label in present])
        cells = [{run.label: marks.after(with_mark(_misses(run), run), run) for run in task} for task in shown]
        rows = [[title, *(column.get(label, "-") for column in cells)] for label, title in titles.items()]
        hidden = len(tasks) - 1 - len(shown)
        title = "Misses in the other variants" + f" ({several(hidden, 'more variant')} left out)" * bool(hidden)
        header = ["Model", *(task[0].manifest.variant for task in shown)]
        return Table(title, header, rows, footnotes=_footnotes(runs, marks))

    return _widest([table(tasks[1 : count + 1]) for count in range(1, len(tasks))])


def _misses(run: Run) -> str:
    return f"{sum(len(misses_of(file)) for file in run.files)} of {sum(row.status not in UNSEEN for row in run.rows)}"


def _footnotes(runs: Sequence[Run], marks: ProtocolMarks) -> list[str]:
    summary = "The counts of runs that stopped early are biased by the stop, and are not official scores."
    return [summary] * any(run.stopped_early for run in runs) + marks.notes


def _widest(tables: Sequence[Table]) -> Table:
    """The last one that fits the screen, or else the first."""
    fitting = (one for one in reversed(tables) if max(map(len, as_text([wrapped(one)]).splitlines())) <= COLUMNS)
    return next(fitting, tables[0])
