"""What the core offers a benchmark whose data are tables: TSV, CSV, JSON Lines or Parquet, with pictures inside."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from coherence_eval.benchmarks.base import Benchmark, Content, Item, Source
from coherence_eval.files import Json
from coherence_eval.problems import printable, several

PLACE = "(place)"
"""The key under which a row has its file and line."""
_SHARD = re.compile(r"-\d+-of-\d+$")


class Note(NamedTuple):
    """What users should know of a row that could be read."""

    place: str
    cause: str
    concerns_request: bool = False


class TableBenchmark(Benchmark[Content]):
    searches_for_pictures = True
    picture_columns: ClassVar[tuple[str, ...]] = ()
    """`parse` gets each of these cells as a list of pictures."""
    domain_folders: ClassVar[Collection[str]] = ()
    """The folders of the dataset that hold one domain each."""
    files_are_datasets: ClassVar[bool] = False
    """Each data file is scored by itself, and not as a part of one dataset whose ids are unique throughout."""

    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.notes: list[Note] = []
        """Complete after `survey`."""

    @classmethod
    def implied_options(cls, file: Path, columns: Collection[str]) -> Json:
        """Those that a data file's name or columns settle, such as its split."""
        return {}

    def dataset_of(self, source: Source) -> str:
        return _SHARD.sub("", source.name) if self.files_are_datasets else ""

    def sets(self, rows: Iterable[Item[Content]]) -> list[list[str]] | None:
        """The keys of the rows of one file that make up each item. A row that is in none is left out.

        None where each row is an item.
        """
        return None

    @abstractmethod
    def joined(self, rows: Sequence[Item[Content]]) -> Item[Content]:
        """The item that several rows make up. It has the key of the first."""

    @property
    def may_need_submission(self) -> bool:
        """Known after `survey`, without reading an item or a record again."""
        return False

    def submission(self, predictions: Mapping[str, Any], items: Iterable[Item[Content]]) -> tuple[str, bytes] | None:
        """The suffix and the content of the file that the authors score, where only they have the answers."""
        return None


def row_notes(benchmark: Benchmark[Any], most_places: int = 3, *, is_asking: bool = True) -> list[str]:
    """A line for each cause."""
    places: dict[str, list[str]] = defaultdict(list)
    for note in dict.fromkeys(benchmark.notes) if isinstance(benchmark, TableBenchmark) else ():
        if is_asking or not note.concerns_request:
            places[note.cause].append(note.place)
    lines = (
        f"Note: in {several(len(found), 'row')}, {cause}: {', '.join(found[:most_places])}"
        + " and others" * (len(found) > most_places)
        for cause, found in places.items()
    )
    return list(map(printable, lines))
