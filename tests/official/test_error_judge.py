"""The error analysis under --official, and the published harness's flags and summary fields."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from coherence_eval.analysis import error_analysis
from coherence_eval.benchmarks.coherence.verdicts import read_official_verdict
from coherence_eval.main_experiment.error_analysis import main
from tests.support.data import make_dataset, read_json, read_lines, records_in
from tests.support.server import in_turn
from tests.support.stored_runs import ERROR_VERDICT

SUMMARY = "results_error_analysis/results_analysis.summary.json"


@pytest.fixture
def misses(cli, server, tmp_path):
    """Four, with 5, 4, 3 and 2 pictures."""
    folder = make_dataset(tmp_path / "sized", 4, pictures=lambda number: 5 - number)
    Image.new("RGBA", (32, 32), (9, 80, 200, 0)).save(folder / "images/cooking-0/0.png")
    server.respond = lambda seen: "Hm.\n[9]"
    cli("run", folder, "--model", "api:m")
    server.seen.clear()
    server.respond = lambda seen: ERROR_VERDICT


@pytest.fixture
def entry_point(monkeypatch):
    def call(*flags):
        monkeypatch.setattr(sys, "argv", ["x", "--result_dir", "results", "--judge", "api:j", *map(str, flags)])
        assert main() == 0
        return read_json(SUMMARY)

    return call


def test_the_judge_gets_their_text_unstripped_then_the_pictures_and_no_schema(cli, server, misses, official):
    assert cli("errors", "results", "--judge", "api:j", *official(), "--limit", 1).code == 0
    (seen,), record = server.seen, records_in("results")[0]
    assert seen.parts[0]["text"] == f" Why? {record['raw_input']['prompt']}|Hm.\n[9]|[[9], {record['answer']}]\n\n"
    assert [part.get("text") for part in seen.parts[1:]] == [one for n in range(5) for one in (f"Image {n}:", None)]
    assert seen.pictures[0].getpixel((0, 0)) == (9, 80, 200)
    del seen.body["messages"]
    assert seen.body == {"model": "j", "temperature": 0.6, "max_completion_tokens": 8192}
    summary = read_json(SUMMARY)
    assert summary["protocol"] == "official"
    assert {"answers made without --official", "--judge api:j"} < set(summary["departures"])


def test_an_inexact_label_is_asked_for_again_once(cli, server, misses, official):
    server.respond = lambda seen: ERROR_VERDICT.replace("Fine-Detail", "fine detail")
    cli("errors", "results", "--judge", "api:j", *official(), "--limit", 1)
    assert (len(server.seen), read_json(SUMMARY)["parse_failures_skipped"]) == (2, 1)


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        (f"So {{ {ERROR_VERDICT} {{}}", True),
        (f'{{"draft": 1}} {ERROR_VERDICT}', False),
        (ERROR_VERDICT.replace("Two steps look alike.", " "), False),
        (ERROR_VERDICT.replace("Fine-Detail Miss", "Step-State Confusion"), False),
        ('{"a":' * 2000, False),
    ],
    ids=range(5),
)
def test_their_parser_reads_the_first_object(text, is_read):
    assert (read_official_verdict(text) is not None) == is_read


def test_large_misses_are_skipped_before_the_cases_are_counted(server, misses, entry_point):
    server.respond = in_turn("?", ERROR_VERDICT, "No idea.")
    summary = entry_point("--max_candidate_images", 4, "--max_cases", 2, "--batch_size", 1)
    assert {len(seen.urls) for seen in server.seen} == {4, 3}
    (failure,), grouped = summary["parse_failures_examples"], summary["grouped_by_primary_error_type_output"]
    assert (failure["subset"], "No idea." in failure["error"]) == ("cooking", True)
    assert summary["matched_result_files"][0]["path"].endswith("results/m/cooking_api_eval.jsonl")
    assert len(read_lines(grouped["combined_file"])) == len(read_lines(summary["output_jsonl"])) == 1
    assert read_json(grouped["summary_file"])["output_dir"] == grouped["output_dir"]
    expected = {"wrong_case_total_count": 2, "all_misses": 4, "max_cases": 2, "max_candidate_images": 4}
    expected |= {"result_dir": "results", "vllm_model_path": "j", "matched_result_file_count": 1}
    expected |= {"max_parse_retries": 1, "parse_error_policy": "skip", "output_summary": str(Path(SUMMARY).resolve())}
    assert {name: summary[name] for name in expected} == expected


def test_the_reasks_that_gave_a_verdict_are_counted(server, misses, entry_point):
    server.respond = in_turn("?", "?", ERROR_VERDICT)
    assert entry_point("--max_cases", 1, "--max_parse_retries", 3)["parse_retries_used_total"] == 2


def test_an_analysis_that_hid_pictures_goes_on_doing_so_for_free(server, misses, entry_point, monkeypatch):
    flags = ("--max_candidate_images", 3, "--max_cases", 2)
    with monkeypatch.context() as released:
        released.setattr(error_analysis, "_hid_pictures", lambda *_: True)
        entry_point(*flags)
    for manifest in Path("results_error_analysis").rglob("*.manifest.json"):
        manifest.write_text(json.dumps(read_json(manifest) | {"rules": {}}))
    summary = entry_point(*flags)
    assert [len(seen.urls) for seen in server.seen] == [3, 3]
    assert (summary["total_reviewed"], summary["old_rules"]) == (2, ["candidate_limit"])
