"""Every protocol, plain and streamed, through its real SDK."""

import socket
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conftest import KEY
from tests.runners.conftest import NATIVE_KEYS
from tests.support.data import SHARED, Oracle, read_json, records_in
from tests.support.protocols import DONE, ROUTES, Said, delta, is_streamed
from tests.support.server import DROP, Events, Response, error, in_turn

STREAMED = pytest.mark.parametrize("runner", ["api", "anthropic", "gemini"])


def only_record():
    (record,) = records_in("results")
    return record


def by_sight(oracle):
    return lambda seen: Said(oracle(seen), "Perhaps [0, 1, 2].")(seen)


@pytest.mark.shared
@pytest.mark.slow
def test_the_real_articles_get_the_same_predictions_on_every_route(cli, server, native_keys):
    data, predictions = SHARED / "illustrated", []
    server.respond = by_sight(Oracle(data))
    for runner, streamed in [("api", False), ("api", True), ("anthropic", False), ("gemini", False)]:
        server.seen.clear()
        flags = ("--tag", f"{runner}{streamed}", "--api-base", server.url, *["--stream"] * streamed)
        assert cli("run", data, "--model", f"{runner}:m", *flags).code == 0
        records = records_in(f"results/{runner}{streamed}")
        assert [record["exact_correct"] for record in records] == [True] * 60
        predictions.append([(record["key"], record["prediction"]) for record in records])
    assert predictions == predictions[:1] * 4


def test_every_route_sends_the_same_text_and_pictures_in_the_same_order(ask, server, oracle):
    server.respond = by_sight(oracle)
    for runner, streamed in ROUTES:
        assert ask(runner, "--tag", f"{runner}{streamed}", *["--stream"] * streamed).code == 0
    assert [is_streamed(seen) for seen in server.seen] == [streamed for _, streamed in ROUTES]
    shown = [[part for part in seen.parts if part.get("text", "a picture").strip()] for seen in server.seen]
    assert shown == shown[:1] * 6


def test_thinking_is_apart_from_the_answer_and_every_token_is_counted(on_each_route, server):
    server.respond = Said("Sure 🙂\u2028[2, 0, 1]", "Perhaps [0, 1, 2].")
    assert on_each_route().code == 0
    record, summary = only_record(), read_json("results/m/summary.json")
    assert (record["raw_output"], record["reasoning_content"]) == ("Sure 🙂\u2028[2, 0, 1]", "Perhaps [0, 1, 2].")
    assert (summary["input_tokens"], summary["output_tokens"], record["attempts"][0]["finish_reason"]) == (
        100,
        10,
        "stop",
    )


@pytest.mark.parametrize(("finish", "status"), [("MAX_TOKENS", "truncated"), ("SAFETY", "refused")])
def test_a_reply_of_thinking_alone_is_not_an_answer(on_each_route, server, finish, status):
    server.respond = Said("", "Perhaps [0, 1, 2].", finish)
    assert (on_each_route().code, only_record()["status"], len(server.seen)) == (0, status, 1)


def test_an_unknown_finish_reason_without_an_answer_is_retried(on_each_route, server, oracle):
    server.respond = in_turn(Said("Let me", finish="OVERHEATED"), by_sight(oracle))
    assert on_each_route().code == 0
    assert only_record()["discarded"][0]["provider_finish_reason"] == "OVERHEATED"


@pytest.mark.parametrize("fault", [error(529, "Overloaded"), DROP, Response(b"<html>"), Response(b"\xff", 502)])
def test_transient_trouble_is_retried(on_each_route, server, oracle, fault, monkeypatch):
    monkeypatch.setattr("coherence_eval.engine.live_executor.BACK_OFF", lambda state: 0)
    server.respond = in_turn(fault, by_sight(oracle))
    assert (on_each_route().code, only_record()["exact_correct"], len(server.seen)) == (0, True, 2)


def test_a_bad_key_stops_the_run_and_is_written_nowhere(on_each_route, server):
    server.respond = lambda seen: error(
        401, f"Bad key: {seen.headers['Authorization'] or seen.headers['x-goog-api-key']}"
    )
    result = on_each_route()
    stored = "".join(path.read_text() for path in Path("results").rglob("*") if path.is_file())
    assert (result.code, len(server.seen), "[key]" in result.err, "API_KEY" in result.err) == (1, 1, True, True)
    assert not any(key in result.err + stored for key in (KEY, *NATIVE_KEYS.values()))


def test_every_connection_has_tcp_keepalive(on_each_route, server, monkeypatch):
    made, found, connect = [], [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: made.append(self) or connect(self, address))

    def respond(seen):
        (ours,) = made
        found.append(ours.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        found.append(ours.getsockopt(socket.IPPROTO_TCP, getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE))
        return Said("[0, 1, 2]")(seen)

    server.respond = respond
    assert on_each_route().code == 0
    assert found[0] and found[1] == 60


def _cut(ending):
    def respond(seen):
        events = Said("It is [0, 1, 2], but wait, let me look again at the first picture")(seen).events
        return Events([*events[:-5], *ending])

    return respond


@STREAMED
@pytest.mark.parametrize(
    "ending",
    [[DROP], [], [b'data: {"choi', DROP], [b"data: {oops\n\n"], [{"error": {"message": "Overloaded", "code": 503}}]],
    ids=["dropped", "ended", "torn", "garbled", "error"],
)
def test_a_stream_that_breaks_off_is_never_scored(ask, server, oracle, runner, ending):
    server.respond = in_turn(_cut(ending), by_sight(oracle))
    assert (ask(runner, "--stream").code, only_record()["exact_correct"], len(server.seen)) == (0, True, 2)
    # The native streams report the input's usage at their start.
    assert read_json("results/m/summary.json")["input_tokens"] == (100 if runner == "api" else 200)


@STREAMED
def test_a_stream_that_goes_silent_times_out(ask, server, runner):
    over = threading.Event()
    server.respond = _cut([over.wait])
    result = ask(runner, "--stream", "--timeout", 1, "--retry-seconds", 0)
    over.set()
    assert (result.code, only_record()["failure"]["cause"]) == (1, "transport")


@STREAMED
def test_a_filter_that_ends_a_stream_refuses_the_item(ask, server, runner):
    server.respond = _cut([{"error": {"message": "Output may contain inappropriate content", "code": 400}}])
    assert (ask(runner, "--stream").code, only_record()["status"], len(server.seen)) == (0, "refused", 1)


@pytest.mark.parametrize(
    "ending",
    [[], [b'error: {"code": 500}\n\n'], [b'event: error\ndata: {"message": "Oops"}\n\n'], [{"code": "Internal"}]],
)
def test_a_stream_that_is_closed_without_a_finish_reason_is_not_scored(ask, server, oracle, ending):
    server.respond = in_turn(_cut([*ending, DONE]), by_sight(oracle))
    assert (ask("api", "--stream").code, only_record()["exact_correct"], len(server.seen)) == (0, True, 2)


def test_usage_counts_even_after_a_streams_error_or_before_a_count_of_nothing(ask, server, oracle):
    counts = [{"choices": [], "usage": {"prompt_tokens": count, "completion_tokens": 0}} for count in (100, 0)]
    server.respond = in_turn(_cut([{"error": {"message": "Oops"}}, *counts, DONE]), by_sight(oracle))
    assert (ask("api", "--stream").code, read_json("results/m/summary.json")["input_tokens"]) == (0, 200)


def test_a_filter_overrules_a_streams_normal_stop(ask, server):
    server.respond = lambda seen: Events([delta(content="So"), delta("stop"), delta("content_filter"), delta("stop")])
    assert (ask("api", "--stream").code, only_record()["status"]) == (0, "refused")


def test_streams_that_keep_breaking_count_against_a_cap(ask, server):
    server.respond = _cut([DROP])
    result = ask("api", "--stream", "--max-total-tokens", 500)
    assert (result.code, len(server.seen), "--max-total-tokens" in result.err) == (1, 1, True)
    assert "reports no usage" not in result.err


def test_a_reply_that_lost_only_its_usage_is_kept_even_under_a_cap(run, server, oracle):
    def loses_usage(seen):
        return Events([*by_sight(oracle)(seen).events[:-2], DROP])

    server.respond = in_turn(by_sight(oracle), loses_usage, by_sight(oracle))
    assert (run("--stream", "--max-total-tokens", 10**6).code, len(server.seen)) == (0, 3)
    assert read_json("results/m/summary.json")["phases"][0]["replies_without_usage"] == 1


@pytest.mark.parametrize(
    "demand",
    [
        "This model only support stream mode, please enable the stream parameter to access the model.",
        "parameter.enable_thinking must be set to false for non-streaming calls",
        "parameter.enable_thinking only support stream call",
        "'stream' must be set to true",
        "Streaming is required for this model",
        "Non-streaming is not supported",
        "Requests with max_tokens > 4096 must have stream=true",
    ],
)
def test_streaming_is_switched_on_where_it_is_demanded(run, server, oracle, demand):
    server.respond = lambda seen: by_sight(oracle)(seen) if is_streamed(seen) else error(400, demand)
    assert run("--concurrency", 1).code == 0
    assert list(map(is_streamed, server.seen)) == [False, True, True, True]


def test_streaming_may_be_asked_for_in_the_extra_body(run, server, oracle):
    server.respond = by_sight(oracle)
    assert (run("--extra-body", '{"stream": true}').code, len(server.seen)) == (0, 3)
    assert read_json("results/m/summary.json")["input_tokens"] == 300


@pytest.mark.parametrize(
    ("field", "refusal"),
    [
        ("stream", error(400, "Not for your organization", param="stream")),
        ("stream", error(400, "Streaming is not supported for this model, please use non-streaming mode.")),
        ("stream_options", error(400, "Unknown field stream_options")),
    ],
)
def test_a_refused_stream_field_is_left_out(run, server, oracle, field, refusal):
    server.respond = lambda seen: refusal if field in seen.body else by_sight(oracle)(seen)
    assert (run("--stream", "--concurrency", 1).code, len(server.seen)) == (0, 4)


def test_a_reply_is_read_by_what_it_is_and_not_by_what_was_asked(run, server, oracle):
    def mislabelled(seen):
        events = by_sight(oracle)(replace(seen, body=seen.body | {"stream": True})).events
        return Events([b": waiting\n\n", *events], "text/plain")

    server.respond = mislabelled
    assert run("--tag", "always").code == 0
    server.respond = oracle
    assert run("--tag", "never", "--stream").code == 0
    assert [record["exact_correct"] for record in records_in("results")] == [True] * 6


def test_a_run_may_be_resumed_with_or_without_streaming(run, server, oracle):
    server.respond = by_sight(oracle)
    assert (run("--limit", 1).code, run("--stream").code, len(server.seen)) == (0, 0, 3)


def test_log_probabilities_are_read_from_a_stream(run, server):
    logprobs = {"content": [{"token": "Yes", "logprob": -0.5, "top_logprobs": [{"token": "No", "logprob": -1.5}]}]}
    choice = {"delta": {"content": "Yes"}, "logprobs": logprobs, "finish_reason": "length"}
    server.respond = lambda seen: Events([{"choices": [choice]}])
    assert run("--limit", 1, "--stream", "--protocol", "pairwise").code == 0
    assert records_in("results", "*_answers.jsonl")[0]["log_odds"][0][0] == pytest.approx(1)
