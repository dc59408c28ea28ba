from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.analysis.miss_sample import take_turns
from tests.support.data import DOMAINS, make_dataset, read_json, read_lines
from tests.support.scripted_runs import TYPES, number_of, store_run, verdict_of

MODEL = st.dictionaries(st.sampled_from(DOMAINS), st.integers(1, 25))


@given(st.lists(MODEL, min_size=1, max_size=5), st.integers(1, 200))
def test_turns_are_even_across_models_and_proportional_within_one(models, size):
    turns = list(take_turns(models))
    assert Counter(turns) == {(index, name): one[name] for index, one in enumerate(models) for name in one}
    taken = [Counter(name for model, name in turns[:size] if model == index) for index in range(len(models))]
    for one, own in zip(models, taken, strict=True):
        assert own == Counter(one) or own.total() >= max(map(Counter.total, taken)) - 1
        assert len(own) == min(len(one), own.total())
        if own and min(own.values()) > 1:
            assert all(abs(own[name] - own.total() * one[name] / sum(one.values())) < 1.5 for name in one)
        if own.total() >= len(one):
            assert own == Counter(name for _, name in list(take_turns([one]))[: own.total()])


def test_the_first_turns_reach_every_model_and_every_domain():
    assert len({name for _, name in list(take_turns([dict.fromkeys(DOMAINS, 5)] * 6))[:4]}) == 4
    assert set(list(take_turns([{"x": 9, "y": 1}, {"x": 9}]))[:2]) == {(0, "y"), (1, "x")}


@pytest.fixture
def sampled(cli, server, tmp_path):
    """a misses 9 items of cooking and 3 of science, b misses all 18, and c misses one."""
    data = make_dataset(tmp_path / "data", 9, DOMAINS[:2])
    store_run(cli, data, "a", lambda key: key.startswith("science") and number_of(key) > 2)
    store_run(cli, data, "b", lambda key: False)
    store_run(cli, data, "c", lambda key: key != "cooking-4")
    server.respond = lambda seen: verdict_of(TYPES[0])

    def judge(size, *flags):
        judge.result = cli("errors", "results", "--judge", "api:j", "--sample", size, *flags)
        assert judge.result.code == 0, judge.result.err
        cases = read_lines("results_error_analysis/results_analysis.jsonl")
        return {(case["model_raw_output"][0], case["subset"], case["data_id"]) for case in cases}

    return judge


def test_a_larger_sample_extends_a_smaller_one_under_any_names(sampled, server):
    small = sampled(9)
    shares = {("a", "cooking"): 3, ("a", "science"): 1, ("b", "cooking"): 2, ("b", "science"): 2, ("c", "cooking"): 1}
    assert Counter(miss[:2] for miss in small) == shares
    assert {number_of(key) for model, domain, key in small if (model, domain) == ("a", "cooking")} != {0, 1, 2}
    models = {"a": {"sampled": 4, "misses": 12}, "b": {"sampled": 4, "misses": 18}, "c": {"sampled": 1, "misses": 1}}
    summary = read_json("results_error_analysis/results_analysis.summary.json")
    assert summary["sample"] == {"requested": 9, "size": 9, "by_model": models}
    title, _, _, *rows = sampled.result.out.split("\n\n")[-1].splitlines()
    assert "a seeded sample of 9 misses" in title and rows[1].split()[:6] == ["a", "4", "4", "of", "12", "4"]
    larger = sampled(12)
    assert small < larger and len(server.seen) == 12
    Path("results/a").rename("results/z")
    assert (sampled(12), sampled(9), len(server.seen)) == (larger, small, 12)
    assert len(sampled(99)) == len(server.seen) == 31


def test_a_sample_needs_a_size_a_judge_and_no_limit(cli, sampled, server):
    for flags in (("--sample", 0), ("--sample=-1",), ("--sample", 3, "--limit", 3)):
        code, _, err = cli("errors", "results", "--judge", "api:j", *flags)
        assert (code, "--sample" in err, server.seen) == (2, True, [])
    assert "--sample has no effect" in cli("errors", "results", "--sample", 3).err
    Path("run.toml").write_text("limit = 1\nseed = 5")
    assert sampled(3, "--config", "run.toml") == sampled(3) and len(server.seen) == 3
