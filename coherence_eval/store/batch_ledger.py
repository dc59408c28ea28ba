"""`<file>.batches`: the calls that a provider's batches hold, and the tokens that were billed at the batch price.

Records say nothing of batches, so they are the same however their replies came.
"""

import json
from collections.abc import Collection, KeysView, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from coherence_eval.files import write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.batch import Batch, HeldCall
from coherence_eval.store.usage import Usage


class Contents(msgspec.Struct):
    open: list[Batch] = []
    collected: list[str] = []
    """The provider's ids, to check a bill against."""
    tokens: dict[str, tuple[int, int]] = {}
    """The input and output tokens of each item that came through batches."""
    adaptations: dict[str, dict[str, Any]] = {}
    """What the live request showed that an address refuses or demands."""
    queue_tokens: int | None = None
    """The size of batch that the queue was found to take, once it has refused one."""


class BatchLedger:
    """Changed only under the result file's lock. Every change is on the disk before it returns."""

    def __init__(self, result_file: Path) -> None:
        self.path = ledger_path(result_file)
        # Deleting a result file is how users start afresh, so its batches go too.
        self._contents = _read(self.path) if result_file.exists() else Contents()
        self._index()

    def clear(self) -> None:
        self.path.unlink(missing_ok=True)
        self._contents = Contents()
        self._index()

    @property
    def open(self) -> list[Batch]:
        return list(self._contents.open)

    @property
    def held_keys(self) -> KeysView[str]:
        return self._held.keys()

    def calls_of(self, key: str) -> list[HeldCall]:
        return self._held.get(key, [])

    @property
    def reserved(self) -> Usage:
        """A suite's other runs read this from their threads, so it sums a copy of the list."""
        return Usage.total(batch.reserved for batch in self.open)

    def usage(self, keys: Collection[str]) -> Usage:
        """To be added to that of the replies, of which it only says how much was batched."""
        counts = (tokens for key, tokens in self._contents.tokens.items() if key in keys)
        return Usage.total(Usage(batch_input_tokens=sent, batch_output_tokens=received) for sent, received in counts)

    def adaptations(self, address: str) -> dict[str, Any] | None:
        return self._contents.adaptations.get(address)

    def adapt(self, address: str, adaptations: dict[str, Any]) -> None:
        if self.adaptations(address) != adaptations:
            self._contents.adaptations[address] = adaptations
            self._write()

    @property
    def queue_tokens(self) -> int | None:
        return self._contents.queue_tokens

    def note_queue(self, tokens: int) -> None:
        if self.queue_tokens != tokens:
            self._contents.queue_tokens = tokens
            self._write()

    def put(self, batch: Batch) -> None:
        """A new batch, or one that has changed."""
        if batch not in self._contents.open:
            self._contents.open.append(batch)
        self._write()

    def close(self, batch: Batch, used: Mapping[str, Usage]) -> None:
        """Once its replies, which used this much for each item, are on the disk."""
        self._contents.open.remove(batch)
        self._contents.collected += [batch.id] if batch.id and used else []
        for key, usage in used.items():
            sent, received = self._contents.tokens.get(key, (0, 0))
            self._contents.tokens[key] = sent + usage.input_tokens, received + usage.output_tokens
        self._write()

    def part(self, keys: Collection[str]) -> Contents:
        """What concerns these items, which are moving to another result file."""
        ours = self._contents
        calls = ({name: call for name, call in batch.calls.items() if call.key in keys} for batch in ours.open)
        batches = [replace(batch, calls=own) for batch, own in zip(ours.open, calls, strict=True) if own]
        tokens = {key: counts for key, counts in ours.tokens.items() if key in keys}
        return Contents(batches, ours.collected if tokens else [], tokens, ours.adaptations)

    def add(self, part: Contents) -> None:
        """Doing it twice is the same as doing it once."""
        if part.open or part.tokens:
            ours = self._contents
            batches = {batch.label: batch for batch in ours.open}
            for batch in part.open:
                batches[batch.label] = replace(batch, calls=batches.get(batch.label, batch).calls | batch.calls)
            ours.open = list(batches.values())
            ours.collected = list(dict.fromkeys([*ours.collected, *part.collected]))
            ours.tokens = ours.tokens | part.tokens
            ours.adaptations = part.adaptations | ours.adaptations
            self._write()

    def remove(self, part: Contents) -> None:
        """Only what is still as the part has it, since a file may both give and take under one key."""
        if part.open or part.tokens:
            ours, gone = self._contents, {name for batch in part.open for name in batch.calls}
            for batch in ours.open:
                batch.calls = {name: call for name, call in batch.calls.items() if name not in gone}
            ours.open = [batch for batch in ours.open if batch.calls]
            ours.tokens = {key: counts for key, counts in ours.tokens.items() if part.tokens.get(key) is not counts}
            self._write()

    def _index(self) -> None:
        self._held: dict[str, list[HeldCall]] = {}
        for call in (call for batch in self._contents.open for call in batch.calls.values()):
            self._held.setdefault(call.key, []).append(call)

    def _write(self) -> None:
        self._index()
        write_json(self.path, msgspec.to_builtins(self._contents), indent=None)


def ledger_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + ".batches")


def open_batches_under(folder: Path) -> dict[Path, int]:
    """The count of held calls for each result file that has any."""
    files = (path.with_suffix("") for path in sorted(folder.rglob("[!.]*.batches")))
    counts = {}
    for file in files:
        with suppress(UsageError, OSError):
            counts[file] = sum(len(batch.calls) for batch in BatchLedger(file).open)
    return {file: count for file, count in counts.items() if count}


def _read(path: Path) -> Contents:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Contents)
    except FileNotFoundError:
        return Contents()
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(
            f"{path} is damaged ({error}): restore it, or delete it and pay again for the calls that its batches hold"
        ) from None
