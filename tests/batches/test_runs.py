"""Runs through batches when nothing goes wrong at the provider."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from coherence_eval import evaluate
from coherence_eval.runners.batches import openai
from coherence_eval.runners.providers.table import BatchEndpoint
from tests.conftest import KEY
from tests.support.batch_runs import billed_items, bodies, faults, rows, timeless
from tests.support.batches.server import MODELS
from tests.support.clones import make_clone
from tests.support.data import draw, item_of, make_dataset, read_json, read_lines, records_in, write_lines
from tests.support.processes import finished, spawn, wait_until
from tests.support.protocols import Said
from tests.support.quizzes import make_muirbench, shown, summary_at
from tests.support.server import Response, Server, completion, error

only_openai = pytest.mark.parametrize("runner", ["api"])


def test_requests_and_records_are_those_of_a_live_run(server, batch, live, oracle):
    def unsure_at_first(seen):
        asked = [item_of(one) for one in server.billed].count(item_of(seen))
        return "I cannot tell." if item_of(seen)[-1] in "147" and not asked else oracle(seen)

    server.respond = unsure_at_first
    assert live("--reasks", 1, "--tag", "live").code == 0
    asked_live = bodies(server.billed)
    server.billed.clear(), server.seen.clear()
    assert batch("--reasks", 1).code == 0
    assert bodies(server.billed) == asked_live
    assert timeless("results/m") == timeless("results/live")
    assert len(server.seen) == 1 and sum(rows(server)) == 11 and len(rows(server)) == 2
    assert not server.uploads


def test_submit_today_and_collect_tomorrow(server, batch):
    server.polls_until_done = None
    first = batch("--no-wait")
    assert (first.code, rows(server)) == (1, [8])
    assert "8 calls still at the provider" in first.err and "missing. To fix" not in first.err
    assert (batch("--no-wait").code, rows(server)) == (1, [8])
    server.finish()
    assert batch("--no-wait").code == 0
    assert set(billed_items(server).values()) == {1} and len(server.seen) == 1
    server.calls.clear()
    assert (batch().code, server.calls) == (0, [])
    assert not any(KEY.encode() in path.read_bytes() for path in Path("results").rglob("*") if path.is_file())


def test_a_live_run_leaves_the_calls_that_a_batch_holds_and_collects_those_that_are_ready(server, batch, live):
    server.polls_until_done = None
    batch("--no-wait", "--limit", 5)
    result = live()
    assert (result.code, len(server.seen)) == (1, 5) and "4 calls still at the provider" in result.err
    server.finish()
    assert live().code == 0
    assert billed_items(server) == {f"cooking-{number}": 1 for number in range(9)}


@only_openai
def test_an_open_batch_binds_the_run_to_its_settings(server, batch, oracle):
    server.polls_until_done = None
    server.fault = faults(live=[error(400, "The chatCompletion operation does not work with the specified model")])
    assert (batch("--no-wait").code, rows(server)) == (1, [9])
    result = batch("--max-tokens", 99)
    assert result.code == 2 and "--max-tokens" in result.err
    server.finish()
    assert batch().code == 0


def test_ctrl_c_detaches(server, data, oracle, batch, runner):
    server.polls_until_done = None
    process = spawn("run", data, "--model", f"{runner}:m", "--batch", "--poll-seconds", 0.05)
    wait_until(lambda: "get" in server.calls)
    os.kill(process.pid, signal.SIGINT)
    code, _, err = finished(process)
    assert code == 130 and "--cancel-batches" in err and "cancel" not in server.calls
    server.finish()
    assert batch().code == 0 and set(billed_items(server).values()) == {1}


def test_cancelling_keeps_what_was_answered_and_asks_for_nothing(server, batch, live, runner):
    server.polls_until_done = None
    batch("--no-wait")
    assert live("--cancel-batches").code == 1
    assert [one.cancelled for one in server.batches.values()] == [True]
    assert len(records_in("results")) == len(server.billed) == (1 if runner == "gemini" else 5)
    assert not server.uploads
    server.calls.clear()
    assert (batch("--cancel-batches").code, server.calls) == (1, [])
    assert live().code == 0 and set(billed_items(server).values()) == {1}


def test_batched_calls_cost_half(batch, live):
    prices = "--input-price", 1e4, "--output-price", 1e5
    assert batch(*prices).code == 0
    # Each call is 100 tokens in and 10 out, which costs 2. One went live.
    assert read_json("results/m/summary.json")["cost"] == pytest.approx(2 + 8)
    assert live(*prices).code == 0
    assert read_json("results/m/summary.json")["phases"][0]["batch_input_tokens"] == 800


@only_openai
def test_a_cap_reserves_the_worst_case_until_a_batch_is_collected(server, batch, live):
    server.polls_until_done = None
    # A reply of 10 tokens costs 1 live and 0.5 in a batch, where one of 100 tokens would cost 5.
    capped = "--input-price", 0, "--output-price", 1e5, "--max-tokens", 100, "--max-cost"
    assert (batch(*capped, 11.5, "--no-wait").code, rows(server)) == (1, [2])
    assert (batch(*capped, 11.5, "--no-wait").code, rows(server)) == (1, [2])
    result = live(*capped, 11.5)
    assert "10 reserved for batches" in result.err and len(server.seen) == 1
    server.polls_until_done = 1
    result = batch(*capped, 8)
    assert result.code == 1 and "--max-cost 8 is reached, with 3.5 spent" in result.err
    assert (batch(*capped, 100).code, read_json("results/m/summary.json")["cost"]) == (0, pytest.approx(5))


@only_openai
def test_a_cap_that_is_set_later_counts_the_open_batches(server, batch, live):
    server.polls_until_done = None
    priced = "--input-price", 0, "--output-price", 1e5, "--max-tokens", 100
    batch(*priced, "--limit", 3, "--no-wait")
    assert "10 reserved for batches" in live(*priced, "--max-cost", 11.5).err and len(server.seen) == 1


@only_openai
def test_a_cap_bounds_the_input_from_stored_replies(server, batch, oracle):
    server.respond = lambda seen: completion(oracle(seen), usage=(1_000_000, 1))
    capped = "--input-price", 1, "--output-price", 0, "--max-cost"
    assert batch(*capped, 1.5).code == 1
    server.polls_until_done = None
    batch(*capped, 4.5, "--no-wait")
    assert rows(server) == [3]


def test_batches_are_packed_by_queued_tokens(server, batch):
    assert batch("--batch-tokens", 10_000).code == 0
    assert rows(server) == [3, 3, 2]


@only_openai
def test_batches_are_packed_by_bytes_and_a_row_that_fits_none_goes_live(server, batch, data, monkeypatch):
    monkeypatch.setattr(openai, "BATCH_ENDPOINTS", [BatchEndpoint("small", "", 40_000, longest_row=20_000)])
    items = read_lines(data / "jsonl/cooking.jsonl")
    items[2]["content"][0]["content"] += "Long. " * 5000
    write_lines(data / "jsonl/cooking.jsonl", items)
    result = batch()
    assert result.code == 0 and "Too large for a batch" in result.err
    sizes = [one.bytes for one in server.batches.values()]
    assert len(sizes) > 1 and 25_000 < max(sizes) <= 38_000
    assert [item_of(seen) for seen in server.seen[1:]] == ["cooking-2"]


def test_an_item_of_many_calls_may_span_batches(server, cli, data):
    server.respond = lambda seen: completion("Yes", logprobs={"Yes": -len(seen.urls[0]) % 7 - 7.0, "No": -3.0})
    command = "run", data, "--model", "api:m", "--protocol", "pairwise", "--limit", 2
    assert cli(*command, "--batch", "--batch-tokens", 5000).code == 0
    assert len(server.seen) == 1 and len(server.billed) == 18 and max(rows(server)) < 9
    assert cli(*command, "--tag", "live").code == 0

    def by_call(folder):
        return [one | {"attempts": sorted(one["attempts"], key=lambda a: a["call"])} for one in timeless(folder)]

    assert by_call("results/m") == by_call("results/live")


def test_a_stream_setting_applies_to_the_live_request_alone(server, batch):
    assert batch("--stream").code == 0 and rows(server) == [8]


@only_openai
def test_a_wrong_setting_shows_before_any_batch(server, batch):
    server.respond = lambda seen: error(400, "Unsupported value: 'temperature' does not support 0", param="temperature")
    result = batch()
    assert result.code == 1 and "--omit-temperature" in result.err
    server.respond = lambda seen: error(400, "This model takes no pictures")
    assert "no batch was sent" in batch().err
    assert "upload" not in server.calls


@only_openai
def test_what_the_live_request_showed_holds_for_later_commands(server, batch, oracle):
    refusal = error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
    server.respond = lambda seen: refusal if "max_tokens" in seen.body else oracle(seen)
    assert batch("--limit", 4).code == batch().code == 0
    assert (len(server.seen), rows(server)) == (2, [3, 5])


@only_openai
def test_a_deployment_for_batches_alone_adapts_from_its_rows(server, batch, oracle):
    only_batches = error(400, "The chatCompletion operation does not work with the specified model, m.")
    server.fault = lambda operation: only_batches if operation == "live" else None
    refusal = error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
    server.respond = lambda seen: refusal if "max_tokens" in seen.body else oracle(seen)
    assert (batch().code, rows(server)) == (0, [9, 9])


@pytest.mark.parametrize(
    "answer", [error(404, "Not Found"), Response(b"<html>Welcome</html>"), Response({"detail": "No"}), Response(MODELS)]
)
def test_an_endpoint_without_batches_is_named_before_anything_is_spent(server, batch, answer):
    server.fault = lambda operation: answer if operation == "list" else None
    result = batch()
    assert result.code == 2 and "has no batch API" in result.err
    assert not server.seen and not list(Path("results").rglob("*.jsonl"))


def test_flags_that_cannot_work_are_refused(cli, data, oracle):
    assert "--batch needs" in cli("run", data, "--model", "baseline:random", "--batch").err
    assert "add --batch" in cli("run", data, "--model", "api:m", "--no-wait").err
    with Server() as plain:
        result = cli("run", data, "--model", "api:m", "--batch", "--api-base", plain.url)
        plain.shutdown()
    assert (result.code, plain.seen) == (2, [])


@only_openai
def test_a_renamed_data_file_and_folder_keep_their_open_batch_and_its_price(server, batch, data):
    server.polls_until_done = None
    prices = "--input-price", 1e4, "--output-price", 1e5
    batch("--no-wait", *prices)
    (data / "jsonl/cooking.jsonl").rename(data / "jsonl/recipes.jsonl")
    shutil.move("results/m", "results/n")
    assert (batch("--no-wait", "--tag", "n", *prices).code, rows(server)) == (1, [8])
    server.finish()
    assert batch("--tag", "n", *prices).code == 0
    (data / "jsonl/recipes.jsonl").rename(data / "jsonl/dishes.jsonl")
    assert batch("--tag", "n", *prices).code == 0
    assert len(server.billed) == 9 and read_json("results/n/summary.json")["cost"] == pytest.approx(10)
    assert [path.name for path in Path("results/n").glob("*.batches")] == ["dishes_api_eval.jsonl.batches"]


@only_openai
def test_replies_to_items_that_changed_or_left_meanwhile_are_kept(server, batch, data):
    server.polls_until_done = None
    batch("--no-wait")
    held = item_of(next(iter(server.batches.values())).rows[0][1])
    picture = data / "images" / held / "0.png"
    original = picture.read_bytes()
    draw(picture, "another")
    server.polls_until_done = 1
    assert batch("--limit", 1).code == batch().code == 0
    assert billed_items(server)[held] == 2
    picture.write_bytes(original)
    assert batch().code == 0 and len(server.billed) == 10


@only_openai
def test_a_bad_picture_fails_its_item_alone(server, batch, data):
    (data / "images/cooking-7/1.png").write_bytes(b"not a picture")
    assert batch().code == 1
    assert [record["failure"]["cause"] for record in records_in("results") if record["failure"]] == ["bad_picture"]
    assert len(server.billed) == 8


def test_python_has_the_same_keywords(server, tmp_path):
    server.respond, server.polls_until_done = lambda seen: "[0, 1, 2]", None
    data = make_dataset(tmp_path / "two", domains=("cooking", "science"))
    assert "at the provider" in evaluate(data, "api:m", batch=True, no_wait=True).stopped
    server.finish()
    assert evaluate(data, "api:m", batch=True, poll_seconds=1).complete


@only_openai
def test_a_reply_that_is_no_answer_is_asked_again_even_if_its_item_was_not_selected(server, batch, oracle):
    batch("--no-wait")
    server.respond = Said("Half a", finish="odd")
    server.finish()
    server.respond = oracle
    assert batch("--limit", 1).code == batch().code == 0
    assert {record["status"] for record in records_in("results")} == {"ok"}


@only_openai
def test_the_official_protocol_sends_the_same_requests(server, batch, live, tmp_path):
    official = "--official", make_clone("coherence", tmp_path / "clone")
    assert live(*official, "--tag", "live").code == 0
    asked_live = bodies(server.billed)
    server.billed.clear()
    assert batch(*official, "--limit", 4).code == batch(*official).code == 0
    assert bodies(server.billed) == asked_live and timeless("results/m") == timeless("results/live")


def test_pictures_inside_a_table_go_through_batches(cli, server, runner):
    server.respond = lambda seen: "B" if "like {1}?\n(A) {2}\n(B) {3}" in shown(seen) else "A"
    flags = "--benchmark", "muirbench", "--model", f"{runner}:m", "--batch"
    assert cli("run", make_muirbench(Path("muir")), *flags).code == 0
    assert (summary_at("m", "muirbench")["correct"], len(server.billed), sum(rows(server)) >= 3) == (4, 4, True)
