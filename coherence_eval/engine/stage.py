"""One result file of a run, and the tasks that fill it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from coherence_eval.engine.task import Task
from coherence_eval.files import Json
from coherence_eval.messages import Failure
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import Manifest, manifest_path
from coherence_eval.store.records import (
    build_record,
    replies_of,
    status_of,
)


@dataclass(eq=False)
class Stage:
    """One result file, and how to make the task of each key in its manifest."""

    journal: Journal
    manifest: Manifest
    task: Callable[[str], Task | None]
    """None where the phase before has not finished the item."""
    resumed: bool = field(init=False)

    def __post_init__(self) -> None:
        self.resumed = self.journal.holds_answers

    @property
    def path(self) -> Path:
        return self.journal.path

    def discard(self) -> None:
        """For a run that could not start, which should not show up in tables."""
        self.path.unlink(missing_ok=True)
        manifest_path(self.path).unlink(missing_ok=True)

    def record(
        self, key: str, task: Task, item_hash: str, attempts: list[Json], failure: Failure | None, reasks: int
    ) -> Json:
        replies = replies_of(attempts)
        status = "failed" if failure and failure.transient else status_of(task.calls, replies)
        outcome = task.conclude({} if status == "failed" else replies)
        api = capabilities(self.manifest.settings["model"]).remote
        exchange = self.journal.dialect.exchange_fields(task.calls, attempts, failure, api, reasks)
        return build_record(key, item_hash, status, outcome, exchange, attempts, failure)
