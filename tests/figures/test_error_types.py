import shutil
from pathlib import Path

import pytest

from tests.support.data import item_of, make_dataset
from tests.support.scripted_runs import TYPES, number_of, store_run, swapped, verdict_of


@pytest.fixture
def data(cli, server, tmp_path):
    """The judge calls all 2 misses of a drift, and 3 of the 4 of b step-state confusion."""
    data = make_dataset(tmp_path / "data", 4, pictures=4)
    store_run(cli, data, "a", lambda key: number_of(key) > 1)
    store_run(cli, data, "b", lambda key: False)
    server.respond = lambda seen: verdict_of(TYPES["b says" in seen.text and item_of(seen) != "cooking-0"])
    return data


def test_errors_draws_each_types_share_of_the_judged_misses(cli, server, data, drawn):
    store_run(cli, data, "perfect", lambda key: True)
    assert cli("errors", "results", "--judge", "api:j", "--output", "some/where", "--figure", "one.svg").code == 0
    assert drawn.models == ["perfect | no misses", "a | 2 of 2 judged", "b | 4 of 4 judged"]
    assert drawn.shares == dict.fromkeys(TYPES, [0, 0]) | {TYPES[0]: [100, 25], TYPES[1]: [0, 75]}  # noqa: RUF024
    assert drawn.axes.collections[0].get_segments()[1][:, 0] == pytest.approx([4.56, 69.94], abs=0.01)
    assert "model-labelled by api:j" in drawn.text
    assert len({axes.patches[0].get_hatch() for axes in drawn.figure.axes}) == 6
    cli("figure", "errors", "--output", "two.svg")
    assert Path("one.svg").read_bytes() == Path("two.svg").read_bytes()
    assert len(server.seen) == 6


def test_verdicts_follow_the_replies_and_not_the_names(cli, data, drawn):
    cli("errors", "results", "--judge", "api:j")
    for old, new in (("results/a", "results/c"), ("results/b", "results/a"), ("results", "final")):
        Path(old).rename(new)
    cli("figure", "errors", "final", "--output", "f.svg")
    assert (drawn.models, drawn.shares[TYPES[1]]) == (["c | 2 of 2 judged", "a | 4 of 4 judged"], [0, 75])


def test_verdicts_on_other_replies_are_not_drawn(cli, data, drawn):
    cli("errors", "results", "--judge", "api:j")
    store_run(cli, data, "twin", lambda key: False, words="b")
    err = cli("figure", "errors", "results/twin", "--output", "f.svg").err
    assert ("no verdicts" in err, drawn.shares) == (True, {"Neighbours swapped": [100]})
    assert "without a judge" in drawn.text and "model-labelled" not in drawn.text

    for tag in "ab":
        shutil.rmtree(f"results/{tag}")
    changes = iter([sorted, swapped, swapped, swapped])
    store_run(cli, data, "a", lambda key: False, words="now a")
    store_run(cli, data, "b", lambda key: False, wrong=lambda answer: next(changes)(answer))
    err = cli("figure", "errors", "results/a", "results/b", "--output", "f.svg").err
    assert "b has 1 verdict on earlier replies" in err and "a has no bars" in err
    assert (drawn.models, drawn.shares[TYPES[1]]) == (["a | 0 of 4 judged", "b | 3 of 4 judged"], [100])


def test_one_figure_has_one_judge_and_says_how_its_misses_were_chosen(cli, data, drawn):
    cli("errors", "results", "--judge", "api:old", "--sample", 4)
    cli("errors", "results/b", "--judge", "api:new", "--limit", 1)
    cli("errors", shutil.copytree("results/a", "copy/a"), "--judge", "api:newest", "--output", "copy_error_analysis")
    cli("figure", "errors", "--output", "f.svg")
    assert drawn.models == ["a | 0 of 2 judged", "b | 1 of 4 judged"]
    assert "api:new" in drawn.text and "not a fair sample" in drawn.text
    cli("figure", "errors", "--output", "f.svg", "--errors", "results_error_analysis")
    assert drawn.models == ["a | 2 of 2 judged", "b | 2 of 4 judged"]
    assert "api:old" in drawn.text and "a seeded sample" in drawn.text
    Path("results_error_analysis/results_analysis.jsonl").write_text("[]")
    assert cli("figure", "errors", "--output", "f.svg", "--errors", "results_error_analysis").code == 2
