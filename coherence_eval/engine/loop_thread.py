"""An event loop on a thread of its own, so that a signal never lands inside a write and a notebook's is no obstacle."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

interrupted = threading.Event()
"""Passes a signal, which only the main thread gets, on to a suite's other threads."""


def picture_threads() -> ThreadPoolExecutor:
    # Picture work is CPU-bound; more threads only add memory.
    return ThreadPoolExecutor(min(16, (os.cpu_count() or 1) + 1))


def run_in_thread(work: Coroutine[Any, Any, None], meanwhile: Callable[[], None]) -> None:
    """`meanwhile` runs on the caller's thread, where a console that blocks cannot hold up a reply."""
    if interrupted.is_set():
        work.close()
        raise KeyboardInterrupt
    loop = asyncio.new_event_loop()
    loop.set_default_executor(picture_threads())
    task = loop.create_task(work)

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):
            loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            finished = thread.submit(drive)
            while not wait([finished], timeout=0.2).done:
                if interrupted.is_set():
                    raise KeyboardInterrupt
                meanwhile()
        except BaseException:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
            raise
    finished.result()
