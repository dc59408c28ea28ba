"""Score against the cost of the model's own answers."""

from collections.abc import Sequence

from coherence_eval.analysis.figures.charts import ScoreChart, Series
from coherence_eval.analysis.figures.labels import Labels
from coherence_eval.analysis.figures.scores import axis_label, choose_metric, point, score_notes, whole_scores
from coherence_eval.analysis.names import task_name
from coherence_eval.benchmarks.base import UNSEEN
from coherence_eval.problems import UsageError
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run
from coherence_eval.store.usage import Usage

_ITEMS = 1000
_LINEAR_RANGE = 10


def cost_chart(runs: Sequence[Run], metric_name: str | None) -> ScoreChart:
    metric = choose_metric(runs, metric_name)
    costs = {run.label: cost for run in runs if (cost := _cost(run)) is not None}
    if not costs:
        raise UsageError(
            "none of these runs has prices and token counts: repeat each `run` with --input-price and --output-price, "
            "which stores the prices and sends no request twice"
        )
    priced = [run for run in runs if run.label in costs]
    labels = Labels(runs)
    scores, unscored = whole_scores(priced, metric, labels)
    shown = [run for run in priced if run.label in scores]
    series = [Series(labels.of(run), [point(costs[run.label], scores[run.label], metric)], "dots") for run in shown]
    notes = score_notes(runs, labels) + unscored
    notes += labels.left_out([run for run in runs if run.label not in costs], "for lack of prices or token counts")
    if partly := [run.title for run in shown if any(file.phases[0].usage.replies_without_usage for file in run.files)]:
        notes.append(f"Some replies came without token counts, so the true cost is higher for: {'; '.join(partly)}.")
    paid = [costs[run.label] for run in shown if costs[run.label]]
    return ScoreChart(
        f"{task_name(runs[0])}: score against cost",
        f"Cost of the model's answers per {_ITEMS:,} items",
        axis_label(metric),
        series,
        notes,
        log_x=bool(paid) and max(paid) > _LINEAR_RANGE * min(paid),
    )


def _cost(run: Run) -> float | None:
    """Per 1,000 items that the model saw."""
    answers = [file.phases[0] for file in run.files]
    costs = [_cost_of_rows(file) for file in answers if file.usage.replies]
    items = sum(row.status not in UNSEEN for file in answers for row in file.rows)
    if None in costs or not items or not any(file.usage.tokens or file.usage.pictures for file in answers):
        return None
    return _ITEMS * sum(filter(None, costs)) / items


def _cost_of_rows(file: ResultFile) -> float | None:
    cost = file.usage.cost(file.manifest.prices)
    if cost is None or file.manifest.tested is None or not file.usage.tokens:
        return cost
    # A run that stopped early also paid for items beyond its rows.
    tested = Usage.total(Usage(**(file.record(row.key) or {}).get("usage", {})) for row in file.rows)
    return cost * tested.tokens / file.usage.tokens
