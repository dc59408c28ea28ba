"""One table of every task's headline figure, with a row for each tag."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.metric_choice import metrics_named, ranking_metrics
from coherence_eval.analysis.names import family_name, helpers_of, judge_of, task_name, without
from coherence_eval.analysis.own_columns import combined_figure, missing_notes
from coherence_eval.analysis.protocol_marks import ProtocolMarks, protocol_fields
from coherence_eval.analysis.sections import Sections, by_judge
from coherence_eval.analysis.statistics import Estimate
from coherence_eval.analysis.table_records import Record, occasional_fields, published_fields, run_fields, source_fields
from coherence_eval.analysis.tables import OVERALL, common_items_notes, notes, whole_cell
from coherence_eval.analysis.view import View
from coherence_eval.analysis.wide_table import OTHER_ITEMS_MARK, ModelRow, Score, ScoreColumn, WideTable, by_mean_rank
from coherence_eval.benchmarks.leaderboards import Column, Figure
from coherence_eval.problems import UsageError
from coherence_eval.store.own_figures import leaderboard_of
from coherence_eval.store.run import Run

_MARKS = {"incomplete": "*", "stopped early": "§"}
_MEANINGS = {
    "*": "The run is incomplete.",
    "§": "The run stopped early. Its means cover only the items before the stop, and are not official scores.",
    OTHER_ITEMS_MARK: "On other items than the rest of its column.",
}


@dataclass(frozen=True)
class _Entry:
    runs: Sequence[Run]
    """Several only for a figure that combines variants."""
    estimate: Estimate
    figures: Mapping[Column, Figure] = field(default_factory=dict)


@dataclass(frozen=True)
class _Column:
    heading: ScoreColumn
    entries: dict[str, _Entry]
    """By the row's key, best first."""
    meaning: str = ""
    """Of a figure that combines variants."""

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.entries.values() for run in entry.runs]


class AcrossBenchmarks:
    def __init__(self, tasks: Sequence[Sequence[Run]], metrics: Sequence[str]) -> None:
        self._tasks = [task for task in tasks if ranking_metrics(task)]
        if not self._tasks:
            raise UsageError("these answers have no scores yet: run `coherence-eval score RESULTS --judge MODEL`")
        self._sections = Sections([judged for task in self._tasks for judged in by_judge(task)])
        self._runs = [run for task in self._tasks for run in task]
        self._marks = ProtocolMarks(self._runs)
        self._names: dict[str, str] = {}
        self._columns = list(self._every_column(metrics))

    def table(self, view: View) -> Table:
        rows = self._rows()
        marks = {mark for row in rows.values() for score in row.scores if score for mark in score.marks}
        footnotes = [
            *self._task_notes(),
            *(f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in marks),
            *self._marks.notes,
            *missing_notes(
                (self._names[key], one.figures) for own in self._columns for key, one in own.entries.items()
            ),
        ]
        more = [f"{task_name(task[0])}: {note}" for task in self._tasks for note in notes(task)[1:]]
        headings = [column.heading for column in self._columns]
        table = WideTable("All benchmarks", headings, rows, self._sections, range(len(headings)), footnotes, more)
        return table.laid_out(view)

    def records(self, view: View) -> Iterator[Record]:
        for column in self._columns:
            fields = {"by": "benchmark", "group": OVERALL}
            for key, entry in column.entries.items():
                run, found = entry.runs[0], entry.estimate
                first = run_fields(run) | fields | {"n": sum(len(one.rows) for one in entry.runs)}
                first |= {"variant": None} if column.meaning else {}
                last = protocol_fields(run) | {"tag": key, "metric": column.heading.metric.name, "value": found.mean}
                last |= {"value_ci": found.interval} if view.intervals else {}
                last["other_items"] = any(map(self._sections.is_on_other_items, entry.runs))
                yield first, last | occasional_fields(run)
            for model, quotes in view.published.having([column.heading.key]).items():
                quote, run = quotes[column.heading.key], column.runs[0]
                first = published_fields(model, run) | fields | {"n": None}
                first |= {"variant": None} if column.meaning else {}
                last = {"metric": column.heading.metric.name, "value": quote.value}
                yield first, last | source_fields(run, [quote.source])

    def _every_column(self, metrics: Sequence[str]) -> Iterator[_Column]:
        """Scores of different judges stand in different columns."""
        alike: dict[tuple[str, str], list[Run]] = defaultdict(list)
        for run in self._runs:
            alike[run.task, judge_of(run)].append(run)
        judges = Counter(task for task, _ in alike)
        last_of_family = {runs[0].manifest.family: runs for runs in alike.values()}
        variants: dict[tuple[str, str], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
        for (task, judge), runs in alike.items():
            family, rows = runs[0].manifest.family, self._by_row(runs)
            span = task_name(runs[0]) + f", {judge}" * bool(judge and judges[task] > 1)
            for metric in metrics_named(runs, metrics) or ranking_metrics(runs)[:1]:
                entries = {}
                for key, run in rows.items():
                    cell = whole_cell(run, OVERALL, [own for own in run.metrics if own.name == metric.name])
                    figures = {own: figure for own, figure in cell.figures.items() if own.metric == metric}
                    entries[key] = _Entry([run], cell.estimates[metric.name], figures)
                yield _Column(ScoreColumn(span, metric.label, metric, (task, None, metric.name)), entries)
            for key, run in rows.items():
                variants[family, judge][key].append(run)
            if runs is last_of_family[family]:
                for (name, its_judge), by_row in variants.items():
                    yield from _combined_columns(by_row, its_judge) if name == family else ()

    def _by_row(self, runs: Sequence[Run]) -> dict[str, Run]:
        """A row is a tag. It names its illustrator only where the tag has several."""
        plain_labels = Counter(without(run.label, helpers_of(run)) for run in runs)
        rows = {}
        for run in runs:
            dropped = helpers_of(run) if plain_labels[without(run.label, helpers_of(run))] == 1 else [judge_of(run)]
            dropped = list(filter(None, dropped))
            rows[key := without(run.label, dropped)] = run
            self._names.setdefault(key, without(run.title, dropped))
        return rows

    def _rows(self) -> dict[str, ModelRow]:
        rows, shared = {}, Counter(self._names.values())
        for key, name in self._names.items():
            entries = [column.entries.get(key) for column in self._columns]
            runs = [run for entry in entries if entry for run in entry.runs]
            is_mixed = ProtocolMarks(runs).mixed
            name = name if shared[name] == 1 or name == key else f"{name} ({runs[0].tag})"
            scores = [self._score(entry, is_mixed) if entry else None for entry in entries]
            rows[key] = ModelRow(name if is_mixed else self._marks.after(name, *runs), runs, scores)
        return by_mean_rank(rows, [column.heading for column in self._columns], range(len(self._columns)))

    def _score(self, entry: _Entry, shows_protocol: bool) -> Score:
        flaws = {_MARKS[run.mark] for run in entry.runs if run.mark}
        flaws |= {OTHER_ITEMS_MARK for run in entry.runs if self._sections.is_on_other_items(run)}
        marks = f"{''.join(sorted(flaws))} {self._marks.of(*entry.runs) * shows_protocol}".strip()
        return Score(entry.estimate, all(map(self._sections.competes, entry.runs)), marks)

    def _task_notes(self) -> Iterator[str]:
        for column in {(one.heading.span, one.meaning): one for one in self._columns}.values():
            runs, span = column.runs, column.heading.span
            if column.meaning:
                yield f"{span}: {column.heading.label} is {column.meaning}."
                continue
            facts = [f"n = {len(runs[0].rows):,}"]
            for helper in dict.fromkeys(helper for run in runs for helper in helpers_of(run)):
                having = [self._names[key] for key, one in column.entries.items() if helper in helpers_of(one.runs[0])]
                facts.append(helper if len(having) == len(runs) else f"{helper} ({', '.join(having)})")
            yield f"{span}: {', '.join(facts)}{' (model-labelled)' * (runs[0].manifest.phase == 'judge')}."
        yield f"Prompt wording: {'; '.join(sorted({run.wording for run in self._runs}))}."
        yield from common_items_notes(self._runs)


def _combined_columns(by_row: dict[str, list[Run]], judge: str) -> Iterator[_Column]:
    figures = {key: found for key, runs in by_row.items() if (found := combined_figure(runs))}
    run = next(iter(by_row.values()))[0]
    if figures and (combined := leaderboard_of([run]).combined):
        entries = {key: _Entry(runs, Estimate(value, None, 0)) for key, (value, runs) in figures.items()}
        span, metric = family_name(run) + f", {judge}" * bool(judge), combined.metric
        heading = ScoreColumn(span, metric.label, metric, (run.manifest.family, None, metric.name))
        yield _Column(heading, entries, combined.meaning)
