"""MMMU, MMMU-Pro, BLINK and MuirBench, in the Hub's layout."""

import json
import shutil
from pathlib import Path

import pytest

from coherence_eval import evaluate
from tests.support.data import read_json, records_in, write_lines
from tests.support.quizzes import (
    MAKERS,
    blink_row,
    hub_picture,
    make_mmmu,
    make_mmmu_pro,
    mmmu_row,
    picking,
    shown,
    summary_at,
    write_parquet,
)
from tests.support.server import completion

LETTER = "\n\nReply with the letter of the one best option, and nothing else."


def stats(cli, *flags):
    return {row["group"]: row for row in json.loads(cli("stats", "results", "--format", "json", *flags).out)}


@pytest.mark.parametrize(
    ("benchmark", "flags", "request_text"),
    [
        ("mmmu", (), "validation_Art_0: what is {1}?\n(A) cat\n(B) dog\n(C) fox\n(D) owl" + LETTER),
        ("mmmu-pro", (), "test_Art_1: what is {1}?\n(A) {2}\n(B) {1}" + LETTER),
        (
            "mmmu-pro",
            ("--ablation", "text_only"),
            "test_Art_1: what is [picture 1]?\n(A) [picture 2]\n(B) [picture 1]" + LETTER,
        ),
        ("blink", (), "{1}{2}val_Jigsaw_0: which is nearer?\nChoose.\n(A) cat\n(B) dog"),
        ("blink", ("--ablation", "text_only"), "val_Jigsaw_0: which is nearer?\nChoose.\n(A) cat\n(B) dog"),
        ("muirbench", (), "0: which is like {1}?\n(A) {2}\n(B) {3}\n(C) None of them" + LETTER),
    ],
)
def test_pictures_are_at_their_markers_and_a_second_run_asks_nothing(ask, server, benchmark, flags, request_text):
    assert "100.00%" in ask(benchmark, *flags).out
    assert request_text in list(map(shown, server.seen))
    ask(benchmark, *flags)
    assert server.seen == []


def test_a_marker_keeps_its_number_and_a_picture_without_one_goes_first(ask, server):
    pictures = {"image_1": None, "image_2": hub_picture(2), "image_3": hub_picture(3)}
    data = write_parquet("x.parquet", [mmmu_row("validation_Art_1", question="<image 3> and <image 1>?", **pictures)])
    result = ask("mmmu", "--image-url-mode", "file_url", data=data)
    assert shown(server.seen[0]).startswith("{2}{3} and <image 1>?")
    assert "a marker has no picture" in result.err and "x.parquet:1 (validation_Art_1)" in result.err


def test_mmmu_has_open_questions_and_the_authors_breakdowns(ask, server):
    is_open = {"question_type": "open", "options": "[]", "answer": "['24/7', '3.429']", "topic_difficulty": "Hard"}
    write_parquet("mmmu/Math/validation-00000-of-00001.parquet", [mmmu_row("validation_Math_1", **is_open)])
    write_parquet("mmmu/Art_Theory/validation-00000-of-00001.parquet", [mmmu_row("validation_Art_Theory_1")])
    server.respond = lambda seen: "A" if "(A)" in seen.text else "So x is 3.43"
    ask("mmmu", data="mmmu")
    summary = summary_at("m", "mmmu")
    means = {by: {k: v["scores"]["accuracy"] for k, v in summary[by].items()} for by in summary if by.startswith("by_")}
    assert means == {
        "by_discipline": {"Art and Design": 0, "Science": 1},
        "by_subject": {"Art_Theory": 0, "Math": 1},
        "by_difficulty": {"easy": 0, "hard": 1},
        "by_type": {"multiple-choice": 0, "open": 1},
    }


def test_subjects_can_be_run_one_by_one_and_the_dataset_moved(ask, server):
    make_mmmu(Path("first"))
    ask("mmmu", data="first/Art")
    ask("mmmu", data="first/Math/validation-00000-of-00001.parquet")
    assert summary_at("m", "mmmu")["total"] == 4
    ask("mmmu", data=shutil.move("first", "second"))
    assert (server.seen, summary_at("m", "mmmu")["total"]) == ([], 4)


def test_a_split_is_filed_apart_whether_the_flag_or_the_file_names_it(ask, server):
    ask("mmmu", "--split", "dev")
    assert summary_at("m", "mmmu-dev")["total"] == 2
    ask("mmmu", data="datasets/mmmu/Art/dev-00000-of-00001.parquet")
    assert server.seen == [] and not Path("results/m/mmmu").exists()
    assert (
        "is of --split dev"
        in ask("mmmu", "--split", "val", data="datasets/mmmu/Art/dev-00000-of-00001.parquet", code=2).err
    )
    assert "choose validation, dev, test" in ask("mmmu", "--split", "train", code=2).err


def test_mmmu_pros_settings_and_prompts(ask, server):
    ask("mmmu-pro", "--setting", "standard-4", "--protocol", "cot")
    assert "(D) owl" in server.seen[0].text and '"Answer:"' in server.seen[0].text
    assert summary_at("m", "mmmu-pro-standard_4-cot")["correct"] == 1
    ask("mmmu-pro", "--setting", "vision")
    assert shown(server.seen[0]).startswith("{9}The picture shows a question")
    ask("mmmu-pro", data=shutil.move("datasets/mmmu-pro/vision/test-00000-of-00001.parquet", "shots.parquet"))
    assert server.seen == [] and summary_at("m", "mmmu-pro-vision")["correct"] == 1
    assert "need a standard --setting" in ask("mmmu-pro", "--shuffles", 2, data="shots.parquet", code=2).err


def test_mmmu_pros_headline_takes_each_settings_better_prompt(ask, cli, server):
    server.respond = lambda seen: "B" if "step" in seen.text and "(A)" in seen.text else "A"
    ask("mmmu-pro")
    ask("mmmu-pro", "--protocol", "cot")
    assert "overall" not in cli("stats", "--by", "variant").out
    ask("mmmu-pro", "--setting", "vision")
    assert "m has 50.00% overall" in cli("stats", "--by", "variant").out


def test_a_trial_on_a_sample_stays_out_of_mmmu_pros_headline(ask, cli, server):
    data = write_parquet("x.parquet", [mmmu_row(f"test_Art_{number}") for number in range(2)])
    shots = [{"id": f"test_Art_{n}", "options": "['a', 'b']", "answer": "B", "image": hub_picture(n)} for n in range(2)]
    ask("mmmu-pro", "--protocol", "cot", "--limit", 1, data=data)
    server.respond = lambda seen: "A"
    ask("mmmu-pro", data=data)
    ask("mmmu-pro", data=write_parquet("shots.parquet", shots))
    assert "m has 0.00% overall" in cli("stats", "--by", "variant").out


def test_a_baseline_gets_open_questions_wrong(cli):
    rows = [mmmu_row("dev_Art_1", answer="A"), mmmu_row("dev_Art_2", question_type="open", answer="A")]
    assert cli("run", write_parquet("x.parquet", rows), "--benchmark", "mmmu", "--model", "baseline:identity").code == 0
    assert summary_at("baseline-identity", "mmmu")["scores"]["accuracy"] == 0.5


def test_blinks_files_of_replies_are_paired_by_id_but_cannot_be_judged_without_the_data(cli, server):
    for model, reply in {"one": "(A)", "other": "Hmm"}.items():
        rows = {
            split: [{"idx": f"{split}_Jigsaw_1", "answer": answer, "full_prediction": reply}]
            for split, answer in {"val": "(A)", "test": "hidden"}.items()
        }
        Path(f"{model}.json").write_text(json.dumps(rows, indent=4))
        assert cli("score", f"{model}.json", "--benchmark", "blink").code == 0
    (found,) = json.loads(cli("compare", "--format", "json").out)
    assert (found["n"], found["difference"]) == (1, -1)
    assert "name the dataset with --data" in cli("score", "results/other", "--judge", "api:j").err and not server.seen


def test_scores_are_kept_where_the_data_at_hand_withholds_the_answers(ask, cli):
    ask("mmmu", data=write_parquet("x.parquet", [mmmu_row("test_Art_1")]))
    write_parquet("x.parquet", [mmmu_row("test_Art_1", answer="?")])
    assert "100.00%" in cli("score", "results/m").out


def test_blink_weighs_its_tasks_alike_in_every_figure(ask, cli, server):
    server.respond = lambda seen: "(B)" if "Jigsaw" in seen.text else "(A)"
    ask("blink")
    overall = stats(cli)["Overall"]
    assert summary_at("m", "blink")["scores"]["accuracy"] == overall["accuracy"] == 0.5
    server.respond = lambda seen: "(A)"
    ask("blink", "--tag", "other")
    (found,) = json.loads(cli("compare", "results/other", "results/m", "--format", "json").out)
    assert (found["difference"], found["test"]) == (0.5, "paired bootstrap")


def test_muirbenchs_twins_are_one_unit_across_files(cli):
    MAKERS["muirbench"](Path("muir"))
    assert "4 items in 2 clusters" in cli("check", "muir", "--benchmark", "muirbench").out


def test_an_unreadable_reply_is_wrong_with_the_lenient_score_and_the_guess_beside_it(ask, cli, server):
    replies = {"Art_0": "B", "Art_1": r"\boxed{B}", "Math_0": "No idea", "Math_1": "<think>(A)?</think>\n\nB"}
    server.respond = lambda seen: next(reply for key, reply in replies.items() if key in seen.text)
    result = ask("mmmu")
    summary = summary_at("m", "mmmu")
    assert summary["scores"] == {"accuracy": 0.5, "lenient_accuracy": 0.75, "guess_credit": 0.125}
    assert summary["statuses"] == {"ok": 2, "unparsed": 2}
    assert all(figure in result.out and figure in cli("stats").out for figure in ("50.00%", "75.00%", "12.50%"))


def test_a_judge_reads_only_what_the_parser_cannot_and_is_marked(ask, cli, server):
    replies = {"Art_0": "B", "Art_1": "the barking one", "Math_0": "No idea", "Math_1": "Hmm"}
    server.respond = lambda seen: next(reply for key, reply in replies.items() if key in seen.text)
    ask("mmmu")
    server.seen.clear()
    verdicts = {"barking": "Option: B", "No idea": "Option: none", "Hmm": "What?"}
    server.respond = lambda seen: next(verdict for words, verdict in verdicts.items() if words in seen.text)
    result = cli("score", "results/m", "--judge", "api:j", "--judge-reasks", 0)
    assert (result.code, len(server.seen), any(seen.urls for seen in server.seen)) == (0, 3, False)
    judged = summary_at("m", "mmmu", "judged-by-j")
    assert (judged["scores"], judged["model_labelled"]) == ({"accuracy": 0.5, "official_accuracy": 0.25}, True)
    assert all("Accuracy (model-labelled)" in one.out for one in (result, cli("stats"), cli("compare")))


def test_a_judge_with_nothing_to_read_is_never_asked(ask, server):
    ask("mmmu", "--judge", "api:j")
    assert (len(server.seen), summary_at("m", "mmmu")["scores"]["accuracy"]) == (4, 1)


@pytest.mark.parametrize(
    ("respond", "scores"),
    [
        (picking("dog"), {"accuracy": 1, "every_order": 1, "consistency": 1, "position_bias": 0}),
        (picking("fox"), {"accuracy": 0, "every_order": 0, "consistency": 1, "position_bias": 0}),
        (lambda seen: "A", {"accuracy": 0.25, "every_order": 0, "consistency": 0, "position_bias": 0.75}),
    ],
)
def test_rotations_tell_options_from_positions(ask, server, respond, scores):
    server.respond = respond
    ask("mmmu", "--shuffles", 6)
    assert len(set(map(shown, server.seen))) == len(server.seen) == 4 * 4
    assert scores.items() <= summary_at("m", "mmmu-shuffles_6")["scores"].items()


def test_a_rotation_moves_an_options_picture_and_rewrites_blinks_prompt(ask, server):
    ask("muirbench", "--shuffles", 2)
    assert "0: which is like {1}?\n(A) {3}\n(B) None of them\n(C) {2}" + LETTER in list(map(shown, server.seen))
    rows = [
        blink_row("val_Jigsaw_1", prompt="See (A) above. (A) the cat (B) the dog\nWhich?"),
        blink_row("val_Jigsaw_2", prompt="No list"),
        blink_row("val_Jigsaw_4", prompt="(A) x\n(B) None of the above", choices=["x", "None of the above"]),
        blink_row("val_Jigsaw_3", prompt="(A) x\n(B) Both A and C", choices=["x", "Both A and C"]),
    ]
    result = ask("blink", "--shuffles", 2, data=write_parquet("b.parquet", rows))
    assert {seen.text for seen in server.seen} == {row["prompt"] for row in rows} | {
        "See (A) above. (A) the dog (B) the cat\nWhich?"
    }
    assert "in 3 rows, the options cannot be rotated" in result.err


def test_the_ablation_stands_beside_the_full_task(ask, cli, server):
    server.respond = lambda seen: "B" if seen.urls else "A"
    ask("mmmu")
    ask("mmmu", "--ablation", "text_only")
    assert "mmmu by variant" in cli("stats").out
    assert {name: row["accuracy"] for name, row in stats(cli, "--by", "variant").items()} == {"Full": 1, "Text only": 0}


@pytest.mark.parametrize(("benchmark", "read", "unread"), [("mmmu", "B", ""), ("blink", "(B)", "(Z)")])
def test_a_split_without_answers_gives_the_authors_file(ask, cli, server, benchmark, read, unread):
    server.respond = lambda seen: "Hmm" if "_2:" in seen.text else "B"
    result = ask(benchmark, "--split", "test")
    submitted = read_json(f"results/m/{benchmark}-test/submission.json")
    assert len(submitted) == len(server.seen) and "submission.json." in result.err and "domains." in result.err
    assert submitted == {key: unread if key.endswith("_2") else read for key in submitted}
    assert summary_at("m", f"{benchmark}-test")["scores"]["accuracy"] is None and "has no answers" in result.out
    assert cli("stats").code == cli("report", "results").code == 0
    assert f"It lacks {len(submitted) - 1} items" in ask(benchmark, "--split", "test", "--limit", 1).err


def test_outside_predictions_in_our_form_and_as_a_submission(cli):
    data, keys = make_mmmu(Path("mmmu")), [f"validation_{subject}_{n}" for subject in ("Art", "Math") for n in (0, 1)]
    said = dict(zip(keys, ["(B) dog", "A", None, "B"], strict=True))
    Path("map.json").write_text(json.dumps(said, indent=4))
    write_lines(Path("lines.jsonl"), [{"id": key, "response": reply} for key, reply in said.items()])
    for name in ("map.json", "lines.jsonl"):
        assert cli("score", name, "--benchmark", "mmmu", "--data", data).code == 0
        assert summary_at(Path(name).stem, "mmmu")["correct"] == 2


def test_a_bad_row_is_named_and_one_that_cannot_be_right_counts(ask, server):
    changes = [{}, {"options": "__import__('os').mkdir('ran')"}, {"options": "['a' 'b']"}, {"options": "[['a', 'b']]"}]
    data = write_parquet("x.parquet", [mmmu_row(f"test_Art_{n}", **change) for n, change in enumerate(changes, 1)])
    result = ask("mmmu-pro", data=data, code=1)
    assert "x.parquet:2: options: not a list" in result.err and "x.parquet:3: options: not a list" in result.err
    assert "none of the options, so it counts as wrong" in result.err and "x.parquet:4 (test_Art_4)" in result.err
    assert (len(server.seen), summary_at("m", "mmmu-pro")["scores"]["accuracy"], Path("ran").exists()) == (
        2,
        0.5,
        False,
    )


def test_a_damaged_file_leaves_the_other_subjects_to_run_and_the_run_incomplete(ask, cli, server):
    file = make_mmmu(Path("mmmu")) / "Art/validation-00000-of-00001.parquet"
    file.write_bytes(file.read_bytes()[:-20])
    assert f"{file}:1: not a whole Parquet file" in ask("mmmu", data="mmmu", code=1).err
    assert (len(server.seen), stats(cli)["Overall"]["complete"]) == (2, False)


def test_a_cut_off_reply_is_truncated_and_a_corrected_answer_is_rescored_for_free(ask, server):
    server.respond = lambda seen: completion("<think>It is (B) or", "length") if "Art_1" in seen.text else "A"
    ask("mmmu", data=write_parquet("x.parquet", [mmmu_row("dev_Art_1"), mmmu_row("dev_Art_2")]))
    ask("mmmu", data=write_parquet("x.parquet", [mmmu_row("dev_Art_1"), mmmu_row("dev_Art_2", answer="A")]))
    records = records_in("results/m/mmmu", "*_answers.jsonl")
    assert server.seen == []
    assert [(record["status"], record["scores"]["accuracy"]) for record in records] == [("truncated", 0), ("ok", 1)]


def test_a_function_gets_the_pictures():
    def model(conversations):
        return ["B" if one[0]["content"][0]["image"].getpixel((0, 0))[0] == 9 else "A" for one in conversations]

    done = evaluate(make_mmmu_pro(Path("pro")), model, tag="f", benchmark="mmmu-pro", setting="vision")
    assert done.summary["scores"]["accuracy"] == 1
