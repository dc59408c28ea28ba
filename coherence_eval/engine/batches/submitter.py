"""Getting a batch to the provider exactly once.

No provider recognizes a repeated request to create one. So the ledger says that a batch is being created before the
request leaves, the request is never repeated, and without a clear reply the batch is looked for in the provider's list.
"""

import asyncio
import time
from functools import partial
from typing import IO

from coherence_eval.engine.batches.job import Job
from coherence_eval.engine.stage import Stage
from coherence_eval.problems import RunStopped
from coherence_eval.runners.batches.base import Match
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.store.batch import Batch

_SHORTEST_DOUBT, _LONGEST_DOUBT = 5, 120
"""The seconds that a new batch is given to show up in the list."""
_FEWEST_LOOKS = 5


class Submitter:
    def __init__(self, job: Job) -> None:
        self._job, self._provider = job, job.provider
        self._deletes_work = True

    async def submit(self, stage: Stage, batch: Batch, file: IO[bytes]) -> Refusal | None:
        """Returns the refusal once the provider is known not to have the batch, whose calls are then due again."""
        api, ledger = self._provider.api, stage.journal.batches
        try:
            batch.upload = await api.upload(batch.label, file)
            batch.lookalikes = await self._provider.retrying(partial(api.lookalikes, batch.rows))
            batch.state, batch.since = "creating", time.time()
            ledger.put(batch)
            self._confirm(stage, batch, await api.create(batch.label, batch.upload, file))
        except Refusal as refusal:
            if batch.state == "creating" and refusal.is_doubtful:
                self._job.progress.note(
                    f"The provider did not confirm a new batch ({refusal}): checking whether it was created."
                )
                batch.since = time.time()
                return None if await self.resolve(stage, batch) else refusal
            await self.release(stage, batch)
            return refusal
        return None

    async def resolve(self, stage: Stage, batch: Batch) -> bool:
        """For a batch without an id. Returns whether it is still open."""
        match = await self._look_for(batch) if batch.state == "creating" else Match()
        if match.id:
            self._confirm(stage, batch, match.id)
        elif not match.lookalike:
            await self.release(stage, batch)
        return bool(match.id or match.lookalike)

    async def release(self, stage: Stage, batch: Batch) -> None:
        """For a batch of which nothing ran. Without its upload, even one that turns up late cannot run."""
        await self.delete_upload(batch)
        stage.journal.batches.close(batch, {})
        self._job.worklist.note_released(stage, batch.calls.values())

    async def delete_upload(self, batch: Batch) -> None:
        api = self._provider.api
        retrying = partial(self._provider.retrying, patient=self._deletes_work and bool(batch.upload))
        try:
            for upload in [batch.upload] if batch.upload else await retrying(partial(api.uploads, batch.label)):
                await retrying(partial(api.delete, upload))
        except Refusal as refusal:
            if batch.upload and refusal.kind != "not_found":
                self._deletes_work = False
                self._job.progress.note(f"The upload {batch.upload} could not be deleted ({refusal}).")

    def _confirm(self, stage: Stage, batch: Batch, batch_id: str) -> None:
        batch.state, batch.id, batch.lookalikes = "created", batch_id, []
        stage.journal.batches.put(batch)

    async def _look_for(self, batch: Batch) -> Match:
        if batch.address != self._provider.address:
            raise RunStopped(f"a batch may have been created at {batch.address}: run again with that address")
        ours = (other.id for _, other in self._job.open if other.id)
        find = partial(self._provider.api.find, batch.label, batch.upload, batch.rows, {*batch.lookalikes, *ours})
        poll = self._provider.transport.poll_seconds
        doubt = min(max(2 * poll, _SHORTEST_DOUBT), _LONGEST_DOUBT)
        now = asyncio.get_running_loop().time
        # The request may have been on its way until the moment of a kill, so only a much older one is not waited for.
        deadline, looks = now() + doubt * (time.time() - batch.since < 3600), 1
        while (match := await self._provider.retrying(find)) == Match() and (looks < _FEWEST_LOOKS or now() < deadline):
            await asyncio.sleep(min(poll * looks, doubt / 10))
            looks += 1
        return match
