"""Each run against one baseline, and the gate."""

import json
import shutil
from pathlib import Path

import pytest

from coherence_eval import compare, load_results
from tests.support.checkpoints import ranked
from tests.support.contests import by_skill, make_quiz
from tests.support.tables import change_manifests, store_run

GATE = ("--baseline", "base", "--fail-if-worse")


@pytest.fixture
def base(store):
    return store("results/base", range(30))


def test_each_run_meets_the_baseline_alone(cli, store, base):
    for name, right in (("a", 10), ("s-900", 29), ("s-1000", 30), ("z", 40)):
        store(f"results/{name}", range(right))
    rows = json.loads(cli("compare", "--baseline", "base", "--format", "json").out)
    assert ({row["first"] for row in rows}, len(rows)) == ({"base"}, 4 * 3)
    assert rows[0]["p_adjusted"] == pytest.approx(4 * rows[0]["p_value"])
    out = cli("compare", "--baseline", base, "--by", "domain").out
    assert [row[:2] for row in ranked(out)] == [
        ["base", "baseline"],
        ["a", "worse"],
        ["s-900", "within noise"],
        ["s-1000", "within noise"],
        ["z", "better"],
    ]
    assert ranked(out)[-1][-1] == "Science +50.00"
    assert out.endswith("1 is worse beyond noise (a); 1 is better beyond noise (z); 2 are within noise.\n")
    for baseline in ("base", base, load_results(base)):
        assert json.loads(json.dumps(compare("results", baseline=baseline))) == rows


def test_a_baseline_may_lie_outside_the_results_and_have_the_same_tag(cli, store):
    store("results/m", range(10))
    store("released/m", range(30))
    code, _, err = cli("compare", "results", "--baseline", "released/m", "--fail-if-worse")
    assert (code, err.startswith("worse: m (results/m) is worse than m (released/m)")) == (3, True)
    code, _, err = cli("compare", "results", "released", "--baseline", "m")
    assert (code, "fits 2 runs" in err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--baseline", "bsae"), "did you mean base?"),
        (("--baseline", "results"), "fits 2 runs"),
        (("--baseline", ""), "neither a path nor one of these runs"),
        (("--fail-if-worse",), "add --baseline"),
        ((*GATE, "--common-items"), "could hide a loss"),
        (("results/base", *GATE), "besides the baseline"),
        (("--metric", "acc"), "choose exact, kendall, slot, lenient_exact"),
        (("--by", "variant"), "no model here has two variants"),
        (("--by", "variant", "--baseline", "base"), "leave out either"),
    ],
)
def test_bad_usage_names_the_remedy(cli, store, base, flags, message):
    store("results/new", range(30))
    code, out, err = cli("compare", *flags)
    assert (code, out, message in err, err.count("\n")) == (2, "", True, 1), err


def test_a_folder_of_weights_does_not_hide_the_tag_of_its_name(cli, store, base):
    store("results/new", range(30))
    Path("base").mkdir()
    assert cli("compare", *GATE).code == 0


def test_the_gate_follows_the_metric_in_every_format_and_ignores_groups(cli, store, base):
    store("results/new", range(10, 40), kendall=lambda number: 0.1)
    assert cli("compare", *GATE, "--by", "domain")[::2] == (0, "")
    for format in ("text", "json", "csv", "latex"):
        code, out, err = cli("compare", *GATE, "--metric", "Kendall", "--format", format)
        assert (code, "new" in out, err.count("\n"), err.startswith("worse: new ")) == (3, True, 1, True)
    assert cli("compare", "--baseline", "new", "--fail-if-worse", "--metric", "kendall").code == 0
    assert cli("compare", "--baseline", "base", "--metric", "kendall").code == 0


@pytest.mark.parametrize(
    ("run", "code", "message"),
    [
        ({"right": range(30), "unseen": {0}}, 0, "passes on the 39 of 40"),
        ({"right": range(24)}, 0, "passes only with the correction"),
        ({"right": range(30), "unseen": range(8)}, 1, "could hide a loss in the 8 items"),
        ({"right": (), "unseen": range(8)}, 3, "worse"),
        ({"right": (), "unseen": range(40)}, 1, "shares no scored item"),
        ({"right": (), "items": {0, 1, 20}}, 1, "shares only 3 items"),
        ({"right": range(30), "items": range(10, 30)}, 0, "passes on the 20 of 40"),
    ],
)
def test_the_gate_does_not_pass_what_it_could_not_test(cli, store, base, run, code, message):
    store("results/fine", range(30))
    store("results/new", **run)
    result = cli("compare", *GATE)
    assert (result.code, message in result.err, result.err.count("\n")) == (code, True, 1), result.err


def test_nor_a_run_whose_baseline_is_incomplete_or_absent(cli, store):
    store("results/base", range(30), unseen=range(8))
    store("results/new", range(8, 30))
    assert cli("compare", *GATE).code == 1
    shutil.rmtree("results/base")
    store("results/base", range(8, 30))
    change_manifests(store("results/other", ()), variant="pairwise")
    code, _, err = cli("compare", *GATE)
    assert (code, "no run of coherence pairwise" in err) == (1, True)


def test_an_early_stop_counts_only_against_its_own_baseline_and_metric(cli, server, tmp_path):
    server.respond, data = by_skill, make_quiz(tmp_path / "quiz", 90)
    run = ("run", data, "--benchmark", "tests.support.contests:Bounded", "--concurrency", 1, "--model")
    cli(*run, "api:p50", "--tag", "base")
    for model in ("p0", "p100"):
        cli(*run, f"api:{model}", "--against", "results/base")

    def gate(tag, *flags):
        return cli("compare", f"results/{tag}", "--baseline", "results/base", "--fail-if-worse", *flags)

    assert (gate("p100").code, gate("p0").code, "early stop" in gate("p0").err) == (0, 3, True)
    assert gate("p100", "--metric", "marks").code == 1
    assert cli("compare", "results/base", "--baseline", "results/p0", "--fail-if-worse").code == 1
    shutil.copytree("results/p100", "next/base")
    shutil.copytree("results/base", "results/copy")
    assert cli("compare", "next", "--baseline", "results/base", "--fail-if-worse").code == 0
    assert cli("compare", "next", "--baseline", "results/copy", "--fail-if-worse").code == 1
    shutil.rmtree("results/base")
    cli(*run, "api:p100", "--tag", "base")
    assert gate("p100").code == 1


def test_runs_under_another_judge_are_neither_gated_nor_ranked_nor_marked_with_the_rest(cli):
    groups = [{"task": "OCR"}]
    store_run("base", "alignmmbench", [9] * 20, groups, judge="lenient")
    for number in range(4):
        store_run(f"m{number}", "alignmmbench", [number + 1] * 20, groups, judge="strict")
    code, out, err = cli("compare", *GATE)
    assert (code, "4 are not tested" in out, "give both the same --judge" in err) == (1, True, True)
    assert cli("compare").out.splitlines()[-1].startswith("m3, judged by strict is best")
    marked = cli("stats", "--format", "latex", "--mark-best").out
    assert (r"\textbf{4.00}" in marked, r"\textbf{9.00}" in marked) == (True, False)
    assert "Not comparable with the above: judged by lenient" in marked


def test_a_task_that_only_the_baseline_has_is_named(cli):
    for tag, benchmark in (("base", "mir"), ("base", "blink"), ("new", "mir")):
        store_run(tag, benchmark, [1, 0] * 5)
    code, _, err = cli("compare", *GATE)
    assert (code, "the baseline's blink was not compared with new" in err) == (0, True)
