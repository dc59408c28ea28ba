"""One cap for the whole suite."""

import time
from pathlib import Path

import pytest

from coherence_eval.engine.allowance import Allowance
from coherence_eval.store.journal import Journal
from coherence_eval.upstream.published_harness import PublishedHarness
from tests.support.data import make_dataset
from tests.support.processes import finished, spawn, wait_until
from tests.support.server import completion
from tests.support.suites import row_of

# Each reply costs 1.
PRICED = {"input_price": 0, "output_price": 100_000, "max_tokens": 10}


@pytest.fixture
def capped(suite, providers, server, other_server, tmp_path):
    """Four models at two providers, on 10 items each. Returns the result and all that was ever spent."""
    make_dataset(tmp_path / "ten", 10, pictures=1)
    server.respond = other_server.respond = lambda seen: completion("[0]", usage=(100, 10))

    def run(*flags, names="abcd", **defaults):
        models = [{"model": f"api:{name}"} | providers[name in "cd"] for name in names]
        result = suite(models, [{"name": "coherence", "data": "ten"}], *flags, **PRICED | defaults)
        return result, len(server.seen) + len(other_server.seen)

    return run


def test_the_providers_share_the_cap_and_a_higher_one_goes_on(capped):
    result, spent = capped(max_cost=13.5)
    assert (result.code, spent in (13, 14), row_of(result.out, "All")[-1]) == (1, True, f"{spent}.00")
    assert "--max-cost 13.5 is reached" in result.out
    assert capped(max_cost=13.5)[1] <= 14
    result, spent = capped("--max-cost", 40.5, max_cost=13.5)
    assert (result.code, spent) == (0, 40)


def test_what_a_later_model_spent_earlier_counts_from_the_start(capped):
    capped(names="b")
    assert capped(names="ab", max_cost=12.5)[1] == 12


def test_a_cap_on_tokens_is_shared_too(capped):
    assert capped(max_total_tokens=110 * 15 + 50)[1] in (15, 16)


def test_a_function_waits_for_a_providers_requests_to_make_room(capped, suite, providers, server):
    Path("mine.py").write_text(
        "import pathlib, time\nfrom coherence_eval.plugin import Reply\n"
        "while not pathlib.Path('asked').exists(): time.sleep(0.01)\npathlib.Path('loaded').touch()\n"
        "def answer(conversations): return [Reply('[0]', input_tokens=1, output_tokens=1) for _ in conversations]"
    )

    def slowly(seen):
        Path("asked").touch()
        wait_until(Path("loaded").exists, 20)
        time.sleep(0.3)
        return completion("[0]", usage=(100, 1))

    server.respond = slowly
    models = [{"model": "api:a"} | providers[0], {"model": "python:mine.py:answer", "tag": "mine"}]
    assert suite(models, [{"name": "coherence", "data": "ten"}], limit=1, max_cost=1.5, **PRICED).code == 0


def test_a_functions_reply_that_is_being_stored_still_counts(capped, suite, providers, server, monkeypatch):
    """The function's one reply uses the whole cap, while the provider's request waits for room."""
    Path("mine.py").write_text(
        "import pathlib\nfrom coherence_eval.plugin import Reply\n"
        "def answer(conversations):\n"
        "    pathlib.Path('asked').touch()\n"
        "    return [Reply('[0]', input_tokens=1, output_tokens=10)]"
    )
    reserve, release = Allowance.reserve, Allowance.release

    def reserve_after_the_function(*arguments):
        wait_until(Path("asked").exists, 20)
        return reserve(*arguments)

    monkeypatch.setattr(Allowance, "reserve", reserve_after_the_function)
    monkeypatch.setattr(Allowance, "release", lambda *arguments: (release(*arguments), time.sleep(0.3)))
    models = [{"model": "api:a"} | providers[0], {"model": "python:mine.py:answer", "tag": "mine"}]
    result = suite(models, [{"name": "coherence", "data": "ten"}], limit=1, max_cost=1, **PRICED)
    assert (result.code, server.seen, row_of(result.out, "mine")[0]) == (1, [], "complete")


def test_a_billed_model_without_prices_does_not_run_under_a_cap(suite, providers, server):
    result = suite([{"model": "api:a"} | providers[0], {"model": "baseline:random"}], max_cost=1)
    assert (result.code, server.seen, row_of(result.out, "baseline-random")[0]) == (1, [], "complete")
    assert "cannot be enforced without prices" in result.out


@pytest.mark.parametrize("fault", [{"against": "absent"}, {"api_key_env": "ABSENT_KEY"}])
def test_a_run_that_can_no_longer_start_still_counts(capped, suite, providers, server, fault):
    capped(names="a")
    models = [{"model": "api:a"} | providers[0] | fault, {"model": "api:b"} | providers[0]]
    result = suite(models, [{"name": "coherence", "data": "ten"}], max_cost=12.5, **PRICED)
    assert (len(server.seen), row_of(result.out, "a"), row_of(result.out, "All")[-1]) == (
        12,
        ["failed", "10.00"],
        "12.00",
    )


def test_a_locked_or_blocked_run_fails_alone(capped):
    capped(names="a")
    Path("results/c").touch()
    with Journal(Path("results/a/cooking_api_eval.jsonl").absolute(), PublishedHarness()):
        result, spent = capped(names="abc", max_cost=100)
    assert ([row_of(result.out, tag)[0] for tag in "abc"], spent) == (["failed", "complete", "failed"], 20)


def test_a_second_copy_is_refused(capped, server):
    second = []

    def start_another(seen):
        second.extend([] if second else finished(spawn("suite", "suite.toml")))
        return completion("[0]")

    server.respond = start_another
    assert capped(names="ab", max_cost=100)[1] == 20
    assert (second[0], "another process is writing" in second[2]) == (2, True)
