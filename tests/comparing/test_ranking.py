"""Many runs are ranked, one line each."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from coherence_eval import load_results
from coherence_eval.analysis.ranking import rank
from coherence_eval.store.listing import update_listing
from coherence_eval.store.run import Run
from tests.support.checkpoints import change_settings, ranked
from tests.support.data import read_json
from tests.support.tables import change_manifests, make_official, typeset


def five(store, **scores):
    for step, right in ((100, 5), (200, 10), (900, 28), (1000, 28), (2000, 30)):
        store(f"results/step-{step}", range(right), **scores)


def test_thirty_checkpoints_fit_on_a_screen_and_programs_keep_every_pair(cli, store, monkeypatch):
    for step in range(1, 31):
        store(f"results/step-{step}00", range(step), unseen={39} if step % 2 else ())
        change_settings(f"results/step-{step}00", seed=int(step == 7))
    with monkeypatch.context() as patch:
        patch.setattr("coherence_eval.analysis.sample._resampled_totals", None)  # Exact needs no bootstrap.
        out = cli("compare").out
    assert (len(ranked(out)), len(out.splitlines()) <= 42) == (30, True)
    assert "--seed: 1 for step-700; 0 for the other 29." in out
    rows = json.loads(cli("compare", *(f"results/step-{step}00" for step in range(1, 7)), "--format", "json").out)
    assert len(rows) == 15 * 3


def test_ties_share_a_rank_in_natural_order_and_the_close_runs_are_marked(cli, store):
    five(store)
    out = cli("compare").out
    assert [row[:2] for row in ranked(out)] == [
        ["1 *", "step-2000"],
        ["2 *", "step-900"],
        ["2 *", "step-1000"],
        ["4", "step-200"],
        ["5", "step-100"],
    ]
    assert ranked(out)[3][5:] == ["-50.00", "[-64.1, -31.1]", f"{4 * 2**-19:.2g}"]
    assert out.endswith("may be chance: 2 other runs cannot be told from it (step-900 and step-1000).\n")
    assert cli("compare", "--pairs").out.count(" leads ") == 9
    assert "cannot be told from the best" in typeset(cli("compare", "--format", "latex").out)


def test_the_ranking_follows_the_metric_and_says_when_the_official_ones_disagree(cli, store):
    five(store, kendall=lambda number: 0.5)
    assert "disagree" not in cli("compare").out
    store("results/smooth", (), kendall=lambda number: 0.9)
    assert cli("compare").out.endswith("The official metrics disagree: smooth is best on Kendall.\n")
    last = cli("compare", "--metric", "KENDALL").out.splitlines()[-1]
    assert last.startswith("smooth is best on Kendall, at 90.00%: the lead over every other run is beyond noise")
    assert last.endswith("step-2000 is best on Exact.")


def test_the_direction_of_a_metric_is_honoured(cli, store):
    five(store)

    def rank_where(lower_is_better):
        first, *rest = read_json(next(Path("results/step-100").glob("*.manifest.json")))["metrics"]
        change_manifests("results", metrics=[first | {"lower_is_better": lower_is_better}, *rest])
        return cli("compare").out, cli("compare", "results/step-100", "results/step-900").out

    many, two = rank_where(True)
    assert ranked(many)[0][:2] == ["1 *", "step-100"] and ranked(many)[-1][:2] == ["5", "step-2000"]
    assert "step-100 leads step-900 on Exact (lower is better)" in two
    many, two = rank_where(None)
    assert "best" not in many and "so these runs are not ranked" in many
    assert "step-900 is higher than step-100" in two
    assert cli("compare", "--baseline", "step-100", "--fail-if-worse").code == 2


def test_runs_on_other_items_are_set_apart_until_common_items_are_asked_for(cli, store):
    five(store)
    store("results/trial", range(40), items={0, 1, 20, 39})
    out = cli("compare").out
    assert (ranked(out)[-1][:3], ranked(out)[-1][-1]) == (["-", "trial", "4"], "other items")
    assert "--common-items" in out and out.splitlines()[-1].startswith("step-2000 is best")
    rows = ranked(cli("compare", "--common-items").out)
    assert (rows[0][:2], {row[2] for row in rows}) == (["1 *", "trial"], {"4"})
    store("results/trial-2", (), items={0, 1, 20, 39})
    trials, main = cli("compare").out.split("\n\n")
    assert ([row[1] for row in ranked(trials)], len(ranked(main))) == (["trial", "trial-2"], 5)


def test_a_few_unseen_items_do_not_decide_the_test_and_a_small_part_is_not_ranked(cli, store):
    five(store)
    store("results/gaps", range(30), unseen=range(8))
    store("results/begun", range(40), unseen=range(4, 40))
    rows = {row[1]: row for row in ranked(cli("compare").out)}
    gaps, begun = rows["gaps (incomplete)"], rows["begun (incomplete)"]
    assert (gaps[0], gaps[2], gaps[5]) == ("4 *", "32 of 40", "+0.00")
    assert (begun[0], begun[-1]) == ("-", "too few items")


def test_a_run_that_stopped_early_is_not_ranked_and_does_not_narrow_the_others(cli, store):
    five(store)
    change_manifests(store("results/hasty", range(40)), tested=["cooking-0", "science-0"])
    for flags in ((), ("--common-items",)):
        out = cli("compare", *flags).out
        assert (ranked(out)[0][2], ranked(out)[-1][:2]) == ("40", ["-", "hasty (stopped early)"])
        assert "not official scores" in out


def test_by_gives_one_line_a_group_however_often_it_is_repeated(cli, store):
    five(store)
    store("results/scientist", range(20, 40))
    groups, _ = cli("compare", "--by", "domain", "--by", "domain", "--by", "benchmark").out.split("\n\n")
    assert [(row[0], row[1], *row[-2:]) for row in ranked(groups)] == [
        ("Cooking", "step-900 and 2 more", "3 of 6", "1"),
        ("Science", "scientist", "1 of 6", "2"),
    ]
    pair = ("compare", "results/step-100", "results/step-200", "--format", "json", "--by", "domain")
    assert cli(*pair, "--by", "domain").out == cli(*pair).out


def test_text_has_titles_and_protocol_marks_and_records_have_labels(cli, store):
    five(store)
    for step, label in ((2000, "Final"), (100, "Early"), (200, "Early")):
        update_listing(Path(f"results/step-{step}"), label=label)
    make_official("results/step-2000")
    out = cli("compare").out
    assert [row[1] for row in ranked(out)][::2] == ["Final [a]", "step-1000 [b]", "Early (step-100) [b]"]
    assert "different protocols" in out.splitlines()[-1]
    assert json.loads(cli("compare", "--baseline", "Final", "--format", "json").out)[0]["first"] == "step-2000"


def with_scores(run, label, scores):
    file = run.files[0]
    rows = [structs.replace(file.rows[0], key=str(key), scores={"exact": float(one)}) for key, one in enumerate(scores)]
    return Run(label, [replace(file, rows=rows)])


def test_the_true_best_stays_in_the_set_although_the_best_is_picked_from_the_data(template):
    (run,), random, lost, lost_without = load_results(template), np.random.default_rng(0), 0, 0
    for _ in range(200):
        # The hardest case: the true best, named 0, is no better than its 19 rivals.
        runs = [with_scores(run, str(name), scores) for name, scores in enumerate(random.random((20, 60)) < 0.5)]
        (standing,) = (one for one in rank(runs, run.metrics[0]) if one.run is runs[0])
        lost += not standing.may_be_best
        lost_without += bool(standing.against_best and standing.against_best.result.p_value < 0.05)
    assert lost <= 0.05 * 200 < lost_without


@settings(max_examples=40)
@given(st.data(), st.lists(st.lists(st.booleans(), min_size=8, max_size=8), min_size=2, max_size=7))
def test_a_ranking_depends_on_the_scores_and_names_alone(template, data, scores):
    (run,) = load_results(template)
    runs = [with_scores(run, f"step-{500 * index}", own) for index, own in enumerate(scores)]
    standings = rank(data.draw(st.permutations(runs)), run.metrics[0])
    totals = list(map(sum, scores))
    expected = sorted((1 + sum(other > total for other in totals), index) for index, total in enumerate(totals))
    assert [(one.rank, one.run.label) for one in standings] == [(place, f"step-{500 * at}") for place, at in expected]
    assert all(one.may_be_best for one in standings if one.rank == 1)
