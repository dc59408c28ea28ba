"""A benchmark's data files: every row validated, and the items kept on disk until they are needed."""

import marshal
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coherence_eval.benchmarks.base import Benchmark, Item, Source
from coherence_eval.data.readers import Fault, read_rows
from coherence_eval.files import Json, absolute, digest
from coherence_eval.problems import DataError, UsageError, one_line


@dataclass(frozen=True, slots=True)
class Entry:
    """What stays in memory of an item."""

    source: Source
    key: str
    typed_key: Any
    """As the benchmark gave it, perhaps a number. The order of a sample depends on that."""
    line: int
    groups: dict[str, str]
    cluster: str | None
    offset: int
    size: int


class Dataset:
    """Rows are copied to a temporary file, so memory stays flat and editing the data cannot disturb a run."""

    def __init__(self, benchmark: Benchmark[Any], files: list[Path], images_root: Path | None = None) -> None:
        self._benchmark = benchmark
        with _blaming_the_temporary_folder():
            # Unbuffered, so that nothing is left to fail when it is closed.
            self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._shared_groups: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        self.sources = [Source(file, absolute(images_root or benchmark.images_root(file))) for file in files]
        self.entries: list[Entry] = []
        self.faults: list[Fault] = []
        if len({source.name for source in self.sources}) < len(files):
            raise DataError(f"two files in {files[0].parent} are the same domain: keep one, or name the file to run")
        for source in self.sources:
            self._read(source)
        if not self.entries:
            cause = (
                f"{self.faults[0]} (is it {benchmark.name} data? see --benchmark)"
                if self.faults
                else f"{files[0]} is empty"
            )
            raise DataError(f"no valid item: {cause}")

    def __del__(self) -> None:
        if hasattr(self, "_spool"):
            self._spool.close()

    def item(self, entry: Entry) -> Item[Any]:
        row = marshal.loads(os.pread(self._spool.fileno(), entry.size, entry.offset))
        return self._benchmark.parse(row, entry.source)

    def items(self) -> Iterator[Item[Any]]:
        return map(self.item, self.entries)

    def sample(
        self, limit: int | None, among: list[Entry] | None = None, wins_ties: Callable[[Entry], bool] = lambda _: False
    ) -> list[Entry]:
        """The first `limit` of one fixed order, in which each stratum keeps its share."""
        among = self.entries if among is None else among
        if limit is None:
            return among
        strata: dict[str, list[Entry]] = defaultdict(list)
        for entry in among:
            strata[next(iter(entry.groups.values()), "")].append(entry)
        ranked = []
        for name, entries in strata.items():
            entries.sort(key=lambda entry: digest("sample", entry.typed_key))
            ranked += [(rank / len(entries), not wins_ties(entry), name, entry) for rank, entry in enumerate(entries)]
        ranked.sort(key=lambda place: place[:3])
        return sorted((entry for *_, entry in ranked[:limit]), key=lambda entry: entry.offset)

    def _read(self, source: Source) -> None:
        first_lines: dict[str, int] = {}
        for found in read_rows(source.path):
            if isinstance(found, Fault):
                self.faults.append(found)
                continue
            line, row = found
            try:
                item = self._benchmark.parse(row, source)
                if (key := str(item.key)) in first_lines:
                    raise ValueError(f"the id {key} repeats that of line {first_lines[key]}")
            except ValueError as error:
                self.faults.append(Fault(source.path, line, explain(error)))
                continue
            first_lines[key] = line
            named = tuple((str(grouping), str(name)) for grouping, name in item.groups.items())
            groups = self._shared_groups.setdefault(named, dict(named))
            cluster = None if item.cluster is None else str(item.cluster)
            self.entries.append(Entry(source, key, item.key, line, groups, cluster, *self._put_aside(row)))

    def _put_aside(self, row: Json) -> tuple[int, int]:
        data = marshal.dumps(row)
        offset, written = self._spool.tell(), 0
        with _blaming_the_temporary_folder():
            while written < len(data):
                written += self._spool.write(data[written:])
        return offset, written


@contextmanager
def _blaming_the_temporary_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''} ({one_line(error.strerror, 200)}): "
            "free some space there, or set TMPDIR to a folder with room for a copy of the data files"
        ) from None


def data_files(benchmark: Benchmark[Any] | type[Benchmark[Any]], data: Path) -> list[Path]:
    data = absolute(data)
    if data.is_file():
        return [data]
    for folder in (data, data / benchmark.name):
        for pattern in benchmark.data_files:
            if files := sorted(file for file in folder.glob(pattern) if not file.name.startswith(".")):
                return files
    advice = f"fetch it with `coherence-eval download {benchmark.name}`, or " if benchmark.hub else ""
    raise DataError(f"no {benchmark.name} data at {data}: {advice}name a data file or its folder")


def explain(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return one_line(error)
    first = error.errors()[0]
    return one_line(f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}")
