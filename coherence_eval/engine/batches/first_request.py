"""One live request before a phase's first batch, since a batch shows a wrong setting only hours later."""

import re
from collections.abc import Sequence
from contextlib import suppress

from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.live_executor import LiveExecutor
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Failure
from coherence_eval.problems import RunStopped
from coherence_eval.runners.providers.table import BATCH_ONLY
from coherence_eval.store.records import kept
from coherence_eval.store.usage import Usage

_ITEMS_TRIED, _SAMPLES = 3, 32


async def send_first_request(job: Job, live: LiveExecutor) -> None:
    """It is one of the run's own calls. An item of middling size tells the most about what the others will use."""
    worklist, waiting, failures = job.worklist, job.worklist.waiting, list[Failure]()
    untried = sum(not one.failed_before for one in waiting)
    for pending in [*reversed(waiting[: untried // 2 + 1]), *waiting[untried // 2 + 1 :]]:
        for due in (await worklist.due(pending.stage, pending.key))[:1]:
            try:
                await live.ask_once(due.item, due.call, due.request)
            except Failure as failure:
                words = re.sub(rf"(?<![\w-]){re.escape(job.provider.model.name)}(?![\w-])", "", failure.message)
                if failure.cause == "rejected" and re.search(BATCH_ONLY, words, re.I):
                    job.progress.note(
                        f"The live request was refused, which is expected of a batch-only deployment ({failure})"
                    )
                    return
                if failure.transient:
                    raise RunStopped(f"the live request failed, so no batch was sent: {failure}") from None
                worklist.note_failure(pending.stage, due.held, failure)
                failures += [failure] * (failure.cause != "bad_picture")
            else:
                await worklist.due(pending.stage, pending.key)
                return
            await worklist.due(pending.stage, pending.key)
        if len(failures) >= _ITEMS_TRIED:
            break
    is_more_due = any(not one.failed_before for one in worklist.waiting)
    if is_more_due and failures and all(failure.cause == "rejected" for failure in failures):
        raise RunStopped(f"the live requests were rejected, so no batch was sent: {failures[-1]}")


def learn_from_stored_replies(allowance: Allowance, stages: Sequence[Stage]) -> None:
    """What requests use is what bounds a batch's worst case, and a command that sends no live one has only these."""
    known = [(stage, key) for stage in stages for key in stage.manifest.selected if stage.journal.knows(key)]
    for stage, key in known[:: len(known) // _SAMPLES + 1]:
        task, attempts = stage.task(key), {one["call"]: one for one in kept(stage.journal.recall(key)[1])}
        for call in [call for call in task.calls if call.name in attempts][:1] if task else ():
            with suppress(Failure):  # Its picture has been damaged since.
                allowance.learn(allowance.measure(call.request), Usage.of([attempts[call.name]]))
