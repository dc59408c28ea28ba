"""A Python function as the model, the judge or the illustrator."""

import asyncio
import os
import subprocess
import sys
import threading
import traceback
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from coherence_eval import UsageError, evaluate
from coherence_eval.plugin import Reply
from tests.support.data import Oracle, make_dataset, read_json, records_in
from tests.support.processes import finished, spawn
from tests.support.siblings import STORY, VERDICTS, make_sibling


def as_seen(conversation):
    parts = [part for message in conversation for part in message["content"]]
    text = "\n".join(part["text"] for part in parts if part["type"] == "text")
    return SimpleNamespace(text=text, pictures=[part["image"] for part in parts if part["type"] == "image"])


class Sighted:
    def __init__(self, data):
        self.oracle, self.batches, self.threads = Oracle(data), [], set()

    def __call__(self, conversations):
        self.batches.append(len(conversations))
        self.threads.add(threading.current_thread())
        return [self.oracle(as_seen(conversation)) for conversation in conversations]


@pytest.fixture
def data(tmp_path):
    return make_dataset(tmp_path / "data", 10)


@pytest.fixture
def model(data):
    return Sighted(data)


def test_it_is_called_in_batches_on_the_callers_thread_and_resumes(data, model):
    for _ in range(2):
        evaluation = evaluate(data, model, tag="step-1", batch_size=4)
        assert (evaluation.complete, evaluation.summary["exact_correct"]) == (True, 10)
        assert (model.batches, model.threads) == ([4, 4, 2], {threading.current_thread()})
    assert evaluation.summary == read_json("results/step-1/summary.json")


def test_it_is_given_the_text_and_pixels_that_an_api_gets(data, server):
    Image.new("RGBA", (40, 30), (9, 9, 9, 40)).save(data / "images/cooking-0/1.png")
    given, options = [], {"max_pixels": 400, "batch_size": 10}
    evaluate(data, lambda conversations: given.extend(conversations) or ["?"] * 10, tag="t", **options)
    evaluate(data, "api:m", **options)

    def shown(seen):
        return seen.text, [picture.tobytes() for picture in seen.pictures]

    assert sorted(shown(as_seen(conversation)) for conversation in given) == sorted(map(shown, server.seen))
    assert {message["role"] for conversation in given for message in conversation} == {"user"}


@pytest.mark.parametrize("kind", ["plain", "async"])
def test_it_runs_where_an_event_loop_is_running(data, model, kind):
    async def awaited(conversations):
        await asyncio.sleep(0)
        return model(conversations)

    async def notebook():
        return evaluate(data, model if kind == "plain" else awaited, tag="t")

    assert asyncio.run(notebook()).summary["exact_correct"] == 10
    assert kind == "async" or model.threads == {threading.current_thread()}


def test_an_async_functions_batches_overlap(data, model):
    together = asyncio.Barrier(2)

    async def awaited(conversations):
        await asyncio.wait_for(together.wait(), 60)
        return model(conversations)

    assert evaluate(data, awaited, tag="t", batch_size=5).complete


def test_it_needs_a_tag(data, model):
    with pytest.raises(UsageError, match="needs a tag"):
        evaluate(data, model)
    assert not model.batches


def test_settings_are_passed_if_it_takes_them_and_are_otherwise_recorded_as_not_applied(data):
    given = []

    def some(conversations, max_tokens, temperature=None):
        given.append((max_tokens, temperature))
        return ["?"] * len(conversations)

    def every(conversations, **settings):
        given.append(sorted(settings))
        return ["?"] * len(conversations)

    def not_applied(function, tag, **options):
        summary = evaluate(data, function, tag=tag, limit=1, max_tokens=7, temperature=0.5, **options).summary
        return summary["phases"][0].get("not_applied")

    assert not_applied(some, "a", top_p=0.9) == ["seed", "top_p"]
    assert not_applied(every, "b") is None
    assert not_applied(partial(some, max_tokens=3), "c") == ["max_tokens", "seed"]
    assert not_applied(some, "a", top_p=0.9) == ["seed", "top_p"]
    assert given == [(7, 0.5), ["max_tokens", "seed", "temperature"], (3, 0.5)]


class OutOfMemoryError(RuntimeError):
    """As PyTorch names it."""


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OutOfMemoryError("Tried to allocate 2.00 GiB"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
    ],
    ids=repr,
)
def test_running_out_of_memory_halves_the_batch(data, model, error):
    tried = []

    def small(conversations):
        tried.append(len(conversations))
        if len(conversations) > 2:
            raise error
        return model(conversations)

    assert evaluate(data, small, tag="t", batch_size=8).summary["exact_correct"] == 10
    assert tried == [8, 4, 2, 2, 2, 2, 2]


def test_an_item_that_does_not_fit_alone_fails_alone(data, model):
    def picky(conversations):
        if any("cooking-3" in as_seen(conversation).text for conversation in conversations):
            raise MemoryError
        return model(conversations)

    evaluation = evaluate(data, picky, tag="t")
    assert (evaluation.complete, evaluation.summary["statuses"]) == (False, {"ok": 9, "failed": 1})


@pytest.mark.parametrize("kind", [ZeroDivisionError, OSError, UsageError, KeyboardInterrupt, SystemExit])
def test_any_other_exception_is_the_users_own_and_keeps_the_replies_so_far(data, model, kind):
    def breaks_later(conversations):
        if model.batches:
            raise kind("mine")
        return model(conversations)

    with pytest.raises(kind, match="mine") as caught:
        evaluate(data, breaks_later, tag="t", batch_size=4)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "breaks_later"
    assert caught.value.__context__ is None
    assert read_json("results/t/summary.json")["statuses"] == {"ok": 4, "missing": 6}
    assert (evaluate(data, model, tag="t").complete, model.batches) == (True, [4, 6])


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (["a"] * 3, "returned 3 replies for 4 conversations"),
        ("abcd", "not a list"),
        (None, "not a list"),
        ([None] * 4, "must be a string"),
        ([["a"]] * 4, "must be a string"),
    ],
)
def test_wrong_replies_get_a_clear_error(data, returned, said):
    with pytest.raises(UsageError, match=said):
        evaluate(data, lambda conversations: returned, tag="t", batch_size=4)
    assert records_in("results") == []


def test_a_reply_may_carry_usage_and_come_in_any_sequence(data):
    reply = Reply("Let me", "Hmm.", "length", np.int64(5), np.int64(2))
    summary = evaluate(data, lambda conversations: (reply for _ in conversations), tag="a").summary
    assert (summary["statuses"], summary["input_tokens"]) == ({"truncated": 10}, 50)
    assert evaluate(data, lambda conversations: np.array(["[0, 1, 2]"] * len(conversations)), tag="b").complete


def test_unreadable_replies_are_asked_again_and_a_cap_holds(data):
    def unsure(conversations):
        return [Reply("?", input_tokens=9, output_tokens=1)] * len(conversations)

    options = {"tag": "t", "reasks": 1, "max_tokens": 1}
    capped = evaluate(data, unsure, max_total_tokens=150, **options)
    assert (capped.summary["input_tokens"], "is reached" in capped.stopped) == (135, True)
    assert evaluate(data, unsure, **options).summary["input_tokens"] == 180


def test_a_missing_picture_fails_its_item_alone(data, model):
    (data / "images/cooking-2/1.png").unlink()
    assert evaluate(data, model, tag="t").summary["statuses"] == {"ok": 9, "failed": 1}


def test_functions_answer_draw_and_judge(tmp_path):
    shown = []

    def painter(conversations):
        return [Image.new("RGB", (8, 8), "red") for _ in conversations]

    def judge(conversations):
        shown.extend(as_seen(conversation).pictures[-1].size for conversation in conversations)
        return [VERDICTS["mmie"]] * len(conversations)

    roles = {"benchmark": "mmie", "illustrator": painter, "judge": judge}
    data = make_sibling("mmie", tmp_path / "d")
    for _ in range(2):
        evaluation = evaluate(data, lambda conversations: [STORY] * len(conversations), tag="t", **roles)
        assert (evaluation.complete, shown) == (True, [(8, 8)] * 6)
    assert evaluation.runs[0].label == "t, drawn by painter, judged by judge"


def test_the_command_line_names_a_function_in_a_file_and_shows_its_traceback(data):
    Path("mine").mkdir()
    Path("mine/helper.py").write_text("REPLY = '[0, 1, 2]'")
    Path("mine/model.py").write_text(
        "from helper import REPLY\ndef good(batch): return [REPLY] * len(batch)\ndef bad(batch): return 1 / 0"
    )

    def run(name):
        return finished(spawn("run", data, "--model", f"python:mine/model.py:{name}", "--tag", "t"))

    code, _, err = run("bad")
    assert (code, 'model.py", line 3, in bad' in err, "ZeroDivisionError" in err) == (1, True, True)
    code, _, err = run("absent")
    assert (code, "has no function named absent" in err, "Traceback" in err) == (2, True, False)
    code, out, _ = run("good")
    assert (code, "Not applied" in out) == (0, True)


def test_judges_of_one_name_in_other_files_or_lambdas_keep_their_own_verdicts(tmp_path):
    data = make_sibling("mmie", tmp_path / "d", 1)
    for name, score in (("a", 3), ("b", 6)):
        Path(f"{name}.py").write_text(f"def judge(batch): return ['### Score\\n{score}']")
    judges = ["python:a.py:judge", "python:b.py:judge", lambda _: ["### Score\n3"], lambda _: ["### Score\n6"]]
    summaries = [evaluate(data, lambda _: [STORY], tag=0, benchmark="mmie", judge=judge).summary for judge in judges]
    assert [next(iter(summary["scores"].values())) for summary in summaries] == [0.5, 1, 0.5, 1]


def test_an_exit_inside_an_async_function_reaches_the_caller_and_spares_later_runs(data, model):
    async def leave():
        sys.exit(3)

    async def leaves(conversations):
        await asyncio.gather(leave())

    async def stays(conversations):
        return model(conversations)

    with pytest.raises(SystemExit):
        evaluate(data, leaves, tag="t")
    assert evaluate(data, stays, tag="t").complete


def test_a_module_gets_the_keywords_that_its_forward_takes(data):
    class Module:
        def __call__(self, *arguments, **keywords):
            return self.forward(*arguments, **keywords)

        def forward(self, conversations, seed):
            return ["?"] * len(conversations)

    assert evaluate(data, Module(), tag="t").summary["phases"][0]["not_applied"] == ["max_tokens", "temperature"]


def test_pairwise_takes_log_probabilities_and_stores_no_nan(data):
    def giving(value):
        return lambda conversations: [Reply("Yes", logprobs={"Yes": value, "No": -1})] * len(conversations)

    with pytest.raises(UsageError, match="NaN"):
        evaluate(data, giving(np.float16("nan")), tag="t", protocol="pairwise", limit=1)
    assert evaluate(data, giving(-0.5), tag="t", protocol="pairwise", limit=1).summary["statuses"] == {"ok": 1}


def test_a_lambda_that_holds_a_set_has_the_same_name_in_every_process():
    code = "from coherence_eval.runners.function_loading import function_name as name\n"
    code += "print(name(lambda word: word in {'a', 'b', 'c', 'd'}))"
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
