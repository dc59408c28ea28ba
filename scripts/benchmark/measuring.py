"""The cost of one process."""

import heapq
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

HARNESS = (sys.executable, "-m", "coherence_eval")
REPEATS = 3

# A child's peak memory starts at its parent's, so a bare interpreter stands between this process and the measured one.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.monotonic()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, time.monotonic() - started)
sys.exit(status != 0)
"""


@dataclass(frozen=True, order=True)
class Cost:
    cpu: float
    megabytes: float
    wall: float


def measure(*command: object, **variables: str) -> Cost:
    # An installed package has its bytecode cached.
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile() as log:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, stdout=subprocess.PIPE, stderr=log, env=environment)
        if done.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-3000:]}")
    cpu, peak, wall = map(float, done.stdout.split())
    return Cost(cpu, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, wall)


def ideal_schedule(durations: Iterable[float], slots: int) -> float:
    """When the last reply ends if each request, in this order, starts the instant a slot is free."""
    free = [0.0] * slots
    for duration in durations:
        heapq.heapreplace(free, free[0] + duration)
    return max(free)
