"""The contract between a benchmark and the rest of the harness."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from statistics import fmean
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec

from coherence_eval.config.official import Official
from coherence_eval.config.options import Checked
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Reply, Request
from coherence_eval.problems import UsageError

Content = TypeVar("Content")
UNSEEN = ("failed", "missing")
"""The statuses of items that the model never saw."""
OUTSIDE_VERDICT = "outside-verdict"
ACROSS_FILES = "any-file:"
"""Begins the name of a cluster whose items may lie in several files."""


@dataclass(frozen=True)
class Source:
    """One data file, and the folder of its pictures."""

    path: Path
    images_root: Path
    has_own_folder: bool = False
    """Its folder names its domain, and the other domains' files may have the same name."""

    @property
    def stem(self) -> str:
        return f"{self.path.parent.name}-{self.path.stem}" if self.has_own_folder else self.path.stem

    @property
    def name(self) -> str:
        return self.stem.removesuffix("_full.reasonable")

    def picture(self, written: str) -> Picture:
        path = os.path.normpath(written.strip().replace("\\", "/"))
        climbs_out = path.split(os.sep)[0] == os.pardir
        return Picture(os.path.join(self.images_root, path), forbidden=climbs_out)


@dataclass(frozen=True)
class Item(Generic[Content]):
    key: str
    """Unique within its file, and the same in every run."""
    content: Content
    groups: dict[str, str] = field(default_factory=dict)
    """What tables can split by, such as {"domain": "cooking"}. `--limit` stratifies by the first."""
    title: str = ""
    gold: Any = None
    """The right answer, where `read` scores against one. If it changes, the item is scored again."""
    cluster: str | None = None
    """Items that are not independent, such as paraphrases, share this and are resampled together."""


@dataclass(frozen=True)
class Call:
    """One request to one model."""

    name: str
    request: Request
    readable: Callable[[Reply], bool] = lambda reply: bool(reply.text.strip()) and reply.finish_reason != "refusal"
    """Whether a reply holds an answer. One that does not may be asked for again."""


Replies = Mapping[str, Sequence[Reply]]
"""Every attempt of each call, by the call's name. The last one counts. Empty where the model never saw the item."""


@dataclass(frozen=True)
class Outcome:
    prediction: Any = None
    """The model's answer as JSON. Later phases get it back."""
    scores: dict[str, float] = field(default_factory=dict)
    fields: Json = field(default_factory=dict)
    """More fields for the record."""


class Row(msgspec.Struct, frozen=True, gc=False):
    """What tables need of one selected item. A struct, since a frozen dataclass is slow to make in bulk."""

    source: str
    key: str
    status: str
    groups: Mapping[str, str]
    scores: Mapping[str, float]
    cluster: str | None = None
    answer: Any = None

    @property
    def unit(self) -> tuple[str, str]:
        """What it is resampled with: the source and the name of its cluster, or else its own."""
        if self.cluster and self.cluster.startswith(ACROSS_FILES):
            return "", self.cluster
        return self.source, self.cluster or self.key


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    binary: bool = False
    """Each item scores 0 or 1."""
    percent: bool = True
    """Shown as a percentage; otherwise as it is."""
    optional: bool = False
    """A mean over the items that have the score, as a judge's is. Otherwise an item without it counts as 0."""
    headline: bool = True
    """Shown in tables without being asked for."""
    parts: tuple[str, ...] = ()
    """The metric is the mean of these scores' means."""
    balanced_by: str | None = None
    """The metric is the mean of this grouping's means."""
    # Stored runs are older than these three, and must still match.
    bounds: tuple[float, float] | None = field(default=None, compare=False)
    """The least and the most that an item can score, if that is not 0 and 1 for a percentage."""
    lower_is_better: bool | None = field(default=False, compare=False)
    """None where neither direction is better."""
    beside: bool = field(default=False, compare=False)
    """It is no headline, but explains one: tables show it, and `compare` does not test it."""

    def __post_init__(self) -> None:
        if self.bounds is not None and not (len(self.bounds) == 2 and -inf < self.bounds[0] < self.bounds[1] < inf):
            raise UsageError(
                f"the metric {self.name} has the bounds {self.bounds}: give two finite numbers, the lower one first"
            )

    @property
    def limits(self) -> tuple[float, float] | None:
        """The bounds, whether declared or implied. A missing score that counts as 0 is within them."""
        bounds = self.bounds or ((0, 1) if self.binary or self.percent else None)
        return bounds if bounds is None or self.optional else (min(bounds[0], 0), max(bounds[1], 0))

    def values(self, row: Row) -> list[tuple[str, float]]:
        """The row's values, each with the stratum whose mean it enters."""
        stratum = row.groups.get(self.balanced_by, "") if self.balanced_by else ""
        return [
            (stratum + name, row.scores.get(name, 0.0))
            for name in self.parts or (self.name,)
            if name in row.scores or not self.optional
        ]

    def plain_values(self, rows: Iterable[Row]) -> list[float]:
        """Those of a metric without strata, for many rows at once."""
        name, optional = self.name, self.optional
        return [row.scores.get(name, 0.0) for row in rows if not optional or name in row.scores]

    def mean(self, rows: Iterable[Row]) -> float | None:
        if not (self.parts or self.balanced_by):
            return fmean(values) if (values := self.plain_values(rows)) else None
        strata: dict[str, list[float]] = defaultdict(list)
        for row in rows:
            for stratum, value in self.values(row):
                strata[stratum].append(value)
        return fmean(map(fmean, strata.values())) if len(strata) >= max(1, len(self.parts)) else None

    def show(self, value: float | None) -> str:
        return "-" if value is None else f"{value:.2%}" if self.percent else f"{value:.2f}"


EVERY_ORDER = Metric("every_order", "Every order", binary=True)
CONSISTENCY = Metric("consistency", "Consistency", optional=True)
POSITION_BIAS = Metric("position_bias", "Position bias", optional=True, bounds=(-1, 1), lower_is_better=None)


@dataclass(frozen=True)
class Slot:
    """A place in an article, as the report shows it."""

    right: Picture
    chosen: Picture | None


@dataclass(frozen=True)
class Hub:
    repository: str
    kind: str = "dataset"


class Benchmark(ABC, Generic[Content]):
    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when stored answers are no longer comparable."""
    hub: ClassVar[Hub | None] = None
    data_files: tuple[str, ...] = ("*.jsonl",)
    """Patterns for the data files in a dataset folder. The first that matches is used."""
    options_type: ClassVar[type[Checked] | None] = None
    """The dataclass of a built-in benchmark's own options."""
    takes: ClassVar[frozenset[str]] = frozenset()
    """Without an `options_type`, the built-in benchmarks' options that this one uses too."""
    at_top_level: ClassVar[bool] = False
    """Its data and results go straight into their folders, and not into a subfolder of its name."""
    column_order: ClassVar[tuple[str, ...]] = ("easy", "medium", "hard")
    """The groups that come first in a table. The others follow by name."""
    interleaved: ClassVar[bool] = False
    """Predictions are lists of `Block`s, which an illustrator can complete."""
    searches_for_pictures: ClassVar[bool] = False
    """A row's picture is the first file that exists among several places."""

    metrics: tuple[Metric, ...] = ()
    judge_metrics: tuple[Metric, ...] = ()
    variant: str = ""
    """Names the subfolder and the table of a run that is not the plain benchmark."""
    wording: tuple[str, str] = ("ours", "")
    """Whose prompt is used, and its hash."""
    judge_wording: tuple[str, str] = ("ours", "")
    judge_settings: Mapping[str, Any] = MappingProxyType({})
    """The options under which verdicts cannot be mixed."""
    rules: Mapping[str, int] = MappingProxyType({})
    """The version of each rule that its requests follow. The engine sets them back for a run that began on old ones."""
    official: Official | None = None
    """Under --official, the authors' protocol."""
    needs_judge: Set[str] = frozenset()
    """The keys of the items that only a judge can score, where others are scored without one. Known after `survey`."""
    repeating_flag: str | None = None
    """The flag under which an item's calls repeat one request, which only a model that samples can serve."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @classmethod
    def variants(cls, options: Any) -> list[Self]:
        """The variants that the options ask for. They share one engine."""
        return [cls(options)]

    def images_root(self, data_file: Path) -> Path:
        return data_file.parent

    @abstractmethod
    def parse(self, row: Json, source: Source) -> Item[Content]:
        """Validate one row of a data file. Raises ValueError, as pydantic does, with the cause."""

    def survey(self, items: Iterable[Item[Content]]) -> None:
        """Look at the whole dataset, whatever is selected, before anything is asked."""

    def formerly_invalid(self, items: Iterable[Item[Content]]) -> Set[str]:
        """The keys of those that an earlier release refused, and so left out of its samples."""
        return frozenset()

    def recall(self, records: Iterable[Json]) -> None:
        """Under an old rule, see a run's records before anything is asked, in order to ask as it did."""

    def stored_gold(self, item: Item[Content], record: Json) -> Any:
        """The item's right answer when the record was made. Format 1 needs it to find replies after a correction."""
        return record.get("answer")

    @abstractmethod
    def ask(self, item: Item[Content]) -> list[Call]: ...

    @abstractmethod
    def read(self, item: Item[Content], replies: Replies) -> Outcome: ...

    def illustrator_inputs(self, item: Item[Content]) -> list[Picture]:
        """The pictures that an interleaved answer edits or composes, which its illustrator must see."""
        return []

    def judge(self, item: Item[Content], prediction: Any) -> list[Call]:
        return []

    def as_written(self, prediction: Any, reply: str, is_outside: bool) -> Any:
        """What an official judge is shown in place of the prediction, which may be a tidied form of the reply."""
        return prediction

    def grade(self, item: Item[Content], prediction: Any, verdicts: Replies) -> Outcome:
        """Score from the judge's replies. Leave a score out where its verdict cannot be read."""
        return Outcome(prediction)

    def grading_basis(self, item: Item[Content]) -> Any:
        """What `grade` depends on besides the prediction and the verdicts. It enters the item's hash."""
        return item.gold

    def outside(self, row: Json, source: Source) -> tuple[str, Any]:
        """A row of somebody else's predictions: its item's key, and the reply's text or the list of blocks.

        Where an item takes several calls, their texts are a tuple. A row that holds only a verdict gives None.
        """
        return str(field_of(row, "id", "key")).strip(), text_of(row, "response", "raw_output")

    def outside_verdict(self, row: Json) -> str | None:
        """The judge's reply, in a row that the authors' scorer wrote. `grade` gets it under OUTSIDE_VERDICT."""
        return None

    def summarize(self, rows: Sequence[Row]) -> Json:
        """Figures for summary.json beyond the metrics' means."""
        return {}

    def show(self, item: Item[Content], prediction: Any) -> list[Part | Slot]:
        """The item as the report shows it: best without an instruction, since runs may have had different ones."""
        return list(self.ask(item)[0].request.parts)


def last_text(replies: Replies, call: str) -> str:
    return replies[call][-1].text if replies.get(call) else ""


def field_of(row: Json, *names: str) -> Any:
    for name in names:
        if name in row:
            return row[name]
    raise ValueError(f"no {' or '.join(names)} field")


def text_of(row: Json, *names: str) -> str:
    value = field_of(row, *names)
    if not isinstance(value, str | None):
        raise ValueError(f"{' or '.join(names)} must be text")
    return value or ""


def independent_units(rows: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    """The rows of each cluster, or of each item that is in none, by its source and name."""
    units: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        units[row.unit].append(row)
    return units


def split(rows: Iterable[Row], grouping: str, first: Sequence[str] = ()) -> dict[str, list[Row]]:
    """The rows of each group: the groups of `first` in that order, then the others by name."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if grouping in row.groups:
            groups[row.groups[grouping]].append(row)
    return {name: groups[name] for name in (*first, *sorted(groups)) if name in groups}
