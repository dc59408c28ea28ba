"""Finding the replies to items whose data file has a new name, or which moved to another file."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from coherence_eval.benchmarks.base import Benchmark
from coherence_eval.console import say
from coherence_eval.data.dataset import Dataset, Entry
from coherence_eval.engine.layout import Place
from coherence_eval.engine.matching import answers
from coherence_eval.engine.neighbour import Neighbour
from coherence_eval.engine.stage import Stage
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import read_manifest, result_files_in
from coherence_eval.store.settings import differing_setting
from coherence_eval.store.transfer import Held, Move, transfer

_KEYS_TRIED = 3


def lasting_sample(
    benchmark: Benchmark[Any], dataset: Dataset, limit: int | None, place: Place, runner: str
) -> list[Entry]:
    """A run keeps its sample through a rename, by whose names ties go, and when a release reads more rows."""
    if limit is None or not place.named_after_data:
        return dataset.sample(limit)
    found = (read_manifest(path) for path in result_files_in(place.path.parent))
    stored = {manifest.source: manifest.selected for manifest in found if manifest and manifest.runner == runner}
    names = {source.name for source in dataset.sources}
    orphaned = {key for name, keys in stored.items() if name not in names for key in keys}

    def was_selected(entry: Entry) -> bool:
        return entry.key in stored.get(entry.source.name, orphaned)

    def is_stored_sample(sample: list[Entry]) -> bool:
        return len(sample) == sum(map(len, stored.values())) and all(map(was_selected, sample))

    if is_stored_sample(kept := dataset.sample(limit, wins_ties=was_selected)):
        return kept
    if stored and (newer := benchmark.formerly_invalid(dataset.items())):
        older = [entry for entry in dataset.entries if entry.key not in newer]
        if len(older) > limit and is_stored_sample(kept := dataset.sample(limit, older, was_selected)):
            say(
                f"This run keeps its sample, which was drawn without {len(newer):,} rows that were invalid at the time."
            )
            return kept
    return dataset.sample(limit)


def reclaim(keys: Mapping[Stage, Collection[str]], neighbours: Sequence[Neighbour]) -> None:
    """Move stored replies to the stage whose data holds their item now. `keys` are those of each stage's data."""
    stages = list(keys)
    wanted = stages[0].manifest
    held = {stage: Held(stage.journal, stage.manifest) for stage in stages}
    imported = capabilities(wanted.runner).imported

    def moves(donor: Held, candidates: Sequence[str]) -> list[Move]:
        homes = (
            (key, next((s for s in stages if held[s] is not donor and is_home(s, donor, key)), None))
            for key in candidates
        )
        return [Move(donor, key, held[home]) for key, home in homes if home]

    def is_home(stage: Stage, donor: Held, key: str) -> bool:
        return key in keys[stage] and (imported or answers(donor.journal, key, stage.task(key)))

    with ExitStack() as locks:
        found = [move for stage in stages if not imported for move in moves(held[stage], _strays(stage, keys))]
        orphans = []
        for neighbour in neighbours:
            if neighbour.has_data_beside(wanted) or differing_setting(neighbour.manifest, wanted):
                continue
            orphan = Held(locks.enter_context(Journal(neighbour.path, neighbour.dialect)), neighbour.manifest)
            own = moves(orphan, orphan.journal.known_keys())
            overlaps = any(key in keys[stage] for key in orphan.manifest.selected for stage in stages)
            if own or (overlaps and not orphan.journal.holds_answers):
                found += own
                orphans.append(orphan)
        for stage in stages:
            if days := [move.donor.started for move in found if move.target is held[stage]]:
                started = min(stage.manifest.started or days[0], *days)
                stage.manifest = held[stage].manifest = replace(stage.manifest, started=started)
                stage.resumed = True
                say(f"{len(days):,} items of {stage.manifest.source} were stored under another data file's name.")
        transfer(found, orphans)
        for stage in stages:
            stage.manifest = held[stage].manifest


def _strays(stage: Stage, keys: Mapping[Stage, Collection[str]]) -> list[str]:
    """The keys whose replies are not to this stage's items, as when two files have swapped names."""
    journal, known = stage.journal, stage.journal.known_keys()
    elsewhere = [key for key in known if any(key in keys[other] for other in keys if other is not stage)]
    shared = [key for key in elsewhere if key in keys[stage]]
    # Files often number their items alike, and hashing all of those on every resume would be slow.
    ends = shared[:_KEYS_TRIED] + shared[-_KEYS_TRIED:]
    if all(answers(journal, key, stage.task(key)) or not _is_paid(journal, key) for key in ends):
        return [key for key in elsewhere if key not in keys[stage]]
    return [key for key in elsewhere if key not in keys[stage] or not answers(journal, key, stage.task(key))]


def _is_paid(journal: Journal, key: str) -> bool:
    return bool(journal.recall(key)[1] or journal.batches.calls_of(key))
