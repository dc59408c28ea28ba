"""What the store and the engine need in order to share their files with another harness."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from coherence_eval.benchmarks.base import Call
from coherence_eval.config.options import Engine
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply
from coherence_eval.store.brief import Brief
from coherence_eval.store.manifest import Manifest


class Dialect(Protocol):
    """Its files have no manifest, and its records no key or status. Ours carry its fields beside our own."""

    brief_type: type[Brief]
    """With the further fields that identify and score one of its records."""

    def is_result_file(self, name: str) -> bool: ...

    def key(self, brief: Any) -> str:
        """Raises ValueError where the line is not one of its records."""

    def scored(self, brief: Any, line: bytes) -> Brief | None:
        """One of its records with a status and scores, if it can be given them."""

    def manifest(self, path: Path, briefs: Mapping[str, Any]) -> Manifest:
        """What can be told of one of its files, under format version 0."""

    def reply(self, record: Json) -> Reply | Failure: ...

    def check_resumable(self, path: Path, key: str, record: Json, calls: Sequence[Call]) -> None:
        """Raises UsageError unless its record answers these very calls."""

    def merged(self, theirs: Json, ours: Json) -> Json:
        """One of its records with our fields added."""

    def exchange_fields(
        self, calls: Sequence[Call], attempts: Sequence[Json], failure: Failure | None, remote: bool, reasks: int
    ) -> Json:
        """Its fields for one of our records."""

    def summary_fields(self, path: Path, runner: str, summary: Json, resumed: bool, engine: Engine) -> Json:
        """Its fields for the summary of one of our files."""
