"""What stats puts in a table, and in which order."""

import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from coherence_eval.analysis.sections import best_places
from coherence_eval.benchmarks.base import Metric
from tests.support.tables import change_manifests, latex_rows, make_official, store_run

DOMAINS = [{"domain": "cooking", "difficulty": "easy"}, {"domain": "science", "difficulty": "hard"}]
CATEGORIES = [{"category": name} for name in ("SA", "PBL", "MSR")]


def right(count, of=4):
    return [1] * count + [0] * (of - count)


def records(cli, *flags):
    return json.loads(cli("stats", *flags, "--format", "json").out)


def latex(cli, *flags):
    code, out, err = cli("stats", *flags, "--format", "latex", "--no-intervals")
    assert code == 0, err
    return out


def first_column(table):
    found = re.findall(r"(?m)^\\multicolumn.*\\textit{(.*)}}|^([^%\s].*?) & ", table)
    return [heading or name for heading, name in found]


def test_models_stand_under_their_groups_with_their_labels_best_first(cli):
    store_run("a", "coherence", right(1), DOMAINS, label="step-1000", group="Open", place=3)
    store_run("b", "coherence", right(1), DOMAINS, label="step-900", group="Open", place=4)
    store_run("c", "coherence", right(2), DOMAINS, label="Big", group="Open", place=5)
    store_run("d", "coherence", [0, 0, 0, None], DOMAINS, label="Paid", group="Proprietary", place=0)
    store_run("e", "coherence", right(4), DOMAINS)
    order = ["Proprietary", "Paid (incomplete)", "Open", "Big", "step-900", "step-1000", "Other models", "e"]
    table = latex(cli)
    assert first_column(table) == ["Model", *order]
    assert r"\multicolumn{2}{c}{Cooking}" in table and "{2-3}" in table
    assert latex_rows(table)[1] == ["Model", *["Exact", "Kendall"] * 3]
    for format in ("text", "md"):
        out = cli("stats", "--format", format).out
        assert re.search(".*".join(map(re.escape, [*order, "Paid is incomplete"])), out, re.DOTALL), out
    rows = {row["model"]: row for row in records(cli)}
    assert list(rows) == ["e", "c", "b", "a", "d"]
    assert (rows["c"]["label"], rows["c"]["model_group"], {"label", "model_group"} & set(rows["e"])) == (
        "Big",
        "Open",
        set(),
    )


def test_two_runs_with_one_label_are_told_apart(cli):
    for tag in "ab":
        store_run(tag, "coherence", right(1), label="Same")
    assert first_column(latex(cli, "--by", "benchmark"))[1:] == first_column(latex(cli))[1:] == ["Same (a)", "Same (b)"]


def test_what_every_row_shares_is_said_once(cli):
    for tag in "ab":
        store_run(tag, "mmie", [1, 0, 1], CATEGORIES, judge="j")
    table = latex(cli)
    printed = re.sub(r"(?m)^%.*", "", table)
    assert [row[:2] for row in latex_rows(table)] == [["Model", "SA"], ["a", "100.00\\%"], ["b", "100.00\\%"]]
    assert [printed.count(text) for text in ("judged by j", "model-labelled", "n = 3", "wording: ours")] == [1] * 4
    store_run("c", "mmie", [1, 0, None], CATEGORIES, judge="k")
    assert [row[:2] for row in latex_rows(latex(cli))[::3]] == [
        ["Model", "n"],
        ["c, judged by k (incomplete)", "2 of 3"],
    ]


def test_metrics_are_shown_and_ranked_by_in_the_given_order(cli):
    store_run("a", "coherence", [{"exact": 1, "lenient_exact": 0}] * 2, DOMAINS)
    store_run("b", "coherence", [{"exact": 0, "lenient_exact": 1}] * 2, DOMAINS)
    store_run("a", "mmie", [1, 0, 1], CATEGORIES, judge="j")
    store_run("a", "mir", right(1))
    flags = ("--metrics", "Lenient exact, weighted_average", "--metrics", "EXACT")
    rows = latex_rows(latex(cli, *flags))
    assert rows[1:3] == [["Model", *["Lenient exact", "Exact"] * 3], ["b", *["100.00\\%", "0.00\\%"] * 3]]
    assert [row for row in rows[4:] if row[0] == "Model"] == [["Model", "Accuracy"], ["Model", "Weighted avg"]]
    found = records(cli, *flags, "--no-intervals")
    assert list(found[0])[8:] == ["lenient_exact", "exact", "protocol", "departures"]
    assert not any(name.endswith("_ci") or name == "score" for row in found for name in row)
    assert "[" not in cli("stats", "--no-intervals").out
    for name, remedy in (("kendal", "did you mean kendall?"), ("bleu", "choose from exact, kendall")):
        code, _, err = cli("stats", "--metrics", name)
        assert (code, remedy in err) == (2, True), err


def test_each_grouping_is_added_and_a_benchmark_without_any_keeps_its_own(cli):
    store_run("a", "coherence", right(1), DOMAINS)
    store_run("a", "mir", right(1), CATEGORIES)
    flags = [word for by in ("benchmark", "difficulty", "variant", "domain", "domain") for word in ("--by", by)]
    assert list(dict.fromkeys((row["benchmark"], row["by"]) for row in records(cli, *flags))) == [
        ("coherence", "difficulty"),
        ("coherence", "domain"),
        ("mir", "category"),
        *((name, by) for by in ("variant", "benchmark") for name in ("coherence", "mir")),
    ]
    assert re.findall(r"\\bfseries\\raggedright (.*)}", latex(cli, "--by", "domain", "--by", "benchmark")) == [
        "COHERENCE by domain",
        "MIR by category",
        "All benchmarks",
    ]
    assert "variant, benchmark" in cli("stats", "--by", "domain", "--by", "colour").err


def test_only_whole_runs_on_the_same_items_are_marked(cli):
    runs = {"best": right(3), "tie": right(2), "tied": right(2), "last": right(1)}
    for tag, scores in (runs | {"unfinished": [1, 1, 1, None], "trial": [1], "stopped": right(4)}).items():
        store_run(tag, "mir", scores)
    change_manifests("results/stopped", tested=list("0123"))
    marked = {row[0]: row[-1] for row in latex_rows(latex(cli, "--mark-best")) if "{" in row[-1]}
    assert marked == {"best": r"\textbf{75.00\%}", "tie": r"\underline{50.00\%}", "tied": r"\underline{50.00\%}"}
    assert re.findall(r"(?m)^(\w+) .* \((\d)\) ", cli("stats", "--mark-best").out) == [
        ("best", "1"),
        ("tie", "2"),
        ("tied", "2"),
    ]
    page = MarkdownIt().enable("table").render(cli("stats", "--mark-best", "--format", "md").out)
    assert (page.count("<strong>75.00%</strong> ["), page.count("<ins>50.00%</ins> [")) == (1, 2)
    assert "\\textbf" not in latex(cli)


def test_a_metric_has_its_direction_even_in_a_run_that_did_not_store_it(cli):
    metrics = [{"name": name, "label": name} for name in ("exact", "distractor_rate", "position_bias")]
    for tag, value in (("high", 1), ("low", 0)):
        store_run(tag, "coherence", [{metric["name"]: value for metric in metrics}])
    change_manifests("results", metrics=metrics)
    assert latex_rows(latex(cli, "--mark-best", "--metrics", "distractor_rate,position_bias,exact"))[1] == [
        "low",
        r"\textbf{0.00\%}",
        r"0.00\%",
        r"\underline{0.00\%}",
    ]


def test_a_picture_shows_the_marks(cli):
    store_run("a", "mir", right(3))
    store_run("b", "mir", right(1))
    for name, flags in (("plain.png", ()), ("marked.png", ("--mark-best",))):
        cli("stats", "--format", "png", "--output", name, *flags)
    with Image.open("plain.png") as plain, Image.open("marked.png") as marked:
        assert marked.height > plain.height


@given(st.lists(st.sampled_from([None, 0, 0.5, 0.500001, 0.5001, 1]) | st.floats(-1, 1), max_size=8), st.booleans())
def test_a_place_counts_the_better_scores_as_printed(values, lower_is_better):
    metric = Metric("m", "M", lower_is_better=lower_is_better)
    printed = {row: float(f"{value:.2%}"[:-1]) for row, value in enumerate(values) if value is not None}
    places = best_places(metric, dict(enumerate(values)))
    for row, own in printed.items():
        better = {other for other in printed.values() if (other < own if lower_is_better else other > own)}
        assert places.pop(row, 3) == min(3, len(better) + 1)
    assert not places


def test_a_run_on_other_items_is_set_apart_or_shown_on_the_common_ones(cli):
    store_run("few", "coherence", right(3), DOMAINS)
    store_run("many", "coherence", right(2, of=60), DOMAINS)
    assert first_column(latex(cli))[1:] == ["many", "On other items (n = 4)", "few"]
    for flags in ((), ("--format", "md"), ("--by", "variant"), ("--by", "benchmark")):
        assert re.search(r"many.*On other items \(n = 4\).*few", cli("stats", *flags).out, re.DOTALL), flags
    assert [(row["model"], row["n"]) for row in records(cli)[2::3]] == [("many", 60), ("few", 4)]
    common = [(row["model"], row["n"], row["exact"], row["common_items"]) for row in records(cli, "--common-items")]
    assert common[2::3] == [("few", 4, 0.75, True), ("many", 4, 0.5, True)]
    out = cli("stats", "--common-items").out
    assert "only the 4 common items" in out and "other items" not in out and "covers only" not in out


def test_the_report_does_not_rank_a_few_items_above_many(cli, data):
    cli("run", data, "--model", "baseline:identity", "--tag", "many")
    cli("run", data, "--model", "baseline:identity", "--tag", "few", "--limit", 1)
    cli("report", "results", "--output", "site")
    assert re.findall(r'class="dot m\d"></span>(\w+)', Path("site/index.html").read_text()) == ["many", "few"]


def test_common_items_keep_a_runs_mark_and_never_inflate_the_alignment_score(cli):
    store_run("whole", "alignmmbench", [1, 3, 5, 9], [{"task": "OCR"}], judge="j")
    store_run("cut", "alignmmbench", [1, 3, 5, None], [{"task": "OCR"}], judge="j")
    assert records(cli, "results/whole")[-1]["alignment_score"] == pytest.approx(2 / 3)
    cut, whole = records(cli, "--common-items")[1::2]
    assert (cut["complete"], whole["complete"], whole["n"], whole["alignment_score"]) == (False, True, 3, None)
    assert "is incomplete: 1 missing" in cli("stats", "--common-items").out


def test_one_table_across_benchmarks_has_each_headline_figure_and_its_marks(cli):
    for tag, count in (("b", 3), ("a", 1)):
        store_run(tag, "coherence", right(count), label=tag.upper())
        store_run(tag, "mmmu-pro", right(count))
    store_run("b", "mmmu-pro", right(4), variant="vision")
    store_run("a", "mmmu-pro", right(2, of=2), variant="vision")
    store_run("b", "mmie", [0, 1, 0], CATEGORIES, judge="j")
    store_run("a", "alignmmbench", [4, 6, 8, None], [{"task": "OCR"}], judge="j")
    table = latex(cli, "--by", "benchmark")
    assert re.findall(r"\\multicolumn\{1}{r(?:@{})?}{(.*?)}", table) == [
        *("COHERENCE", "AlignMMBench", "MMIE", "MMMU-Pro", "MMMU-Pro (vision)", "MMMU-Pro")
    ]
    assert [[cell.replace("\\%", "") for cell in row] for row in latex_rows(table)[1:]] == [
        ["Model", "Exact", "Avg of tasks", "Weighted avg", "Accuracy", "Accuracy", "Combined"],
        ["B", "75.00", "-", "57.12", "75.00", "100.00", "87.50"],
        ["A", "25.00", "6.00 *", "-", "25.00", r"100.00 $^\ddagger$", "-"],
    ]
    assert "\nMMIE: n = 3, judged by j (model-labelled).\n" in table and "\n* The run is incomplete.\n" in table
    rows = csv.DictReader(cli("stats", "--by", "benchmark", "--format", "csv").out.splitlines())
    assert {row["metric"]: float(row["value"]) for row in rows if row["tag"] == "b" and not row["variant"]} == {
        "exact": 0.75,
        "weighted_average": pytest.approx(11482 / 20103),
        "accuracy": 0.75,
        "combined": 0.875,
    }


def test_across_benchmarks_two_judges_and_two_protocols_are_kept_apart(cli):
    store_run("a", "coherence", right(1))
    make_official("results/a")
    for judge, score in (("j", 1), ("k", 0)):
        store_run("a", "mmie", [score] * 3, CATEGORIES, judge=judge)
    out = cli("stats", "--by", "benchmark").out
    assert re.search(r"MMIE, judged by j .*MMIE, judged by k.*\n.*\na +25.00% \[a] +100.00% \[b] +0.00% \[b]\n", out), (
        out
    )
