"""Score by training step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from coherence_eval.analysis.figures.charts import ScoreChart, Series
from coherence_eval.analysis.figures.labels import Labels
from coherence_eval.analysis.figures.scores import axis_label, choose_metric, point, score_notes, whole_scores
from coherence_eval.analysis.names import helpers_of, task_name
from coherence_eval.files import natural_order
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run
from coherence_eval.store.step_names import step_in, step_pattern, without_step


@dataclass(frozen=True)
class _Checkpoint:
    run: Run
    step: int
    stem: str
    """Its label apart from the step."""


def step_chart(runs: Sequence[Run], metric_name: str | None) -> ScoreChart:
    metric, labels = choose_metric(runs, metric_name), Labels(runs)
    scores, unscored = whole_scores(runs, metric, labels)
    steps = {run.label: step_in(run.tag) if run.listing.step is None else run.listing.step for run in runs}
    shown = [run for run in runs if run.label in scores]
    checkpoints = [
        _Checkpoint(run, step, _pattern(run.label, run.tag, step))
        for run in shown
        if (step := steps[run.label]) is not None
    ]
    if not checkpoints:
        raise UsageError(
            "none of these runs has a training step: give `run` a --step, or name their folders like checkpoint-500"
        )
    series, notes = [], score_notes(runs, labels) + unscored
    for name, line in _lines(checkpoints):
        marked = defaultdict(list)
        for one in line:
            marked[labels.marks(one.run)].append(f"{one.step:,}")
        # A mark that the whole line has goes into the legend. Any other is a star on its points, and a note.
        shared = next(iter(marked)) if len(marked) == 1 else ""
        points = [
            point(one.step, scores[one.run.label], metric, starred=labels.marks(one.run) != shared) for one in line
        ]
        series.append(Series(f"{name} {shared}".strip(), points))
        notes += [f"* {name} {mark} at step {'; '.join(at)}." for mark, at in marked.items() if mark != shared]
    levels = (run for run in shown if steps[run.label] is None)
    series += [Series(labels.of(run), [point(0, scores[run.label], metric)], "level") for run in levels]
    return ScoreChart(
        f"{task_name(runs[0])}: score by training step", "Training step", axis_label(metric), series, notes
    )


def _lines(checkpoints: Sequence[_Checkpoint]) -> list[tuple[str, list[_Checkpoint]]]:
    """Each line with its name. A group with a step twice, or with two judges, is divided by its labels."""
    repeats = Counter((one.run.listing.group, one.step) for one in checkpoints)
    judges = Counter(group for group, *_ in {(one.run.listing.group, *helpers_of(one.run)) for one in checkpoints})
    divided = {"", *(group for (group, _), count in repeats.items() if count > 1 or judges[group] > 1)}
    lines = defaultdict(list)
    for one in sorted(checkpoints, key=lambda one: (one.step, one.run.label)):
        group = one.run.listing.group
        lines[group, one.stem if group in divided else ""].append(one)
    names = {key: _name(*key, line) for key, line in lines.items()}
    taken = Counter(names.values())
    named = [(name if taken[name] == 1 else ": ".join(filter(None, key)), lines[key]) for key, name in names.items()]
    return sorted(named, key=lambda pair: natural_order(pair[0]))


def _name(group: str, stem: str, line: Sequence[_Checkpoint]) -> str:
    if not stem:
        return group
    titles = {_pattern(one.run.title, one.run.listing.label or one.run.tag, one.step) for one in line}
    title = without_step(titles.pop() if len(titles) == 1 else stem)
    return ": ".join(filter(None, (group, title))) or "Checkpoints"


def _pattern(label: str, name: str, step: int) -> str:
    """A label may hold the name twice, where its path tells it from another run's."""
    return label.replace(name, step_pattern(name, step))
