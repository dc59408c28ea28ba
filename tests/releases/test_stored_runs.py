"""What a release stored opens whole, and is never paid for again."""

import json
import re
import shutil
from pathlib import Path

import pytest

from coherence_eval.analysis.report.task import tasks_of
from coherence_eval.messages import Text
from coherence_eval.upstream.results import load_runs
from tests.support.batches.server import BatchServer
from tests.support.data import ROOT, draw, read_json, read_lines, records_in, write_lines
from tests.support.server import Response, completion
from tests.support.siblings import VERDICTS
from tests.support.stored_runs import CASES, PLUGINS, responder

# Cases in which the release's own figures were wrong or incomplete. Each has a test of its own.
SPECIAL = {"killed", "hidden-tag", "renamed", "bool-score", "int-key", "thinking-judge", "thinking-mir"}
BASELINES = {"coherence", "distractors", "picture-bytes", "thinking-mmie", *VERDICTS}
RECORDED = [
    (path.parent.parent.name, path.parent.name)
    for path in sorted((ROOT / "tests/fixtures").glob("format-*-cases/*/figures.json"))
]
STORED = [one for one in RECORDED if one[1] not in SPECIAL]


@pytest.fixture
def restore(tmp_path, monkeypatch, server):
    def enter(case, version="format-1-cases"):
        shutil.copytree(ROOT / "tests/fixtures/format-1-cases/data", tmp_path / "data")
        shutil.copytree(ROOT / "tests/fixtures" / version / case, tmp_path / case)
        shutil.copy(PLUGINS, tmp_path)
        monkeypatch.chdir(tmp_path / case)
        return read_json("figures.json") if Path("figures.json").exists() else None

    return enter


def stats(cli):
    return json.loads(cli("stats", "results", "--format", "json").out)


@pytest.mark.parametrize(("version", "case"), RECORDED)
def test_the_report_takes_a_stored_runs_items_for_unchanged(restore, version, case):
    restore(case, version)
    for task in tasks_of(load_runs(Path("results")), None):
        data = Path("../data", re.search(r".*/data/([\w-]+)", task.runs[0].manifest.data)[1])
        answers = [answer for one in task.cases(data, None) for answer in one.answers if answer]
        assert not any("changed" in note for answer in answers for note in answer.notes)
        has_pictures = any(not isinstance(part, Text) for answer in answers for part in answer.shown)
        assert has_pictures == bool(task.runs[0].benchmark())


def within(stored, found):
    """Whether every stored figure is there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in found and within(value, found[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(found) and all(map(within, stored, found))
    return found == (pytest.approx(stored) if isinstance(stored, float) else stored)


@pytest.mark.parametrize(("version", "case"), STORED)
def test_a_stored_run_opens_and_resumes_without_a_request_and_with_the_same_figures(
    cli, server, other_server, restore, monkeypatch, version, case
):
    figures = restore(case, version)
    if case == "judge-sent-paths":
        monkeypatch.setenv("JUDGE_API_BASE", other_server.url)
    assert within(figures["stats"], stats(cli))
    for _ in range(2):
        for command in CASES[case]:
            assert cli(*command.split()).code == 0
        assert server.seen + other_server.seen == []
        assert within(figures["stats"], stats(cli))
        for path, summary in figures["summaries"].items():
            assert within(summary, read_json(path)), path


@pytest.mark.parametrize("version", sorted({version for version, _ in STORED}))
def test_a_killed_run_keeps_the_replies_that_no_record_holds(cli, server, restore, version):
    figures = restore("killed", version)
    assert within(figures["stats"], stats(cli))
    assert cli("run", "../data/small", "--model", "api:m").code == 0
    summary = read_json("results/m/summary.json")
    assert (server.seen, summary["statuses"], summary["input_tokens"]) == ([], {"unparsed": 2}, 200)
    assert not list(Path().rglob("*.replies"))
    server.respond = lambda seen: "[0, 1, 2]"
    assert (cli(*CASES["killed"][0].split()).code, len(server.seen)) == (0, 2)


def test_an_unfinished_run_and_a_finished_one_under_one_tag_both_resume(cli, server, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path, dirs_exist_ok=True)
    rows = json.loads(cli("stats", "results", "--format", "json").out)
    assert [(row["benchmark"], row["n"], row["complete"]) for row in rows if row["group"] == "Overall"] == [
        ("coherence", 2, False),
        ("mmie", 1, True),
    ]
    server.respond = lambda seen: "[0, 1, 2]"
    assert cli("run", "data", "--model", "api:m", "--reasks", 1).code == 0
    drawn_and_judged = ("--illustrator", "api:painter", "--judge", "api:judge")
    assert cli("run", "mmie", "--benchmark", "mmie", "--model", "api:m", *drawn_and_judged).code == 0
    assert len(server.seen) == 1
    assert read_json("results/m/summary.json")["phases"][0]["replies"] == 3


def again(cli, case, *flags):
    result = cli(*CASES[case][0].split(), *flags)
    assert result.code == 0, result.err
    return result


def test_a_hidden_folder_is_found_and_resumed(cli, server, restore):
    restore("hidden-tag")
    assert stats(cli)[-1]["n"] == 2
    again(cli, "hidden-tag")
    assert (server.seen, [path.name for path in Path("results").iterdir()]) == ([], ["._ckpt-100"])


def test_items_that_a_rename_doubled_count_once_and_both_replies_are_kept(cli, server, restore):
    assert restore("renamed")["stats"][-1]["n"] == 4
    again(cli, "renamed")
    summary = read_json("results/m/summary.json")
    assert (server.seen, stats(cli)[-1]["n"], summary["total"], summary["input_tokens"]) == ([], 2, 2, 400)


@pytest.mark.parametrize(("case", "items"), [("bool-score", 5), ("int-key", 2)])
def test_a_plugins_records_that_the_release_could_not_read_back_are_reused(cli, server, restore, case, items):
    restore(case)
    again(cli, case)
    assert (server.seen, stats(cli)[-1]["n"], stats(cli)[-1]["complete"]) == ([], items, True)


@pytest.mark.parametrize(
    ("case", "rule"),
    [("distractors", "distractors"), ("picture-bytes", "picture"), ("judge-sent-paths", "judge")],
)
def test_a_run_on_an_old_rule_says_so(cli, other_server, restore, monkeypatch, case, rule):
    restore(case)
    monkeypatch.setenv("JUDGE_API_BASE", other_server.url)
    assert f"is on the old rule for {rule}" in again(cli, case).out


def test_more_items_of_a_run_on_the_old_picture_rule_follow_that_rule(cli, server, restore):
    restore("picture-bytes")
    for flags in (("--limit", 3), ("--limit", 1, "--tag", "new")):
        assert cli(*CASES["picture-bytes"][0].split()[:-2], *flags).code == 0
    assert [seen.pictures[0].size for seen in server.seen] == [(32, 32), (16, 16)]


def test_correcting_a_row_of_a_run_on_the_old_distractors_asks_for_few_items(cli, server, restore):
    restore("distractors")
    rows = read_lines(path := Path("../data/larger/jsonl/cooking.jsonl"))
    picture = rows[0]["content"][1]["image_path"]
    touched = sum(picture in str(record["raw_input"]["images"]) for record in records_in("results", "*.jsonl"))
    rows[0]["content"][1]["image_path"] = draw(Path("../data/larger/images/corrected.png")).name
    write_lines(path, rows)
    again(cli, "distractors")
    assert 1 <= len(server.seen) == touched < 5


@pytest.mark.parametrize("case", ["distractors", "shuffled-distractors"])
def test_a_new_model_can_meet_a_stored_runs_distractors_and_compare_names_a_mix(cli, server, restore, case):
    def shown(tag):
        return [(r["raw_input"]["images"], r["answer"]) for r in records_in(f"results/{tag}", "*.jsonl")]

    def names(tag):
        return [([path.partition("/images/")[2] for path in paths], answer) for paths, answer in shown(tag)]

    restore(case)
    again(cli, case, "--tag", "alike", "--rules-from", "results/m")
    again(cli, case, "--tag", "new")
    assert names("m") == names("alike") != names("new")
    assert "old rule" in cli("compare", "results/m", "results/new").out
    assert "mixed_rules" not in cli("compare", "results/m", "results/alike", "--format", "json").out
    asked = len(server.seen)
    again(cli, case, "--tag", "alike")
    assert len(server.seen) == asked


def test_stored_verdicts_are_reused_from_a_renamed_folder(cli, server, restore):
    restore("errors")
    Path("results/m").rename("results/final")
    result = cli("errors", "results/final", "--judge", "api:judge", "--data", "../data/small")
    assert (result.code, server.seen) == (0, []), result.err


@pytest.mark.parametrize("case", ["distractors", "shuffled-distractors"])
def test_correcting_answers_under_the_old_distractors_rescores_without_a_request(cli, server, restore, case):
    restore(case)
    before = [record["answer"] for record in records_in("results", "*.jsonl")]
    path = Path("../data/larger/jsonl/cooking.jsonl")
    write_lines(path, [row | {"answer": row["answer"][::-1]} for row in read_lines(path)])
    again(cli, case)
    assert (server.seen, [record["answer"][::-1] for record in records_in("results", "*.jsonl")]) == ([], before)


@pytest.mark.parametrize("case", ["coherence", "shuffles", "pairwise", "distractors", "outside", "ablations"])
def test_score_rescores_a_stored_run_to_the_same_figures(cli, restore, case):
    restore(case)
    data = {"coherence": "two-domains", "distractors": "larger"}.get(case, "small")
    result = cli("score", "results", "--data", f"../data/{data}")
    assert (result.code, "stored scores" in result.err) == (0, False), result.err


BOTH_FORMATS = ["format-1-cases", "format-2-cases"]
OLD_THINKING = "is on the old rule for thinking:"


def judged(rows):
    return [row for row in rows if "judged by" in row["model"]] or pytest.fail("no judged rows")


@pytest.mark.parametrize("version", BOTH_FORMATS)
def test_choices_that_have_become_readable_are_rescored_and_keep_their_verdicts(cli, server, restore, version):
    figures = restore("thinking-mir", version)
    for moved in (True, False):
        assert ("Rescored" in again(cli, "thinking-mir").err, server.seen) == (moved, [])
        assert within(judged(figures["stats"]), judged(stats(cli)))
    assert [record["scores"] for record in records_in("results/m", "*_answers.jsonl")] == [{"accuracy": 1}] * 2


@pytest.mark.parametrize("case", ["thinking-mmie", "thinking-mir"])
def test_stored_verdicts_on_thinking_are_named_and_a_new_run_shows_none(cli, server, restore, case):
    restore(case, "format-2-cases")
    server.respond = responder(case)
    again(cli, case, "--tag", "new")
    assert any(seen.body["model"] == "judge" for seen in server.seen)
    assert "Draft" not in json.dumps([seen.body for seen in server.seen])
    assert OLD_THINKING not in cli("stats", "results/new").out
    for _ in ("before it is resumed", "after"):
        assert OLD_THINKING in cli("stats", "results/m").out
        assert re.search("mix the old and the new rule for .*thinking", cli("compare", "results/m", "results/new").out)
        assert OLD_THINKING in again(cli, case).out


@pytest.mark.parametrize("case", ["mir", "alignmmbench", "mmie", "interleavedbench", "errors"])
def test_a_stored_run_without_thinking_is_not_on_its_old_rule(cli, restore, case):
    restore(case)
    assert OLD_THINKING not in str([*(cli(*command.split()) for command in CASES[case]), cli("stats", "results")])


@pytest.mark.parametrize("version", BOTH_FORMATS)
def test_a_stored_mmie_run_keeps_its_prompt_and_a_new_one_is_told_its_task(cli, server, restore, version):
    restore("mmie", version)
    server.respond = responder("mmie")
    old_rule = "is on the old rule for task sentence"
    assert old_rule in cli("stats", "results").out
    assert (old_rule in again(cli, "mmie").out, server.seen) == (True, [])
    assert old_rule not in again(cli, "mmie", "--tag", "new").out
    assert ["Your task is" in seen.text for seen in server.seen if seen.body["model"] == "m"] == [True] * 2


@pytest.mark.parametrize("version", BOTH_FORMATS)
def test_a_new_judge_of_stored_answers_sees_no_thinking_and_neither_judge_is_paid_again(cli, server, restore, version):
    restore("thinking-mir", version)
    server.respond = responder("thinking-mir")
    for judge in ("api:judge", "api:judge2"):
        assert cli("score", "results", "--data", "../data/mir", "--judge", judge).code == 0
    for judge in ("api:judge", "api:judge2"):
        assert cli(*CASES["thinking-mir"][0].replace("api:judge", judge).split()).code == 0
    assert [(seen.body["model"], "Draft" in seen.text) for seen in server.seen] == [("judge2", False)] * 2
    assert all(row["complete"] for row in stats(cli))


@pytest.mark.parametrize(
    ("case", "version"), [("thinking-mir", "format-2-cases"), *(("thinking-mmie", one) for one in BOTH_FORMATS)]
)
def test_reading_the_answers_anew_without_the_judge_leaves_its_verdicts_valid(cli, server, restore, case, version):
    figures = restore(case, version)
    assert cli(*CASES[case][0].split()[:6]).code == 0
    predictions = [record["prediction"] for record in records_in("results/m", "*_answers.jsonl")]
    assert "Draft" not in str(predictions)
    assert case != "thinking-mir" or sorted(one["options"] for one in predictions) == [["A"], ["B"]]
    assert within(judged(figures["stats"]), judged(stats(cli)))
    again(cli, case)
    assert server.seen == []


@pytest.mark.parametrize("version", BOTH_FORMATS)
def test_a_draft_that_was_read_as_a_rating_is_left_out_and_not_asked_for_again(cli, server, restore, version):
    assert restore("thinking-judge", version)["summaries"]["results/m/alignmmbench/summary.json"]["row_mean"] == 5
    for _ in range(3):
        shown = again(cli, "thinking-judge").out
        assert (server.seen, read_json("results/m/alignmmbench/summary.json")["row_mean"]) == ([], 8)
        assert "old rule for thinking reasks" in shown
        assert OLD_THINKING not in shown


@pytest.mark.parametrize("version", BOTH_FORMATS)
def test_the_error_judge_sees_the_thinking_that_it_is_to_explain(cli, server, restore, version):
    restore("thinking-errors", version)
    server.respond = responder("thinking-errors")
    Path("results/m").rename("results/final")
    for judge in ("api:judge", "api:judge2"):
        assert cli("errors", "results/final", "--judge", judge, "--data", "../data/small").code == 0
    assert [(seen.body["model"], "Draft" in seen.text) for seen in server.seen] == [("judge2", True)] * 2


@pytest.mark.parametrize(("version", "case"), [one for one in RECORDED if one[1] in BASELINES])
def test_a_stored_run_is_a_baseline(cli, server, restore, version, case):
    restore(case, version)
    server.respond = responder(case)
    result = cli(*CASES[case][0].split(), "--output-dir", "new", "--against", "results", "--rules-from", "results")
    assert (result.code, "Decision: " in result.out) == (0, True), result.err


def test_a_batch_that_a_release_left_open_is_collected_at_its_price(cli, restore, monkeypatch):
    restore("open-batch", "format-2-cases")
    (batch,) = read_json("results/m/science_api_eval.jsonl.batches")["open"]
    row = {"custom_id": next(iter(batch["calls"])), "response": {"status_code": 200, "body": completion("[0]").body}}
    replies = {
        "get": Response({"id": batch["id"], "status": "completed", "output_file_id": "file-1"}),
        "results": Response(row),
        "delete": Response({}),
    }
    with BatchServer() as provider:
        provider.fault = replies.get
        result = cli("run", "../data/two-domains", "--model", "api:m", "--batch", "--api-base", provider.url)
        provider.shutdown()
    assert (result.code, provider.calls) == (0, ["get", "results", "delete"])
    assert read_json("results/m/summary.json")["cost"] == 2 + 3
