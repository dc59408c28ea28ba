"""One result file of a run, and the tasks that fill it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.rules import LATEST, OLD, PICTURE_BYTES, PICTURE_PLACES, THINKING_REASKS
from coherence_eval.data.file_states import FileStates
from coherence_eval.engine.task import Task
from coherence_eval.messages import Picture, PreparedPicture, with_pictures
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.journal import Journal
from coherence_eval.store.manifest import Manifest, manifest_path, read_manifest
from coherence_eval.store.reply_log import replies_path


@dataclass(eq=False)
class Stage:
    journal: Journal
    manifest: Manifest
    make_task: Callable[[str], Task | None]
    stored: Manifest | None = field(init=False)
    """The manifest that was there before this command."""
    resumed: bool = field(init=False)
    inputs: FileStates | None = field(default=None, init=False)
    """Those of the run's receipt, if it may get one."""
    settled: set[str] = field(default_factory=set, init=False)
    """The items for which the same command would ask nothing more."""

    def __post_init__(self) -> None:
        self.stored, self.resumed = read_manifest(self.path), self.journal.holds_answers
        days = [date.today().isoformat()]
        if self.resumed:
            # Format 1 has no date, so the file's own is the best that there is.
            days.append(date.fromtimestamp(self.path.stat().st_mtime).isoformat())
        earlier = self.stored if self.resumed else None
        if earlier:
            days += filter(None, [earlier.started])
            self.manifest = replace(self.manifest, not_applied=earlier.not_applied)
            if self.manifest.official and not capabilities(self.manifest.settings["model"]).imported:
                self.manifest = replace(self.manifest, official=self.manifest.official.after(earlier.official))
        # These are settled only when its phase runs, and the manifest may be written before that.
        rules = {name: rule for name in (THINKING_REASKS, PICTURE_PLACES) if (rule := self.stored_rule(name))}
        if not self.resumed and capabilities(self.manifest.settings.get("model") or "").loads_weights:
            rules[PICTURE_PLACES] = LATEST
        self.manifest = replace(
            self.manifest,
            started=min(days),
            warnings=earlier.warnings if earlier else {},
            rules=self.manifest.rules | rules,
        )

    def stored_rule(self, name: str) -> int | None:
        """None for a file without replies, and for one that is older than the rule."""
        return self.stored.rules.get(name) if self.stored and self.resumed else None

    @property
    def path(self) -> Path:
        return self.journal.path

    def task(self, key: str) -> Task | None:
        """None where the phase before has not finished the item."""
        task = self.make_task(key)
        if task and self.manifest.rules.get(PICTURE_BYTES) == OLD:
            calls = [replace(call, request=with_pictures(call.request, _as_it_is)) for call in task.calls]
            task = replace(task, calls=calls)
        return task and replace(task, inputs=self.inputs)

    def amend(self, **changes: Any) -> None:
        """Write what the run has learnt of its model into the manifest."""
        if (amended := replace(self.manifest, **changes)) != self.manifest:
            self.manifest = amended
            self.manifest.write(self.path)

    def begin(self) -> None:
        self.manifest.write(self.path)
        self.journal.begin()

    def discard(self) -> None:
        """For a run that could not start, which should not show up in tables."""
        if not self.path.is_symlink():
            self.path.unlink(missing_ok=True)
        manifest_path(self.path).unlink(missing_ok=True)
        replies_path(self.path).unlink(missing_ok=True)
        self.journal.batches.clear()


def _as_it_is(picture: Picture) -> Picture:
    return picture if picture.data is None else PreparedPicture(picture.path, picture.data, picture.forbidden)
