"""Concurrency, rate limits and caps on spending."""

import threading
import time

import pytest

from tests.support.data import make_dataset, read_json
from tests.support.server import completion, error

ANSWER = "[0]"


class Gate:
    """Admits so many requests at a time, and refuses the rest."""

    def __init__(self, admits, lifts_after=None):
        self.admits, self.lifts_after, self.lock = admits, lifts_after, threading.Lock()
        self.inside = self.answered = self.refused = self.most = 0

    def __call__(self, seen):
        with self.lock:
            lifted = self.lifts_after is not None and self.answered >= self.lifts_after
            if self.inside >= self.admits and not lifted:
                self.refused += 1
                return error(429, "too many requests")
            self.inside += 1
            self.most = max(self.most, self.inside)
        time.sleep(1 if lifted else 0.1)
        with self.lock:
            self.inside -= 1
            self.answered += 1
        return ANSWER


@pytest.fixture
def run_many(cli, server, tmp_path):
    return lambda items, *flags: cli("run", make_dataset(tmp_path / "d", items, pictures=1), "--model", "api:m", *flags)


def test_against_a_server_that_admits_8_under_a_third_of_requests_are_refused(run_many, server):
    server.respond = gate = Gate(8)
    assert run_many(200, "--concurrency", 64).code == 0
    assert (gate.answered, gate.most) == (200, 8)
    assert 0 < gate.refused < len(server.seen) / 3


def test_concurrency_recovers_when_the_limit_lifts_but_stays_under_the_ceiling(run_many, server):
    server.respond = gate = Gate(8, lifts_after=60)
    assert run_many(300, "--concurrency", 64).code == 0
    assert gate.refused > 0
    assert 48 <= gate.most <= 64


def test_requests_per_minute_spaces_the_requests(run_many, server):
    server.respond, started = lambda seen: ANSWER, time.monotonic()
    run_many(11, "--requests-per-minute", 300)
    assert time.monotonic() - started >= 2


@pytest.mark.parametrize("status", [400, 503])
def test_a_dead_endpoint_stops_the_run_instead_of_failing_every_item(run_many, server, status):
    server.respond = lambda seen: error(status, "down")
    result = run_many(100, "--concurrency", 4, "--retry-seconds", 0)
    assert result.code == 1
    assert "every request is failing" in result.err
    assert len(server.seen) < 30


@pytest.mark.parametrize(
    ("cap", "first", "second"), [("--max-total-tokens", 1100, 2200), ("--max-cost", 0.0021, 0.0041)]
)
def test_a_cap_counts_requests_in_flight_and_earlier_spending(run_many, server, cap, first, second):
    server.respond = lambda seen: time.sleep(0.02) or completion(ANSWER, usage=(100, 10))
    flags = ("--input-price", 1, "--output-price", 10, "--max-tokens", 10)
    for amount, paid in ((first, 10), (first, 10), (second, 20)):
        result = run_many(30, *flags, cap, amount)
        assert (result.code, len(server.seen)) == (1, paid)
        assert f"{cap} {amount} is reached" in result.err
    assert run_many(30, *flags).code == 0
    summary = read_json("results/m/summary.json")
    assert (summary["input_tokens"], summary["output_tokens"], summary["cost"]) == (3000, 300, pytest.approx(0.006))


def test_a_cap_that_cannot_be_enforced_says_so(run_many, server):
    server.respond = lambda seen: completion(ANSWER, usage=None)
    unpriced = run_many(5, "--max-cost", 1)
    assert (unpriced.code, server.seen) == (2, [])
    assert "--input-price" in unpriced.err
    unmetered = run_many(5, "--max-total-tokens", 10**6)
    assert (unmetered.code, len(server.seen)) == (1, 1)
    assert "reports no usage" in unmetered.err
    assert read_json("results/m/summary.json")["statuses"] == {"missing": 4, "ok": 1}
