"""Reading a result file back."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import Row
from coherence_eval.files import Json, digest
from coherence_eval.store.batch_ledger import BatchLedger
from coherence_eval.store.brief import Brief
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.manifest import Manifest, read_manifest
from coherence_eval.store.reply_log import ReplyLog
from coherence_eval.store.scanning import key_of, scan
from coherence_eval.store.usage import Usage

_MOST_REWRITES = 5


@dataclass
class ResultFile:
    path: Path
    manifest: Manifest
    """Made up, with format version 0, for another harness's file."""
    rows: list[Row] = field(default_factory=list)
    """One for each selected item, with or without a record. After an early stop, for each that was tested."""
    usage: Usage = field(default_factory=Usage)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The cause and message of each failed item."""
    held: set[str] = field(default_factory=set, repr=False)
    """The items of which a provider's batch holds a call."""
    damaged_lines: list[int] = field(default_factory=list)
    modified: float = 0
    unreadable: list[str] = field(default_factory=list, repr=False)
    """The items of which no reply could be read."""
    readable: int = 0
    """The count of the other items with replies."""
    before: "ResultFile | None" = None
    """The phase that this one builds on."""
    places: dict[str, tuple[int, int]] = field(default_factory=dict, repr=False)
    predictions: dict[str, Any] = field(default_factory=dict, repr=False)
    dialect: Dialect = field(kw_only=True, repr=False, compare=False)

    def record(self, key: str) -> Json | None:
        """A run may be rewriting the file. None also where it has dropped the record since the file was read."""
        with suppress(FileNotFoundError):
            for _ in range(_MOST_REWRITES):
                if key not in self.places:
                    break
                if record := self._read(key):
                    return record
                lines = (line for line in scan(self.path, self.dialect) if line.key in self.places)
                self.places = {str(line.key): (line.offset, len(line.text)) for line in lines}
        return None

    def _read(self, key: str) -> Json | None:
        """None if something else now stands at its place."""
        offset, size = self.places[key]
        with self.path.open("rb", buffering=0) as file:
            text = os.pread(file.fileno(), size, offset)
        with suppress(ValueError, TypeError, LookupError):
            record: Json = json.loads(text)
            if (str(record["key"]) if "item_hash" in record else key_of(text, self.dialect)) == key:
                return record
        return None

    @property
    def phases(self) -> list["ResultFile"]:
        """From the model's answers to this file."""
        return [*self.before.phases, self] if self.before else [self]

    @property
    def helpers(self) -> list[str]:
        """The parts of its run's label that name an illustrator or a judge, such as "judged by X"."""
        return [phase.path.parent.name.replace("-by-", " by ", 1) for phase in self.phases[1:]]

    @property
    def tag_folder(self) -> Path | None:
        answers = self.phases[0]
        subfolder, folders = answers.manifest.subfolder, answers.path.parents
        depth = None if subfolder is None else len(Path(subfolder).parts)
        return None if depth is None or depth >= len(folders) else folders[depth]

    @property
    def tag(self) -> str:
        """The model is its folder's name, so renaming the folder renames the row."""
        return self.tag_folder.name if self.tag_folder else self.phases[0].manifest.tag


def read_result_file(path: Path, dialect: Dialect, *, keep_predictions: bool = False) -> ResultFile:
    manifest = read_manifest(path)
    found: dict[str, tuple[Brief, tuple[int, int]]] = {}
    damaged, log = [], ReplyLog(path)
    shared: dict[object, dict[str, float]] = {}  # A few thousand distinct sets of scores serve any number of rows.
    for line in scan(path, dialect) if manifest is None or path.exists() else ():
        log.notice(line)
        brief = line.brief if line.brief is None or line.brief.status else dialect.scored(line.brief, line.text)
        if line.key is not None and brief is not None:
            if scores := brief.scores:
                brief.scores = shared.setdefault((*scores, *scores.values()), scores)
            found[line.key] = brief, (line.offset, len(line.text))
        elif manifest is None:
            # With a manifest, the item of a damaged line shows up as missing.
            damaged.append(line.number)
    manifest = manifest or dialect.manifest(path, {key: brief for key, (brief, _) in found.items()})
    modified = path.stat().st_mtime if path.exists() else 0
    result = ResultFile(path, manifest, damaged_lines=damaged, modified=modified, dialect=dialect)
    if keep_predictions:
        result.predictions = {key: brief.prediction for key, (brief, _) in found.items()}
    if manifest.follows:
        result.before = read_result_file(manifest.followed_file(path), dialect, keep_predictions=True)
    tested = manifest.selected if manifest.tested is None else set(manifest.tested)
    for key, groups in manifest.selected.items():
        if key not in tested:
            continue
        brief, place = found.get(key) or (Brief(status="missing"), None)
        if place and result.before and brief.answer_hash != digest(result.before.predictions.get(key)):
            brief, place = Brief(status="missing"), None  # made from an answer that has since changed
        if place:
            result.places[key] = place
        if brief.failure:
            result.failures.append((brief.failure["cause"], brief.failure["message"]))
        if brief.usage.replies and brief.status != "failed":
            if brief.status == "ok" or any((brief.scores or {}).values()):
                result.readable += 1
            else:
                result.unreadable.append(key)
        status, cluster = sys.intern(brief.status or "missing"), manifest.clusters.get(key)
        result.rows.append(Row(manifest.source, key, status, groups, brief.scores or {}, cluster, brief.answer))
    log.settle()
    unfinished = [attempt for key in log.keys if key in manifest.selected for attempt in log.attempts(key)]
    recorded, ledger = (found[key][0].usage for key in manifest.selected if key in found), BatchLedger(path)
    batched = ledger.usage(manifest.selected.keys() & {*found, *log.keys})
    result.usage = Usage.total([Usage.of(unfinished), batched, *recorded])
    result.held = ledger.held_keys & manifest.selected.keys()
    return result


def summary_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + ".summary.json")
