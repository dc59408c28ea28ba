import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from tests.support.data import SHARED, read_json, read_lines, records_in, write_lines
from tests.support.processes import program


def test_stats_gives_counts_and_intervals_and_marks_an_incomplete_run(cli, two_models):
    rows = json.loads(cli("stats", "results", "--by", "difficulty", "--format", "json").out)
    assert [(row["model"], row["group"], row["n"], row["exact"], row["complete"]) for row in rows[3:]] == [
        ("poor", "Easy", 10, 0.2, False),
        ("poor", "Medium", 2, 0, False),
        ("poor", "Overall", 12, pytest.approx(1 / 6), False),
    ]
    assert rows[2]["exact_ci"] == pytest.approx([0.7575, 1], abs=1e-4)
    for format in ("text", "md", "latex"):
        out = cli("stats", "results", "--format", format).out
        assert "poor (incomplete)" in out
        assert "[75.8, 100.0]" in out
    assert cli("stats", "results", "--format", "png", "--output", "t.png").code == 0
    assert Image.open("t.png").width > 1500


def test_an_item_never_counts_twice(cli, two_models):
    records = read_lines("results/good/cooking_api_eval.jsonl")
    write_lines(Path("mixed/m/cooking_api_eval.jsonl"), records + records)
    write_lines(Path("mixed/m/cooking_full.reasonable_api_eval.jsonl"), records)
    assert json.loads(cli("stats", "mixed", "mixed/m", "--format", "json").out)[-1]["n"] == 6


def test_compare_uses_the_items_that_both_saw_and_ends_in_a_sentence(cli, two_models):
    rows = json.loads(cli("compare", "results/poor", "results/good", "--by", "domain", "--format", "json").out)
    overall, cooking, science = (row for row in rows if row["metric"] == "exact")
    assert (overall["first"], overall["second"], overall["n"]) == ("poor", "good", 11)
    assert (overall["difference"], overall["p_value"], overall["p_adjusted"]) == pytest.approx((9 / 11, 2**-8, 2**-8))
    assert (cooking["p_adjusted"], science["p_adjusted"]) == pytest.approx((2**-3, 2**-3))
    assert (
        "good leads poor on Exact by 81.8 points: that is beyond noise"
        in cli("compare", "results").out.splitlines()[-1]
    )


def test_latex_compiles_whatever_a_model_is_called(cli, two_models):
    for name in ("a_b&c%", "[x]{\\y}$#~^|<"):
        shutil.copytree("results/good", Path("results", name))
    tables = cli("stats", "results", "--format", "latex").out + cli("compare", "results", "--format", "latex").out
    assert r"a\_b\&c\%" in tables
    Path("t.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + tables + "\\end{document}"
    )
    compiled = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "-draftmode", "t.tex"], capture_output=True, input=b""
    )
    assert compiled.returncode == 0, compiled.stdout.decode()


def test_a_name_never_becomes_a_formula_or_markup(cli, two_models):
    Path("results/good").rename("results/=SUM(1,2)|<b>*x*")
    for format, delimiter in (("csv", ","), ("tsv", "\t")):
        rows = csv.DictReader(cli("stats", "results", "--format", format).out.splitlines(), delimiter=delimiter)
        assert next(rows)["model"] == "'=SUM(1,2)|<b>*x*"
    difference = next(csv.DictReader(cli("compare", "results", "--format", "csv").out.splitlines()))["difference"]
    assert float(difference) == pytest.approx(-9 / 11)
    assert ">=SUM(1,2)|&lt;b&gt;*x*</td>" in MarkdownIt().enable("table").render(
        cli("stats", "results", "--format", "md").out
    )


def test_outside_predictions_are_scored_without_a_model(cli, data, tmp_path):
    first, second, _ = read_lines(data / "jsonl/cooking.jsonl")
    rows = [
        {"data_id": "cooking-0", "prediction": first["answer"]},
        {"data_id": "cooking-1", "raw_output": f"{second['answer']}\nBye"},
    ]
    assert cli("score", write_lines(tmp_path / "theirs.jsonl", rows), "--data", data).code == 1
    summary = read_json("results/theirs/summary.json")
    assert (summary["exact_correct"], summary["missed_by_official_parser"], summary["statuses"]["missing"]) == (1, 1, 1)


@pytest.mark.shared
def test_score_shows_what_the_official_parser_missed_in_the_published_harnesss_files(cli):
    folder = SHARED / "upstream-results" / "scripted-a"
    records = [record for path in folder.glob("*.jsonl") for record in read_lines(path)]
    fenced = sum(not record["exact_correct"] and str(record["answer"]) in record["raw_output"] for record in records)
    result = cli("score", folder)
    assert (result.code, fenced > 0) == (0, True)
    assert "51.67%     86.53%" in result.out
    assert f"missed {fenced} right answers" in result.out


def test_scoring_outside_predictions_again_replaces_all_the_earlier_ones(cli, two_models):
    rows = [
        {"data_id": r["data_id"], "raw_output": None, "prediction": r["answer"]} for r in records_in("results/good")
    ]
    for count in (12, 2):
        cli("score", write_lines(Path("p.jsonl"), rows[:count]), "--data", two_models, "--partial")
        overall = json.loads(cli("stats", "results/p", "--format", "json").out)[-1]
        assert (overall["n"], overall["exact"]) == (count, 1)


def test_compare_leaves_out_items_that_only_share_an_id(cli, two_models):
    first, *rest = read_lines(path := two_models / "jsonl/science.jsonl")
    write_lines(path, [first | {"answer": first["answer"][::-1]}, *rest])
    cli("run", two_models, "--model", "baseline:random")
    out = cli("compare", "results/baseline-random", "results/good").out
    assert "1 ids have other right answers" in out
    assert "11 items" in out


def test_variants_side_by_side_each_show_their_own_count(cli, data):
    cli("run", data, "--model", "baseline:random")
    cli("run", data, "--model", "baseline:random", "--ablation", "text_only", "--limit", 2)
    assert "3 / 2" in cli("stats", "results", "--by", "variant").out


def test_the_published_harnesss_records_survive_a_trip_through_a_data_frame(cli):
    rows = [
        {"data_id": 1.0, "answer": [1.0, 0.0], "prediction": ["1", "0"], "partial_score": None, "raw_output": "[1, 0]"}
    ]
    write_lines(Path("results/m/cooking_api_eval.jsonl"), rows)
    overall = json.loads(cli("stats", "results", "--format", "json").out)[-1]
    assert (overall["exact"], overall["kendall"], overall["complete"]) == (1, 1, True)
