"""Kills, signals, a second writer and a full disk, on real processes."""

import os
import random
import resource
import signal
import threading
from collections import Counter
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
    process = spawn("run", data, "--model", "api:m")
    wait_until(lambda: FILE.exists() and FILE.read_bytes().count(b"\n") == 2 and len(server.seen) == 3)
    server.respond = oracle
    yield process
    process.kill()
    process.communicate()
    release.set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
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
    items, kills = int(os.environ.get("CHAOS_ITEMS", 80)), int(os.environ.get("CHAOS_KILLS", 3))
    data, slots = make_dataset(tmp_path / "d", items // 4, DOMAINS), 8
    arguments = ("run", data, "--model", "api:m", "--reasks", 2, "--concurrency", slots)
    dice, sold = random.Random(0), []

    def answer(seen):
        own = random.Random(seen.body["seed"])
        return completion("Unsure." if own.random() < 0.2 else str(own.sample(range(3), 3)))

    def unreliable(seen):
        if dice.random() < 0.3:
            return dice.choice(FAULTS)
        sold.append(seen.body["seed"])
        return answer(seen)

    def stored_seeds():
        lines = [
            line for path in Path("chaos").rglob("*.jsonl*") for line in path.read_bytes().splitlines(keepends=True)
        ]
        text = b"".join(line for line in lines if line.endswith(b"\n"))
        return {seed for seed in sold if b'"seed": %d}' % seed in text}

    server.respond = answer
    assert cli(*arguments, "--output-dir", "clean").code == 0
    server.respond = unreliable
    for moment in sorted(random.Random(1).sample(range(1, items), kills)):
        safe, start = stored_seeds(), len(sold)
        process = spawn(*arguments, "--output-dir", "chaos")
        wait_until(lambda: len(sold) > max(moment, start))  # noqa: B023
        process.kill()
        assert finished(process)[0] == -signal.SIGKILL
        assert not safe & set(sold[start:])
        assert safe <= stored_seeds()
        assert len(set(sold[start:]) - stored_seeds()) <= slots
    assert cli(*arguments, "--output-dir", "chaos").code == 0

    def timeless(folder):
        return [r | {"attempts": [a | {"seconds": 0} for a in r["attempts"]]} for r in records_in(folder)]

    assert timeless("chaos") == timeless("clean")
    assert read_json("chaos/m/summary.json") == read_json("clean/m/summary.json")
    twice = sum(count - 1 for count in Counter(sold).values())
    print(f"{len(set(sold))} replies, {kills} kills, {twice} paid twice")
    assert twice <= kills * slots
