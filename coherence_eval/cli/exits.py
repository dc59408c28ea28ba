"""What every entry point shares: exit codes, one-line errors, signals, and a console that cannot crash."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from coherence_eval import open_files
from coherence_eval.console import Console, say
from coherence_eval.problems import FunctionFailed, RunStopped, UsageError, file_trouble

COMPLETE, INCOMPLETE, BAD_USAGE, WORSE, INTERRUPTED = 0, 1, 2, 3, 130


def guarded(command: Callable[[], int]) -> int:
    _prepare_streams()
    # A shell starts background jobs with SIGINT ignored, and Slurm pre-empts with SIGTERM.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # Under nohup it stays ignored.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    open_files.raise_limit()
    # By default the collector runs after every 700 new objects, which takes up to a fifth of a command's time.
    gc.set_threshold(50_000)
    try:
        code = command()
        with suppress(BrokenPipeError):
            sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return _say("Interrupted. The replies so far are saved: run the same command to resume.", INTERRUPTED)
    except UsageError as error:
        return _say(f"error: {error}", BAD_USAGE)
    except RunStopped as error:
        return _say(f"stopped: {error}", INCOMPLETE)
    except FunctionFailed as failed:
        Console().write("".join(traceback.format_exception(failed.error)))
        return _say("stopped: your function failed. The replies so far are saved: run again to resume.", INCOMPLETE)
    except BrokenPipeError:
        return INCOMPLETE
    except OSError as error:
        return _say(f"error: {file_trouble(error)}", BAD_USAGE)
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        return _say(f"error: this locale ({error.encoding}) cannot encode a file's name: set PYTHONUTF8=1", BAD_USAGE)
    finally:
        _drop_what_cannot_be_written()


def _say(message: str, code: int) -> int:
    say(message)
    return code


def _prepare_streams() -> None:
    # A standard stream that was closed would lend its number to a result file, and a library's log would land there.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            # Output that goes to a file is UTF-8 like every other file.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _drop_what_cannot_be_written() -> None:
    """Otherwise Python tries again as it exits, and replaces our exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
