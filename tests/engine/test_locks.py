"""File systems without flock: real processes in which it fails, on nodes of different names, and real kills."""

import errno
import fcntl
import gc
import os
import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from coherence_eval.problems import UsageError
from coherence_eval.store import lock
from tests.support.data import DOMAINS, ROOT, make_dataset, read_json
from tests.support.processes import finished, spawn, wait_until

SITECUSTOMIZE = """
import fcntl, os, socket

def flock(*_):
    raise OSError(number, os.strerror(number))

if number := int(os.environ["FLOCK_ERROR"]):
    fcntl.flock = flock
socket.gethostname = lambda: os.environ["NODE"]
"""
HOLD = """
import pathlib, sys
from coherence_eval.store.lock import Lock

with Lock(pathlib.Path(sys.argv[1])).in_turn():
    print("held", flush=True)
    sys.stdin.read()
"""
COUNT = """
import pathlib, sys
from coherence_eval.store.lock import Lock

print("ready", flush=True)
sys.stdin.read()
for _ in range(50):
    with Lock(pathlib.Path(".count.lock")).in_turn():
        count = pathlib.Path("count")
        count.write_text(str(int(count.read_text()) + 1))
"""


@pytest.fixture
def python_on(tmp_path):
    """Starts a command or a program on a node. With error 0, that node has flock."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(SITECUSTOMIZE)
    started = []

    def start(node, error, *arguments):
        variables = {"PYTHONPATH": f"{tmp_path / 'site'}:{ROOT}", "NODE": node, "FLOCK_ERROR": str(error)}
        options = {"env": os.environ | variables, "stdin": subprocess.PIPE}
        if arguments[0] == "-c":
            started.append(subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, **options))
        else:
            started.append(spawn(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def become(monkeypatch):
    """Makes this process one on a node."""

    def change(node, error):
        def flock(*_):
            raise OSError(error, os.strerror(error))

        monkeypatch.setattr(socket, "gethostname", lambda: node)
        if error:
            monkeypatch.setattr(fcntl, "flock", flock)

    return change


@pytest.fixture
def job(python_on, server, tmp_path):
    """Starts a run of two data files. If stuck, one of its four items is left waiting for its reply."""
    data, release = make_dataset(tmp_path / "d", 2, DOMAINS[:2]), threading.Event()
    server.respond = lambda seen: (len(server.seen) != 4 or release.wait()) and "[0, 1, 2]"

    def start(node, error, stuck=False):
        process = python_on(node, error, "run", data, "--model", "api:m", "--concurrency", 1)
        if not stuck:
            return finished(process)
        wait_until(lambda: len(server.seen) == 4 or process.poll() is not None)
        assert process.poll() is None, finished(process)
        return process

    yield start
    release.set()


def claims():
    return sorted(Path("results").absolute().rglob("*@*.lock"))


def test_a_second_writer_is_refused_and_the_same_node_resumes_after_a_kill(job, server):
    first = job("a", errno.ENOLCK, stuck=True)
    for node in "ab":
        code, _, err = job(node, errno.ENOLCK)
        assert (code, "another process is writing" in err, len(server.seen)) == (2, True, 4), err
    first.kill()
    first.wait()
    assert (job("a", errno.ENOLCK)[0], len(server.seen), claims()) == (0, 5, [])
    assert read_json("results/m/summary.json")["statuses"] == {"ok": 4}


def test_a_job_requeued_on_another_node_is_told_every_file_to_delete_at_once(job, server):
    first = job("a", errno.ENOSYS, stuck=True)
    first.kill()
    first.wait()
    code, _, err = job("b", errno.ENOSYS)
    assert (code, err.count("\n"), f"process {first.pid} on a" in err) == (2, 1, True), err
    program, *named = shlex.split(err.rpartition("run again: ")[2])
    assert (program, len(named), sorted(map(Path, named))) == ("rm", 2, claims())
    for name in named:
        os.unlink(name)
    assert (job("b", errno.ENOSYS)[0], len(server.seen), claims()) == (0, 5, [])


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL, 524])
def test_the_empty_lock_files_of_an_earlier_run_do_not_block(run, become, error):
    Path("results/m").mkdir(parents=True)
    for name in (".cooking_api_eval.jsonl.lock", ".summary.lock"):
        Path("results/m", name).touch()
    become("a", error)
    assert (run().code, read_json("results/m/summary.json")["complete"], claims()) == (0, True, [])


@pytest.mark.parametrize("errors", [(0, errno.ENOLCK), (errno.ENOSYS, 0)])
def test_nodes_with_and_without_flock_refuse_each_other(python_on, become, errors):
    assert python_on("a", errors[0], "-c", HOLD, ".x.lock").stdout.readline() == b"held\n"
    become("b", errors[1])
    with pytest.raises(UsageError, match="another process is writing x"):
        lock.Lock(Path(".x.lock")).acquire(Path("x"))


@pytest.mark.parametrize("error", [0, errno.ENOLCK])
def test_a_job_killed_on_another_node_while_it_wrote_the_summary_blocks_nothing(
    run, python_on, become, monkeypatch, error
):
    Path("results/m").mkdir(parents=True)
    holder = python_on("a", error, "-c", HOLD, "results/m/.summary.lock")
    assert holder.stdout.readline() == b"held\n"
    holder.kill()
    holder.wait()
    become("b", error)
    monkeypatch.setattr(lock, "_TURN_SECONDS", 0.1)
    result = run()
    assert (result.code, "Removing" in result.err, claims()) == (0, bool(error), [])
    assert read_json("results/m/summary.json")["complete"]


def test_processes_that_try_at_once_take_turns(python_on):
    Path("count").write_text("0")
    processes = [python_on(node, errno.ENOSYS, "-c", COUNT) for node in "aab"]
    assert [process.stdout.readline() for process in processes] == [b"ready\n"] * 3
    for process in processes:
        process.stdin.close()
    assert ([process.wait(120) for process in processes], Path("count").read_text()) == ([0, 0, 0], "150")


def test_a_lock_that_is_dropped_without_a_release_is_free(become):
    become("a", errno.ENOSYS)
    held = lock.Lock(Path(".x.lock"))
    held.acquire(Path("x"))
    assert len(list(Path().glob(".x@*"))) == 1
    del held
    gc.collect()
    assert not list(Path().glob(".x@*"))
