"""`<file>.replies`: each reply as it arrives, kept until a record holds it."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from coherence_eval.files import Json, json_line, write_atomically
from coherence_eval.store.append_file import AppendFile
from coherence_eval.store.records import Identity, attempts_in, identities_in, identity, stamped
from coherence_eval.store.scanning import Line


class ReplyLog:
    """A line is [key, request hash, number, attempt]. The numbers put an item's replies in order."""

    def __init__(self, result_file: Path) -> None:
        self.file = AppendFile(replies_path(result_file))
        self._numbered: dict[str, list[tuple[int, Json]]] = {}
        self._recorded: dict[str, set[Identity]] = {}
        # Deleting a result file is how users start afresh, so its replies go too.
        if result_file.exists():
            self._numbered = _read(self.file.path)
        self._last_number = max((entries[-1][0] for entries in self._numbered.values()), default=-1)

    def notice(self, line: Line) -> None:
        """To be shown every record of the result file, before `settle`."""
        if line.key in self._numbered and line.brief and line.brief.status:
            self._recorded[line.key] = identities_in(json.loads(line.text))

    def settle(self) -> None:
        while self._recorded:
            self.drop(*self._recorded.popitem())

    @property
    def keys(self) -> Collection[str]:
        return self._numbered.keys()

    def attempts(self, key: str) -> list[Json]:
        return [attempt for _, attempt in self._numbered.get(key, ())]

    def add(self, key: str, attempt: Json) -> None:
        self._last_number += 1
        self.file.append(_line(key, self._last_number, attempt))
        self._numbered.setdefault(key, []).append((self._last_number, attempt))

    def take_back(self, key: str, record: Json, kept: Collection[Identity] = ()) -> None:
        """The replies of a record that is about to go. They came before any that are here."""
        attempts = [attempt for attempt in attempts_in(record) if identity(attempt) not in kept]
        if attempts:
            entries = self._numbered.get(key, [])
            earlier = list(enumerate(attempts, start=min(entries[0][0] if entries else 0, 0) - len(attempts)))
            self.file.append(b"".join(_line(key, *entry) for entry in earlier))
            self._numbered[key] = [*earlier, *entries]

    def drop(self, key: str, identities: Collection[Identity]) -> None:
        if left := [entry for entry in self._numbered.pop(key, ()) if identity(entry[1]) not in identities]:
            self._numbered[key] = left

    def restamp(self, key: str, change: Callable[[Json], Json]) -> None:
        if key in self._numbered:
            self._numbered[key] = [(number, change(attempt)) for number, attempt in self._numbered[key]]

    def rewrite(self) -> None:
        self.file.close()
        if self._numbered:
            lines = (_line(key, *entry) for key, entries in self._numbered.items() for entry in entries)
            write_atomically(self.file.path, lines)
        else:
            self.file.path.unlink(missing_ok=True)


def replies_path(result_file: Path) -> Path:
    return result_file.with_name(result_file.name + ".replies")


def _line(key: str, number: int, attempt: Json) -> bytes:
    return json_line([key, attempt["request_hash"], number, attempt])


def _read(path: Path) -> dict[str, list[tuple[int, Json]]]:
    try:
        with path.open("rb") as file:
            found = _parse(file)
    except FileNotFoundError:
        return {}
    return {key: sorted(entries.values(), key=lambda entry: entry[0]) for key, entries in found.items()}


def _parse(lines: Iterable[bytes]) -> dict[str, dict[Identity, tuple[int, Json]]]:
    found: dict[str, dict[Identity, tuple[int, Json]]] = defaultdict(dict)
    for line in lines:
        try:
            key, request_hash, number, attempt = json.loads(line)
            attempt = stamped(attempt, request_hash)
            found[str(key)][identity(attempt)] = int(number), attempt
        except (ValueError, TypeError, LookupError, AttributeError):
            continue  # torn by a kill
    return found
