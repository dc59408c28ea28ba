"""Which runs of a task cover the same items. Only those can be ranked against each other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from coherence_eval.benchmarks.base import UNSEEN, Row
from coherence_eval.problems import UsageError
from coherence_eval.store.result_file import ResultFile
from coherence_eval.store.run import Run

Identity = str | tuple[str, str]


@dataclass
class NarrowedRun(Run):
    """A run on the items that it shares with others. It keeps the marks of the whole run."""

    whole: Run

    @cached_property
    def is_sound(self) -> bool:
        return self.whole.is_sound


def whole(run: Run) -> Run:
    return run.whole if isinstance(run, NarrowedRun) else run


def by_items(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of each selection of items, in their given order. The largest selection comes first."""
    sets: dict[object, list[Run]] = defaultdict(list)
    by_id = all(run.manifest.global_ids for run in runs)
    for run in runs:
        sets[frozenset(keys_by_source(run.files, by_id).items())].append(run)
    return sorted(sets.values(), key=lambda alike: (-len(alike[0].rows), -len(alike)))


def keys_by_source(files: Iterable[ResultFile], by_id: bool) -> dict[str, frozenset[str]]:
    """Ids that hold across data files are all under one name. This is far quicker than a set of pairs."""
    keys: dict[str, list[str]] = defaultdict(list)
    for file in files:
        keys["" if by_id else file.manifest.source] += map(attrgetter("key"), file.rows)
    return {source: frozenset(own) for source, own in keys.items() if own}


def on_common_items(runs: Sequence[Run]) -> list[Run]:
    """Each run with only the items that all of them saw."""
    identity = item_identity(runs)
    common = set.intersection(*({identity(row) for row in run.rows if row.status not in UNSEEN} for run in runs))
    if not common:
        raise UsageError(f"no item of {runs[0].task} was seen by all of these runs: name fewer runs")

    def narrowed(run: Run) -> Run:
        files = [replace(file, rows=[row for row in file.rows if identity(row) in common]) for file in run.files]
        return NarrowedRun(run.label, files, whole(run))

    return list(map(narrowed, runs))


def item_identity(runs: Sequence[Run]) -> Callable[[Row], Identity]:
    """What an item is known by in all of these runs."""
    return attrgetter("key") if all(run.manifest.global_ids for run in runs) else attrgetter("source", "key")
