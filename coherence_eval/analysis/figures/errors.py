"""Error types by model, or the shapes of the misses where no judge has seen them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from coherence_eval.analysis.figures.charts import Point, ShareChart
from coherence_eval.analysis.figures.labels import Labels
from coherence_eval.analysis.miss_tables import structure
from coherence_eval.analysis.names import task_name
from coherence_eval.analysis.statistics import wilson
from coherence_eval.analysis.stored_verdicts import Verdicts, stored_verdicts
from coherence_eval.benchmarks.coherence.misses import SHAPES
from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES, EXPLAINED_TASK
from coherence_eval.console import say
from coherence_eval.problems import several
from coherence_eval.store.protocol import Protocol
from coherence_eval.store.run import Run
from coherence_eval.upstream.error_files import misses_of


def error_chart(runs: Sequence[Run], named: Path | None) -> ShareChart:
    """`named` holds the verdicts, if they are not in their usual place."""
    if runs[0].task != EXPLAINED_TASK:
        say("Note: a judge explains only the full task, so the figure shows the shapes of the misses.")
    elif verdicts := stored_verdicts(runs, named):
        return _type_chart(runs, verdicts)
    else:
        say(
            "Note: no verdicts were found on these runs' misses, so the figure shows their shapes. "
            "For the error types, run `coherence-eval errors RESULTS --judge MODEL`."
        )
    return _shape_chart(runs)


def _type_chart(runs: Sequence[Run], verdicts: Mapping[str, Verdicts]) -> ShareChart:
    labels, models = Labels(runs), []
    tallies = [verdicts[run.label].types if run.label in verdicts else {} for run in runs]
    for run, tally in zip(runs, tallies, strict=True):
        misses = sum(len(misses_of(file)) for file in run.files)
        models.append((labels.of(run), f"{sum(tally.values()):,} of {misses:,} judged" if misses else "no misses"))
        if misses and not tally:
            say(f"Note: {run.title} has no bars, since this judge has no verdicts on its misses.")
    notes = [labels.items, *labels.notes]
    for summary in (one.summary for one in verdicts.values()):
        if summary.get("sample"):
            notes.append("The judged misses are a seeded sample.")
        if summary.get("max_cases") and summary.get("wrong_case_total_count") != summary.get("all_misses"):
            notes.append("Only the first misses were judged, and they are not a fair sample.")
        if name := summary.get("protocol"):
            notes.append(f"Protocol of the judge: {Protocol(name, tuple(summary.get('departures', ())))}.")
    title = f"Primary error types, {next(iter(verdicts.values())).labelled_by}"
    panels = _shares(ERROR_TYPES, tallies)
    return ShareChart(title, "Share of the model's judged misses (%)", models, panels, list(dict.fromkeys(notes)))


def _shape_chart(runs: Sequence[Run]) -> ShareChart:
    labels, tallies = Labels(runs), [structure(run)["misses"] for run in runs]
    models = [
        (labels.of(run), several(sum(tally.values()), "miss", "misses"))
        for run, tally in zip(runs, tallies, strict=True)
    ]
    shapes = [shape for shape in SHAPES if any(tally[shape] for tally in tallies)] or SHAPES[-1:]
    panels = {shape.capitalize(): points for shape, points in _shares(shapes, tallies).items()}
    title = f"{task_name(runs[0])}: the shape of each miss, without a judge"
    return ShareChart(title, "Share of the model's misses (%)", models, panels, [labels.items, *labels.notes])


def _shares(kinds: Iterable[str], tallies: Sequence[Mapping[str, int]]) -> dict[str, list[Point]]:
    def share(model: int, count: int, total: int) -> Point:
        low, high = wilson(count, total)
        return Point(model, 100 * count / total, (100 * low, 100 * high))

    return {
        kind: [share(model, one[kind], sum(one.values())) for model, one in enumerate(tallies) if any(one.values())]
        for kind in kinds
    }
