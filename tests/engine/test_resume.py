import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.conftest import KEY
from tests.support.data import (
    DOMAINS,
    Oracle,
    draw,
    item_of,
    make_dataset,
    read_json,
    read_lines,
    records_in,
    write_lines,
)
from tests.support.server import error, in_turn
from tests.support.upstream import make_checkout

FILE = Path("results/m/cooking_api_eval.jsonl")
OURS = ("key", "status", "failure", "item_hash", "scores", "usage", "attempts", "slot_accuracy", "lenient_prediction")


def test_a_record_and_its_summary_have_the_published_fields_and_no_secret(run, data):
    run()
    record = read_lines(FILE)[0]
    assert record.keys() == {
        *(
            "dataset_type",
            "data_id",
            "url_id",
            "title",
            "answer",
            "prediction",
            "raw_input",
            "model_input",
            "raw_output",
        ),
        *(
            "exact_correct",
            "partial_score",
            "partial_metric",
            "reasoning_content",
            "api_error",
            "input_messages",
            *OURS,
        ),
    }
    assert record["raw_input"]["images"] == [str(data / f"images/cooking-0/{index}.png") for index in range(3)]
    assert "base64" not in FILE.read_text()
    assert KEY not in FILE.read_text()
    expected = {
        "mode": "api",
        "total": 3,
        "exact_correct": 3,
        "exact_accuracy": 1,
        "partial_accuracy": 1,
        "resumed": False,
    }
    assert (
        read_json(f"{FILE}.summary.json").items()
        >= (expected | {"miss_prediction_null": 0, "input_tokens": 300}).items()
    )


def test_transport_settings_may_change_and_a_rerun_asks_nothing(run, server):
    run()
    before = FILE.read_bytes()
    assert run("--concurrency", 2, "--timeout", 5, "--reasks", 4, "--api-base", server.url + "/").code == 0
    assert (len(server.seen), FILE.read_bytes(), read_json(f"{FILE}.summary.json")["resumed"]) == (3, before, True)


@pytest.mark.parametrize(
    "change",
    [("--temperature", 1), ("--max-tokens", 9), ("--max-pixels", 999), ("--images", "upstream"), ("--seed", 1)],
)
def test_other_settings_are_refused_by_name_and_work_under_another_tag(run, change):
    run()
    before, result = FILE.read_bytes(), run(*change)
    assert (result.code, FILE.read_bytes()) == (2, before)
    assert change[0] in result.err
    assert "--tag" in result.err
    assert run(*change, "--tag", "other").code == 0


def test_one_tag_cannot_mix_models_even_across_domains(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", domains=DOMAINS[:2])
    server.respond = Oracle(data)
    assert cli("run", data / "jsonl/cooking.jsonl", "--model", "api:a", "--tag", "t").code == 0
    assert (
        '--model "api:a", not "api:b"' in cli("run", data / "jsonl/science.jsonl", "--model", "api:b", "--tag", "t").err
    )
    assert cli("run", data / "jsonl/science.jsonl", "--model", "api:a", "--tag", "t").code == 0
    assert read_json("results/t/summary.json")["total"] == 6


def test_an_unreadable_reply_is_kept_until_more_reasks_are_allowed(run, server):
    server.respond = lambda seen: "no list"
    assert (run().code, run().code, len(server.seen)) == (0, 0, 3)
    run("--reasks", 2)
    assert [len(record["attempts"]) for record in read_lines(FILE)] == [3, 3, 3]


@pytest.mark.parametrize("part", ["text", "picture"])
def test_a_changed_item_is_run_again_and_costs_nothing_if_changed_back(run, server, data, tmp_path, part):
    server.respond = lambda seen: "[0, 1, 2]"
    run()
    shutil.copytree(data, tmp_path / "original")
    rows = read_lines(data / "jsonl/cooking.jsonl")
    if part == "text":
        rows[1]["content"][2]["content"] += "!"
    else:
        draw(data / "images/cooking-1/0.png", "another")
    write_lines(data / "jsonl/cooking.jsonl", rows)
    run()
    assert [item_of(seen) for seen in server.seen[3:]] == ["cooking-1"]
    shutil.copytree(tmp_path / "original", data, dirs_exist_ok=True)
    assert (run().code, len(server.seen), len(read_lines(FILE))) == (0, 4, 3)
    assert read_json("results/m/summary.json")["input_tokens"] == 400


def test_a_limit_is_stratified_extends_and_never_counts_or_drops_other_records(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", items=5, domains=DOMAINS)
    server.respond = Oracle(data)
    for limit in (4, 12, 8):
        assert cli("run", data, "--model", "api:m", "--limit", limit).code == 0
    assert Counter(item_of(seen).partition("-")[0] for seen in server.seen) == dict.fromkeys(DOMAINS, 3)
    assert len(records_in("results")) == 12
    assert read_json("results/m/summary.json")["total"] == 8
    assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["n"] == 8


def test_the_longest_items_start_first(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", items=12, pictures=lambda number: 2 + number)
    cli("run", data, "--model", "api:m", "--concurrency", 1)
    sizes = [len(seen.urls) for seen in server.seen]
    assert min(sizes[:3]) > max(sizes[-3:]) + 2


def test_a_torn_last_line_is_repaired_and_a_damaged_one_set_aside(run, server):
    run()
    first, _, third = FILE.read_bytes().splitlines(keepends=True)
    FILE.write_bytes(first + b"garbage\n" + third[:50])
    assert (run().code, len(server.seen), len(read_lines(FILE))) == (0, 5, 3)
    assert Path(f"{FILE}.damaged").read_bytes() == b"garbage\n"


def test_deleting_a_result_file_starts_it_afresh(run, server):
    run()
    FILE.unlink()
    assert (run("--temperature", 1).code, len(server.seen)) == (0, 6)


def test_the_published_harnesss_file_resumes_only_in_its_own_words(run, server, tmp_path):
    clone = ("--upstream-prompts", make_checkout(tmp_path / "clone"))
    run(*clone)
    theirs = [{name: value for name, value in record.items() if name not in OURS} for record in read_lines(FILE)]
    theirs[0]["their_note"] = "kept"
    theirs[1] |= {"raw_output": "", "prediction": None, "api_error": ["timed out"]}
    shutil.rmtree("results")
    before = write_lines(FILE, theirs[:2]).read_bytes()
    refused = run()
    assert (refused.code, FILE.read_bytes()) == (2, before)
    assert "--upstream-prompts" in refused.err
    assert run(*clone).code == 0
    assert sorted(item_of(seen) for seen in server.seen[3:]) == ["cooking-1", "cooking-2"]
    assert read_lines(FILE)[0].items() >= theirs[0].items()
    assert read_json("results/m/summary.json")["exact_correct"] == 3


def test_one_tag_cannot_mix_two_datasets_but_a_dataset_may_move(cli, run, data, tmp_path):
    run()
    refused = cli("run", make_dataset(tmp_path / "other", domains=["garden"]), "--model", "api:m")
    assert (refused.code, "another dataset" in refused.err) == (2, True)
    assert cli("run", data.rename(tmp_path / "moved"), "--model", "api:m").code == 0


def test_a_reask_that_could_not_be_sent_leaves_the_run_incomplete(run, server, oracle):
    server.respond = in_turn("no list", error(500, "oops"), oracle)
    flags = ("--limit", 1, "--reasks", 1, "--retry-seconds", 0)
    assert (run(*flags).code, run(*flags).code, len(server.seen)) == (1, 0, 3)
    assert read_json("results/m/summary.json")["scores"].items() >= {"exact": 1, "first_attempt_exact": 0}.items()
