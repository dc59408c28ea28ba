"""What every entry point shares: exit codes, one-line errors, signals, and a console that cannot crash."""

import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from coherence_eval.problems import RunStopped, UsageError, printable

COMPLETE, INCOMPLETE, BAD_USAGE, INTERRUPTED = 0, 1, 2, 130


def guarded(command: Callable[[], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Output that goes to a file is UTF-8 like every other file.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # A shell starts background jobs with SIGINT ignored, and Slurm pre-empts with SIGTERM.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    _allow_many_connections()
    try:
        code = command()
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return _say("Interrupted. What was answered is kept: run the same command to resume.", INTERRUPTED)
    except UsageError as error:
        return _say(f"error: {error}", BAD_USAGE)
    except RunStopped as error:
        return _say(f"stopped: {error}", INCOMPLETE)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return INCOMPLETE
    except OSError as error:
        return _say(
            f"error: {error.filename or 'a file'}: {error.strerror or error}: check the path and the disk", BAD_USAGE
        )


def _say(message: str, code: int) -> int:
    print(printable(message), file=sys.stderr)
    return code


def _allow_many_connections() -> None:
    """The usual limit of 256 or 1,024 open files is below the concurrency that users ask for."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 10_240:
            resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if hard < 0 else min(hard, 10_240), hard))
