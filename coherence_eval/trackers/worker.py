"""Logging from a process of its own.

The libraries print, prompt, set signal handlers, retry for minutes and wait at exit. In here, none of that reaches the
user's process, and a tracker that hangs can be ended.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

from coherence_eval.problems import UsageError, needs_extra
from coherence_eval.store.lock import Lock
from coherence_eval.trackers.entry import Entry
from coherence_eval.trackers.failures import reason, without_secrets
from coherence_eval.trackers.registry import backend

DEADLINE_SECONDS = 60


def log_in_worker(tracker: str, entry: Entry, **options: str) -> str:
    """Calls the tracker's `log` with these, and returns what that does."""
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # Without a terminal, nothing can prompt for a key.
    ) as process:
        try:
            report, _ = process.communicate(json.dumps([tracker, asdict(entry), options]).encode(), DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            raise UsageError(f"it did not finish in {DEADLINE_SECONDS} seconds") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if not report:
        raise UsageError(f"its process ended with code {process.returncode}")
    outcome = json.loads(report)
    if "error" in outcome:
        raise UsageError(outcome["error"])
    return str(outcome["place"])


def main() -> None:
    tracker, fields, options = json.load(sys.stdin)
    with open(os.dup(1), "w") as report:
        os.dup2(2, 1)
        try:
            outcome = {"place": without_secrets(_log(tracker, Entry(**fields), options))}
        except BaseException as error:
            outcome = {"error": reason(error)}
        json.dump(outcome, report)


def _log(tracker: str, entry: Entry, options: dict[str, str]) -> str:
    with needs_extra(tracker), ExitStack() as stack:
        module = backend(tracker)
        # Checkpoints that finish together would each create the run. Results may be in a read-only folder.
        with suppress(OSError):
            stack.enter_context(Lock(Path(entry.output_dir, ".tracker.lock")).in_turn())
        return str(module.log(entry, **options))
