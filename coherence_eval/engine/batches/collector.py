"""Storing the replies of a batch that has ended. Doing it again after a kill stores none of them twice."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile

from coherence_eval.benchmarks.base import Call
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.batches.results import Results
from coherence_eval.engine.batches.submitter import Submitter
from coherence_eval.engine.open_item import attempt_on_disk, require_answer
from coherence_eval.engine.stage import Stage
from coherence_eval.files import Json
from coherence_eval.messages import Failure, Reply, Request, Unusable
from coherence_eval.problems import RunStopped
from coherence_eval.runners.batches.base import BatchState
from coherence_eval.runners.providers.api_error import ApiError
from coherence_eval.store.batch import Batch, HeldCall
from coherence_eval.store.records import discarded
from coherence_eval.store.usage import Usage


class Collector:
    def __init__(self, job: Job, submitter: Submitter, observe: Callable[[Request, Reply], None]) -> None:
        self._job, self._provider, self._worklist = job, job.provider, job.worklist
        self._submitter, self._observe = submitter, observe

    async def collect(self, stage: Stage, batch: Batch, state: BatchState) -> int | None:
        """Returns how many of its calls were answered, or None if it stays open until its replies come."""
        journal, before = stage.journal, stage.journal.usage
        by_item: dict[str, dict[str, HeldCall]] = defaultdict(dict)
        for name, held in batch.calls.items():
            by_item[held.key][name] = held
        with TemporaryFile(dir=stage.path.parent) as file:
            if not await (results := Results(self._provider, batch, file)).download(state):
                return None
            self._worklist.note_released(stage, batch.calls.values())
            # Rows that never ran count as tries only if none did, so that a run of such batches ends.
            counts = not (results.has_replies or self._provider.transport.cancel_batches)
            ending = self._provider.api.refusal(state.error) if state.error else f"its batch {batch.id} is {state.said}"
            unanswered = Failure("transport", f"no result, since {ending}") if counts else None
            used = {key: self._store_item(stage, batch, calls, results, unanswered) for key, calls in by_item.items()}
        journal.sync()
        await self._submitter.delete_upload(batch)
        try:
            with self._job.allowance.settling():
                journal.batches.close(batch, {key: usage for key, usage in used.items() if usage.replies})
                self._job.allowance.charge_batch(journal.usage - before)
        except RunStopped as reason:
            self._job.stop(reason)
        for key in by_item:
            await self._worklist.due(stage, key)
        return Usage.total(used.values()).replies

    def _store_item(
        self, stage: Stage, batch: Batch, rows: dict[str, HeldCall], results: Results, unanswered: Failure | None
    ) -> Usage:
        key, paid = next(iter(rows.values())).key, []
        calls, stored = _calls(stage, key), stage.journal.recall(key)[1]
        for name, held in rows.items():
            result, call = results.of(name), calls.get(held.call)
            reply, problem = (None, unanswered) if result is None else self._read(batch, call, result)
            if reply:
                attempt = attempt_on_disk(stage.journal, held.call, held.request_hash, reply, held.seed)
                paid.append(attempt)
                earlier = [
                    one for one in stored if (one["call"], one["request_hash"]) == (held.call, held.request_hash)
                ]
                if len(earlier) <= held.earlier_replies:
                    stored.append(discarded(attempt, stored) if problem else attempt)
                    stage.journal.add_attempt(key, stored[-1])
            if isinstance(problem, Failure):
                self._worklist.note_failure(stage, held, problem)
            elif problem:
                self._job.stop(problem)
            elif reply:
                self._worklist.note_answer(stage, held)
                if call:
                    self._observe(call.request, reply)
        return Usage.of(paid)

    def _read(self, batch: Batch, call: Call | None, result: Json | ApiError) -> tuple[Reply | None, Exception | None]:
        """What was billed, and why it is no answer. With neither, the call is due again."""
        api = self._provider.api
        try:
            reply = api.reply(call.request if call else Request(()), result)
            return require_answer(call, reply) if reply and call else reply, None
        except Unusable as unusable:
            return unusable.reply, unusable.problem
        except (Failure, RunStopped) as problem:
            is_outdated = batch.adaptations != api.runner.wire.adaptations
            return None, None if is_outdated else problem


def _calls(stage: Stage, key: str) -> dict[str, Call]:
    """Empty for an item that has left the data since."""
    with suppress(LookupError):
        if task := stage.task(key):
            return {call.name: call for call in task.calls}
    return {}
