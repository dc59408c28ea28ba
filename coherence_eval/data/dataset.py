"""A benchmark's data files: every row validated, and the items kept on disk until they are needed."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coherence_eval.benchmarks.base import Benchmark, Item, Source
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.console import progress
from coherence_eval.data.readers import Fault, Rows, read_rows
from coherence_eval.data.spool import Spool
from coherence_eval.data.tables.table import Table
from coherence_eval.files import Json, absolute, digest
from coherence_eval.problems import DataError, one_line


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
    rows: tuple["Entry", ...] = ()
    """Where several rows make up the item, each of them."""


class Dataset:
    """Rows are copied to a temporary file, so memory stays flat and editing the data cannot disturb a run."""

    def __init__(
        self,
        benchmark: Benchmark[Any],
        files: list[Path],
        images_root: Path | None = None,
        advice: str = "see --benchmark",
    ) -> None:
        """`advice` is for a user whose files hold no item of this benchmark."""
        self._benchmark, self._spool = benchmark, Spool()
        self._tables: dict[Source, Table] = {}
        self._shared_groups: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        self.sources = sources_of(benchmark, files, images_root)
        self.entries: list[Entry] = []
        self.faults: list[Fault] = []
        if len({source.name for source in self.sources}) < len(files):
            raise DataError(
                f"two files in {files[0].parent} are for the same domain: keep one, or name the file to run"
            )
        for source in self.sources:
            self._read(source)
        if not self.entries:
            cause = (
                f"{self.faults[0]} (is it {benchmark.name} data? {advice})" if self.faults else f"{files[0]} is empty"
            )
            raise DataError(f"no valid item: {cause}")

    @cached_property
    def has_global_ids(self) -> bool:
        is_one_dataset = isinstance(self._benchmark, TableBenchmark) and not self._benchmark.files_are_datasets
        return is_one_dataset and len({entry.key for entry in self.entries}) == len(self.entries)

    def item(self, entry: Entry) -> Item[Any]:
        if entry.rows and isinstance(self._benchmark, TableBenchmark):
            return self._benchmark.joined(list(map(self.item, entry.rows)))
        return self._parse(marshal.loads(self._spool.read(entry.offset, entry.size)), entry.source)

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
        if not isinstance(benchmark := self._benchmark, TableBenchmark):
            self.entries += self._entries(read_rows(source.path), source)
            return
        table = self._tables[source] = Table(source, benchmark.picture_columns)
        rows = {entry.key: entry for entry in sorted(self._entries(table.rows(), source), key=lambda one: one.line)}
        sets = benchmark.sets(map(self.item, rows.values())) if rows else None
        for first, *others in ([key] for key in rows) if sets is None else sets:
            members = tuple(rows[key] for key in (first, *others))
            self.entries.append(replace(members[0], rows=members) if others else members[0])

    def _parse(self, row: Json, source: Source) -> Item[Any]:
        return self._benchmark.parse(self._tables[source].with_pictures(row) if self._tables else row, source)

    def _entries(self, rows: Rows, source: Source) -> Iterator[Entry]:
        first_lines: dict[str, int] = {}
        for found in progress(rows, f"reading {source.name}", "row"):
            if isinstance(found, Fault):
                self.faults.append(found)
                continue
            line, row = found
            try:
                item = self._parse(row, source)
                if (key := str(item.key)) in first_lines:
                    raise ValueError(f"the id {key} repeats that of line {first_lines[key]}")
            except ValueError as error:
                self.faults.append(Fault(source.path, line, explain(error)))
                continue
            first_lines[key] = line
            named = tuple((str(grouping), str(name)) for grouping, name in item.groups.items())
            groups = self._shared_groups.setdefault(named, dict(named))
            cluster = None if item.cluster is None else str(item.cluster)
            yield Entry(source, key, item.key, line, groups, cluster, *self._spool.add(marshal.dumps(row)))


def sources_of(benchmark: Benchmark[Any], files: list[Path], images_root: Path | None) -> list[Source]:
    folders = Counter(file.name for file in files)

    def has_own_folder(file: Path) -> bool:
        if not isinstance(benchmark, TableBenchmark):
            return False
        return file.parent.name in benchmark.domain_folders or folders[file.name] > 1

    return [Source(file, absolute(images_root or benchmark.images_root(file)), has_own_folder(file)) for file in files]


def data_files(benchmark: Benchmark[Any] | type[Benchmark[Any]], data: Path) -> list[Path]:
    data = absolute(data)
    if data.is_file():
        return [data]
    own = data / benchmark.name
    # A table benchmark's patterns are wide enough to match the files of others that were downloaded beside it.
    for folder in (own,) if isinstance(benchmark, TableBenchmark) and own.is_dir() else (data, own):
        found = ([file for file in folder.glob(one) if not file.name.startswith(".")] for one in benchmark.data_files)
        takes_all = isinstance(benchmark, TableBenchmark) and benchmark.files_are_datasets
        if files := list(chain(*found)) if takes_all else next(filter(None, found), None):
            return sorted(files)
    advice = f"fetch it with `coherence-eval download {benchmark.name}`, or " if benchmark.hub else ""
    raise DataError(f"no {benchmark.name} data at {data}: {advice}name a data file or its folder")


def explain(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return one_line(error)
    first = error.errors()[0]
    return one_line(f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}")
