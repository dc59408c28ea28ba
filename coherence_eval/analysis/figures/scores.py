"""The metric of a figure, and a run's score on it as `stats` gives it."""

from collections.abc import Sequence

from coherence_eval.analysis.figures.charts import Point
from coherence_eval.analysis.figures.labels import Labels
from coherence_eval.analysis.metric_choice import check_metrics, metrics_named, ranking_metrics, shared_metrics
from coherence_eval.analysis.names import judge_of
from coherence_eval.analysis.statistics import Estimate
from coherence_eval.analysis.tables import OVERALL, task_title, whole_cell
from coherence_eval.benchmarks.base import Metric
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run


def choose_metric(runs: Sequence[Run], name: str | None, *, of_whole_runs: bool = True) -> Metric:
    """Unless named, the first that ranks the task's tables. A leaderboard's own columns exist only for whole runs."""
    if not (means := shared_metrics(runs)):
        raise UsageError(f"{task_title(runs)} has no scores yet: run `coherence-eval score RESULTS --judge MODEL`")
    if name is None:
        ranking = ranking_metrics(runs)[0]
        return (
            ranking if of_whole_runs and all(_whole_score(run, ranking).mean is not None for run in runs) else means[0]
        )
    check_metrics([runs], [name])
    (metric,) = metrics_named(runs, [name])
    if not of_whole_runs and metric not in means:
        raise UsageError(
            f"{metric.name} is defined only for a whole run: choose {', '.join(one.name for one in means)}"
        )
    return metric


def whole_scores(runs: Sequence[Run], metric: Metric, labels: Labels) -> tuple[dict[str, Estimate], list[str]]:
    """By the label of each run that has the score, and a note on those that lack it."""
    found = {run.label: one for run in runs if (one := _whole_score(run, metric)).mean is not None}
    if not found:
        raise UsageError(f"none of these runs has a score for {metric.name}: choose another --metric")
    return found, labels.left_out([run for run in runs if run.label not in found], "for lack of this score")


def point(x: float, score: Estimate, metric: Metric, *, starred: bool = False) -> Point:
    assert score.mean is not None
    scale = 100 if metric.percent else 1
    return Point(
        x, scale * score.mean, score.interval and (scale * score.interval[0], scale * score.interval[1]), starred
    )


def axis_label(metric: Metric) -> str:
    return metric.label + " (%)" * metric.percent


def score_notes(runs: Sequence[Run], labels: Labels) -> list[str]:
    judges = " and ".join(sorted(set(filter(None, map(judge_of, runs)))))
    judged = [f"Scores are model-labelled ({judges})."] * runs[0].manifest.by_judge
    return ["Error bars are 95% intervals.", labels.items, *judged, *labels.notes]


def _whole_score(run: Run, metric: Metric) -> Estimate:
    return whole_cell(run, OVERALL, [metric]).estimates[metric.name]
