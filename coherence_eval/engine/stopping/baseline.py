"""Choosing the run to test against and the metric, and refusing what cannot be compared."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from coherence_eval.benchmarks.base import UNSEEN, Metric, Row
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import UsageError
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.protocol import protocol_of
from coherence_eval.store.run import Run

# These do not change what a judge is, or what it sees.
_INCIDENTAL = ("seed", "image_url_mode")
_NAMES_SHOWN = 5


def choose_baseline(runs: Sequence[Run], phases: Sequence[Sequence[Stage]]) -> Run:
    """The one run of this task and judge. A folder may also hold other variants, other judges and this run itself."""
    ours, last = phases[0][0].manifest, phases[-1][0]
    task, own = ours.task, (phases[0][0].path.parent.resolve(), ours.runner)
    alike = [run for run in runs if run.task == task]
    if not alike:
        found = ", ".join(dict.fromkeys(run.task for run in runs)) or "nothing"
        raise UsageError(f"--against holds {found}, not {task}: name a run of the same benchmark and variant")
    others = [run for run in alike if (run.files[0].phases[0].path.parent.resolve(), run.manifest.runner) != own]
    if not others:
        raise UsageError("--against names this run's own results: name another run, or give this one another --tag")
    fitting = [run for run in others if not _other_scoring(run, last)]
    if not fitting:
        nearest = max(others, key=lambda run: run.manifest.phase == last.manifest.phase)
        raise UsageError(f"the baseline {nearest.label} {_other_scoring(nearest, last)}")
    if len(fitting) > 1:
        names = "; ".join(run.label for run in fitting[:_NAMES_SHOWN])
        raise UsageError(f"--against holds {len(fitting)} runs of {task} ({names}): name the folder of one")
    baseline = fitting[0]
    if (
        baseline.files[0].phases[0].manifest.settings.get("version", ours.settings["version"])
        != ours.settings["version"]
    ):
        raise UsageError(f"the baseline {baseline.label} ran another version of {task}: run it again under a new --tag")
    if baseline.stopped_early:
        raise UsageError(f"the baseline {baseline.label} itself stopped early: finish it by running without --against")
    return baseline


def _other_scoring(run: Run, last: Stage) -> str | None:
    theirs, ours = run.manifest, last.manifest
    if theirs.by_judge != ours.by_judge:
        if theirs.by_judge:
            return "was scored by a judge: give this run the same --judge"
        return "has no judge's scores: score it with this judge, using `coherence-eval score RESULTS --judge`"
    if not ours.by_judge:
        return None
    remedy = "use the same judge and settings here, or judge it again with `coherence-eval score RESULTS --judge`"
    for name, value in ours.settings.items():
        if name not in _INCIDENTAL and theirs.settings.get(name, value) != value:
            return f"was judged with the {name} {theirs.settings[name]}, not {value}: {remedy}"
    folders = run.files[0].path.parent.name, last.path.parent.name
    if capabilities(ours.settings["model"]).anonymous and folders[0] != folders[1]:
        return f"is {folders[0]}, not {folders[1]}: {remedy}"
    return None


def other_differences(baseline: Run, phases: Sequence[Sequence[Stage]]) -> Iterator[str]:
    """A note on each thing besides the model that moves the scores."""

    def illustrator(manifests: Iterable[Manifest]) -> str:
        return next((str(one.settings["model"]) for one in manifests if one.phase == "illustrate"), "none")

    ours = [[stage.manifest for stage in stages] for stages in zip(*phases, strict=True)]
    sides = {
        "protocols": (baseline.protocol, protocol_of(ours)),
        "illustrators": (illustrator(phase.manifest for phase in baseline.files[0].phases), illustrator(ours[0])),
    }
    for name, (theirs, own) in sides.items():
        if theirs != own:
            yield (
                f"Note: the {name} differ, so this does not compare the models alone "
                f"({baseline.label}: {theirs}; this run: {own})."
            )


def choose_metric(name: str | None, metrics: Sequence[Metric], baseline: Run) -> Metric:
    """The first of the tables, unless one is named."""
    by_name = {metric.name: metric for metric in sorted(metrics, key=lambda metric: not metric.headline)}
    metric = by_name.get(next(iter(by_name)) if name is None else name)
    if metric is None:
        raise UsageError(f"this run has no metric '{name}': set --metric to one of {', '.join(by_name)}")
    theirs = {twin.name: twin for twin in baseline.metrics}
    if metric.name not in theirs:
        shared = ", ".join(name for name in by_name if name in theirs) or "a metric that both have"
        raise UsageError(f"the baseline {baseline.label} has no {metric.name}: set --metric to one of {shared}")
    if metric.lower_is_better is None:
        raise UsageError(f"neither a higher nor a lower {metric.name} is better: choose another --metric")
    if metric.limits is None:
        raise UsageError(
            f"--against needs the range of {metric.name}: declare it as Metric(bounds=(LOW, HIGH)), "
            "or choose another --metric"
        )
    return replace(metric, optional=metric.optional or theirs[metric.name].optional)


def baseline_rows(baseline: Run, answers: Sequence[Stage], metric: Metric) -> list[Row]:
    """Its row for each selected item, with the groups and the cluster that the data gives the item today."""
    theirs, rows = {(row.source, row.key): row for row in baseline.rows}, []
    wanted = [(stage.manifest, key) for stage in answers for key in stage.manifest.selected]
    if absent := [(ours.source, key) for ours, key in wanted if (ours.source, key) not in theirs]:
        raise UsageError(
            f"the baseline {baseline.label} lacks {len(absent):,} of these {len(wanted):,} items, such as "
            f"{absent[0][1]} of {absent[0][0]}: use the same data under the same file names, and no larger a --limit"
        )
    for ours, key in wanted:
        row = theirs[ours.source, key]
        rows.append(structs.replace(row, groups=ours.selected[key], cluster=ours.clusters.get(key)))
    if unseen := sum(row.status in UNSEEN and not _never_fits(baseline, row) for row in rows):
        raise UsageError(
            f"the baseline {baseline.label} is incomplete, with {unseen:,} of these items failed or missing: "
            "run its command again to finish it"
        )
    if metric.mean(rows) is None:
        raise UsageError(f"the baseline {baseline.label} has no {metric.name} on these items: choose another --metric")
    return rows


def _never_fits(baseline: Run, row: Row) -> bool:
    """Running the baseline again cannot help such an item."""
    phases = (phase for file in baseline.files if file.manifest.source == row.source for phase in file.phases)
    failures = ((phase.record(row.key) or {}).get("failure") or {} for phase in phases)
    return any(failure.get("cause") in ("context_length", "too_large") for failure in failures)
