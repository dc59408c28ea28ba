"""A lock between processes that also holds on shared file systems without `flock`.

A process makes its claim and then looks for others', so of two that try at once at least one sees the other. Those that
have `flock` take it first, and make a claim too, because nodes may mount one folder in different ways.

filelock's own fallback covers only ENOSYS, and takes the empty file that an earlier `flock` left for a live holder.
"""

import errno
import os
import random
import shlex
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from coherence_eval.console import say
from coherence_eval.problems import UsageError
from coherence_eval.store.claim import Claim

_KERNEL_ENOTSUPP = 524  # Some network file systems pass it on, and Python has no name for it.
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, _KERNEL_ENOTSUPP}
_TRYING_SECONDS = 1
"""A claim that lasts longer holds the lock, and is not just trying for it."""
_TURN_SECONDS = 15


class Lock:
    def __init__(self, path: Path) -> None:
        self._path, self._has_flock = path, False
        self._flock = FileLock(path, thread_local=False, fallback_to_soft=False)
        self._withdraw: Callable[[], object] = lambda: None

    def acquire(self, guarded: Path, remedy: str = "wait for it, or use another --tag") -> None:
        """Take it, or refuse to write `guarded`."""
        try:
            self._take_flock(blocking=False)
        except Timeout:
            raise UsageError(f"another process is writing {guarded}: {remedy}") from None
        if holder := self._claim(_TRYING_SECONDS):
            self.release()
            raise UsageError(
                f"another process is writing {guarded}, or was killed (process {holder.pid} on {holder.host}): "
                f"{remedy}. If it is no longer running, delete its lock and run again: "
                + shlex.join(["rm", *map(str, holder.of_its_process())])
            )

    @contextmanager
    def held(self, guarded: Path, remedy: str) -> Iterator[None]:
        self.acquire(guarded, remedy)
        try:
            yield
        finally:
            self.release()

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """For short work that can be done again: a claim that outlasts any such work is taken for a killed job's."""
        try:
            self._take_flock(blocking=True)
            while holder := self._claim(_TURN_SECONDS):
                say(f"Removing {holder.path}, which has blocked this process for {_TURN_SECONDS} seconds.")
                holder.path.unlink(missing_ok=True)
            yield
        finally:
            self.release()

    def release(self) -> None:
        try:
            self._withdraw()
        finally:
            self._flock.release()

    def _take_flock(self, *, blocking: bool) -> None:
        try:
            self._flock.acquire(blocking=blocking)
            self._has_flock = True
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                raise

    def _claim(self, patience: float) -> Claim | None:
        """None once the lock is ours, or else a claim that stood in the way for `patience` seconds."""
        first_seen: dict[Claim, float] = {}
        while True:
            own = Claim.new_path(self._path, has_flock=self._has_flock)
            # Like a flock, it also goes when its lock is dropped without a release.
            self._withdraw = weakref.finalize(self, _withdraw, own, os.getpid())
            try:
                own.touch()
            except OSError:
                if not self._has_flock:
                    raise
            if not (rivals := list(self._rivals(own))):
                return None
            self._withdraw()
            now = time.monotonic()
            for rival in rivals:
                if now - first_seen.setdefault(rival, now) >= patience:
                    return rival
            time.sleep(random.SystemRandom().uniform(0.01, 0.2))

    def _rivals(self, own: Path) -> Iterator[Claim]:
        for claim in map(Claim.at, self._path.parent.iterdir()):
            if claim is None or claim.of != self._path.stem or claim.path == own:
                continue
            if claim.is_dead or (claim.has_flock and self._has_flock):
                with suppress(OSError):
                    claim.path.unlink()
            else:
                yield claim


def _withdraw(claim: Path, pid: int) -> None:
    if os.getpid() == pid:  # A forked child must not give up its parent's claim.
        with suppress(OSError):
            claim.unlink()
