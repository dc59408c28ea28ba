"""The only writer of a result file.

A reply is appended to `<file>.replies` the moment it arrives, and an item's record, which holds its replies, to the
result file once the item is finished. Compaction leaves one record per item, and only the replies that no record holds.
Every step is an append or an atomic rename, so a kill at any moment loses nothing that was written.

An exception may strike between a step and its entry in memory. A journal that has met one must only be closed.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from coherence_eval.files import Json, json_line, make_folder, standard_stream, write_atomically
from coherence_eval.problems import UsageError
from coherence_eval.store.append_file import AppendFile
from coherence_eval.store.batch_ledger import BatchLedger
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.lock import Lock
from coherence_eval.store.picture_folder import PictureFolder
from coherence_eval.store.records import Identity, attempt_fields, attempts_in, discarded, identity, kept
from coherence_eval.store.reply_log import ReplyLog
from coherence_eval.store.scanning import scan
from coherence_eval.store.usage import Usage


@dataclass(frozen=True, slots=True)
class Stored:
    offset: int
    size: int
    status: str | None
    """None in another harness's record."""
    usage: Usage


class Journal:
    """Locks and indexes the file. Nothing is changed before `begin`."""

    def __init__(self, path: Path, dialect: Dialect, *, only_reads: bool = False) -> None:
        """With `only_reads` it takes no lock, and only its index may be used."""
        self.path, self.dialect = path, dialect
        self.stored: dict[str, Stored] = {}
        self.pictures = PictureFolder(path)
        self._file, self._damaged = AppendFile(path), list[bytes]()
        if path.exists() and (not path.is_file() or standard_stream(path)):
            kind = "a folder" if path.is_dir() else "a device or a stream, from which a run cannot be resumed"
            raise UsageError(f"{path} is {kind}: name a result file")
        make_folder(path.parent)
        real = path.resolve()
        self._lock = Lock(real.with_name(f".{real.name}.lock"))
        if not only_reads:
            self._lock.acquire(path)
        self._log, self.batches = ReplyLog(path), BatchLedger(path)
        for line in scan(path, dialect) if path.exists() else ():
            if line.key is not None and line.brief is not None:
                self.stored[line.key] = Stored(line.offset, len(line.text), line.brief.status, line.brief.usage)
                self._log.notice(line)
            elif line.text.endswith(b"\n"):
                self._damaged.append(line.text)
        self._log.settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_files()
        self._lock.release()

    @property
    def usage(self) -> Usage:
        unrecorded = (Usage.of(self._log.attempts(key)) for key in self._log.keys)
        batched = self.batches.usage({*self.stored, *self._log.keys})
        return Usage.total([*(stored.usage for stored in self.stored.values()), *unrecorded, batched])

    @property
    def holds_answers(self) -> bool:
        answered = (stored.status != "failed" or stored.usage.replies for stored in self.stored.values())
        return bool(self._log.keys or self._damaged or self.batches.open) or any(answered)

    def known_keys(self) -> list[str]:
        return list(dict.fromkeys([*self.stored, *self._log.keys, *self.batches.held_keys]))

    def knows(self, key: str) -> bool:
        return key in self.stored or key in self._log.keys

    def begin(self) -> None:
        """Repair what a kill left behind, so that lines can be appended."""
        self._log.rewrite()
        if not self.holds_answers:
            self.batches.clear()
        if not self.path.exists():
            self.path.touch()
        if self._damaged or not self._ends_with(max(self.stored.values(), key=lambda one: one.offset, default=None)):
            self.compact()

    def open_files(self) -> None:
        """Before the first request, so that storing a reply needs no new handle."""
        self._file.open()
        self._log.file.open()

    def sync(self) -> None:
        """Make the replies and records so far outlast a power cut."""
        os.fsync(self._log.file.open())
        os.fsync(self._file.open())

    def record(self, key: str) -> Json:
        return self.read(self.stored[key])

    def read(self, stored: Stored) -> Json:
        """A record can be read until the next compaction, even if another has taken its place."""
        record: Json = json.loads(self._file.read(stored.offset, stored.size))
        return record

    def recall(self, key: str) -> tuple[Json | None, list[Json]]:
        """The item's record, and every reply to it in any of its forms. Those to one request are in order."""
        record = self.record(key) if key in self.stored else None
        return record, [*attempts_in(record or {}), *self._log.attempts(key)]

    def add_attempt(self, key: str, attempt: Json) -> None:
        self._log.add(key, attempt)

    def add_record(self, record: Json) -> None:
        """Replies that only the item's earlier record holds are kept, in case the item changes back."""
        key, held = str(record["key"]), set(map(identity, attempts_in(record)))
        if key in self.stored:
            self._log.take_back(key, self.record(key), held)
        self._append(key, record)
        self._log.drop(key, held)

    def retire(self, key: str) -> None:
        """Drop the record of an item that changed, but not its replies. It leaves the file at the next compaction."""
        self._log.take_back(key, self.record(key))
        del self.stored[key]

    def forget(self, key: str, stored: Stored | None, attempts: Iterable[Json] = ()) -> None:
        """Drop this record and these replies, which are kept elsewhere. They leave at the next compaction."""
        if stored and self.stored.get(key) is stored:
            del self.stored[key]
        self._log.drop(key, set(map(identity, attempts)))

    def restamp(self, key: str, change: Callable[[Json], Json]) -> None:
        """Change the item's replies, such as their request hashes."""
        if key in self.stored and (held := attempts_in(record := self.record(key))):
            self._append(key, record | attempt_fields(list(map(change, held))))
        self._log.restamp(key, change)

    def discard(self, key: str, is_spoilt: Callable[[Json], bool]) -> None:
        """These of the item's replies stay stored and counted, but their requests are due again."""
        attempts, changed = self.recall(key)[1], dict[Identity, Json]()
        for attempt in filter(is_spoilt, kept(attempts)):
            changed[identity(attempt)] = discarded(attempt, [*attempts, *changed.values()])
        if changed:
            self.restamp(key, lambda attempt: changed.get(identity(attempt), attempt))
            if key in self.stored:
                self.retire(key)

    def compact(self, order: Collection[str] = ()) -> None:
        self._close_files()
        keys = dict.fromkeys([*(key for key in order if key in self.stored), *self.stored])
        if self._damaged:
            with self.path.with_name(self.path.name + ".damaged").open("ab") as aside:
                aside.writelines(self._damaged)
        if self._damaged or not self._holds_exactly([self.stored[key] for key in keys]):
            self._rewrite(keys)
        self._log.rewrite()

    def _rewrite(self, keys: Iterable[str]) -> None:
        moved: dict[str, Stored] = {}

        def lines() -> Iterator[bytes]:
            offset = 0
            with self.path.open("rb", buffering=0) as file:
                for key in keys:
                    file.seek((old := self.stored[key]).offset)
                    line = file.read(old.size).removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
                    moved[key] = replace(old, offset=offset, size=len(line))
                    offset += len(line)
                    yield line

        write_atomically(self.path, lines())
        self.stored, self._damaged = moved, []

    def _holds_exactly(self, records: list[Stored]) -> bool:
        starts = [0, *(stored.offset + stored.size for stored in records)]
        in_turn = all(stored.offset == start for stored, start in zip(records, starts, strict=False))
        return in_turn and self._ends_with(records[-1] if records else None)

    def _ends_with(self, last: Stored | None) -> bool:
        end = last.offset + last.size if last else 0
        return end == self.path.stat().st_size and (not end or self._file.read(end - 1, 1) == b"\n")

    def _append(self, key: str, record: Json) -> None:
        line, usage = json_line(record), Usage.of(attempts_in(record))
        self.stored[key] = Stored(self._file.append(line), len(line), record["status"], usage)

    def _close_files(self) -> None:
        self._file.close()
        self._log.file.close()
        self.pictures.close()
