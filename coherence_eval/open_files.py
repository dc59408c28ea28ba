"""The limit on open files, which is often below the concurrency that users ask for."""

import os
import resource
from contextlib import suppress

_PLENTY = 10_240
# For the threads that read pictures, for name lookups and for imports.
_KEPT_FREE = 48


def raise_limit(wanted: int = 0) -> int:
    """As far as the system allows. Returns the limit that holds now."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted += _PLENTY
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(hard, wanted), hard))
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return wanted if soft < 0 else soft


def room_for(connections: int) -> int:
    """How many of these connections can be open at once."""
    return max(1, min(connections, raise_limit(connections) - len(os.listdir("/dev/fd")) - _KEPT_FREE))
