"""Who runs when, and what a failure or a stop leaves."""

import signal
import threading
from pathlib import Path

import pytest

from tests.support.data import make_dataset, read_json, records_in
from tests.support.processes import finished, spawn, wait_until
from tests.support.server import error
from tests.support.suites import make_logged_model, model_log, row_of, write_suite
from tests.support.trackers import logged


def test_providers_run_at_the_same_time_and_one_providers_models_in_turn(suite, providers, server, other_server):
    def once_the_other_is_asked(other):
        return lambda seen: wait_until(lambda: other.seen, 20) or "[0, 1, 2]"

    server.respond, other_server.respond = once_the_other_is_asked(other_server), once_the_other_is_asked(server)
    models = [{"model": f"api:{name}"} | providers[name == "c"] for name in "abc"]
    result = suite(models, max_cost=100, input_price=1, output_price=1)
    assert (result.code, "[c on coherence] complete" in result.err, "\x1b" in result.err) == (0, True, False)
    assert [seen.body["model"] for seen in server.seen] == [*"aaabbb"]


def test_local_models_take_turns_and_each_loads_once_under_each_benchmarks_settings(suite, coherence, sibling):
    for name in ("step-10", "step-9"):
        make_logged_model(f"runs/{name}")
    benchmarks = [
        coherence | {"max_tokens": 11},
        sibling("alignmmbench", max_tokens=22, judge=make_logged_model("judge")),
        coherence | {"ablation": "text_only", "max_tokens": 33},
    ]
    assert suite([{"model": "python:runs/step-*/model.py:answer"}], benchmarks).code == 0
    own = ["load {}", "ask {} 11", "ask {} 22", "ask {} 33", "free {}"]
    judging = ["load judge", "ask judge 2048", "ask judge 2048", "free judge"]
    assert model_log() == [line.format(name) for name in ("step-9", "step-10") for line in own] + judging
    assert read_json("results/step-9/alignmmbench/summary.json")["scores"]["rating"] == 7
    assert suite([{"model": "python:runs/step-*/model.py:answer"}], benchmarks).code == 0
    assert len(model_log()) == 14


def test_a_local_model_does_not_wait_for_its_judge(suite, coherence, sibling, providers, server):
    server.respond = lambda seen: wait_until(lambda: "free b" in model_log(), 20) or "Option: B"
    judge = {f"judge_{name}": value for name, value in providers[0].items()} | {"judge": "api:judge"}
    models = [{"model": make_logged_model(name), "tag": name} for name in "ab"]
    benchmarks = [sibling("mir", **judge), coherence, sibling("mir", protocol="direct")]
    assert (suite(models, benchmarks).code, len(server.seen)) == (0, 4)


def test_no_failure_stops_the_rest_and_a_second_command_asks_only_what_is_left(
    suite, coherence, providers, server, other_server
):
    Path("broken.py").write_text("def answer(conversations):\n    raise KeyError('weights')")
    models = [
        {"model": "python:broken.py:answer", "tag": "broken"},
        {"model": "baseline:identity", "tag": "local"},
        *({"model": f"api:{name}"} | providers[0] for name in ("refused", "flaky", "good")),
    ]
    benchmarks, answer = [{"name": "mir", "data": "absent"}, coherence], server.respond
    server.respond = lambda seen: {
        "refused": error(401, "no access"),
        "flaky": error(400, "not this one") if "cooking-1" in seen.text else answer(seen),
    }.get(seen.body["model"], answer(seen))
    result = suite(models, benchmarks)
    assert (result.code, result.out.splitlines()[0]) == (1, "2 of 10 runs complete")
    assert [row_of(result.out, tag)[:2] for tag in ("broken", "local", "refused", "flaky", "good")] == [
        ["failed", state] for state in ("failed", "complete", "0 of 3 items", "2 of 3 items", "complete")
    ]
    assert "broken on mir, local on mir, refused on mir and 2 more: error: no mir data" in result.out
    assert "raise KeyError('weights')" in result.err
    server.seen.clear()
    server.respond = answer
    assert suite(models[1:], benchmarks[1:]).code == 0
    assert [seen.body["model"] for seen in server.seen] == ["refused"] * 3 + ["flaky"]


def test_an_interrupt_ends_every_provider_and_keeps_what_was_answered(providers, server, other_server, tmp_path, cli):
    released = threading.Event()
    for one in (server, other_server):
        one.respond = lambda seen, one=one: (len(one.seen) > 2 and released.wait(60) and "") or "[0]"
    make_dataset(tmp_path / "d", 4, pictures=1)
    models = [{"model": f"api:{name}"} | providers[name == "c"] for name in "abc"]
    process = spawn("suite", write_suite(models, [{"name": "coherence", "data": "d"}], concurrency=1))
    wait_until(lambda: len(server.seen) == len(other_server.seen) == 3)
    process.send_signal(signal.SIGTERM)
    code, out, err = finished(process, 30)
    released.set()
    assert (code, "Traceback" in err, row_of(out, "b")[0]) == (130, False, "not finished")
    assert cli("suite", "suite.toml").code == 0
    assert (len(server.seen), len(other_server.seen)) == (4 + 1 + 4, 4 + 1)


def test_an_interrupt_ends_a_lone_provider_whose_thread_is_being_waited_for(providers, server, tmp_path):
    released = threading.Event()
    server.respond = lambda seen: (released.wait(60) and "") or "[0]"
    make_dataset(tmp_path / "d", 4, pictures=1)
    models = [{"model": "api:a"} | providers[0]]
    process = spawn("suite", write_suite(models, [{"name": "coherence", "data": "d"}], concurrency=1))
    wait_until(lambda: server.seen)
    process.send_signal(signal.SIGINT)
    try:
        assert (finished(process, 30)[0], len(server.seen)) == (130, 1)
    finally:
        released.set()


def test_a_dry_run_counts_what_is_due_and_writes_nothing(suite, coherence, sibling, providers, server):
    models = [
        {"model": "api:a", "input_price": 1000, "output_price": 2000} | providers[0],
        {"model": "baseline:random"},
    ]
    benchmarks = [coherence | {"ablation": "all"}, sibling("alignmmbench", judge="api:j", judge_api_base=server.url)]
    result = suite(models, benchmarks, "--dry-run", max_tokens=500, judge_input_price=0, judge_output_price=0)
    assert (result.code, server.seen, Path("results").exists()) == (0, [], False)
    *requests, tokens, least, most = row_of(result.out, "a")
    assert (requests, row_of(result.out, "All")[:3]) == (["9", "4", "13"], ["18", "8", "26"])
    assert 0 < float(least) < int(tokens.replace(",", "")) / 1000
    assert float(most) - float(least) == pytest.approx(11 * 500 * 2000 / 1e6, abs=0.011)
    suite(models[:1], benchmarks, "--limit", 1, max_tokens=500)
    assert row_of(suite(models[:1], benchmarks, "--dry-run", max_tokens=500).out, "a")[:2] == ["6", "2"]


def test_a_dry_run_names_every_problem(suite, coherence, data, providers, server):
    models = [{"model": f"api:{name}"} | providers[0] for name in "abc"]
    suite(models[:1])
    models[0] |= {"temperature": 1}
    models[1] |= {"api_key_env": "ABSENT_KEY"}
    (data / "images/cooking-1/0.png").write_text("not a picture")
    result = suite(models, [coherence], "--dry-run")
    assert (result.code, len(server.seen), row_of(result.out, "b")[0]) == (2, 3, "3 (error)")
    for problem in ("was run with --temperature 0.0, not 1.0", "ABSENT_KEY is not set", "1 fault in the data"):
        assert problem in result.out


def test_a_globs_checkpoints_make_one_curve_in_a_tracker(suite):
    for step in (10, 9):
        make_logged_model(f"runs/checkpoint-{step}")
    assert suite([{"model": "python:runs/*/model.py:answer", "tag": "sft"}], tracker="tensorboard").code == 0
    assert logged("tensorboard")["sft"]["coherence/items"] == [(9, 3), (10, 3)]


def test_two_models_cannot_log_to_one_point(suite):
    result = suite([{"model": "baseline:random"}, {"model": "baseline:identity"}], tracker="wandb", tracker_run="r")
    assert (result.code, "one tracker_run at one step" in result.err) == (2, True)


def test_each_function_gets_the_modules_beside_it_and_another_globs_results_are_refused(suite):
    for number, folder in enumerate(("a/step-1", "a/step-2", "b/step-1")):
        Path(folder).mkdir(parents=True)
        Path(folder, "weights.py").write_text(f"REPLY = '[{number}]'")
        Path(folder, "m.py").write_text("import weights\ndef f(chats): return [weights.REPLY] * len(chats)")
    assert suite([{"model": "python:a/*/m.py:f"}]).code == 0
    assert [record["raw_output"] for record in records_in("results")] == ["[0]"] * 3 + ["[1]"] * 3
    result = suite([{"model": "python:b/*/m.py:f"}])
    assert (result.code, "give this glob another tag" in result.out) == (1, True)


def test_a_dry_run_counts_shared_answers_once(suite, coherence, sibling, providers):
    benchmarks = [coherence, coherence | {"ablation": "all"}]
    benchmarks += [sibling("alignmmbench", judge=f"api:{judge}") for judge in "jk"]
    out = suite([{"model": "api:a"} | providers[0]], benchmarks, "--dry-run").out
    assert row_of(out, "a")[:5] == ["3", "6", "4", "2", "15"]


def test_a_dry_run_finds_a_checkpoint_that_is_not_there(suite, coherence, monkeypatch):
    monkeypatch.setattr("coherence_eval.runners.registry.find_spec", bool)
    out = suite([{"model": "vllm:runs/sft/step-9"}, {"model": "vllm:Qwen/Qwen3.5-4B"}], [coherence], "--dry-run").out
    assert (row_of(out, "step-9")[0], row_of(out, "Qwen3.5-4B")[0]) == ("3 (error)", "3")
    assert "there is no folder runs/sft/step-9" in out
