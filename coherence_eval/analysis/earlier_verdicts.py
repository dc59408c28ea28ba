"""Verdicts that an earlier `errors` paid for, under whichever name the results had then."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path

from msgspec import structs

from coherence_eval.engine.matching import answers, is_awaited, replies_to
from coherence_eval.engine.stage import Stage
from coherence_eval.files import Json, absolute, write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.batch_ledger import BatchLedger
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import Manifest, read_manifest, result_files_in
from coherence_eval.store.records import attempts_in, identity
from coherence_eval.store.reply_log import ReplyLog
from coherence_eval.store.scanning import scan
from coherence_eval.store.settings import differing_setting
from coherence_eval.upstream.error_files import ANALYSIS_SUFFIX, default_folder
from coherence_eval.upstream.published_harness import PublishedHarness

_POINTER = ".error-analyses.json"


def analysis_folders(results: Iterable[Path], *outputs: Path) -> list[Path]:
    """Where verdicts may be: in `outputs`, near the results' folders, and wherever those say that verdicts went."""
    folders = set(map(absolute, outputs))
    near = {Path.cwd(), *(folder.parent for folder in folders)}
    for folder in set(results):
        near.update(folder.parents[:2])
        folders.update(default_folder(holder) for holder in (folder, *folder.parents) if holder.name)
        folders.update(_pointed_at(folder))
    folders.update(found for place in near for found in place.glob(f"*{ANALYSIS_SUFFIX}"))
    return sorted(folders)


def find_verdict_files(results: Iterable[Path], output: Path, judge_folder: str) -> dict[Path, Manifest]:
    """This judge's files, in `output` and elsewhere."""
    files: dict[Path, Manifest] = {}
    for folder in analysis_folders(results, output):
        with suppress(OSError, UsageError):
            for run in sorted((folder / "verdicts" / judge_folder).iterdir()):
                files |= {path: manifest for path in result_files_in(run) if (manifest := read_manifest(path))}
    return files


def point_at(output: Path, results: Iterable[Path]) -> None:
    """Leave word in each results folder of an output that could not be found by its name."""
    output = absolute(output)
    for folder in set(results):
        if output not in map(default_folder, (one for one in (folder, *folder.parents) if one.name)):
            with suppress(OSError):  # The results may be somebody else's.
                write_json(folder / _POINTER, sorted({output, *_pointed_at(folder)}))


def reuse_verdicts(stages: Sequence[Stage], files: dict[Path, Manifest]) -> None:
    """Copy to each stage the replies to its very requests, and hand it the batches that hold such requests."""
    wanted: dict[str, list[Stage]] = {}
    for stage in stages:
        for key in (key for key in stage.manifest.selected if not _is_judged(stage, key)):
            wanted.setdefault(key, []).append(stage)
    for path, manifest in files.items():
        if not any(wanted.values()) or differing_setting(manifest, stages[0].manifest):
            continue
        started = manifest.started or date.fromtimestamp(path.stat().st_mtime).isoformat()
        ledger, taken = BatchLedger(path), defaultdict[Stage, set[str]](set)
        held = () if any(stage.path == path for stage in stages) else ledger.held_keys
        for key, record, attempts in _stored_replies(path, wanted, held):
            for stage in [stage for stage in wanted[key] if stage.path != path]:
                if not (task := stage.task(key)):
                    continue
                hashes = task.hashes()
                own = set(map(identity, stage.journal.recall(key)[1]))
                found = [one for one in replies_to(task, hashes, record, attempts) if identity(one) not in own]
                if found or (key in held and is_awaited(hashes, ledger.calls_of(key))):
                    stage.manifest = replace(stage.manifest, started=min(started, stage.manifest.started or started))
                    for attempt in found:
                        stage.journal.add_attempt(key, attempt)
                    wanted[key].remove(stage)
                    taken[stage].add(key)
        for stage, keys in taken.items():
            _take_batches(stage, path, keys, ledger, moves=not keys.isdisjoint(held))


def _take_batches(stage: Stage, path: Path, keys: set[str], ledger: BatchLedger, *, moves: bool) -> None:
    """An open batch is moved, or both files would send its failed rows again."""
    if not moves:
        stage.journal.batches.add(structs.replace(ledger.part(keys), open=[]))
        return
    with Journal(path, PublishedHarness()) as donor:
        stage.journal.batches.add(part := donor.batches.part(keys))
        donor.batches.remove(structs.replace(part, tokens={}))


def _is_judged(stage: Stage, key: str) -> bool:
    journal = stage.journal
    return (key in journal.stored or key in journal.batches.held_keys) and answers(journal, key, stage.task(key))


def _stored_replies(
    path: Path, keys: dict[str, list[Stage]], held: Iterable[str]
) -> Iterator[tuple[str, Json | None, list[Json]]]:
    """Read without a lock, as tables are."""
    log, lines = ReplyLog(path), {}
    for line in scan(path, PublishedHarness()):
        log.notice(line)
        if line.key is not None and keys.get(line.key):
            lines[line.key] = line.text
    log.settle()
    for key in dict.fromkeys([*lines, *(key for key in (*log.keys, *held) if keys.get(key))]):
        record = json.loads(lines[key]) if key in lines else None
        yield key, record, [*attempts_in(record or {}), *log.attempts(key)]


def _pointed_at(folder: Path) -> list[Path]:
    try:
        return [Path(place) for place in json.loads((folder / _POINTER).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
