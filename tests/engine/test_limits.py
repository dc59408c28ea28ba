"""Concurrency, rate limits and caps on spending."""

import asyncio
import random
from itertools import pairwise

import pytest
from PIL import Image

from tests.support.data import make_dataset, read_json, read_lines, write_lines
from tests.support.server import completion, error
from tests.support.simulation import FakeClockLoop, SimulatedProvider


@pytest.fixture
def run_many(cli, server, tmp_path):
    return lambda items, *flags: cli("run", make_dataset(tmp_path / "d", items, pictures=1), "--model", "api:m", *flags)


@pytest.fixture
def provider(monkeypatch, server):
    provider = SimulatedProvider()
    random.seed(0)
    monkeypatch.setattr(asyncio, "new_event_loop", FakeClockLoop)
    monkeypatch.setattr("coherence_eval.engine.phase.open_runner", provider.open)
    return provider


def test_a_provider_that_admits_8_is_kept_busy_and_refuses_under_a_third(run_many, provider):
    provider.admits = lambda answered: 8
    assert run_many(200, "--concurrency", 64).code == 0
    assert (len(provider.billed), provider.most) == (200, 8)
    assert 0 < len(provider.refusals) < 100
    assert provider.starts[-1] < 1.5 * 200 / 8


def test_concurrency_recovers_when_the_limit_lifts_but_stays_under_the_ceiling(run_many, provider):
    provider.admits = lambda answered: 8 if answered < 60 else 1000
    assert run_many(400, "--concurrency", 64).code == 0
    assert (bool(provider.refusals), provider.most) == (True, 64)


def test_requests_per_minute_spaces_the_requests(run_many, provider):
    run_many(11, "--requests-per-minute", 2)
    assert [later - earlier for earlier, later in pairwise(provider.starts)] == pytest.approx([30] * 10)


def test_a_request_waits_as_long_as_it_is_told_and_gives_up_after_retry_seconds(run_many, provider):
    provider.admits, provider.retry_after = lambda answered: 0, 100
    assert run_many(1, "--retry-seconds", 450).code == 1
    assert provider.refusals == pytest.approx([0, 100, 200, 300, 400, 500], abs=1)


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
def test_a_cap_counts_requests_in_flight_and_earlier_spending(run_many, provider, cap, first, second):
    flags = ("--input-price", 1, "--output-price", 10, "--max-tokens", 10)
    for amount, paid in ((first, 10), (first, 10), (second, 20)):
        result = run_many(30, *flags, cap, amount)
        assert (result.code, len(provider.billed)) == (1, paid)
        assert f"{cap} {amount} is reached" in result.err
    assert run_many(30, *flags).code == 0
    summary = read_json("results/m/summary.json")
    assert (summary["input_tokens"], summary["output_tokens"], summary["cost"]) == (3000, 300, pytest.approx(0.006))


def test_a_distant_cap_does_not_slow_the_run(run_many, provider):
    assert run_many(100, "--max-total-tokens", 10**7).code == 0
    assert provider.most == 32


def pixels(request):
    return sum(width * height for width, height in (Image.open(picture.path).size for picture in request.pictures))


TARIFFS = {
    "by area": lambda request: (50 + pixels(request) // 100, 10),
    "by tile": lambda request: (85 + 170 * -(-pixels(request) // 128**2), 10),
    "long replies": lambda request: (50 + pixels(request) // 100, random.Random(request.seed).randint(1, 200)),
}


@pytest.mark.parametrize("tariff", TARIFFS)
@pytest.mark.parametrize("small_ones", [1, 12])
def test_one_request_at_most_passes_a_cap_when_small_pictures_come_first(cli, provider, tmp_path, tariff, small_ones):
    data = make_dataset(tmp_path / "d", 60, pictures=1)
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    for row in rows[:small_ones]:
        row["content"][0]["content"] += "The longest articles start first. " * 9
    for row in rows[small_ones:]:
        Image.new("RGB", (512, 512)).save(data / "images" / row["content"][1]["image_path"])
    write_lines(path, rows)
    provider.usage = TARIFFS[tariff]
    flags = ("--input-price", 1, "--output-price", 1, "--max-tokens", 200, "--max-cost", 0.02)
    assert cli("run", data, "--model", "api:m", *flags).code == 1
    assert provider.billed[0] < max(provider.billed) / 5
    assert 20_000 - max(provider.billed) < sum(provider.billed) <= 20_000 + provider.billed[-1]


def test_a_cap_that_cannot_be_enforced_says_so(run_many, server):
    server.respond = lambda seen: completion("[0]", usage=None)
    unpriced = run_many(5, "--max-cost", 1)
    assert (unpriced.code, server.seen) == (2, [])
    assert "--input-price" in unpriced.err
    unmetered = run_many(5, "--max-total-tokens", 10**6)
    assert (unmetered.code, len(server.seen)) == (1, 1)
    assert "reports no usage" in unmetered.err
    assert read_json("results/m/summary.json")["statuses"] == {"missing": 4, "ok": 1}
