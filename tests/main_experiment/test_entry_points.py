"""The published harness's commands."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.conftest import KEY
from tests.support.data import DOMAINS, ROOT, SHARED, Oracle, read_json, read_lines, write_lines
from tests.support.processes import descendants, finished, script, spawn


def call(module, *flags):
    return finished(spawn(*flags, module=f"coherence_eval.main_experiment.{module}"))


@pytest.mark.shared
@pytest.mark.slow
def test_the_script_scores_100_percent_on_real_articles_by_their_pictures_and_a_rerun_is_free(server, tmp_path):
    oracle, command_lines = Oracle(SHARED / "illustrated"), []

    def respond(seen):
        command_lines.extend(descendants().values())
        return oracle(seen)

    server.respond = respond
    for _ in range(2):
        result = script(
            ROOT / "scripts/run_main_api.sh",
            "my results",
            cwd=tmp_path,
            API_MODEL="org/m",
            JSONL_DIR=SHARED / "illustrated/jsonl",
        )
        assert (result.returncode, len(server.seen)) == (0, 60), result.stderr
    assert read_json("my results/org_m/summary.json")["exact_correct"] == 60
    assert [len(read_lines(f"my results/org_m/{domain}_api_eval.jsonl")) for domain in DOMAINS] == [15] * 4
    assert (server.seen[0].body["max_tokens"], server.seen[0].body["temperature"]) == (6000, 0.6)
    assert "--benchmark_file" in " ".join(command_lines)
    assert KEY not in " ".join(command_lines)


def test_the_api_entry_point_has_the_published_defaults_and_asks_again_on_resume(server, data):
    flags = (
        "--api_base",
        server.url,
        "--api_key",
        "other-key",
        "--api_model",
        "m",
        "--benchmark_file",
        data / "jsonl/cooking.jsonl",
    )
    assert call("evaluate_arrangement_api", *flags, "--output_file", "out/x.jsonl")[0] == 0
    first = server.seen[0]
    assert (len(server.seen), first.body["max_tokens"], first.body["temperature"]) == (33, 512, 0)
    assert first.headers["Authorization"] == "Bearer other-key"
    server.respond = Oracle(data)
    assert (
        call("evaluate_arrangement_api", *flags, "--output_file", "out/x.jsonl", "--max_prediction_retries", 0)[0] == 0
    )
    assert read_json("out/x.jsonl.summary.json").items() >= {"exact_correct": 3, "resumed": True}.items()
    assert read_lines("out/x.jsonl")[0]["model_input"]["prediction_attempts"] == 12


@pytest.mark.shared
@pytest.mark.parametrize("grouping", ["domain", "difficulty"])
def test_the_published_tables_are_reproduced_exactly(grouping):
    results = SHARED / "upstream-results"
    assert call(f"stats_accuracy_by_{grouping}", "--results_dir", results, "--output_tsv", "t.tsv")[0] == 0
    assert Path("t.tsv").read_bytes() == (results / f"by_{grouping}.tsv").read_bytes()
    assert Image.open(f"results/{grouping}_exact_kendall_table.png").format == "PNG"


def test_the_table_takes_a_subset_sorts_and_keeps_other_domains(cli, run, data):
    shutil.move(data / "jsonl/cooking.jsonl", data / "jsonl/garden.jsonl")
    run()
    cli("run", data, "--model", "baseline:identity")
    write_lines(Path("subset.jsonl"), [{"data_id": "cooking-1"}])
    flags = ("--benchmark_subset_dir", "subset.jsonl", "--sort_by", "overall", "--descending", "--output_tsv", "t.tsv")
    assert call("stats_accuracy_by_domain", *flags)[0] == 0
    header, best, _ = (line.split("\t") for line in Path("t.tsv").read_text().splitlines())
    assert (header[9], best) == ("Garden Exact", ["m", *["-"] * 8, *["100.00%"] * 4])


def test_a_script_without_its_model_says_what_to_set(tmp_path):
    result = script(ROOT / "scripts/run_main_vllm.sh", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (2, "error: set MODEL_PATH to a model's folder or Hub id\n")
