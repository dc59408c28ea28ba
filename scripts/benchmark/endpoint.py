"""A loopback API in a process of its own.

The path sets its delay: /0/v1, /3/v1, or /tail/v1 for a long tail. /stream/v1 answers at once, an event a token.
"""

import asyncio
import json
import math
import random
import socket
import sys
import time

from aiohttp import web

TAIL_MEAN_SECONDS = 5
TAIL_SIGMA = 0.8

_REPLY = {
    "id": "x",
    "object": "chat.completion",
    "created": 0,
    "model": "m",
    "choices": [
        {
            "index": 0,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": "Thinking. " * 100 + "\n[0, 1, 2]"},
        }
    ],
    "usage": {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200},
}
_CHUNK = {"id": "x", "object": "chat.completion.chunk", "created": 0, "model": "m"}
_TOKENS = [*["Thinking", ". "] * 100, "\n[0, 1, 2]"]
_CHUNKS: list[dict[str, object]] = [{"choices": [{"index": 0, "delta": {"content": token}}]} for token in _TOKENS]
_CHUNKS += [
    {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    {"choices": [], "usage": _REPLY["usage"]},
]
_EVENTS = [f"data: {data}\n\n".encode() for data in (*(json.dumps(_CHUNK | chunk) for chunk in _CHUNKS), "[DONE]")]


class Endpoint:
    def __init__(self) -> None:
        self._random = random.Random(0)
        self._requests: list[tuple[float, float, int]] = []

    async def complete(self, request: web.Request) -> web.StreamResponse:
        size = 0
        async for chunk in request.content.iter_any():
            size += len(chunk)
        if request.match_info["delay"] == "stream":
            return await self._stream(request, size)
        tail = self._random.lognormvariate(math.log(TAIL_MEAN_SECONDS) - TAIL_SIGMA**2 / 2, TAIL_SIGMA)
        delay = tail if request.match_info["delay"] == "tail" else float(request.match_info["delay"])
        self._requests.append((time.monotonic(), delay, size))
        await asyncio.sleep(delay)
        return web.json_response(_REPLY)

    async def _stream(self, request: web.Request, size: int) -> web.StreamResponse:
        self._requests.append((time.monotonic(), 0, size))
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in _EVENTS:
            await response.write(event)
        return response

    async def drain(self, _: web.Request) -> web.Response:
        """The arrival, delay and size of each request since the last call."""
        requests, self._requests, self._random = self._requests, [], random.Random(0)
        return web.json_response(requests)


if __name__ == "__main__":
    endpoint, app = Endpoint(), web.Application()
    app.add_routes([web.post("/{delay}/v1/chat/completions", endpoint.complete), web.get("/log", endpoint.drain)])
    web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])), backlog=2048, print=None)
