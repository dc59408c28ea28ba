"""What a phase has to do, and how much of it is on disk already."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence_eval import images
from coherence_eval.benchmarks.base import Call, Outcome, Replies
from coherence_eval.evaluation.budget import estimate_input_tokens
from coherence_eval.evaluation.journal import Journal
from coherence_eval.evaluation.manifest import SUFFIX, Manifest, manifest_path, read_manifest, refuse_other_settings
from coherence_eval.evaluation.records import (
    attempt_of,
    build_record,
    exchange_fields,
    replies_of,
    status_of,
    upstream_error,
)
from coherence_eval.files import digest
from coherence_eval.messages import Failure, Picture, Reply
from coherence_eval.options import Json
from coherence_eval.problems import UsageError


@dataclass(frozen=True)
class Task:
    """One item's part in one phase."""

    calls: list[Call]
    basis: Any
    """Whatever else the record depends on, such as the right answer."""
    conclude: Callable[[Replies], Outcome]

    def hash(self) -> str:
        pictures = {picture for call in self.calls for picture in call.request.pictures}
        prints = {picture: images.fingerprint(picture) for picture in pictures}
        shown = [
            [[prints[part]] if isinstance(part, Picture) else part.text for part in call.request.parts]
            for call in self.calls
        ]
        return digest(self.basis, shown)


@dataclass(frozen=True)
class Reasking:
    times: int = 0
    """How often an unreadable reply is asked for again."""
    on_resume: bool = False
    """Each resume starts a new round for them, as the published harness does."""

    def __post_init__(self) -> None:
        if self.times < 0:
            raise UsageError(f"--reasks must be 0 or more, not {self.times}")


@dataclass(eq=False)
class Sheet:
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
        status = "failed" if failure and failure.passing else status_of(task.calls, replies)
        outcome = task.conclude({} if status == "failed" else replies)
        api = self.manifest.settings["model"].startswith("api:")
        exchange = exchange_fields(task.calls, attempts, failure, api, reasks)
        return build_record(key, item_hash, status, outcome, exchange, attempts, failure)


@dataclass(frozen=True, slots=True)
class Pending:
    sheet: Sheet
    key: str
    calls: int
    """Those without a reply yet."""
    size: int
    most_pictures: int
    failed_before: bool


def check_resumable(sheet: Sheet, known_keys: Iterable[str] = ()) -> None:
    """One file must not mix two settings or two wordings."""
    journal, stored = sheet.journal, read_manifest(sheet.path)
    if not journal.holds_answers:
        return
    if stored:
        refuse_other_settings(sheet.path, stored, sheet.manifest)
    elif any(entry.item_hash for entry in journal.stored.values()):
        raise UsageError(
            f"{sheet.path} has lost its {SUFFIX}, which names its settings: restore it, or use another --tag"
        )
    foreign = [key for key in known_keys if key in journal.stored and journal.stored[key].item_hash is None]
    if not stored and not foreign:
        raise UsageError(
            f"{sheet.path} holds something other than answers to this data: use another --tag or output file"
        )
    for key in foreign:
        record, task = journal.record(key), sheet.task(key)
        asked = record.get("raw_input")
        if upstream_error(record) or task is None:
            continue
        if not isinstance(asked, dict) or [asked.get("prompt")] != [call.request.text for call in task.calls]:
            raise UsageError(
                f"{sheet.path} was written by the published harness, in other words than these (item {key}): "
                "pass --upstream-prompts with your clone of it to resume, or use another --tag"
            )


def find_pending(sheets: list[Sheet], reasking: Reasking) -> list[Pending]:
    """Longest first, so that no long item starts last. Items that failed before go behind the untried."""
    pending: list[Pending] = []
    with ThreadPoolExecutor(8) as pool:
        for sheet in sheets:
            keys = list(sheet.manifest.selected)
            for start in range(0, len(keys), 256):
                tasks = {key: sheet.task(key) for key in keys[start : start + 256]}
                stored = {key: task for key, task in tasks.items() if task and sheet.journal.knows(key)}
                hashes = dict(zip(stored, pool.map(Task.hash, stored.values()), strict=True))
                found = (_assess(sheet, key, task, hashes.get(key, ""), reasking) for key, task in tasks.items())
                pending += filter(None, found)
    return sorted(pending, key=lambda item: (item.failed_before, -item.size))


def _assess(sheet: Sheet, key: str, task: Task | None, item_hash: str, reasking: Reasking) -> Pending | None:
    journal = sheet.journal
    if task and key in journal.stored and journal.stored[key].item_hash is None:
        _adopt(sheet, key, task, item_hash)
    if key in journal.stored and journal.stored[key].item_hash != item_hash:
        journal.retire(key)
    stored = journal.stored.get(key)
    if task is None or (stored and stored.status == "ok"):
        return None
    replies = replies_of(journal.attempts(key, item_hash))
    allowed = attempts_allowed(sheet, key, reasking)
    due = [call for call in task.calls if is_due(call, replies.get(call.name, []), allowed(call.name))]
    if stored and not due and not journal.has_loose_replies(key, item_hash):
        return None
    size = sum(estimate_input_tokens(call.request) for call in due)
    pictures = max((len(call.request.pictures) for call in due), default=0)
    return Pending(sheet, key, len(due), size, pictures, bool(stored and stored.status == "failed"))


def attempts_allowed(sheet: Sheet, key: str, reasking: Reasking) -> Callable[[str], int]:
    finished = reasking.on_resume and key in sheet.journal.stored
    earlier = replies_of(sheet.journal.record(key)["attempts"]) if finished else {}
    return lambda call: len(earlier.get(call, ())) + 1 + reasking.times


def is_due(call: Call, replies: list[Reply], allowed: int) -> bool:
    return not replies or (len(replies) < allowed and not call.readable(replies[-1]))


def _adopt(sheet: Sheet, key: str, task: Task, item_hash: str) -> None:
    """Give a record of the published harness our fields, keeping all of its own."""
    theirs, error = sheet.journal.record(key), None
    reply = Reply(theirs.get("raw_output") or "", theirs.get("reasoning_content"))
    attempts = [attempt_of(task.calls[0].name, reply)]
    if message := upstream_error(theirs):
        attempts, error = [], Failure("transport", message)
    ours = sheet.record(key, task, item_hash, attempts, error, 0)
    kept = {
        name: theirs[name] for name in ("raw_input", "model_input", "input_messages", "api_error") if name in theirs
    }
    sheet.journal.add_record(theirs | ours | kept)
