"""--official for MMMU, MMMU-Pro, BLINK and MuirBench, with stand-ins for their clones."""

from pathlib import Path

import pytest

from tests.support.quizzes import MAKERS, shown, summary_at


@pytest.mark.parametrize(
    ("benchmark", "flags", "request_text", "fields"),
    [
        (
            "mmmu",
            (),
            "{1}Think.\n\nvalidation_Art_0: what is <image 1>?|(A) cat\n(B) dog\n(C) fox\n(D) owl\n|Letter?",
            (128, 0),
        ),
        ("mmmu-pro", (), "test_Art_1: what is <image>?\nA. <image>\nB. <image>\nLetter?{1}{2}{1}", (4096, None)),
        ("mmmu-pro", ("--setting", "vision", "--protocol", "cot"), "Copy and reason.{9}", (4096, None)),
        ("blink", (), "No names. val_Jigsaw_0: which is nearer?\nChoose.\n(A) cat\n(B) dog{1}{2}", (1024, 0)),
        ("blink", (), "val_Counting_0: which is nearer?\nChoose.\n(A) cat\n(B) dog{1}{2}", (1024, 0)),
        ("muirbench", (), "Q 0: which is like {1}? O {2} / {3} / None of them A", (6000, 0)),
    ],
)
def test_the_wording_the_layout_and_the_sampling_are_the_authors(
    cli, server, official, benchmark, flags, request_text, fields
):
    server.respond = lambda seen: "B"
    result = cli(
        "run",
        MAKERS[benchmark](Path("data")),
        "--benchmark",
        benchmark,
        "--model",
        "api:m",
        *official(benchmark),
        *flags,
    )
    assert (result.code, "Protocol: official" in result.out) == (0, True)
    body = {shown(seen): seen.body for seen in server.seen}[request_text]
    assert (body["max_tokens"], body.get("temperature")) == fields


def test_blinks_judge_gets_the_authors_prompt_and_may_find_no_option(cli, server, official):
    def respond(seen):
        if seen.body["model"] == "m":
            return "the dog" if "Jigsaw" in seen.text else "Sorry"
        return "(B)" if seen.text == "Match the dog with (A) cat\n(B) dog" else "(Z)"

    server.respond = respond
    flags = "--benchmark", "blink", "--model", "api:m", "--judge", "api:j", *official("blink")
    assert cli("run", MAKERS["blink"](Path("data")), *flags).code == 0
    summary = summary_at("m", "blink")
    assert (summary["scores"]["accuracy"], summary["statuses"]) == (0.5, {"ok": 4})
    assert "--judge api:j" in summary["departures"]


def test_a_clone_of_another_repository_is_refused(cli, official):
    result = cli("check", MAKERS["mmmu"](Path("data")), "--benchmark", "mmmu", *official("blink"))
    assert (result.code, "takes a clone of MMMU-Benchmark/MMMU" in result.err) == (2, True)
