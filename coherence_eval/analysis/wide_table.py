"""A table with a row for each model, as papers have them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coherence_eval.analysis import published
from coherence_eval.analysis.formats import Table
from coherence_eval.analysis.published import Key, Quote
from coherence_eval.analysis.sections import Sections, best_places, merit
from coherence_eval.analysis.statistics import Estimate
from coherence_eval.analysis.tables import show_interval
from coherence_eval.analysis.view import View
from coherence_eval.benchmarks.base import Metric
from coherence_eval.files import natural_order
from coherence_eval.store.run import Run

OTHER_ITEMS_MARK = "‡"
_MOST_PERCENT_SIGNS = 6


@dataclass(frozen=True)
class ScoreColumn:
    span: str
    """The heading that it shares with its neighbours."""
    label: str
    metric: Metric
    key: Key


@dataclass(frozen=True)
class Score:
    estimate: Estimate
    competes: bool = False
    marks: str = ""


@dataclass(frozen=True)
class ModelRow:
    name: str
    runs: Sequence[Run]
    scores: Sequence[Score | None]
    details: Mapping[str, str] = field(default_factory=dict)
    """The cells between its name and its scores, by their headings."""


@dataclass(frozen=True)
class WideTable:
    title: str
    columns: Sequence[ScoreColumn]
    rows: Mapping[str, ModelRow]
    """Best first."""
    sections: Sections
    ranked_by: Sequence[int]
    """The columns that order the published rows."""
    footnotes: list[str]
    notes: list[str]
    subject: str = "Scores"
    """What the figures are, where the headings do not say."""

    def laid_out(self, view: View) -> Table:
        quoted = view.published.having([column.key for column in self.columns])
        arranged = self.sections.arrange({key: row.runs for key, row in self.rows.items()})
        parts = [(heading, [self.rows[key] for key in keys]) for heading, keys in arranged]
        rows: list[ModelRow] = []
        headings: dict[int, str] = {}
        for heading, part in [*parts, (published.HEADING, self._published_rows(quoted))]:
            headings |= {len(rows): heading} if heading and part else {}
            rows += part
        details = list(rows[0].details)
        is_crowded = view.for_paper and len(self.columns) > _MOST_PERCENT_SIGNS
        bare = is_crowded and all(column.metric.percent for column in self.columns)
        blank = [""] * (1 + len(details))
        return Table(
            view.title(self.title),
            ["Model", *details, *(column.label for column in self.columns)],
            [[row.name, *(row.details.get(name, "") for name in details), *self._cells(row, bare)] for row in rows],
            self.notes,
            1 + ("Wording" in details),
            [*self._reading_note(view, bare), *self.footnotes, *published.source_notes(quoted)],
            spans=[*blank, *(column.span for column in self.columns)],
            headings=headings,
            intervals={
                index: [*blank, *intervals]
                for index, row in enumerate(rows)
                if view.intervals and any(intervals := self._intervals(row))
            },
            places=self._places(rows, len(blank)) if view.mark_best else {},
        )

    def _published_rows(self, quoted: Mapping[str, Mapping[Key, Quote]]) -> list[ModelRow]:
        rows = {
            model: ModelRow(
                model + published.MARK,
                (),
                [Score(Estimate(own[c.key].value, None, 0)) if c.key in own else None for c in self.columns],
            )
            for model, own in quoted.items()
        }
        return list(by_mean_rank(rows, self.columns, self.ranked_by).values())

    def _cells(self, row: ModelRow, bare: bool) -> list[str]:
        return [
            f"{column.metric.show(score.estimate.mean).removesuffix('%' * bare)} {score.marks}".strip()
            if score
            else "-"
            for column, score in zip(self.columns, row.scores, strict=True)
        ]

    def _intervals(self, row: ModelRow) -> list[str]:
        pairs = zip(self.columns, row.scores, strict=True)
        return [show_interval(column.metric, score.estimate.interval) if score else "" for column, score in pairs]

    def _places(self, rows: Sequence[ModelRow], first: int) -> dict[tuple[int, int], int]:
        places: dict[tuple[int, int], int] = {}
        for index, column in enumerate(self.columns):
            values = {at: s.estimate.mean for at, row in enumerate(rows) if (s := row.scores[index]) and s.competes}
            places |= {(at, first + index): place for at, place in best_places(column.metric, values).items()}
        return places

    def _reading_note(self, view: View, bare: bool) -> list[str]:
        """A paper's caption replaces the title, so what the title says must stand here too."""
        note = self.subject + " in percent" * bare + ", with 95% intervals" * view.intervals
        return [f"{note}."] if view.for_paper and self.columns and note != "Scores" else []


def by_mean_rank(
    rows: Mapping[str, ModelRow], columns: Sequence[ScoreColumn], ranked_by: Sequence[int]
) -> dict[str, ModelRow]:
    """Ranks can be combined across scales. A score that does not compete ranks after those that do."""

    def value(row: ModelRow, index: int) -> tuple[bool, float]:
        score = row.scores[index]
        return not (score and score.competes), merit(columns[index].metric, score.estimate.mean if score else None)

    merits = {key: [value(row, index) for index in ranked_by] for key, row in rows.items()}

    def order(key: str) -> tuple[int, object]:
        beaten = sum(theirs < own for other in merits.values() for own, theirs in zip(merits[key], other, strict=True))
        return beaten, natural_order(rows[key].name)

    return {key: rows[key] for key in sorted(rows, key=order)}
