"""Every table says which protocol was used."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

from coherence_eval import compare
from coherence_eval.analysis.formats import as_text
from coherence_eval.analysis.miss_tables import error_table
from tests.main_experiment.test_entry_points import call
from tests.support.data import read_json, read_lines, write_lines
from tests.support.siblings import make_sibling, studio
from tests.support.tables import change_manifests, make_official, typeset

NOTES = ["[a] Protocol: official, except --temperature 0.", "[b] Protocol: ours."]


@pytest.fixture
def mixed(two_models):
    make_official("results/poor", temperature=0.0)


def test_with_one_protocol_a_note_is_enough(run, cli):
    note = "Protocol: ours, with --images upstream."
    assert note in run("--images", "upstream").out
    shutil.copytree("results/m", "results/n")
    for command in ("score", "stats", "compare", "errors"):
        out = cli(command, "results").out
        assert (note in out, "Prompt wording: ours" in out, "[a]" in out) == (True, True, False), command
    assert "different protocols" not in cli("compare", "results").out
    assert compare("results")[0]["mixed_protocols"] is False
    assert note in typeset(cli("stats", "results", "--format", "latex").out)


def test_each_run_has_a_mark_that_a_note_explains(cli, mixed):
    for command in (("stats",), ("stats", "--by", "variant"), ("compare",), ("errors",)):
        text, markdown = (cli(*command, "results", "--format", format).out for format in ("text", "md"))
        for table in (*text.split("\n\n"), MarkdownIt().enable("table").render(markdown)):
            assert re.search(r"good \[b]", table) and re.search(r"poor( \(incomplete\))? \[a]", table), table
            assert all(note in table for note in NOTES), table
    for command in ("stats", "compare"):
        page = typeset(cli(command, "results", "--format", "latex").out)
        assert all(text in page for text in ("good [b]", *NOTES)), page


def test_a_picture_has_room_for_the_notes(cli, two_models):
    def height():
        cli("stats", "results/good", "--format", "png", "--output", "t.png")
        with Image.open("t.png") as picture:
            return picture.height

    plain = height()
    make_official("results/good", **{f"option_{number}": "x" * 70 for number in range(6)})
    assert height() > plain + 100


def test_variants_of_one_model_under_two_protocols_have_a_mark_on_each_score(run, cli):
    run()
    run("--ablation", "text_only")
    make_official("results/m/ablation_text_only")
    row = next(line for line in cli("stats", "results", "--by", "variant").out.splitlines() if line.startswith("m "))
    assert re.findall(r"\[(\w)]", row) == list("abbbaa")


def test_files_for_programs_have_fields_and_plain_labels(cli, mixed):
    for command in ("stats", "errors"):
        rows = json.loads(cli(command, "results", "--format", "json").out)
        assert {row["model"]: (row["protocol"], row["departures"]) for row in rows} == {
            "good": ("ours", []),
            "poor": ("official", ["--temperature 0"]),
        }
    make_official("results/poor", temperature=0.0, seed=1)
    for format, delimiter in (("csv", ","), ("tsv", "\t")):
        *_, row = csv.reader(cli("stats", "results", "--format", format).out.splitlines(), delimiter=delimiter)
        assert (row[0], *row[-2:]) == ("poor", "official", "'--temperature 0; --seed 1")


def test_the_protocols_columns_follow_every_benchmarks_scores(run, cli, server, tmp_path):
    run()
    server.respond = studio("mmie")
    cli("run", make_sibling("mmie", tmp_path / "d"), "--benchmark", "mmie", "--model", "api:m", "--judge", "api:judge")
    assert cli("stats", "results", "--format", "csv").out.partition("\n")[0] == (
        "model,benchmark,variant,wording,complete,by,group,n,exact,exact_ci_low,exact_ci_high,"
        "kendall,kendall_ci_low,kendall_ci_high,slot,slot_ci_low,slot_ci_high,score,score_ci_low,score_ci_high,score_n,"
        "protocol,departures,weighted_average,weighted_average_ci_low,weighted_average_ci_high,weighted_average_missing"
    )


def test_a_verdict_across_protocols_says_so(cli, mixed):
    assert cli("compare", "results").out.endswith(
        "different protocols, so this does not compare the models alone "
        "(good: ours; poor: official, except --temperature 0).\n"
    )
    row = compare("results")[0]
    assert row == json.loads(cli("compare", "results", "--format", "json").out)[0] | {"ci": row["ci"]}
    assert list(row.values())[-5:] == ["ours", [], "official", ["--temperature 0"], True]


def test_mixed_rules_keeps_its_place_when_only_a_later_pair_has_it(run, cli):
    for tag in "abc":
        run("--distractors", 1, "--tag", tag)
    change_manifests("results/c", rules={"distractors": 1})
    header, first, *_ = csv.reader(cli("compare", "results", "--format", "csv").out.splitlines())
    assert (header[12:15], first[13]) == (["complete", "mixed_rules", "first_protocol"], "")


def test_a_flags_value_stays_text(cli, two_models):
    make_official("results/good", stop="a_b & 5% {\\x} $#~^|<i>*y*</i> 红")
    assert "& 5% {\\x} $#" in typeset(cli("stats", "results", "--format", "latex").out)
    assert "|&lt;i&gt;*y*&lt;/i&gt; 红" in MarkdownIt().render(cli("stats", "results", "--format", "md").out)


def test_the_judges_error_table_names_its_summarys_protocol(cli, server, two_models):
    cli("errors", "results", "--judge", "api:j", "--limit", 1)
    summary = read_json(next(Path("results_error_analysis").glob("*summary.json")))
    table = error_table(summary | {"protocol": "official", "departures": ["--judge-temperature 0"]})
    assert "Protocol: official, except --judge-temperature 0." in as_text([table])


def test_the_published_table_gains_columns_only_under_several_protocols(run):
    def table():
        _, out, _ = call("stats_accuracy_by_domain", "--output_tsv", "t.tsv")
        return out, [line.split("\t") for line in Path("t.tsv").read_text().splitlines()]

    run("--images", "upstream")
    out, (header, row) = table()
    assert ("Protocol: ours, with --images upstream." in out, header[-1]) == (True, "Overall Kendall")
    write_lines(Path("results/theirs/cooking_api_eval.jsonl"), read_lines("results/m/cooking_api_eval.jsonl"))
    out, lines = table()
    assert all(text in out for text in ("m [a]", "theirs [b]", "[b] Protocol: upstream."))
    assert lines == [
        [*header, "Protocol", "Departures"],
        [*row, "ours", "'--images upstream"],
        ["theirs", *row[1:], "upstream", ""],
    ]
