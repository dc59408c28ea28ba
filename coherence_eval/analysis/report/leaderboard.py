"""The leaderboard of one task."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence_eval.analysis.metric_choice import ranking_metrics
from coherence_eval.analysis.report.charts import Bar, score_bar, top_of
from coherence_eval.analysis.report.leads import Lead, Leads
from coherence_eval.analysis.tables import OVERALL, scoreboard, show_interval
from coherence_eval.store.run import Run


@dataclass(frozen=True)
class Score:
    label: str
    value: str
    interval: str
    covers: int | None
    """The number of items that have it, where not all must."""


@dataclass(frozen=True)
class Leader:
    run: Run
    heading: str
    """Only for the first of the runs that are set apart for one reason."""
    protocol_mark: str
    bar: Bar | None
    scores: list[Score]
    leads: list[Lead]


@dataclass(frozen=True)
class Leaderboard:
    leaders: list[Leader]
    findings: list[str]
    notes: list[str]


def leaderboard(runs: Sequence[Run], leads: Leads) -> Leaderboard:
    board = scoreboard(runs, "")
    estimates = [board.cells[run.label][OVERALL].estimates for run in runs]
    # The bars show what the rows are ranked by. If the best run lacks that figure, every run does.
    ranking = next(
        (m for m in ranking_metrics(runs) if m in board.shown and estimates[0][m.name].mean is not None), None
    )
    top = top_of(ranking, [own[ranking.name] for own in estimates]) if ranking else 1
    headings, leaders = [board.sections.apart([run]) for run in runs], []
    for index, (run, own) in enumerate(zip(runs, estimates, strict=True)):
        below = [runs[lower] for lower in range(index + 1, len(runs)) if headings[lower] == headings[index]]
        scores = ((metric, own[metric.name]) for metric in board.shown)
        leaders.append(
            Leader(
                run,
                "" if headings[index] in headings[:index] else headings[index],
                board.marks.of(run),
                score_bar(ranking, own[ranking.name], top) if ranking else None,
                [
                    Score(m.label, m.show(e.mean), show_interval(m, e.interval), e.n if m.optional else None)
                    for m, e in scores
                ],
                leads.of(run, below),
            )
        )
    tests = [leads.note] * any(leader.leads for leader in leaders)
    return Leaderboard(leaders, leads.closings(runs), [*tests, *board.footnotes, *board.notes])
