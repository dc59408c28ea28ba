"""Pictures are in memory only while they upload, so bounding the uploads bounds memory at any concurrency."""

import asyncio

MOST_UPLOADS, LEAST_UPLOADS = 32, 4
MOST_BYTES = 64 * 2**20


class UploadGate:
    """Lets fewer through at once where the requests are large. Their size is known only once they are built."""

    def __init__(self) -> None:
        self._open, self._usual_bytes = 0, 0.0
        self._queue, self._changed = asyncio.Lock(), asyncio.Event()

    async def acquire(self) -> None:
        async with self._queue:
            while self._open >= self._room:
                self._changed.clear()
                await self._changed.wait()
            self._open += 1

    def measured(self, size: int) -> None:
        self._usual_bytes = (7 * (self._usual_bytes or size) + size) / 8
        self._changed.set()

    def release(self) -> None:
        self._open -= 1
        self._changed.set()

    @property
    def _room(self) -> int:
        fitting = int(MOST_BYTES / self._usual_bytes) if self._usual_bytes else 0
        return min(MOST_UPLOADS, max(LEAST_UPLOADS, fitting))
