import csv
import json
import re
import threading
from pathlib import Path

import pytest

from coherence_eval.benchmarks import alignmmbench, interleavedbench, mmie
from coherence_eval.benchmarks.base import Row
from coherence_eval.benchmarks.choices import chosen_option
from coherence_eval.messages import Reply
from tests.conftest import KEY
from tests.support.data import ROOT, SHARED, draw, read_json, read_lines, records_in, write_lines
from tests.support.processes import spawn, wait_until
from tests.support.server import Server, completion
from tests.support.siblings import STORY, VERDICTS, make_sibling, studio, to

SAMPLES = SHARED / "sibling-samples"
JUDGE, PAINTER = ("--judge", "api:judge"), ("--illustrator", "api:painter")


@pytest.fixture
def sibling(cli, server, tmp_path):
    def run(name, *flags, code=0, **behaviour):
        server.respond = studio(name, **behaviour)
        result = cli("run", make_sibling(name, tmp_path / name), "--benchmark", name, "--model", "api:m", *flags)
        assert result.code == code, result.err
        return read_json(next(Path("results/m").glob(f"{name}*/summary.json")))

    return run


def number(seen):
    return int(re.search(r"Question (\d)", seen.text)[1])


@pytest.mark.parametrize("name", VERDICTS)
def test_killed_while_judging_it_resumes_and_every_command_works(cli, server, tmp_path, name):
    data, release = make_sibling(name, tmp_path / "d"), threading.Event()
    drawing = PAINTER if name in ("mmie", "interleavedbench") else ()
    arguments = ("run", data, "--benchmark", name, "--model", "api:m", *JUDGE, *drawing, "--concurrency", 1)
    server.respond = studio(
        name, verdict=lambda seen: (len(to(server, "judge")) != 4 or release.wait()) and VERDICTS[name]
    )
    process = spawn(*arguments)
    wait_until(lambda: len(to(server, "judge")) == 4)
    process.kill()
    process.communicate()
    release.set()
    assert "incomplete" in cli("stats", "results").out
    assert cli(*arguments).code == 0
    asked = [json.dumps(seen.body) for seen in to(server, "judge")]
    assert (len(asked) - len(set(asked)), asked.count(asked[3]), len(to(server, "m"))) == (1, 2, 6)
    assert len(to(server, "painter")) == 12 * bool(drawing)
    assert not any("SECRET" in seen.text for seen in to(server, "m"))
    assert not list(Path("results").rglob("*_eval.jsonl"))
    assert cli("score", "results", "--judge", "api:judge2").code == 0
    assert (len(to(server, "m")), len(to(server, "judge2"))) == (6, len(set(asked)))
    assert "judged by judge2" in cli("stats", "results").out
    assert {row["difference"] for row in json.loads(cli("compare", "results", "--format", "json").out)} == {0}
    assert cli("check", data, "--benchmark", name).code == cli("report", "results").code == 0


def test_verdicts_on_answers_that_changed_no_longer_count(sibling, cli):
    sibling("alignmmbench", *JUDGE)
    next(Path("results").rglob("*_answers.jsonl")).unlink()
    sibling("alignmmbench", answer=lambda seen: "三只。" if number(seen) else "四只。")
    assert "is incomplete: 1 missing" in cli("stats", "results").out


def test_a_judges_own_endpoint_never_gets_the_models_key(sibling, server, monkeypatch):
    with Server() as other:
        other.respond = studio("mir")
        monkeypatch.setenv("JUDGE_API_BASE", other.url)
        sibling("mir", *JUDGE)
        other.shutdown()
    assert (len(other.seen), len(server.seen)) == (6, 6)
    assert not any(KEY in seen.headers["Authorization"] for seen in other.seen)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<summary>Option A is odd</summary><conclusion>B</conclusion>", "B"),
        ("option: b", "B"),
        ("The answer is **(C)**.", "C"),
        ("B. Option A is too short", "B"),
        ("A jug is taller, so the answer is B", "B"),
        ("<think>Answer: A</think>\\boxed{C}", "C"),
        ("Long thought.\nB", "B"),
        ("the cup", "B"),
        ("Options are hard", None),
        ("A jug is there.", None),
        ("The answer is a mystery", None),
        ("The answer is A or B", None),
        ("Answer: E", None),
        ("<conclusion>The correct answer is B, since option A ignores the ruler.</conclusion>", "B"),
        ("Answer: B\nOption C is wrong.", "B"),
        ("The answer is A because it is taller", "A"),
        ("Conclusion: A cup is taller, so option B.", "B"),
        ("<conclusion>B. The cup\nbecause it is taller", "B"),
        ("**B**\n\nIt is taller.", "B"),
        ("\\boxed{\\text{B}}", "B"),
        ("A. is too short\nB. is too tall", None),
        ("Option A and option B both fit", None),
        ("<summary>Consider option B.</summary><caption>The first", None),
    ],
)
def test_mir_reads_an_option_by_rule(reply, expected):
    assert chosen_option(Reply(reply), {"A": "The jug", "B": "The cup", "C": "Neither"}) == expected


def test_mir_scores_by_category_with_pictures_in_their_places(sibling, server):
    summary = sibling("mir")
    assert (
        summary["scores"]["accuracy"] == summary["by_category"]["Spatial"]["scores"]["accuracy"] == pytest.approx(2 / 3)
    )
    assert [part.get("text", "")[-11:] for part in server.seen[0].parts[1:4]] == ["", "taller than", ""]


def test_mir_calls_an_item_easy_at_seven_of_ten(sibling, server):
    left, lock = {1: 7, 2: 6}, threading.Lock()

    def answer(seen):
        with lock:
            left[number(seen)] = left.get(number(seen), 0) - 1
            return "B" if left[number(seen)] >= 0 else "I cannot tell"

    summary = sibling("mir", "--samples", 10, "--temperature", 0.7, "--protocol", "direct", answer=answer)
    assert (len(summary["easy_items"]), len(summary["hard_items"])) == (1, 5)
    assert summary["scores"]["accuracy"] == pytest.approx(1.3 / 6)


def test_alignmmbench_aggregates_and_leaves_unreadable_verdicts_out(sibling, server):
    ratings = [
        '{"Rating": 8}',
        '```json\n{"Reason": "rating: 1", "rating": "6"}```',
        "Rating: 5",
        "Rating: 5",
        "Rating: 2",
        "好",
    ]
    summary = sibling("alignmmbench", *JUDGE, verdict=lambda seen: ratings[number(seen)])
    assert (summary["task_means"], summary["average"], summary["row_mean"]) == (
        {"Counting": 2, "Description": 6},
        4,
        5.2,
    )
    assert (summary["alignment_score"], summary["alignment_score_without_singletons"]) == (3, 2)
    assert (summary["coverage"]["rating"], len(to(server, "judge"))) == (5, 8)
    assert not any(seen.urls for seen in to(server, "judge"))
    dialogue = next(seen for seen in to(server, "m") if number(seen) == 0).body["messages"]
    assert [message["role"] for message in dialogue] == ["user", "assistant", "user"]
    assert dialogue[0]["content"][0]["type"] == "image_url"


def test_mmies_judge_sees_the_whole_answer_unless_the_official_cut_is_asked_for(sibling, server):
    behaviour = {
        "answer": lambda seen: STORY + STORY + " The end.",
        "verdict": lambda seen: f"### Score\n{2 * (number(seen) % 3) + 1}",
    }
    summary = sibling("mmie", *JUDGE, *PAINTER, **behaviour)
    assert summary["category_percent"] == pytest.approx({"SA": 100 / 6, "PBL": 50, "MSR": 500 / 6})
    assert summary["weighted_average"] == pytest.approx((5005 + 3 * 11482 + 5 * 3616) / 20103 * 100 / 6)
    assert {(len(seen.urls), "The end." in seen.text) for seen in to(server, "judge")} == {(5, True)}
    assert sorted(number(seen) for seen in to(server, "judge") if "SECRET" in seen.text) == [2, 5]
    sibling("mmie", *JUDGE, *PAINTER, "--official-cut", "--judge-tag", "cut", **behaviour)
    assert {(len(seen.urls), "The end." in seen.text) for seen in to(server, "judge")[6:]} == {(3, False)}


def test_mmies_official_scorer_input_is_scored_with_its_pictures(cli, server, tmp_path):
    draw(tmp_path / "theirs/g.png")
    row = {
        "model": "x",
        "question": [{"text": "Question 1", "image": None}],
        "gt_answer": [{"text": None, "image": None}],
    }
    rows = [
        row | {"id": "PBL_1", "answer": [{"text": "Fold.", "image": "g.png"}]},
        row | {"id": "SA_2", "answer": "Words."},
    ]
    (tmp_path / "theirs/x.json").write_text(json.dumps(rows))
    server.respond = studio("mmie")
    assert cli("score", "theirs/x.json", "--benchmark", "mmie", *JUDGE).code == 0
    assert sorted(len(seen.urls) for seen in server.seen) == [0, 1]
    assert read_json("results/x/mmie/summary.json")["item_mean_percent"] == 50


def test_interleavedbench_skips_by_task_and_zeroes_what_an_answer_lacks(sibling, server):
    summary = sibling(
        "interleavedbench", *JUDGE, *PAINTER, answer=lambda seen: "Only words." if number(seen) == 1 else STORY
    )
    assert summary["coverage"] == dict(zip(["average", *interleavedbench.ASPECTS], [6, 4, 6, 6, 4, 6], strict=True))
    assert list(summary["aspect_means"].values()) == pytest.approx([4, 10 / 3, 10 / 3, 3, 4])
    assert summary["average"] == pytest.approx((11 + 20 / 3) / 5)
    pictures_only = summary["by_task"]["image_editing"]
    assert (pictures_only["scores"]["average"], pictures_only["coverage"]["average"]) == (None, 0)
    assert len(to(server, "judge")) == 3 * 5 + 2 * 3 + 2
    assert {len(seen.urls) for seen in to(server, "m")} == {1}


def test_outside_predictions_that_are_missing_or_doubled_are_noticed(cli, server, tmp_path):
    data, server.respond = make_sibling("alignmmbench", tmp_path / "d"), studio("alignmmbench")
    rows = [{"question_id": key, "predict": "三只"} for key in ("00000000-0", "00000001-0")]
    arguments = (
        "score",
        write_lines(tmp_path / "p.jsonl", rows),
        "--benchmark",
        "alignmmbench",
        "--data",
        data,
        *JUDGE,
    )
    assert "4 missing" in cli(*arguments).err
    assert (cli(*arguments, "--partial").code, len(server.seen)) == (0, 2)
    write_lines(tmp_path / "p.jsonl", rows + rows[:1])
    assert "p.jsonl:3: a second prediction" in cli(*arguments, "--partial").err


def test_the_guides_example_benchmark_works(cli, server, tmp_path):
    guide = (ROOT / "docs/adding-a-benchmark.md").read_text(encoding="utf-8")
    Path("counting.py").write_text(re.search(r"```python\n(.*?)```", guide, re.DOTALL)[1])
    Path("counting.jsonl").write_text(re.search(r"```json\n(.*?)```", guide, re.DOTALL)[1])
    draw(tmp_path / "cats.png")
    draw(tmp_path / "boats.png")
    server.respond = lambda seen: "I see 3."
    assert cli("run", "counting.jsonl", "--benchmark", "counting.py:Counting", "--model", "api:m").code == 0
    assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["accuracy"] == 0.5
    assert cli("report", "results").code == 0


def table(path):
    return list(csv.DictReader((SAMPLES / path).read_text(encoding="utf-8").splitlines()))


@pytest.mark.shared
def test_every_published_average_follows_from_its_parts():
    index = table("alignmmbench/metadata.index.csv")
    for published in table("alignmmbench/leaderboard.csv"):
        rows = [Row("", row["question_id"], "ok", row, {"rating": float(published[row["task"]])}) for row in index]
        assert alignmmbench.AVERAGE.mean(rows) == pytest.approx(float(published["avg"]), abs=0.011)
    for published in table("mmie/leaderboard.csv"):
        average = mmie.weighted_average({name: float(published[name]) for name in ("SA", "PBL", "MSR")})
        assert average == pytest.approx(float(published["AVG"]), abs=0.015)
    for published in table("interleavedbench/score_tables.csv"):
        row = Row("", "", "ok", {}, {name: float(published[name]) for name in interleavedbench.ASPECTS})
        assert interleavedbench.AVERAGE.mean([row]) == pytest.approx(float(published["avg"]), abs=0.011)


def test_the_worked_examples():
    assert round(mmie.weighted_average({"SA": 48.95, "PBL": 59.05, "MSR": 51.72}), 2) == 55.22
    scores = dict(zip(interleavedbench.ASPECTS, (4.37, 4.36, 3.51, 4.55, 3.88), strict=True))
    assert round(interleavedbench.AVERAGE.mean([Row("", "", "ok", {}, scores)]), 2) == 4.13
    assert [mmie.read_score(f"A score of 1.\n### Score\n{text}") for text in ("2.5", "3.5", "7", "good")] == [
        2,
        4,
        None,
        None,
    ]


@pytest.mark.shared
def test_real_rows_responses_and_the_real_item_run(cli, server, tmp_path):
    rows = read_lines(data := SAMPLES / "alignmmbench/metadata.subset.jsonl")
    item = read_json(card := SAMPLES / "interleavedbench/card_item.json")[0]
    for path in [*(row["image_path"] for row in rows), item["image"][0]]:
        draw(tmp_path / path)
    server.respond = studio("alignmmbench")
    flags = ("--images-root", tmp_path, *JUDGE)
    assert cli("run", data, "--benchmark", "alignmmbench", "--model", "api:m", *flags).code == 0
    assert len(records_in("results", "*_judged.jsonl")) == len(rows) == 162
    responses = SAMPLES / "alignmmbench/demo_response.jsonl"
    assert cli("score", responses, "--data", data, "--benchmark", "alignmmbench", "--partial", *flags).code == 0
    assert read_json("results/demo_response/alignmmbench/summary.json")["coverage"]["rating"] == 10
    server.respond = studio("interleavedbench")
    assert cli("run", card, "--benchmark", "interleavedbench", "--model", "api:m", *flags, *PAINTER).code == 0
    assert read_json("results/m/interleavedbench/summary.json")["average"] == 4


def test_mir_takes_no_answer_from_a_reply_that_was_cut_off(sibling):
    assert sibling("mir", answer=lambda seen: completion("Let me look at option B and", "length"))["statuses"] == {
        "truncated": 6
    }


def test_correcting_the_image_only_tasks_drops_their_zeros_and_keeps_the_other_verdicts(sibling, server):
    flags, pictures_only = (*JUDGE, *PAINTER), {"answer": lambda seen: "<picture>a kite</picture>"}
    assert sibling("interleavedbench", *flags, **pictures_only)["aspect_means"]["text_quality"] == 0
    named = ("--image-only-tasks", "wikihow_next_step", "--image-only-tasks", "image_editing")
    assert sibling("interleavedbench", *flags, *named, **pictures_only)["coverage"]["text_quality"] == 0
    assert len(to(server, "judge")) == 6 * 3


def test_an_unreadable_judge_gives_no_average_rather_than_zero(sibling):
    summary = sibling("interleavedbench", *JUDGE, code=1, verdict=lambda seen: "I cannot say")
    assert (summary["average"], summary["coverage"]["average"]) == (None, 0)


@pytest.mark.parametrize("name", VERDICTS)
def test_a_judge_without_one_readable_verdict_leaves_the_run_incomplete_and_is_quoted(sibling, cli, name):
    summary = sibling(name, *JUDGE, code=1, verdict=lambda seen: "I cannot say")
    assert (summary["complete"], '"I cannot say"' in summary["problems"][0]) == (False, True)
    again = cli("score", "results", *JUDGE)
    assert (again.code, '"I cannot say"' in again.err) == (1, True)
    assert sibling(name, "--judge", "api:judge2")["complete"]


def test_a_limit_bounds_a_new_judge_and_leaves_an_earlier_one_whole(sibling, cli, server):
    sibling("mmie", *JUDGE)
    assert cli("score", "results", "--judge", "api:judge2", "--limit", 2).code == 0
    assert len(to(server, "judge2")) == 2
    assert "judge2 covers only 2 of the 6" in cli("stats", "results").out
    sibling("mmie", "--judge", "api:judge3", "--limit", 1)
    assert "incomplete" not in cli("stats", "results").out


def test_only_paid_models_need_prices_for_a_cost(cli, server, tmp_path):
    server.respond = studio("mir")
    prices = ("--judge-input-price", 1000, "--judge-output-price", 0)
    cli("run", make_sibling("mir", tmp_path / "d"), "--benchmark", "mir", "--model", "baseline:random", *JUDGE, *prices)
    assert read_json("results/baseline-random/mir/summary.json")["cost"] == pytest.approx(0.6)
