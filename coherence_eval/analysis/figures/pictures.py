"""Score by number of pictures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from coherence_eval.analysis.figures.charts import Point, ScoreChart, Series
from coherence_eval.analysis.figures.labels import Labels
from coherence_eval.analysis.figures.scores import axis_label, choose_metric, point, score_notes
from coherence_eval.analysis.names import task_name
from coherence_eval.analysis.statistics import Estimate, estimate
from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.benchmarks.coherence.misses import chance
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run

_FEWEST_ITEMS = 20


def picture_chart(runs: Sequence[Run], metric_name: str | None, most_bands: int) -> ScoreChart:
    metric, labels = choose_metric(runs, metric_name, of_whole_runs=False), Labels(runs)
    counted = [_counted_rows(run) for run in runs]
    sizes = sorted((Counter(count for count, _ in rows) for rows in counted if rows), key=Counter.total)
    # Bands must hold enough items of a typical run, and not only of the largest.
    typical = sizes[len(sizes) // 2] if sizes else Counter()
    bands = band({count: typical.get(count, 0) for one in sizes for count in one}, most_bands)
    series, absent = [], []
    for run, rows in zip(runs, counted, strict=True):
        scores = (estimate(metric, [row for count, row in rows if count in one]) for one in bands)
        if points := [point(x, score, metric) for x, score in enumerate(scores) if score.mean is not None]:
            series.append(Series(labels.of(run), points))
        else:
            absent.append(run)
    if not series:
        raise UsageError(
            f"none of these runs has {metric.name} by number of pictures: choose another --metric or --task"
        )
    notes = score_notes(runs, labels) + labels.left_out(absent, "for lack of this score")
    if any(len(rows) < len(run.rows) for run, rows in zip(runs, counted, strict=True)):
        notes.append("Items that a model never saw are left out.")
    names = [
        f"{one[0]}{f'–{one[-1]}' * (len(one) > 1)}\nn = {sum(typical.get(count, 0) for count in one):,}"
        for one in bands
    ]
    series += _chance(runs[0], metric, bands, typical)
    title = f"{task_name(runs[0])}: score by number of pictures"
    return ScoreChart(title, "Pictures in the item", axis_label(metric), series, notes, names)


def band(sizes: Mapping[int, int], most: int) -> list[list[int]]:
    """Join neighbouring counts of pictures, given the number of items with each, until no band is sparse."""
    bands, fewest = [[count] for count in sorted(sizes)], max(1, min(_FEWEST_ITEMS, sum(sizes.values()) // 4))
    while len(bands) > 1:
        items = [sum(sizes[count] for count in one) for one in bands]
        if min(items) >= fewest and len(bands) <= most:
            break
        smallest = items.index(min(items))
        pairs = [first for first in (smallest - 1, smallest) if 0 <= first < len(bands) - 1]
        first = min(pairs, key=lambda first: items[first] + items[first + 1])
        bands[first : first + 2] = [bands[first] + bands[first + 1]]
    return bands


def _counted_rows(run: Run) -> list[tuple[int, Row]]:
    """Each item that the model saw, with its number of pictures."""
    seen = [(file, row) for file in run.files for row in file.rows if row.status not in UNSEEN]
    if run.manifest.benchmark == "coherence":
        return [(len(row.answer), row) for _, row in seen]
    asked = (((file.phases[0].record(row.key) or {}).get("raw_input") or {}, row) for file, row in seen)
    return [(len(request["images"]), row) for request, row in asked if "images" in request]


def _chance(run: Run, metric: Metric, bands: Sequence[Sequence[int]], sizes: Mapping[int, int]) -> list[Series]:
    distractors = run.manifest.benchmark_options.get("distractors", 0)
    if run.manifest.benchmark != "coherence" or chance(metric.name, 1, distractors) is None:
        return []

    def level(x: int, counts: Sequence[int]) -> Point:
        levels = [chance(metric.name, count, distractors) or 0 for count in counts]
        return point(x, Estimate(fmean(levels, [sizes.get(count, 0) for count in counts]), None, 0), metric)

    return [Series("Chance", [level(x, counts) for x, counts in enumerate(bands)], "chance")]
