"""What endpoints really do, each against a real server."""

import socket
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from coherence_eval.runners.providers.api_error import retry_after
from tests.conftest import KEY
from tests.support.data import item_of, read_json, records_in
from tests.support.server import DROP, Response, completion, error, in_turn

ONE = ("--limit", 1)


def only_record():
    (record,) = records_in("results")
    return record


def late(seen):
    time.sleep(2)
    return "[0, 1, 2]"


TRANSIENT = {
    "429": error(429, "slow down"),
    "500": error(500, "oops"),
    "503 page": Response(b"<html>busy</html>", 503),
    "dropped": DROP,
    "timeout": late,
    "200 error": error(200, "overloaded", code=502),
    "200 rate limit": error(200, "slow down", code="rate_limit_exceeded"),
    "no choices": Response({"choices": []}),
    "null choices": Response({"choices": None}),
    "finish error": completion("", "error"),
    "200 page": Response(b"<html>proxy</html>", headers={"Content-Type": "text/html"}),
    "cut-off JSON": Response(b'{"choices": [{"message": {"content": "[0,'),
    "cut-off body": Response(b'{"choices"', headers={"Content-Length": 500, "Connection": "close"}),
}


@pytest.mark.parametrize("fault", TRANSIENT)
def test_passing_trouble_is_retried_and_is_no_reask(run, server, oracle, fault):
    server.respond = in_turn(TRANSIENT[fault], oracle)
    assert run(*ONE, "--timeout", 1 if fault == "timeout" else 60).code == 0
    record = only_record()
    assert (record["exact_correct"], len(record["attempts"]), len(server.seen)) == (True, 1, 2)
    assert server.seen[0].body == server.seen[1].body


def test_retry_after_is_honoured(run, server, oracle):
    times = []
    replies = in_turn(error(429, "wait", {"Retry-After": "1.5"}), oracle)
    server.respond = lambda seen: times.append(time.monotonic()) or replies(seen)
    assert run(*ONE).code == 0
    assert times[1] - times[0] >= 1.5


def test_retry_after_may_be_a_date():
    assert 50 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after({"retry-after": "soon"}) is None


def test_an_outage_past_the_patience_fails_the_item_until_the_next_run(run, server, oracle):
    server.respond = lambda seen: error(502, "bad gateway")
    result = run(*ONE, "--retry-seconds", 0.1)
    assert result.code == 1
    assert "run the same command again" in result.err
    assert only_record()["failure"] == {"cause": "transport", "passing": True, "message": "HTTP 502: bad gateway"}
    server.respond = oracle
    assert run(*ONE).code == 0
    assert only_record()["exact_correct"]


@pytest.mark.parametrize(
    "refusal",
    [
        error(401, f"Incorrect API key: {KEY}"),
        error(403, f"{KEY} has no access"),
        error(404, "The model m does not exist"),
        error(429, "You exceeded your quota", code="insufficient_quota"),
        error(200, "No auth credentials", code=401),
        error(429, "Daily limit", {"Retry-After": "86400"}),
    ],
)
def test_hopeless_errors_stop_at_once_without_the_key(run, server, oracle, refusal):
    server.respond = lambda seen: refusal
    result = run("--concurrency", 1)
    assert (result.code, len(server.seen)) == (1, 1)
    assert refusal.body["error"]["message"].replace(KEY, "[key]") in result.err
    stored = "".join(path.read_text() for path in Path("results").rglob("*") if path.is_file())
    assert KEY not in result.out + result.err + stored
    assert read_json("results/m/summary.json")["complete"] is False
    server.respond = oracle
    assert run().code == 0


def test_nothing_listening_stops_at_once(run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = run("--api-base", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert result.code == 1
    assert "nothing answers at 127.0.0.1" in result.err


def test_the_length_field_is_switched_once_and_remembered(run, server, oracle):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    server.respond = lambda seen: refusal if "max_tokens" in seen.body else oracle(seen)
    assert run("--concurrency", 1, "--max-tokens", 77).code == 0
    assert [seen.body.get("max_completion_tokens") for seen in server.seen] == [None, 77, 77, 77]


@pytest.mark.parametrize(("message", "requests"), [("max_tokens is not supported", 2), ("max_tokens is too large", 1)])
def test_a_length_that_stays_refused_stops_the_run(run, server, message, requests):
    server.respond = lambda seen: error(400, message)
    result = run("--concurrency", 1)
    assert (result.code, len(server.seen)) == (1, requests)
    assert "--max-tokens" in result.err


def test_a_refused_temperature_names_the_flag_which_then_works(run, server, oracle):
    refusal = error(400, "Unsupported value: 'temperature' does not support 0")
    server.respond = lambda seen: refusal if "temperature" in seen.body else oracle(seen)
    assert "--omit-temperature" in run().err
    assert run("--omit-temperature").code == 0


def test_a_refused_seed_is_left_out(run, server, oracle):
    server.respond = lambda seen: error(400, 'Unknown name "seed"') if "seed" in seen.body else oracle(seen)
    assert run("--concurrency", 1).code == 0
    assert len(server.seen) == 4


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (
            error(400, "max_tokens is too large: this model's maximum context length is 4096", code=400),
            "context_length",
        ),
        (error(400, "At most 2 image(s) may be provided in one prompt"), "too_large"),
        (Response(b"Request Entity Too Large", 413), "too_large"),
        (error(400, "something else"), "rejected"),
    ],
)
def test_a_lasting_refusal_fails_one_item_without_a_retry(run, server, oracle, refusal, cause):
    server.respond = lambda seen: refusal if item_of(seen) == "cooking-1" else oracle(seen)
    assert (run("--reasks", 3).code, len(server.seen)) == (1, 3)
    records = records_in("results")
    assert [record["status"] for record in records] == ["ok", "failed", "ok"]
    assert (records[1]["failure"]["cause"], records[1]["failure"]["passing"]) == (cause, False)
    assert read_json("results/m/summary.json")["exact_accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "filtered", code="content_filter"),
        completion(None, "content_filter"),
        completion(None, refusal="No."),
    ],
)
def test_a_filtered_request_is_refused_not_failed(run, server, refusal):
    server.respond = lambda seen: refusal
    assert (run(*ONE).code, only_record()["status"], len(server.seen)) == (0, "refused", 1)


def test_a_reply_cut_off_in_its_thinking_keeps_reasoning_and_usage(run, server):
    server.respond = lambda seen: completion(None, "length", (50, 6000), reasoning="Let me see")
    result, record = run(*ONE), only_record()
    assert (result.code, record["status"], record["reasoning_content"]) == (0, "truncated", "Let me see")
    assert record["attempts"][0]["output_tokens"] == 6000
    assert "raise --max-tokens" in result.out


@pytest.mark.parametrize(
    "reply",
    [
        completion("[2, 1, 0]", reasoning_content="why", usage=None),
        completion("[2, 1, 0]", "length", reasoning="why"),
        completion([{"type": "thinking", "thinking": "why"}, {"type": "text", "text": "[2, 1"}, {"text": ", 0]"}]),
    ],
)
def test_every_shape_of_reply_is_read(run, server, reply):
    server.respond = lambda seen: reply
    run(*ONE)
    record = only_record()
    assert (record["status"], record["prediction"], record["reasoning_content"]) == ("ok", [2, 1, 0], "why")


@pytest.mark.parametrize(
    "noise",
    ["\ud83d", "\0", "\u2028", "[" * 2_000_000, "[1," * 500_000, f"[{'9' * 5000}]"],
    ids=lambda text: ascii(text[:3]),
)
def test_odd_replies_are_stored_scored_and_resumed(run, cli, server, oracle, noise):
    server.respond = lambda seen: f"{noise}\n{oracle(seen)}"
    assert run(*ONE).code == run(*ONE).code == cli("report", "results").code == 0
    record = only_record()
    assert (record["raw_output"].startswith(noise), record["exact_correct"], len(server.seen)) == (True, True, 1)


def test_sampling_options_and_extra_fields_pass_through(run, server):
    extra = '{"top_k": 20, "provider": {"order": ["a"], "fallbacks": false}}'
    flags = ("--temperature", 0.6, "--top-p", 0.9, "--reasoning-effort", "low", "--extra-body", extra)
    run(*ONE, *flags, "--chat-template-options", '{"enable_thinking": false}')
    (seen,) = server.seen
    assert seen.headers["Authorization"] == f"Bearer {KEY}"
    assert {name: value for name, value in seen.body.items() if name not in ("messages", "seed")} == {
        "model": "m",
        "max_tokens": 6000,
        "temperature": 0.6,
        "top_p": 0.9,
        "reasoning_effort": "low",
        "chat_template_kwargs": {"enable_thinking": False},
        "top_k": 20,
        "provider": {"order": ["a"], "fallbacks": False},
    }


def test_paths_are_sent_only_on_request(run, server, data):
    server.respond = lambda seen: "[0, 1, 2]"
    run(*ONE, "--image-url-mode", "file_url")
    assert server.seen[0].urls[0] == (data / "images" / item_of(server.seen[0]) / "0.png").as_uri()
