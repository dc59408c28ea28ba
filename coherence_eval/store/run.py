"""A stored run, as tables and the Python API see it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.base import UNSEEN, Benchmark, Metric, Row
from coherence_eval.benchmarks.registry import BUILT_IN, benchmark_class, open_benchmarks
from coherence_eval.benchmarks.rules import OLD, THINKING
from coherence_eval.benchmarks.thinking import rules_differ
from coherence_eval.data.sources import Origin
from coherence_eval.files import Json
from coherence_eval.store.decision import Decision
from coherence_eval.store.listing import Listing, read_listing
from coherence_eval.store.manifest import Manifest
from coherence_eval.store.protocol import Protocol, protocol_of
from coherence_eval.store.records import attempts_in
from coherence_eval.store.result_file import ResultFile


@dataclass
class Run:
    """One model under one set of settings: a row of a table."""

    label: str
    files: list[ResultFile] = field(repr=False)

    @property
    def manifest(self) -> Manifest:
        return self.files[0].manifest

    @property
    def folder(self) -> Path | None:
        """That of its tag, which also holds the model's runs of other tasks. None for a file that is in none."""
        return self.files[0].tag_folder

    @property
    def tag(self) -> str:
        return self.files[0].tag

    @cached_property
    def listing(self) -> Listing:
        return read_listing(self.folder) if self.folder else Listing()

    @property
    def title(self) -> str:
        """Its label for readers: a suite's name for the model takes the place of the tag."""
        is_named = self.listing.label and self.label.startswith(self.tag)
        return self.listing.label + self.label.removeprefix(self.tag) if is_named else self.label

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(m for m in self.manifest.metrics if all(m in file.manifest.metrics for file in self.files))

    @property
    def task(self) -> str:
        """Scores of different tasks are never put in one table."""
        return self.manifest.task

    @property
    def wording(self) -> str:
        return " and ".join(sorted({file.phases[0].manifest.wording for file in self.files}))

    @property
    def protocol(self) -> Protocol:
        return protocol_of([[phase.manifest for phase in file.phases] for file in self.files])

    @property
    def column_order(self) -> tuple[str, ...]:
        name = self.manifest.benchmark_spec.lower()
        return self.manifest.column_order or (benchmark_class(name) if name in BUILT_IN else Benchmark).column_order

    @property
    def origin(self) -> Origin:
        return Origin(self.label, [file.manifest.data for file in self.files], self.manifest.images_root)

    @cached_property
    def rows(self) -> list[Row]:
        return [row for file in self.files for row in file.rows]

    @cached_property
    def rows_by_key(self) -> dict[str, Row]:
        """Sorted, so that a paired test does not depend on the order of the data."""
        return {row.key: row for row in sorted(self.rows, key=attrgetter("key"))}

    @cached_property
    def rows_by_source_and_key(self) -> dict[tuple[str, str], Row]:
        return {(row.source, row.key): row for row in sorted(self.rows, key=attrgetter("source", "key"))}

    @property
    def statuses(self) -> dict[str, int]:
        return dict(Counter(row.status for row in self.rows).most_common())

    @property
    def stopped_early(self) -> bool:
        """Its rows are then only the items that the verdict rests on, and their means are no official scores."""
        # An error analysis copies its answers' manifest, but judges all that it was given.
        return any(file.manifest.tested is not None and file.manifest.phase != "errors" for file in self.files)

    @property
    def decision(self) -> Decision | None:
        """None also where its files were tested apart, by several commands."""
        found = {file.manifest.decision for file in self.files if file.manifest.phase != "errors"}
        return found.pop() if len(found) == 1 else None

    @property
    def complete(self) -> bool:
        return self.is_sound and not self.stopped_early

    @property
    def mark(self) -> str:
        """What its scores must not be shown without."""
        return "stopped early" if self.stopped_early else "" if self.complete else "incomplete"

    @cached_property
    def is_sound(self) -> bool:
        """Nothing is wrong with the rows that it has."""
        unread = any(
            file.manifest.invalid_rows or file.manifest.needs_judge or file.damaged_lines for file in self.files
        )
        return not (unread or self.judge_is_unreadable) and not any(row.status in UNSEEN for row in self.rows)

    @property
    def judge_is_unreadable(self) -> bool:
        """The judge replied, but no verdict of its could be read."""
        replied = any(file.unreadable for file in self.files)
        return self.manifest.by_judge and replied and not any(file.readable for file in self.files)

    @property
    def old_rules(self) -> list[str]:
        rules = (rule for file in self.files for phase in file.phases for rule in phase.manifest.rules.items())
        return sorted({name for name, version in rules if version == OLD})

    @cached_property
    def old_rules_with_unrecorded(self) -> list[str]:
        """Also the one that a manifest names only once it has been resumed, which takes reading the answers."""
        saw_thinking = any(_saw_thinking(*file.phases[:2]) for file in self.files if file.before)
        return sorted({*self.old_rules, *[THINKING] * saw_thinking})

    @property
    def warnings(self) -> dict[str, str]:
        """What its replies gave cause to doubt, by kind."""
        return {
            f"judge_{kind}" if phase.manifest.by_judge else kind: text
            for file in self.files
            for phase in file.phases
            for kind, text in phase.manifest.warnings.items()
        }

    def records(self) -> Iterator[Json]:
        """The stored record of each selected item that has one."""
        return (record for file in self.files for row in file.rows if (record := file.record(row.key)))

    def benchmark(self) -> Benchmark[Any] | None:
        """None for a user's own benchmark: a result file must not be able to name code to run."""
        if not self.manifest.is_built_in:
            return None
        benchmark = open_benchmarks(self.manifest.benchmark, self.manifest.benchmark_options)[0]
        if old := benchmark.rules.keys() & self.old_rules:
            benchmark.rules = {**benchmark.rules, **dict.fromkeys(old, OLD)}
            benchmark.recall(self.records())
        return benchmark

    def benchmark_named(self, spec: str, options: Mapping[str, Any]) -> Benchmark[Any] | None:
        """What `spec` names, with `options` over the run's own. None if that is another task than the run's."""
        benchmark = open_benchmarks(spec, {**self.manifest.benchmark_options, **options})[0]
        same = (benchmark.name, benchmark.variant) == (self.manifest.benchmark, self.manifest.variant)
        return benchmark if same else None


def _saw_thinking(answers: ResultFile, following: ResultFile) -> bool:
    if THINKING in following.manifest.rules or not following.manifest.is_built_in:
        return False
    records = (answers.record(key) or {} for key in following.places)
    final = ({attempt["call"]: attempt["text"] for attempt in attempts_in(record)} for record in records)
    return any(rules_differ(text) for texts in final for text in texts.values())
