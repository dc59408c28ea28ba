"""Which runs are compared with which."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from coherence_eval.analysis.item_sets import on_common_items
from coherence_eval.analysis.names import helpers_of
from coherence_eval.analysis.tables import groupings_of
from coherence_eval.analysis.titles import Titles
from coherence_eval.files import natural_order
from coherence_eval.problems import UsageError, listed, suggestion
from coherence_eval.store.discovery import scored, tell_apart
from coherence_eval.store.run import Run
from coherence_eval.upstream.results import load_runs

Pair = tuple[Run, Run]
_VARIANT, _BENCHMARK = "variant", "benchmark"


def choose_pairs(runs: Sequence[Run], by: Sequence[str] = (), baselines: Sequence[Run] = ()) -> list[Pair]:
    """Models within each task; or, where no task has two models, the variants of a benchmark."""
    known = groupings_of([*runs, *baselines])
    for grouping in by:
        if grouping not in (choices := dict.fromkeys([*known, _VARIANT, _BENCHMARK])):
            raise UsageError(f"these results cannot be split by {grouping}: choose {', '.join(choices)}")
    by_variant = _VARIANT in by and _VARIANT not in known
    if baselines:
        if by_variant:
            raise UsageError(
                "--by variant compares each model with itself: leave out either --by variant or --baseline"
            )
        return _with_baseline(runs, baselines)
    alike = [(a, b) for a, b in combinations(runs, 2) if a.manifest.family == b.manifest.family]
    if by_variant:
        if pairs := [(a, b) for a, b in alike if a.task != b.task and a.label == b.label]:
            return pairs
        raise UsageError("no model here has two variants of a benchmark: leave out --by variant")
    if pairs := [(a, b) for a, b in alike if a.task == b.task] or alike:
        return pairs
    raise UsageError("a comparison needs two runs of one benchmark: name two result folders, or one that holds both")


def task_of(first: Run, second: Run) -> str:
    return first.task if first.task == second.task else first.manifest.benchmark


def pairs_by_task(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    tasks: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        tasks[task_of(*pair)].append(pair)
    return tasks


def runs_of(pairs: Sequence[Pair]) -> list[Run]:
    return list({id(run): run for pair in pairs for run in pair}.values())


def pairs_on_common_items(pairs: Sequence[Pair]) -> list[Pair]:
    """A run that stopped early or has no scores cannot be ranked, so it does not narrow the others."""
    narrowed: dict[int, Run] = {}
    for task in pairs_by_task(pairs).values():
        if runs := [run for run in runs_of(task) if run.metrics and not run.stopped_early]:
            narrowed |= zip(map(id, runs), on_common_items(runs), strict=True)
    return [(narrowed.get(id(first), first), narrowed.get(id(second), second)) for first, second in pairs]


def split_baseline(runs: Sequence[Run], baseline: str | Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """The other runs, and the baseline's: one for each of its tasks and judges."""
    found = _find(runs, baseline) if isinstance(baseline, str) else baseline
    if not found:
        raise UsageError("the baseline holds no run: name its results")
    # One that is among the results keeps the label that it has there.
    baselines = [next((run for run in runs if _files(run) == _files(one)), one) for one in found]
    others = [run for run in runs if not any(_files(run) & _files(one) for one in baselines)]
    tell_apart([*baselines, *others])
    for one in baselines:
        if len(rivals := [run for run in baselines if (run.task, helpers_of(run)) == (one.task, helpers_of(one))]) > 1:
            raise _ambiguous(rivals)
    return others, baselines


def without_baseline(runs: Sequence[Run], pairs: Sequence[Pair]) -> list[str]:
    """A line on each task whose runs are in no pair."""
    paired, tasks = set(map(id, runs_of(pairs))), defaultdict(list)
    for run in runs:
        if id(run) not in paired:
            tasks[run.task].append(run)
    return [
        f"the baseline has no run of {task} to compare with {Titles(own).listed(own)}" for task, own in tasks.items()
    ]


def lacking_tasks(runs: Sequence[Run], baselines: Sequence[Run]) -> list[str]:
    """A line on each of the baseline's tasks that some of the other models have no run of."""
    tags, present = dict.fromkeys(run.tag for run in runs), {(run.tag, run.task) for run in (*runs, *baselines)}
    lacking = {one.task: [tag for tag in tags if (tag, one.task) not in present] for one in baselines}
    return [
        f"the baseline's {task} was not compared with {listed(own)}, because there is no matching run"
        for task, own in lacking.items()
        if own
    ]


def _find(runs: Sequence[Run], name: str) -> list[Run]:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    named = [run for run in runs if name in (run.tag, run.label)] or [
        run for run in runs if name and name in (run.title, run.listing.label)
    ]
    if named:
        # A folder of that name may well be the checkpoint itself, which holds no results.
        stored: list[Run] = []
        with suppress(UsageError, OSError):
            stored = scored(load_runs(path))
        if stored and not any(_files(one) & _files(run) for one in stored for run in named):
            raise UsageError(f"--baseline {name} is both a run here and another folder: give the full path of one")
        return named
    if name and os.path.exists(path):
        return scored(load_runs(path))
    tags = sorted({run.tag for run in runs}, key=natural_order)
    close = suggestion(Path(name).name, (one for run in runs for one in (run.title, run.label, run.tag)))
    remedy = close or f"give a path, or a tag such as {', '.join(tags[:5])}"
    raise UsageError(f"--baseline '{name}' is neither a path nor one of these runs: {remedy}")


def _with_baseline(runs: Sequence[Run], baselines: Sequence[Run]) -> list[Pair]:
    def partners(run: Run, candidates: list[Run]) -> list[Pair]:
        scored_alike = [one for one in candidates if helpers_of(one) == helpers_of(run)]
        if len(fitting := scored_alike or candidates) > 1:
            raise _ambiguous(fitting)
        return [(one, run) for one in fitting]

    pairs = [pair for run in runs for pair in partners(run, [one for one in baselines if one.task == run.task])]
    if not pairs and len(baselines) == 1 and all(run.tag == baselines[0].tag for run in runs):
        pairs = [(baselines[0], run) for run in runs if run.manifest.family == baselines[0].manifest.family]
    if not pairs:
        tasks = " or ".join(dict.fromkeys(one.task for one in baselines))
        raise UsageError(f"there is no run of {tasks} besides the baseline: name the results to compare with it")
    return pairs


def _ambiguous(runs: Sequence[Run]) -> UsageError:
    names = Titles(runs).listed(runs)
    return UsageError(f"--baseline fits {len(runs)} runs of {runs[0].task} ({names}): give the label or folder of one")


def _files(run: Run) -> set[Path]:
    return {file.path.resolve() for file in run.files}
