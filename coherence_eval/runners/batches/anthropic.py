"""Anthropic's Message Batches API. A batch is one JSON body, and keeps no label."""

import json
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing
from typing import IO

from coherence_eval.files import Json
from coherence_eval.runners.batches.base import BatchState, Limits, Match, Result, count, path_of, size_of, successes
from coherence_eval.runners.batches.posting import PostingBatches
from coherence_eval.runners.batches.refusal import Refusal
from coherence_eval.runners.providers.api_error import ApiError

_BATCHES = "/v1/messages/batches"
_CHUNK = 2**20


class AnthropicBatches(PostingBatches):
    cursor, page_size = "after_id", 1000
    limits = Limits(256e6, 100_000, row_bytes=32e6)
    framing = b'{"requests": [', b", ", b"]}"

    async def check(self) -> None:
        await self._require_list(_BATCHES, "data", options={"params": {"limit": 1}})

    async def create(self, label: str, upload: str | None, file: IO[bytes]) -> str:
        async def chunks() -> AsyncIterator[bytes]:
            while chunk := file.read(_CHUNK):
                yield chunk

        size = size_of(file)
        headers = {"Content-Length": str(size), "Content-Type": "application/json"}
        async with self._guard(size):
            return str((await self._json("POST", _BATCHES, content=chunks(), options={"headers": headers}))["id"])

    async def lookalikes(self, rows: int) -> list[str]:
        return [batch["id"] async for batch in self._of_size(rows)]

    async def find(self, label: str, upload: str | None, rows: int, others: Collection[str]) -> Match:
        """Not by the time of creation, for which our clock and theirs would have to agree."""
        running, unreadable = None, None
        async for batch in self._of_size(rows):
            if batch["id"] in others:
                continue
            if (state := await self.state(batch["id"])).step != "ended":
                running = batch["id"]
            elif (line := await self._first_line(state.results[0])) and label in line:
                return Match(batch["id"])
            elif "custom_id" not in line and state.succeeded != 0:
                unreadable = batch["id"]
        if unreadable and not running:
            doubt = f"{unreadable} may be the batch that was submitted, but it has no results to confirm that"
            raise self.refusal(ApiError(404, doubt))
        return Match(lookalike=running)

    async def state(self, batch: str) -> BatchState:
        async with self._guard():
            found = await self._json("GET", _BATCHES + path_of(batch))
            if (said := str(found["processing_status"])) != "ended":
                return BatchState("running", said)
            succeeded = successes(found.get("request_counts"), "succeeded")
        # Not its results_url, which behind a gateway may name a server that the key is not for.
        return BatchState("ended", said, (_BATCHES + path_of(batch, "results"),), succeeded)

    async def cancel(self, batch: str) -> None:
        async with self._guard():
            await self._json("POST", _BATCHES + path_of(batch, "cancel"))

    def result(self, line: Json) -> tuple[str, Result]:
        name, result = line["custom_id"], line["result"]
        if result["type"] in ("canceled", "expired"):
            return name, None
        return name, result["message"] if result["type"] == "succeeded" else ApiError(
            200, result.get("error") or result
        )

    def _around(self, name: str) -> bytes:
        return f'{{"custom_id": {json.dumps(name)}, "params": '.encode()

    async def _of_size(self, rows: int) -> AsyncIterator[Json]:
        """With those whose counts are not filled in."""
        async for batch in self._listed(_BATCHES):
            if sum(map(count, (batch.get("request_counts") or {}).values())) in (rows, 0):
                yield batch

    async def _first_line(self, path: str) -> str:
        try:
            async with self._guard(), aclosing(await self._fetch("GET", path)) as response:
                async for line in response.aiter_lines():
                    if line.strip():
                        return line
        except Refusal as refusal:
            if refusal.kind != "not_found":
                raise
        return ""
