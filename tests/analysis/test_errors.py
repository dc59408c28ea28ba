import json
import shutil
from pathlib import Path

import pytest

from coherence_eval.benchmarks.coherence.misses import Guess
from coherence_eval.benchmarks.coherence.verdicts import read_verdict
from coherence_eval.store.listing import update_listing
from tests.support.data import SHARED, item_of, make_dataset, read_json, read_lines
from tests.support.processes import finished, spawn
from tests.support.scripted_runs import store_run, swapped
from tests.support.server import error

FOLDER = Path("results_error_analysis")


def verdict(primary="Step-State Confusion", secondary=("Fine-Detail Miss", "Visual Hallucination")):
    return json.dumps(
        {"error_reason": "Two steps look alike.", "primary_error_type": primary, "secondary_error_types": secondary}
    )


@pytest.mark.parametrize(
    ("prediction", "shape"),
    [
        ([2, 0, 4, 1, 3], None),
        (None, "no answer"),
        ([2, 0], "wrong length"),
        ([3, 1, 5, 2, 4], "counted from 1"),
        ([2, 2, 4, 1, 3], "repeated or illegal index"),
        ([2, 0, 9, 1, 3], "repeated or illegal index"),
        ([0, 1, 2, 3, 4], "presented order copied"),
        ([1, 3, 0, 4, 2], "inverse mapping"),
        ([0, 2, 4, 3, 1], "neighbours swapped"),
        ([3, 2, 0, 4, 1], "shift"),
        ([2, 4, 1, 0, 3], "shift"),
        ([3, 0, 4, 1, 2], "other"),
    ],
)
def test_the_shape_of_a_miss(prediction, shape):
    assert Guess(prediction, [2, 0, 4, 1, 3], 5).shape == shape


def test_without_a_judge_errors_is_free_and_compares_with_chance(cli, server, two_models):
    (found,) = json.loads(cli("errors", "results/poor", "--format", "json").out)
    assert (server.seen, found["items_seen"], sum(found["misses"].values())) == ([], 11, 9)
    four = {"pictures": 4, "n": 9, "exact": 2 / 9, "exact_chance": 1 / 24, "slot": 5.5 / 9, "slot_chance": 1 / 4}
    assert found["by_pictures"][0] == pytest.approx(four)
    assert [row["slot"] for row in found["by_position"][:3]] == pytest.approx([2 / 11, 2 / 11, 1])


def test_a_verdict_is_read_only_where_it_is_unambiguous():
    sloppy = f"<think>{verdict('Instruction Violation')}</think>```json\n{verdict('**step state confusion**')}\n```"
    assert read_verdict(sloppy).primary_error_type == "Step-State Confusion"
    unclear = [
        verdict("Confusion"),
        verdict("Fine-Detail Miss"),
        verdict(secondary=["Fine-Detail Miss"]),
        verdict()[:-9],
        "{" * 10**6,
    ]
    assert [read_verdict(text) for text in unclear] == [None] * 5


def test_a_judge_labels_each_seen_miss_once_and_unreadable_verdicts_are_counted(cli, server, two_models):
    def judge(seen):
        if "response_format" in seen.body and item_of(seen) == "science-0":
            return error(400, "response_format is not supported")
        return "It is hard to say." if item_of(seen) == "cooking-2" else verdict()

    server.respond = judge
    result = cli("errors", "results", "--judge", "api:j")
    assert (result.code, len(server.seen)) == (0, 9 + 2 + 1)
    assert "model-labelled" in result.out
    assert server.seen[0].body["response_format"]["type"] == "json_schema"
    assert {len(seen.urls) for seen in server.seen} == {4, 7}
    summary = read_json(FOLDER / "results_analysis.summary.json")
    counts = {"wrong_case_total_count": 9, "total_reviewed": 8, "parse_failures_skipped": 1, "left_out_unseen": 1}
    assert summary.items() >= counts.items()
    assert (
        summary["by_primary_error_type"]["Step-State Confusion"]
        == summary["by_secondary_error_type"]["Fine-Detail Miss"]
        == 8
    )
    case = read_lines(FOLDER / "results_analysis.jsonl")[0]
    assert (case["model_name"], case["subset"], case["data_id"], case["candidate_image_count"]) == (
        "poor",
        "cooking",
        "cooking-3",
        4,
    )
    for name in ("step_state_confusion", "combined_primary_grouped_8"):
        assert len(read_lines(FOLDER / f"collected_samples_by_primary_type/{name}.jsonl")) == 8
    assert (cli("errors", "results", "--judge", "api:j").code, len(server.seen)) == (0, 12)


@pytest.mark.shared
def test_the_published_entry_point_reads_old_file_names_and_stored_picture_paths(server, tmp_path):
    source = SHARED / "upstream-results/scripted-a/cooking_api_eval.jsonl"
    (tmp_path / "results/a").mkdir(parents=True)
    (tmp_path / "results/a/model_x_cooking_full.reasonable_api_eval.jsonl").write_bytes(source.read_bytes())
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets/images").symlink_to(SHARED / "illustrated/images")
    server.respond = lambda seen: verdict()
    flags = ("--result_dir", "results", "--judge", "api:j", "--max_cases", 3, "--max_candidate_images", 6)
    code, _, err = finished(spawn(*flags, module="coherence_eval.main_experiment.error_analysis"))
    assert code == 0, err
    small = [row for row in read_lines(source) if not row["exact_correct"] and len(row["answer"]) <= 6][:3]
    assert sorted(len(seen.urls) for seen in server.seen) == sorted(len(row["answer"]) for row in small)
    assert [case["subset"] for case in read_lines(FOLDER / "results_analysis.jsonl")] == ["cooking"] * 3
    summary = read_json(FOLDER / "results_analysis.summary.json")
    assert (summary["wrong_case_total_count"], summary["all_misses"]) == (3, 8)


@pytest.mark.parametrize("first", [("results",), ("results/poor",), ("results", "--output", "some/where/else")])
def test_verdicts_are_reused_whatever_the_results_are_called(cli, server, two_models, first):
    server.respond = lambda seen: verdict()
    assert (cli("errors", *first, "--judge", "api:j").code, len(server.seen)) == (0, 9)

    def reviewed(results):
        return json.loads(cli("errors", results, "--judge", "api:j", "--format", "json").out)[-1]["total_reviewed"]

    assert reviewed("results/poor") == reviewed("results") == 9
    assert reviewed(Path("results/poor").rename("results/weak")) == reviewed("results") == 9
    assert reviewed(Path("results").rename("final")) == len(server.seen) == 9
    assert (cli("errors", "final", "--judge", "api:other").code, len(server.seen)) == (0, 18)


def test_a_judge_without_one_readable_verdict_is_quoted(cli, server, two_models):
    server.respond = lambda seen: "It is hard to say."
    result = cli("errors", "results", "--judge", "api:j")
    assert (result.code, '"It is hard to say."' in result.out) == (1, True)


def test_six_models_with_variants_and_a_judge_fit_one_screen(cli, server, tmp_path):
    data = make_dataset(tmp_path / "data", 9, pictures=5)
    shapes = [lambda a: [], lambda a: a[1:], lambda a: [n + 1 for n in a], lambda a: [0] * 5, sorted, swapped]
    shapes += [lambda a: a[1:] + a[:1], lambda a: a[::-1], swapped]
    for flags in ((), ("--ablation", "text_only"), ("--ablation", "image_only")):
        wrong = iter(shapes)
        store_run(cli, data, "m", lambda key: False, *flags, wrong=lambda answer, wrong=wrong: next(wrong)(answer))
    for number, label in enumerate(["Big", "A very long name " * 5, "", ""]):
        update_listing(shutil.copytree("results/m", Path(f"results/copy-{number}")), label=label)
    store_run(cli, data, "part", lambda key: None if key == "cooking-0" else key == "cooking-1")
    server.respond = lambda seen: verdict()
    out = cli("errors", "results", "--judge", "api:j").out
    lines = out.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 120, out
    assert "--details" in lines[-1] and "by position in the article" not in out
    shape, variants, types = ([line.split() for line in table.splitlines()] for table in out.split("\n\n"))
    big = next(row for row in shape if row[0] == "Big")
    assert (shape[1][-1], big[1:4], sum(map(int, big[4:]))) == ("Rarer", ["9", "of", "9"], 9)
    assert ["Big", "9", "of", "9", "9", "of", "9"] in variants
    assert ["part", "(incomplete)", "7", "of", "7", "0", "7", "0", "0", "0", "0"] in types
    details = cli("errors", "results", "--details").out
    assert details.count("by position in the article") == 3 and "part is incomplete: 1 missing" in details
    assert json.loads(cli("errors", "results/copy-0", "--format", "json").out)[0]["model"] == "copy-0"
