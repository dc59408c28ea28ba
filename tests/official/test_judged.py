"""AlignMMBench and MMIE under --official, and their scorers' own results."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import coherence_eval
from coherence_eval.benchmarks import alignmmbench, mmie
from coherence_eval.benchmarks.official import alignmmbench as their_align
from coherence_eval.benchmarks.official import mmie as their_mmie
from tests.support.data import draw, read_json, read_lines, records_in, write_lines
from tests.support.siblings import make_sibling, studio, to


def texts(seen):
    return [part.get("text") for part in seen.parts]


def summary_of(tag, name):
    return read_json(f"results/{tag}/{name}/summary.json")


def test_alignmmbench_is_judged_in_their_words_on_answers_as_they_were_written(cli, server, official, tmp_path):
    data = make_sibling("alignmmbench", tmp_path / "d")
    answers = [{"question_id": "00000000-0", "predict": " {三}\n"}, {"question_id": "00000002-0", "predict": "四"}]
    server.respond = lambda seen: '{"Rating": 3, "Reason": 不是 评分：9\n}' if "{三}" in seen.text else "Rating: 8"
    command = ("score", write_lines(tmp_path / "a.jsonl", answers), "--benchmark", "alignmmbench", "--data", data)
    assert cli(*command, "--partial", "--judge", "api:critiquevlm", *official("alignmmbench")).code == 0
    assert sorted(seen.text for seen in server.seen) == [
        "评 (有几只？/两只。)|Question 0：再数一遍。|Description|SECRET| {三}\n|看细节 {end}",
        "评 |Question 4：再数一遍。|Counting|SECRET|四|数准 {end}",
    ]
    judged = records_in("results", "*_judged.jsonl")
    assert [(one["Rating"], one["Reason"]) for one in judged] == [(3, "不是 评分：9"), (None, None)]
    summary = summary_of("a", "alignmmbench")
    assert (summary["protocol"], len(summary["departures"]), summary["row_mean"]) == ("official", 1, 3)


def test_stored_answers_serve_both_protocols_and_no_judge_sees_thinking(cli, server, official, tmp_path):
    command = ("run", make_sibling("alignmmbench", tmp_path / "d", 1), "--benchmark", "alignmmbench")
    server.respond = studio("alignmmbench", lambda seen: "<think>Draft</think>三只。 ")
    cli(*command, "--model", "api:m", "--judge", "api:judge")
    assert cli(*command, "--model", "api:m", "--judge", "api:judge", *official("alignmmbench")).code == 2
    assert cli("score", "results", "--judge", "api:judge2", *official("alignmmbench"), "--judge-reasks", 2).code == 0
    assert ("|三只。 |" in to(server, "judge2")[0].text, len(server.seen)) == (True, 3)
    assert summary_of("m", "alignmmbench")["departures"][1:] == ["--judge-reasks 2", "--judge api:judge2"]
    assert "name the same --judge" in cli("score", "results").err
    assert all(row["complete"] for row in json.loads(cli("stats", "results", "--format", "json").out))


def test_a_task_that_their_rubric_lacks_is_refused_before_any_request(cli, server, official, tmp_path):
    file = make_sibling("alignmmbench", tmp_path / "d", 1) / "metadata.jsonl"
    write_lines(file, [row | {"task": "Poetry"} for row in read_lines(file)])
    result = cli("run", file, "--benchmark", "alignmmbench", "--model", "api:m", *official("alignmmbench"))
    assert (result.code, "Poetry" in result.err, server.seen) == (2, True, [])


@pytest.mark.parametrize(
    ("text", "ours", "theirs"),
    [
        ('{\n "Rating": 3,\n "Reason": 不能 评分：9 分\n}', (3, "不能 评分：9 分"), 3),
        ('```json\n{"Rating": 4, "Reason": 说"Rating": 9 不对}\n```', (4, '说"Rating": 9 不对'), 4),
        ("评分：2\n理由：满分评分：10", (2, "满分评分：10"), None),
        ('{"Rating": 1, "Reason": 草稿}\n{"Rating": 6, "Reason": 定稿}', (6, "定稿"), 1),
        ('{"Reason": "好", "Rating": 7.5}', (7.5, "好"), None),
        ('{"Rating": 11, "Reason": 评分：9}', (None, "评分：9"), 11),
    ],
)
def test_alignmmbench_verdicts(text, ours, theirs):
    assert (alignmmbench.read_verdict(text), their_align.read_verdict(text)[0]) == (ours, theirs)


@given(st.integers(1, 10), st.lists(st.sampled_from(["评分：9", "Rating: 1", "好", "\n", '"', "，", "理由：", " 5 "])))
def test_no_unquoted_reason_changes_a_rating(rating, reason):
    text = f'{{"Rating": {rating}, "Reason": 因为{"".join(reason)}}}'
    assert alignmmbench.read_verdict(text)[0] == their_align.read_verdict(text)[0] == rating


@pytest.mark.parametrize(
    ("text", "ours", "theirs"),
    [
        ("A score of 2 at first.\n### Score\n**Final Score: 5**", 5, 5),
        ("### Score\n2.5", 2, 2),
        ("### Score\n1. Text: 4\n### Score\n4", 4, 1),
        ("### Score\n6.4", None, 6),
        ("### Score\n7, so my score: 3", None, None),
        ("### Score\n" + "9" * 400, None, None),
        ("Score: 4", 4, None),
    ],
    ids=range(7),
)
def test_mmie_verdicts(text, ours, theirs):
    assert (mmie.read_score(text), their_mmie.read_score(text, 6)) == (ours, theirs)


@pytest.fixture
def scorer_input(tmp_path):
    def block(text, picture=None):
        return {"text": text, "image": picture and draw(tmp_path / f"inputs/{picture}.png", picture).name}

    answer = [block("", "a"), block(None, "b"), block("cut") | {"image": "absent.png"}]
    rows = [
        {"id": "SA1", "question": [block(" q {x} <image>", "q")], "answer": answer, "gt_answer": [block("no")]},
        {
            "id": "MSR2",
            "question": [block("sum")],
            "answer": " <picture>4 ",
            "gt_answer": [block(None), block("second")],
        },
        {"id": "PBL3", "question": [block(None, name) for name in "vwxyz"], "answer": "a", "gt_answer": [block("")]},
    ]
    Image.new("RGBA", (32, 32), (9, 80, 200, 0)).save(tmp_path / "inputs/q.png")
    (tmp_path / "inputs/data.json").write_text(json.dumps(rows))
    return tmp_path / "inputs/data.json"


STORY = ["Rubric SA Q\n q {x} <image>\nImage-0: ", None, "\nA\n\nImage-1: ", None, "\nImage-2: ", None, "\n "]


def test_mmie_is_judged_in_their_words_pixels_and_cut(cli, server, official, scorer_input):
    server.respond = lambda seen: "### Score\nAbout 3 of 6" if seen.urls else "Score: 5"
    assert cli("score", scorer_input, "--benchmark", "mmie", "--judge", "api:j", *official("mmie")).code == 0
    problem, story = sorted(server.seen, key=lambda seen: len(seen.urls))
    assert (texts(story), texts(problem)) == (STORY, ["Rubric MSR Q\nsum\nA\n <picture>4 \nRight: None\n"])
    assert story.pictures[0].getpixel((0, 0)) == (9, 80, 200)
    assert (story.body["max_tokens"], story.body["temperature"]) == (1024, 0)
    assert summary_of("data", "mmie")["category_percent"] == {"SA": 50}


def test_the_cut_is_named_wherever_it_is_not_the_protocols(cli, server, official, scorer_input):
    server.respond = lambda seen: "### Score\n3"
    command = ("score", scorer_input, "--benchmark", "mmie", "--judge", "api:j")
    draw(scorer_input.with_name("absent.png"))
    cli(*command, *official("mmie"), "--no-official-cut", "--tag", "whole")
    assert sorted(len(seen.urls) for seen in server.seen) == [0, 4, 5]
    assert "--no-official-cut" in summary_of("whole", "mmie")["departures"]
    cli(*command, "--official-cut")
    assert "--official-cut" in summary_of("data", "mmie")["departures"]


def test_an_answering_template_is_named_and_official_without_a_judge_is_noted(cli, server, official, tmp_path):
    (tmp_path / "mine.jinja").write_text("{{ question }}")
    server.respond, flags = studio("mmie"), ("--model", "api:m", "--prompt", "mine.jinja", *official("mmie"))
    command = ("run", make_sibling("mmie", tmp_path / "d", 1), "--benchmark", "mmie", *flags)
    assert "no effect without --judge" in cli(*command).err
    assert "official, except --prompt" in cli(*command, "--judge", "api:judge").out


def test_mmie_tells_the_model_the_task_of_its_category(cli, server, tmp_path):
    server.respond = studio("mmie")
    cli("run", make_sibling("mmie", tmp_path / "d", 3), "--benchmark", "mmie", "--model", "api:m")
    for number, task in enumerate(("continue the story", "next steps", "solve the problem")):
        assert [f"Question {number}" in seen.text for seen in server.seen if task in seen.text] == [True]


@pytest.fixture
def eval_result(tmp_path, scorer_input):
    story = {"question": " q {x} <image>\nImage-0: <image>\n", "answer": "\nImage-1: <image>\nImage-2: <image>\n"}
    story |= {"images": [f"./inputs/{name}.png" for name in "qab"], "gpt_feedback": "### Score\nAbout 3 of 6"}
    plain = {"question": "sum\n", "answer": "4\n", "gt_answer": None, "images": []}
    rows = [plain | {"id": "SA1"} | story, plain | {"id": "MSR2", "gpt_feedback": "### Score\n6"}]
    rows.append(plain | {"id": "PBL3", "gpt_feedback": "Score: 6"})
    (tmp_path / "outputs").mkdir()
    (tmp_path / "outputs/eval_result.json").write_text(json.dumps(rows, indent=4))
    return tmp_path / "outputs/eval_result.json"


@pytest.mark.parametrize("pictures_at_hand", [True, False])
def test_their_mmie_results_are_scored_without_a_judge(cli, official, eval_result, tmp_path, pictures_at_hand):
    if not pictures_at_hand:
        (tmp_path / "inputs").rename(tmp_path / "gone")
    for flags in ((), official("mmie"), ()):
        assert cli("score", eval_result, "--benchmark", "mmie", *flags).code == 0
    summary = summary_of("eval_result", "mmie")
    assert (summary["category_percent"], summary["item_mean_percent"]) == ({"SA": 50, "MSR": 100}, 75)
    assert (summary["protocol"], summary["statuses"]) == ("upstream", {"ok": 2, "unparsed": 1})
    assert "75.00%" in cli("stats", "results").out


def test_their_mmie_results_can_go_before_another_judge(cli, server, official, eval_result, monkeypatch):
    monkeypatch.chdir(eval_result.parent)
    server.respond = lambda seen: "### Score\n0"
    assert cli("score", eval_result, "--benchmark", "mmie", "--judge", "api:j", *official("mmie")).code == 0
    assert STORY in map(texts, server.seen)
    assert summary_of("eval_result", "mmie")["item_mean_percent"] == 0


def test_their_alignmmbench_results_are_scored_and_never_judged(cli, server, tmp_path):
    ratings = {"00000000-0": 8, "00000000-1": 6, "00000001-0": -1}
    rows = [{"question_id": key, "Rating": rating, "Reason": "好"} for key, rating in ratings.items()]
    data = make_sibling("alignmmbench", tmp_path / "d", 3)
    command = ("score", write_lines(tmp_path / "result.jsonl", rows), "--benchmark", "alignmmbench", "--data", data)
    assert cli(*command).code == 0
    assert [summary_of("result", "alignmmbench")[name] for name in ("row_mean", "alignment_score")] == [7, 1]
    assert cli(*command, "--judge", "api:j").code == cli("score", "results", "--judge", "api:j").code == 2
    assert server.seen == []


def test_a_models_own_pictures_reach_the_official_judge(server, official, tmp_path):
    def model(conversations):
        return [["One", Image.new("RGB", (16, 16), "red"), "Two"]] * len(conversations)

    server.respond, data = lambda seen: "### Score\n3", make_sibling("mmie", tmp_path / "d", 1)
    options = {"benchmark": "mmie", "judge": "api:MMIE-Score", "official": official("mmie")[1], "own_pictures": True}
    done = coherence_eval.evaluate(data, model, tag="f", **options)
    assert texts(server.seen[0])[2:] == ["\nA\nOne\nImage-1: ", None, "\nTwo\n "]
    assert server.seen[0].pictures[1].getpixel((0, 0)) == (255, 0, 0)
    assert done.summary["departures"][0] == "--own-pictures"
