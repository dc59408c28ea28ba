"""A bound on the pixels that threads hold decoded at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class PixelGate:
    """Ordinary pictures pass together, and one above the bound passes alone."""

    def __init__(self, most_pixels: int) -> None:
        self._most, self._held = most_pixels, 0
        self._queue, self._freed = threading.Lock(), threading.Condition()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        with self._queue, self._freed:
            self._freed.wait_for(lambda: not self._held or self._held + pixels <= self._most)
            self._held += pixels
        try:
            yield
        finally:
            with self._freed:
                self._held -= pixels
                self._freed.notify()
