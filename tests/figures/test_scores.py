import json
import shutil
from itertools import permutations, product
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.analysis.figures.pictures import band
from coherence_eval.benchmarks.coherence.arrangement import official_scores
from coherence_eval.benchmarks.coherence.misses import chance
from coherence_eval.store.listing import update_listing
from coherence_eval.store.step_names import step_in, step_pattern, without_step
from tests.support.data import make_dataset
from tests.support.scripted_runs import number_of, store_run
from tests.support.server import completion
from tests.support.siblings import make_sibling, studio
from tests.support.tables import change_manifests, make_official


def overall(cli, metric):
    rows = json.loads(cli("stats", "results", "--format", "json").out)
    return {
        row["model"]: [100 * row[metric], *(100 * end for end in row[f"{metric}_ci"])]
        for row in rows
        if row["group"].lower() == "overall"
    }


def test_pictures_bands_sparse_counts_and_draws_chance(cli, drawn, tmp_path):
    data = make_dataset(tmp_path / "data", 12, pictures=lambda number: [2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5][number])
    store_run(cli, data, "a", lambda key: number_of(key) in (0, 1, 2, 3, 4, 5, 11))
    store_run(cli, data, "b", lambda key: False if number_of(key) < 8 else None)
    assert cli("figure", "pictures", "--output", "f.svg")[:2] == (0, "f.svg\n")
    assert [label.get_text() for label in drawn.axes.get_xticklabels()] == ["2\nn = 4", "3\nn = 4", "4–5\nn = 4"]
    assert drawn.lines == {
        "a": [[0, 100], [1, 50], [2, 25]],
        "b (incomplete)": [[0, 0], [1, 0]],
        "Chance": [[0, 50], [1, pytest.approx(100 / 6)], [2, pytest.approx(100 * (3 / 24 + 1 / 120) / 4)]],
    }
    assert drawn.intervals[0][1] == pytest.approx([15.0, 85.0], abs=0.01)
    assert "never saw are left out" in drawn.text


@pytest.mark.parametrize(("pictures", "distractors"), [(1, 0), (4, 0), (2, 2), (3, 2)])
def test_chance_is_the_mean_over_all_arrangements(pictures, distractors):
    guesses = permutations(range(pictures + distractors), pictures)
    scores = [official_scores(list(guess), list(range(pictures))) for guess in guesses]
    for metric in scores[0]:
        assert chance(metric, pictures, distractors) == pytest.approx(fmean(one[metric] for one in scores))


@given(st.dictionaries(st.integers(1, 40), st.integers(0, 90), min_size=1), st.integers(1, 10))
def test_bands_cover_every_count_in_order_and_none_is_sparse(sizes, most):
    bands = band(sizes, most)
    assert [count for one in bands for count in one] == sorted(sizes) and len(bands) <= most
    assert min(sum(sizes[count] for count in one) for one in bands) >= min(20, sum(sizes.values()) // 4)
    assert min(sizes.values()) < 20 or len(bands) == min(most, len(sizes))


@given(
    st.sampled_from(["", "exp2-", "qwen2.5-7b-", "llama-3.1-70b_", "step3-vl-"]),
    st.sampled_from(["checkpoint-", "step_", "Step", "global_step", "ckpt-", "iter_000"]),
    st.integers(0, 10**9),
    st.sampled_from(["", "-merged", "-7b", "_v2"]),
)
def test_the_step_is_found_whatever_surrounds_it(before, word, step, after):
    tag = f"{before}{word}{step}{after}"
    assert step_in(tag) == step
    assert step_pattern(tag, step) == step_pattern(f"{before}{word}{step + 1}{after}", step + 1)
    assert without_step(step_pattern(tag, step)) == (before[:-1] + after if before else after[1:])


def test_a_size_or_a_version_is_not_a_step():
    models = ["qwen2.5-7b", "gpt-4-0613", "claude-3-5-sonnet-20241022", "ckpt-7b", "step-3.5-flash", "jupiter-2"]
    assert list(map(step_in, models)) == [None] * len(models)
    assert list(map(step_in, ["500", "sft-step-1.5k", "sft-300-steps", "epoch_2-step_40"])) == [500, 1500, 300, 40]


def test_steps_joins_each_series_in_order_of_number_and_agrees_with_stats(cli, drawn, tmp_path):
    data = make_dataset(tmp_path / "data", 4)
    tags = {"exp2-step-1000": 1, "exp2-step-900": 3, "early": 1, "late-step-7": 2, "qwen2.5-7b": 2}
    for tag, right in tags.items():
        store_run(cli, data, tag, lambda key, right=right: number_of(key) < right)
    store_run(cli, data, "exp2-step-20", lambda key: True if number_of(key) < 2 else None, "--partial")
    update_listing(Path("results/early"), group="Tuned", step=0)
    update_listing(Path("results/late-step-7"), group="Tuned", step=50)
    cli("figure", "steps", "results", "--output", "f.svg", "--metric", "kendall")
    scores, lines = overall(cli, "kendall"), drawn.lines
    assert list(lines) == ["exp2", "Tuned", "qwen2.5-7b"]
    assert lines["exp2"] == [[step, scores[f"exp2-step-{step}"][0]] for step in (20, 900, 1000)]
    assert lines["Tuned"] == [[0, scores["early"][0]], [50, scores["late-step-7"][0]]]
    assert {y for _, y in lines["qwen2.5-7b"]} == {scores["qwen2.5-7b"][0]}
    assert drawn.intervals[0][1] == scores["exp2-step-900"][1:]
    assert drawn.intervals[2] == [scores["qwen2.5-7b"][1:]]
    assert [(text.get_text(), text.get_position()[0]) for text in drawn.axes.texts] == [("*", 20)]
    assert "* exp2 (n = 2) at step 20." in drawn.text

    for tag in ("exp2-step-900", "exp2-step-1000"):
        update_listing(Path("results", tag), group="Tuned", step=50 if tag.endswith("900") else None)
    cli("figure", "steps", "results/late-step-7", "results/exp2-step-900", "--output", "f.svg")
    assert drawn.legend == ["Tuned: exp2-step-900", "Tuned: late-step-7"]
    code, _, err = cli("figure", "steps", "results/qwen2.5-7b", "--output", "g.svg")
    assert (code, "--step" in err, Path("g.svg").exists()) == (2, True, False)


def test_cost_is_per_thousand_items_and_leaves_out_runs_without_prices(run, cli, drawn):
    run("--tag", "unpriced")
    assert "--input-price" in cli("figure", "cost", "--output", "f.svg").err
    run("--tag", "cheap", "--input-price", 1, "--output-price", 10)
    run("--tag", "dear", "--input-price", 5, "--output-price", 50, "--limit", 2)
    make_official("results/dear")
    assert "unpriced" in cli("figure", "cost", "--output", "f.svg").err
    assert drawn.lines == {"cheap [b]": [[pytest.approx(0.2), 100]], "dear [a] (n = 2)": [[pytest.approx(1), 100]]}
    assert drawn.axes.get_xscale() == "linear"
    assert "token counts: unpriced" in drawn.text and "[a] Protocol: official." in drawn.text
    run("--tag", "unpriced", "--input-price", 100, "--output-price", 0)
    cli("figure", "cost", "--output", "f.svg")
    assert (drawn.axes.get_xscale(), drawn.lines["unpriced [b]"]) == ("log", [[pytest.approx(10), 100]])
    change_manifests("results/dear", prices={"input": 0, "output": 0})
    change_manifests("results/cheap", tested=["cooking-0"])
    cli("figure", "cost", "--output", "f.svg")
    assert drawn.axes.get_xlim()[0] < 0 == drawn.lines["dear [a] (n = 2)"][0][0]
    assert drawn.lines["cheap (stopped early) [b] (n = 1)"] == [[pytest.approx(0.2), 100]]


def test_a_task_is_chosen_and_the_judges_cost_is_not_the_models(run, cli, server, drawn, tmp_path):
    run("--input-price", 1, "--output-price", 1)
    reply = studio("alignmmbench")
    server.respond = lambda seen: completion(reply(seen), usage=(2000, 0))
    prices = ("--input-price", 1, "--output-price", 1, "--judge-input-price", 99, "--judge-output-price", 99)
    data = make_sibling("alignmmbench", tmp_path / "d")
    cli("run", data, "--benchmark", "alignmmbench", "--model", "api:m", "--judge", "api:judge", *prices)
    assert (
        "shows coherence. Choose another with --task: 'alignmmbench" in cli("figure", "cost", "--output", "f.svg").err
    )
    assert cli("figure", "cost", "--output", "f.svg", "--task", "alignmmbench")[::2] == (0, "")
    assert drawn.lines["m, judged by judge"][0][0] == pytest.approx(2)
    assert "model-labelled (judged by judge)" in drawn.text
    assert cli("figure", "pictures", "--output", "f.svg", "--task", "alignmmbench").code == 0
    assert drawn.legend == ["m, judged by judge"]
    shutil.rmtree("results/m/alignmmbench")
    for flags, remedy in ((("--task", "mir"), "choose 'coherence'"), (("--metric", "kendal"), "kendall")):
        code, _, err = cli("figure", "cost", "--output", "f.svg", *flags)
        assert (code, remedy in err) == (2, True), err


def test_experiments_whose_checkpoints_share_names_are_named_by_their_folders(cli, drawn, data):
    for folder, step in product(("lr1e-5", "lr2e-5"), (100, 200)):
        store_run(cli, data, f"checkpoint-{step}", bool, "--output-dir", f"jobs/{folder}")
    cli("figure", "steps", "jobs", "--output", "f.svg")
    assert drawn.legend == ["lr1e-5", "lr2e-5"]
