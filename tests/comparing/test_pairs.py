"""What `compare` says of a pair: its settings and its verdict."""

import csv
import json
from pathlib import Path

import pytest

from coherence_eval import compare, evaluate
from tests.conftest import KEY
from tests.support.checkpoints import change_settings
from tests.support.contests import by_skill, make_quiz
from tests.support.data import read_lines, write_lines
from tests.support.siblings import make_sibling, studio
from tests.support.tables import change_manifests


def differences(*results):
    return compare(*results or ["results"])[0].get("setting_differences", [])


def test_each_difference_is_named_by_its_flag(run, cli):
    run("--tag", "a")
    run("--tag", "b", "--temperature", 0.7, "--max-pixels", 900, "--extra-body", '{"top_k": 5}', "--seed", 3)
    assert sorted(differences()) == [
        "--extra-body top_k: not set vs 5",
        "--max-pixels: not set vs 900",
        "--seed: 0 vs 3",
        "--temperature: 0 vs 0.7",
    ]
    assert "The runs differ in --temperature: 0 for a; 0.7 for b." in cli("compare").out


def test_the_model_and_a_runners_own_defaults_are_no_difference(run, cli, data):
    run()
    cli("run", data, "--model", "baseline:random")
    assert (differences(), "differ in" in cli("compare").out) == ([], False)
    change_settings("results/baseline-random", engine_options={"quantization": "fp8"})
    assert differences() == ["--engine-options quantization: fp8 vs not set"]


def test_settings_that_were_not_applied_are_named(run, data):
    run()
    function = evaluate(data, lambda conversations, seed, max_tokens: ["[0]"] * len(conversations), tag="f")
    assert differences("results/m", function) == ["the settings that the model did not apply: none vs --temperature"]


def test_prompts_judges_and_illustrators_are_told_apart(cli, server, tmp_path):
    server.respond, data = studio("mmie"), make_sibling("mmie", tmp_path / "d")
    for tag, flags in (("a", ()), ("b", ("--illustrator", "api:painter", "--judge-temperature", 1))):
        Path("p.txt").write_text(f"{tag} {{{{ question }}}}")
        Path("j.txt").write_text(f"{tag} {{{{ question }}}} {{{{ answer }}}}")
        own = ("--tag", tag, "--judge", f"api:judge-{tag}", "--prompt", "p.txt", "--judge-prompt", "j.txt", *flags)
        result = cli("run", data, "--benchmark", "mmie", "--model", "api:m", "--max-pixels", 900 + len(flags), *own)
        assert result.code == 0, result.err
    found = dict(line.split(": ", 1) for line in differences())
    wordings = [found.pop(name) for name in list(found) if "prompt wording" in name]
    assert [(text.count("custom ("), len(set(text.split(" vs ")))) for text in wordings] == [(2, 2)] * 2
    assert found == {
        "--max-pixels": "900 vs 904",
        "--illustrator": "none vs api:painter",
        "--judge": "api:judge-a vs api:judge-b",
        "--judge-temperature": "0 vs 1",
    }


def test_the_published_harnesss_files_have_no_settings_to_differ_in(run, cli):
    run("--temperature", 1)
    for name in ("old-1", "old-2"):
        write_lines(Path("results", name, "cooking_api_eval.jsonl"), read_lines("results/m/cooking_api_eval.jsonl"))
    out = cli("compare").out
    assert (out.count("record no settings"), "--temperature" in out) == (1, False)


@pytest.mark.parametrize(
    "body",
    [{"api_key": "hunter2"}, {"a": {"Authorization": ["hunter2"]}}, {"user": KEY}, {"a": [{"pin": "hunter2"}]}],
)
def test_what_may_be_a_key_is_never_shown(cli, store, body):
    store("results/a", ())
    change_settings(store("results/b", ()), extra_body=body)
    out = cli("compare").out + cli("compare", "--format", "json").out
    assert ("--extra-body" in out, "hunter2" in out, KEY in out) == (True, False, False)


def test_the_new_column_comes_last_whichever_row_first_has_it(cli, store):
    store("results/a", ())
    change_settings(store("results/b", ()), seed=1)
    change_manifests(store("results/c", ()), tested=["cooking-0"])
    header, first, *_ = csv.reader(cli("compare", "--format", "csv").out.splitlines())
    assert (header[-2:], first[-2:]) == (["stopped_early", "setting_differences"], ["", "'--seed: 0 vs 1"])


@pytest.mark.parametrize(
    ("right", "kendall", "disagrees"),
    [(range(30), 0.1, True), (range(21), 0.9, True), (range(30), 0.9, False), (range(21), 0.5, False)],
)
def test_the_verdict_says_when_exact_and_kendall_disagree(cli, store, right, kendall, disagrees):
    store("results/a", range(20), kendall=lambda number: 0.5, slot=lambda number: 1.0)
    store("results/b", right, kendall=lambda number: kendall)
    last = cli("compare").out.splitlines()[-1]
    assert last.startswith("b leads a on Exact")
    assert ("official metrics disagree" in last, "on Kendall" in last) == (disagrees, disagrees)


def test_metric_takes_any_shared_one_and_applies_to_the_benchmarks_that_have_it(cli, store, server, tmp_path):
    store("results/a", range(20), lenient_exact=lambda number: 1.0)
    store("results/b", range(30))
    server.respond, quiz = by_skill, make_quiz(tmp_path / "quiz", 6)
    for model in ("p0", "p100"):
        cli("run", quiz, "--benchmark", "tests.support.contests:Quiz", "--model", f"api:{model}")
    coherence, other = cli("compare", "--metric", "lenient EXACT").out.split("\n\n")
    assert coherence.splitlines()[-1].startswith("a leads b on Lenient exact by 25.0 points")
    assert other.splitlines()[-1].startswith("p100 leads p0 on Accuracy")
    rows = compare("results", metric="lenient_exact")
    assert [row for row in rows if row["metric"] != "lenient_exact"] == compare("results") != rows


def test_by_variant_compares_each_model_with_itself(cli, store):
    for tag in "ab":
        store(f"results/{tag}", range(30))
        change_manifests(store(f"results/{tag}/text", ()), variant="text", subfolder="text")
    rows = json.loads(cli("compare", "--by", "variant", "--format", "json").out)
    assert {(row["first"], row["second"]) for row in rows} == {("a (full)", "a (text)"), ("b (full)", "b (text)")}
