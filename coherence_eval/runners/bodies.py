"""A request's body on its way out, and a response's on its way in."""

import json
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2

Listener = Callable[[Any], bool]
"""Takes each event of a stream, and says whether it was the last."""


async def receive(response: httpx2.Response, listen: Listener) -> bytes | None:
    """By what came and not by what was asked for: some servers always stream, and some never do."""
    try:
        if "text/event-stream" not in response.headers.get("content-type", "").lower():
            content = await response.aread()
            if not content.lstrip().startswith((b"data:", b"event:", b":")):
                return content
            response.headers["content-type"] = "text/event-stream"
        async for event in httpx2.EventSource(response, max_event_size=None):
            data = event.data.strip()
            if data and event.event != "ping":
                said: Any = data if data == "[DONE]" else json.loads(data)
                if listen({"error": said} | said if event.event == "error" else said):
                    break
        return None
    finally:
        await response.aclose()


class Upload:
    """A request body that lets go of each chunk once it is sent."""

    def __init__(self, on_finish: Callable[[], None], is_form: bool = False) -> None:
        self.is_form = is_form
        """Its first chunk is then the form's fields as JSON, and each other one is a picture's file."""
        self.chunks: deque[bytes] = deque()
        self._on_finish: Callable[[], None] | None = on_finish

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Length": str(sum(map(len, self.chunks))), "Content-Type": "application/json"}

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self.chunks:
            yield self.chunks.popleft()
        self.finish()

    def finish(self) -> None:
        self.chunks.clear()
        if self._on_finish:
            self._on_finish()
            self._on_finish = None
