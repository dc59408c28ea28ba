"""Telling that files are unchanged without reading them."""

import os
import threading
import time
from collections.abc import Iterable, Iterator

from coherence_eval.data.spool import Spool
from coherence_eval.problems import UsageError

_SECOND = 10**9
_CHUNK = 2**16


class FileStates:
    """The files that were read, and one digest of the states that they had just before. Any thread may add to it."""

    def __init__(self) -> None:
        self._spool, self._latest, self._lock = Spool(), bytearray(), threading.Lock()
        self.digest, self.is_reliable = 0, True

    def stat(self, path: str) -> os.stat_result:
        """`os.stat`, which also notes the file, or its absence."""
        status = None
        try:
            status = os.stat(path)
            return status
        finally:
            self._note(path, status)

    def listing(self) -> Iterator[bytes]:
        """The paths, each ended by a zero byte."""
        yield from (self._spool.read(offset, _CHUNK) for offset in range(0, self._spool.size, _CHUNK))
        yield bytes(self._latest)

    def _note(self, path: str, status: os.stat_result | None) -> None:
        with self._lock:
            self.digest = _extended(self.digest, status)
            self.is_reliable &= not (status and _could_change_unseen(status))
            self._latest += os.fsencode(path) + b"\0"
            if len(self._latest) > _CHUNK:
                try:
                    self._spool.add(bytes(self._latest))
                except UsageError:
                    self.is_reliable = False  # A full temporary folder must not stop a run for the sake of a cache.
                self._latest.clear()


def digest_of(paths: Iterable[bytes | os.PathLike[str]]) -> int:
    """What `FileStates.digest` would be for these files now."""
    digest = 0
    for path in paths:
        try:
            digest = _extended(digest, os.stat(path))
        except OSError:
            digest = _extended(digest, None)
    return digest


def _extended(digest: int, status: os.stat_result | None) -> int:
    """No program can set a file's ctime back. Python hashes integers alike in every process."""
    if status is None:
        return hash((digest,))
    return hash((digest, status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def _could_change_unseen(status: os.stat_result) -> bool:
    """A second change within one tick of the file system's clock would leave the same times."""
    tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return abs(time.time_ns() - status.st_ctime_ns) < tick
