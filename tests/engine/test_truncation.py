"""An endpoint that silently drops input, or bills more than was allowed."""

import random

import pytest

from coherence_eval.engine.flat_usage import FlatUsage
from coherence_eval.messages import Picture, Request
from tests.support.data import Oracle, make_dataset, read_json, records_in
from tests.support.server import completion, in_turn


@pytest.fixture
def data(tmp_path):
    return make_dataset(tmp_path / "data", items=10, pictures=lambda number: number + 2)


def counting(oracle, context, fingerprint=None):
    """Like Ollama, it drops leading parts until the rest fits, and then cannot know the answer."""

    def respond(seen):
        costs = [len(part["text"]) // 4 if part["type"] == "text" else 768 for part in seen.parts]
        while sum(costs) > context:
            costs.pop(0)
        reply = completion(oracle(seen) if len(costs) == len(seen.parts) else "[0, 1]", usage=(sum(costs), 10))
        reply.body["system_fingerprint"] = fingerprint
        return reply

    return respond


def test_ollama_stops_and_a_longer_context_then_gives_the_right_score(run, server, data):
    server.respond = counting(Oracle(data), 4096, "fp_ollama")
    result = run("--concurrency", 1)
    assert (result.code, "OLLAMA_CONTEXT_LENGTH" in result.err) == (1, True)
    assert (wasted := len(server.seen)) < 10
    server.respond = counting(Oracle(data), 32768, "fp_ollama")
    assert run().code == 0
    summary = read_json("results/m/summary.json")
    assert (summary["exact_accuracy"], summary["phases"][0]["replies"]) == (1, wasted + 10)
    assert "warnings" not in summary


def test_ollama_is_caught_even_if_every_reply_was_in_flight(run, server, data):
    server.respond = counting(Oracle(data), 4096, "fp_ollama")
    assert (run().code, run().code, records_in("results")) == (1, 1, [])


@pytest.mark.parametrize("usage", ["cut", (100, 10), (0, 0)])
def test_elsewhere_flat_usage_is_said_once_and_marks_the_run(run, cli, server, data, usage):
    cut = counting(Oracle(data), 4096)
    server.respond = cut if usage == "cut" else lambda seen: completion("[0, 1]", usage=usage)
    result = run()
    assert (result.code, len(server.seen), result.err.count("stay flat")) == (0, 10, 1)
    (data / "jsonl/cooking.jsonl").rename(data / "jsonl/renamed.jsonl")
    assert "stay flat" in run().out and "stay flat" in cli("stats", "results").out
    assert list(read_json("results/m/summary.json")["warnings"]) == ["flat_input_tokens"]


def test_one_count_far_below_the_words_is_enough():
    article = Request.of("word " * 3000)
    assert (FlatUsage().shows_in(article, 900), FlatUsage().shows_in(article, 3000)) == (True, False)


@pytest.mark.parametrize("per_picture", [(64, 64), (256, 256), (1120, 1120), (85, 1105), (30, 4000)])
def test_honest_counts_are_never_flat(per_picture):
    for seed in range(20):
        rng, usage = random.Random(seed), FlatUsage()
        sizes = sorted(((rng.randint(2, 20), rng.randint(200, 3000)) for _ in range(80)), reverse=True)
        for pictures, words in sizes:
            tokens = int(1.2 * words) + sum(rng.randint(*per_picture) for _ in range(pictures))
            assert not usage.shows_in(Request.of("word " * words, *[Picture("p")] * pictures), tokens)


def test_a_cap_allows_for_thinking_that_max_tokens_does_not_bound(cli, server, data):
    server.respond = in_turn(completion("[0, 1]"), completion("[0, 1]", usage=(100, 80_000)))
    assert cli("run", data, "--model", "api:qwen-vl", "--max-total-tokens", 200_000).code == 1
    assert read_json("results/qwen-vl/summary.json")["output_tokens"] <= 200_000 + 80_000


def test_thinking_billed_beyond_max_tokens_is_said(run, server):
    server.respond = lambda seen: completion("[0, 1]", usage=(100 * len(seen.parts), 30_000))
    assert "--max-tokens 6000 does not bound its thinking" in run().out
