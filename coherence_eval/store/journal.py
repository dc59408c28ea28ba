"""The only writer of a result file.

A reply is appended to `<file>.replies` the moment it arrives, and an item's record, which holds all its replies, to
the result file once the item is finished. Compaction leaves one record per item, and only the replies that no record
holds. Every step is an append or an atomic rename, so a kill at any moment loses nothing that was written.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import xxhash
from filelock import FileLock, Timeout

from coherence_eval.data import images
from coherence_eval.files import Json, json_line, write_atomically
from coherence_eval.problems import UsageError
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.scanning import scan
from coherence_eval.store.usage import Usage


@dataclass(frozen=True, slots=True)
class Stored:
    offset: int
    size: int
    item_hash: str | None
    """None in another harness's record."""
    status: str | None
    replies: int


class Journal:
    """Locks and indexes the file. Nothing is changed before `begin`."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.stored: dict[str, Stored] = {}
        self.damaged: list[bytes] = []
        self._replies_path = replies_path(path)
        self._unrecorded: dict[tuple[str, str], dict[int, Json]] = {}
        self._appenders: dict[Path, int] = {}
        if path.is_dir():
            raise UsageError(f"{path} is a folder: name a result file")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UsageError(f"another process is writing {path}: wait for it, or use another --tag") from None
        self.earlier_usage = self._index()
        self._keys_with_replies = {key for key, _ in self._unrecorded}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_appenders()
        self._lock.release()

    def _index(self) -> Usage:
        usages = {}
        for line in scan(self.path, self.dialect) if self.path.exists() else ():
            if line.key is not None and line.brief is not None:
                brief = line.brief
                self.stored[line.key] = Stored(
                    line.offset, len(line.text), brief.item_hash, brief.status, brief.usage.replies
                )
                usages[line.key] = brief.usage
            elif line.text.endswith(b"\n"):
                self.damaged.append(line.text)
        if self.path.exists():
            held = {key: (stored.item_hash, stored.replies) for key, stored in self.stored.items()}
            self._unrecorded = side_replies(self.path, held)
        aside = [attempt for attempts in self._unrecorded.values() for attempt in attempts.values()]
        return Usage.total([*usages.values(), Usage.of(aside)])

    @property
    def holds_answers(self) -> bool:
        return bool(self._unrecorded or self.damaged) or any(
            s.status != "failed" or s.replies for s in self.stored.values()
        )

    def knows(self, key: str) -> bool:
        return key in self.stored or key in self._keys_with_replies

    def has_side_replies(self, key: str, item_hash: str) -> bool:
        return (key, item_hash) in self._unrecorded

    def begin(self) -> None:
        """Repair what a kill left behind. Deleting a result file is how users start afresh, so its replies go too."""
        if not self.path.exists():
            self._replies_path.unlink(missing_ok=True)
            self.path.touch()
        end = max((stored.offset + stored.size for stored in self.stored.values()), default=0)
        if self.damaged or end != self.path.stat().st_size or (end and self._read(end - 1, 1) != b"\n"):
            self.compact()
        else:
            self._rewrite_replies()

    def record(self, key: str) -> Json:
        stored = self.stored[key]
        record: Json = json.loads(self._read(stored.offset, stored.size))
        return record

    def attempts(self, key: str, item_hash: str) -> list[Json]:
        """Every reply to the item in this form, in order of arrival."""
        stored = self.stored.get(key)
        held = self.record(key)["attempts"] if stored and stored.item_hash == item_hash else []
        aside = self._unrecorded.get((key, item_hash), {})
        return [*held, *(aside[number] for number in sorted(aside))]

    def add_attempt(self, key: str, item_hash: str, number: int, attempt: Json) -> None:
        self._append(self._replies_path, _reply_line(key, item_hash, number, attempt))
        self._unrecorded.setdefault((key, item_hash), {})[number] = attempt

    def add_record(self, record: Json) -> None:
        line, key, item_hash = json_line(record), record["key"], record["item_hash"]
        offset = self._append(self.path, line)
        self.stored[key] = Stored(offset, len(line), item_hash, record["status"], len(record["attempts"]))
        self._unrecorded.pop((key, item_hash), None)

    def add_picture(self, data: bytes) -> str:
        """Returns its path relative to the result file."""
        name = f"pictures/{xxhash.xxh3_128_hexdigest(data)}.{str(images.open_within_limits(data).format).lower()}"
        write_atomically(self.path.parent / name, [data])
        return name

    def retire(self, key: str) -> None:
        """Drop the record of an item that changed. Its replies stay, in case the item changes back."""
        record = self.record(key)
        for number, attempt in enumerate(record["attempts"]):
            self.add_attempt(key, record["item_hash"], number, attempt)
        del self.stored[key]

    def compact(self, order: Iterable[str] = ()) -> None:
        self._close_appenders()
        if self.damaged:
            with self.path.with_name(self.path.name + ".damaged").open("ab") as aside:
                aside.writelines(self.damaged)
        keys = dict.fromkeys([*(key for key in order if key in self.stored), *self.stored])
        moved: dict[str, Stored] = {}

        def lines() -> Iterator[bytes]:
            offset = 0
            with self.path.open("rb", buffering=0) as file:
                for key in keys:
                    old = self.stored[key]
                    line = os.pread(file.fileno(), old.size, old.offset).removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
                    moved[key] = Stored(offset, len(line), old.item_hash, old.status, old.replies)
                    offset += len(line)
                    yield line

        write_atomically(self.path, lines())
        self.stored, self.damaged = moved, []
        self._rewrite_replies()

    def _rewrite_replies(self) -> None:
        self._close_appenders()
        if not self._unrecorded:
            self._replies_path.unlink(missing_ok=True)
            return
        lines = (_reply_line(*item, *reply) for item, replies in self._unrecorded.items() for reply in replies.items())
        write_atomically(self._replies_path, lines)

    def _read(self, offset: int, size: int) -> bytes:
        with self.path.open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, offset)

    def _append(self, path: Path, line: bytes) -> int:
        if path not in self._appenders:
            self._appenders[path] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        descriptor = self._appenders[path]
        offset, rest = os.lseek(descriptor, 0, os.SEEK_END), memoryview(line)
        try:
            while rest:
                rest = rest[os.write(descriptor, rest) :]
        except OSError as error:
            os.ftruncate(descriptor, offset)
            error.filename = str(path)
            raise
        return offset

    def _close_appenders(self) -> None:
        while self._appenders:
            os.close(self._appenders.popitem()[1])


def replies_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + ".replies")


def side_replies(result_file: Path, held: dict[str, tuple[str | None, int]]) -> dict[tuple[str, str], dict[int, Json]]:
    """The replies that no record holds. `held` has each record's item hash and count of replies."""
    aside: dict[tuple[str, str], dict[int, Json]] = defaultdict(dict)
    try:
        file = replies_path(result_file).open("rb")
    except FileNotFoundError:
        return {}
    with file:
        for line in file:
            try:
                key, item_hash, number, attempt = json.loads(line)
            except (ValueError, TypeError):
                continue  # torn by a kill
            held_hash, count = held.get(key, (None, 0))
            if held_hash != item_hash or number >= count:
                aside[key, item_hash][number] = attempt
    return dict(aside)


def _reply_line(key: str, item_hash: str, number: int, attempt: Json) -> bytes:
    return json_line([key, item_hash, number, attempt])
