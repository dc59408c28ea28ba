"""Which runs of a task cover the same items. Only those can be ranked against each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from coherence_eval.benchmarks.base import UNSEEN, Row
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run


def by_items(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs of each selection of items, in their given order. The largest selection comes first."""
    sets: dict[frozenset[tuple[str, str]], list[Run]] = defaultdict(list)
    by_id = _pair_by_id(runs)
    for run in runs:
        sets[frozenset(_identity(row, by_id) for row in run.rows)].append(run)
    return sorted(sets.values(), key=lambda alike: (-len(alike[0].rows), -len(alike)))


def on_common_items(runs: Sequence[Run]) -> list[Run]:
    """Each run with only the items that all of them saw."""
    by_id = _pair_by_id(runs)
    common = set.intersection(
        *({_identity(row, by_id) for row in run.rows if row.status not in UNSEEN} for run in runs)
    )
    if not common:
        raise UsageError(f"no item of {runs[0].task} was seen by all of these runs: name fewer runs")

    def narrowed(run: Run) -> Run:
        files = [
            replace(file, rows=[row for row in file.rows if _identity(row, by_id) in common]) for file in run.files
        ]
        return replace(run, files=files)

    return list(map(narrowed, runs))


def _pair_by_id(runs: Sequence[Run]) -> bool:
    return all(run.manifest.global_ids for run in runs)


def _identity(row: Row, by_id: bool) -> tuple[str, str]:
    return "" if by_id else row.source, row.key
