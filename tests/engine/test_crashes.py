"""Kills, signals, a second writer and a full disk, on real processes."""

import os
import random
import re
import resource
import shutil
import signal
import sys
import threading
from collections import Counter
from itertools import count, cycle
from pathlib import Path

import pytest

from tests.support.data import DOMAINS, item_of, make_dataset, read_json, read_lines, records_in
from tests.support.processes import finished, spawn, wait_until
from tests.support.server import DROP, Response, completion, error

FILE = Path("results/m/cooking_api_eval.jsonl")


@pytest.fixture
def stuck(server, oracle, data):
    """A run with two items answered and one waiting for its reply."""
    release = threading.Event()
    server.respond = lambda seen: (item_of(seen) != "cooking-0" or release.wait()) and oracle(seen)
    # The tests themselves may run under nohup.
    process = spawn("run", data, "--model", "api:m", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    wait_until(lambda: FILE.exists() and FILE.read_bytes().count(b"\n") == 2 and len(server.seen) == 3)
    server.respond = oracle
    yield process
    process.kill()
    process.communicate()
    release.set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_without_waiting_and_leaves_a_true_summary(stuck, run, server, number):
    stuck.send_signal(number)
    code, _, err = finished(stuck, timeout=60)
    assert (code, "Traceback" in err) == (130, False)
    summary = read_json("results/m/summary.json")
    assert (summary["complete"], summary["statuses"]) == (False, {"ok": 2, "missing": 1})
    assert (run().code, len(server.seen)) == (0, 4)


def test_a_second_process_is_refused_and_a_kill_loses_only_the_request_in_flight(stuck, run, cli, server):
    second = run()
    assert second.code == 2
    assert "another process" in second.err
    stuck.kill()
    stuck.wait()
    assert "m is incomplete: 1 missing" in cli("stats", "results").out
    assert (run().code, len(server.seen)) == (0, 4)


def interrupting(step):
    """Raises what a signal raises, after so many of the calls that change or open a file."""
    steps = count(1)

    def profile(frame, event, function):
        changes = event == "c_return" and function.__name__ in ("write", "writelines", "replace", "unlink", "open")
        callers = frame.f_code.co_filename + frame.f_back.f_code.co_filename
        if changes and re.search(r"coherence_eval/(store|engine|files)", callers) and next(steps) == step:
            raise KeyboardInterrupt

    return profile


@pytest.mark.parametrize("change", ["torn line", "renamed file"])
@pytest.mark.slow
def test_a_signal_at_any_step_of_a_resume_loses_nothing(cli, run, server, data, change):
    run()
    expected, lines = read_lines(FILE), FILE.read_bytes().splitlines(keepends=True)
    FILE.write_bytes(b"".join([lines[2], *lines, lines[0][:50]]))
    if change == "renamed file":
        (data / "jsonl/cooking.jsonl").rename(data / "jsonl/kitchen.jsonl")
    shutil.copytree("results", "stored")
    for step in count(1):
        sys.setprofile(interrupting(step))
        try:
            code = run().code
        finally:
            sys.setprofile(None)
        assert (run().code, len(server.seen), records_in("results")) == (0, 3, expected), step
        assert read_json("results/m/summary.json")["input_tokens"] == 300, step
        if code != 130:
            break
        shutil.rmtree("results")
        shutil.copytree("stored", "results")
    assert step > 10


def test_a_run_whose_console_has_gone_stores_its_replies_and_ends(server, oracle, data):
    gone = threading.Event()
    server.respond = lambda seen: gone.wait() and oracle(seen)
    process = spawn("run", data, "--model", "api:m")
    wait_until(lambda: server.seen)
    process.stdout.close()
    process.stderr.close()
    gone.set()
    assert process.wait(60) == 0
    assert (read_json("results/m/summary.json")["statuses"], len(server.seen)) == ({"ok": 3}, 3)


def test_a_run_that_starts_without_standard_streams_is_complete(server, oracle, data):
    process = spawn("run", data, "--model", "api:m", preexec_fn=lambda: os.closerange(0, 3))
    assert (finished(process)[0], len(read_lines(FILE))) == (0, 3)


@pytest.mark.parametrize("hard", [100, 1000])
def test_a_low_limit_on_open_files_costs_no_reply(server, tmp_path, hard):
    data, all_open = make_dataset(tmp_path / "d", 150, pictures=1), threading.Event()

    def when_all_are_open(seen):
        if len(server.seen) >= (150 if hard > 150 else 20):
            all_open.set()
        return "[0]" if all_open.wait(60) else error(401, "too few requests at once")

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, hard))

    server.respond = when_all_are_open
    code, _, err = finished(spawn("run", data, "--model", "api:m", "--concurrency", 512, preexec_fn=limit))
    assert (code, len(server.seen), "ulimit -n" in err) == (0, 150, hard < 150), err


def test_a_full_disk_stops_the_spending_and_leaves_a_valid_file(cli, server, tmp_path):
    arguments = ("run", make_dataset(tmp_path / "d", 60), "--model", "api:m", "--concurrency", 2)
    server.respond = lambda seen: "[0, 1, 2]"
    code, _, err = finished(
        spawn(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    )
    assert (code, "Traceback" in err) == (1, False)
    assert "free some space" in err
    assert 5 < len(read_lines(FILE)) <= len(server.seen) <= len(read_lines(FILE)) + 5
    assert cli(*arguments).code == 0
    assert len(server.seen) <= 62


FAULTS = [
    error(429, "slow down", {"Retry-After": "0"}),
    error(500, "oops"),
    error(200, "overloaded", code=503),
    Response(b"<html>bad gateway</html>", 502),
    Response(b'{"choices": [{"mess'),
    Response({"choices": []}),
    DROP,
]


def test_chaos_ends_with_the_records_of_a_clean_run(cli, server, tmp_path):
    """CHAOS_ITEMS=600 CHAOS_KILLS=10 is the full run."""
    items, kills = int(os.environ.get("CHAOS_ITEMS", 80)), int(os.environ.get("CHAOS_KILLS", 4))
    data, slots = make_dataset(tmp_path / "d", items // 4, DOMAINS), 8
    arguments = ("run", data, "--model", "api:m", "--reasks", 2, "--concurrency", slots)
    dice, paid = random.Random(0), []

    def answer(seen):
        own = random.Random(seen.body["seed"])
        return completion("Unsure." if own.random() < 0.2 else str(own.sample(range(3), 3)))

    def unreliable(seen):
        if dice.random() < 0.3:
            return dice.choice(FAULTS)
        paid.append(seen.body["seed"])
        return answer(seen)

    def stored_seeds():
        lines = [
            line for path in Path("chaos").rglob("*.jsonl*") for line in path.read_bytes().splitlines(keepends=True)
        ]
        text = b"".join(line for line in lines if line.endswith(b"\n"))
        return {seed for seed in paid if b'"seed": %d}' % seed in text}

    server.respond = unreliable
    moments = sorted(random.Random(1).sample(range(1, items * 3 // 4), kills))
    for moment, blow in zip(moments, cycle([signal.SIGKILL, signal.SIGTERM, "cap", signal.SIGKILL]), strict=False):
        safe, start = stored_seeds(), len(paid)
        if blow == "cap":
            capped = cli(*arguments, "--output-dir", "chaos", "--max-total-tokens", 110 * (len(safe) + 5))
            assert (capped.code, len(paid) - start) == (1, 5)
        else:
            process = spawn(*arguments, "--output-dir", "chaos")
            wait_until(lambda: len(paid) > max(moment, start))  # noqa: B023
            process.send_signal(blow)
            assert finished(process)[0] == (130 if blow == signal.SIGTERM else -blow)
            wait_until(lambda: not server.connections)
        assert not safe & set(paid[start:])
        assert safe <= stored_seeds()
        assert len(set(paid[start:]) - stored_seeds()) <= slots
        file = dice.choice(sorted((data / "jsonl").iterdir()))
        file.rename(file.with_stem(f"{file.stem}-{moment}"))
    assert cli(*arguments, "--output-dir", "chaos").code == 0
    server.respond = answer
    assert cli(*arguments, "--output-dir", "clean").code == 0

    def timeless(folder):
        return [r | {"attempts": [a | {"seconds": 0} for a in r["attempts"]]} for r in records_in(folder)]

    assert timeless("chaos") == timeless("clean")
    assert read_json("chaos/m/summary.json") == read_json("clean/m/summary.json")
    twice = sum(count - 1 for count in Counter(paid).values())
    print(f"{len(set(paid))} replies, {kills} kills, {twice} paid twice")
    assert twice <= kills * slots
