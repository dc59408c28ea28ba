"""The leaderboard and the charts."""

import re
from pathlib import Path

import pytest

from tests.analysis.test_errors import verdict
from tests.support import tables
from tests.support.browser import chart, choose, expect
from tests.support.data import make_dataset
from tests.support.scripted_runs import number_of, store_run


def leads(page):
    return [row.locator(".lead").all_inner_texts() for row in page.locator(".overview:visible tbody tr").all()]


def test_every_lead_among_a_few_runs_is_a_sentence_of_compare(cli, tmp_path, open_report):
    data = make_dataset(tmp_path / "d", 20)
    for tag, right in (("middle", 16), ("top", 18), ("weak", 2)):
        store_run(cli, data, tag, lambda key, right=right: number_of(key) < right)
    page = open_report()
    (close, wide), (second,), () = leads(page)
    assert sorted([close, wide, second]) == sorted(
        line for line in cli("compare").out.splitlines() if " leads " in line
    )
    assert close.startswith("top leads middle") and "within noise" in close
    assert page.locator(".lead.real").all_inner_texts() == [wide, second]
    choose(page, Model="weak", Side_by_side_with="top")
    expect(page.locator("#both")).to_contain_text(wide)


def test_among_many_runs_the_best_is_tested_as_compare_ranks_and_the_others_as_its_pairs(cli, open_report):
    for number, right in enumerate((58, 57, 40, 38, 20, 5, 5)):
        tables.store_run(f"m{number}", "blink", [int(item < right) for item in range(60)], [{"task": "t"}])
    tables.store_run("few", "blink", [1] * 10, [{"task": "t"}])
    page, ranked = open_report(), cli("compare", *sorted(Path("results").glob("m*"))).out
    closing = ranked.splitlines()[-1]
    expect(page.locator(".finding")).to_have_text(closing)
    best, second, *others, last, heading, apart = leads(page)
    assert "1 other run cannot be told from it (m1)" in closing and second[0] == "It cannot be told from the best."
    assert f"p = {re.search(r'm1 .* ([0-9.]+)$', ranked, re.MULTILINE)[1]}," in best[0]
    pairs = cli("compare", "--pairs").out.splitlines()
    assert [sentence in pairs for (sentence,) in [second[1:], *others]] == [True] * 5
    assert last == heading == apart == []
    expect(page.locator(".apart")).to_have_text("On other items (n = 10)")
    expect(page.locator(".chart").first).to_contain_text("10 to 60 items")
    expect(page.locator(".legend li").last).to_have_text("few n = 10")


@pytest.mark.parametrize("tags", ["ab", "abc"])
def test_judged_and_unjudged_runs_each_have_their_own_sentences(cli, open_report, tags):
    for right, tag in enumerate(tags):
        for judge in ("j", None):
            tables.store_run(tag, "blink", [int(item < 4 * right) for item in range(12)], [{"task": "t"}], judge=judge)
    page, pairs = open_report(), cli("compare", "--pairs").out.splitlines()
    assert "model-labelled" not in leads(page)[-2][-1] and leads(page)[-2][-1].partition("(p")[0] in "".join(pairs)
    page.get_by_role("button", name="judged").click()
    assert "model-labelled" in leads(page)[-2][-1]


def test_every_chart_counts_an_incomplete_runs_items_alike_and_marks_it(cli, server, two_models, open_report):
    store_run(cli, two_models, "half", lambda key: True if number_of(key) < 3 else None)
    server.respond = lambda seen: verdict()
    cli("errors", "results", "--judge", "api:j", "--limit", 4)
    page = open_report()
    assert page.locator("tbody td[data-label=Exact] b").all_inner_texts() == ["100.00%", "50.00%", "16.67%"]
    assert leads(page)[0][0].startswith("On the items that both have a score for: good and half are level")
    for by in ("domain", "difficulty", "number of pictures"):
        groups = chart(page, f"Exact by {by}").values()
        right = [sum(one["n"] * float(one["bars"][run][:-1]) / 100 for one in groups) for run in range(3)]
        assert (sum(one["n"] for one in groups), right) == (12, pytest.approx([12, 6, 2], abs=0.01))
    for title, totals in (("Items by status", [12] * 3), ("Misses by shape", [0, 6, 10])):
        assert [sum(int(one["bars"][run]) for one in chart(page, title).values()) for run in range(3)] == totals
    assert {name: one["bars"] for name, one in chart(page, "Error types, model-labelled").items()} == {
        "Step-State Confusion": ["0", "0", "4"],
        "never seen": ["0", "6", "1"],
        "not judged": ["0", "0", "5"],
    }
    expect(page.locator(".chart")).to_have_count(6)
    for card in page.locator(".chart").all():
        expect(card.locator(".legend li")).to_have_text(["good", "half incomplete", "poor incomplete"])
        expect(card).to_contain_text("12 items")


def test_a_model_keeps_its_colour_across_variants_and_no_two_share_one(open_report):
    for number in range(10):
        tables.store_run(f"m{number}", "blink", [int(item < number) for item in range(10)], [{"task": "t"}])
    for number in (2, 9):
        tables.store_run(f"m{number}", "blink", [int(number == 2)] * 10, [{"task": "t"}], variant="shuffles_2")
    tables.store_run("m9", "mmie", [1] * 4, [{"category": "SA"}], judge="j")
    page = open_report()

    def colours(selector, part):
        found = page.locator(f".overview:visible {selector}")
        pairs = f"all => all.map(one => [one.title, getComputedStyle(one.querySelector('{part}')).backgroundColor])"
        return {(title.partition(",")[0], colour) for title, colour in found.evaluate_all(pairs)}

    legend = colours(".legend li", ".key")
    assert len(dict(legend)) == len({colour for _, colour in legend}) == len(legend) == 10
    for tab in page.locator("nav button").all():
        tab.click()
        assert set() < colours(".bar", ".fill") == colours(".legend li", ".key") <= legend


def test_a_phone_and_every_wider_window_show_the_whole_leaderboard(cli, data, open_report):
    for tag in ("a-very-long-name_of_a_checkpoint_without_any_spaces_0123456789", "b"):
        cli("run", data, "--model", "baseline:random", "--tag", tag, "--shuffles", 2, "--distractors", 1)
    page = open_report()
    page.set_viewport_size({"width": 390, "height": 844})
    cells = page.locator("tbody :is(th, td, b, small)")
    boxes = cells.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    assert all(box["width"] and box["left"] >= 0 and box["right"] <= 390 for box in boxes)
    labels = page.locator("tbody tr").first.locator("[data-label]")
    shown = labels.evaluate_all("all => all.map(one => getComputedStyle(one, '::before').content)")
    assert len(shown) == 8 and '"Position bias"' in shown
    assert page.locator(".scroll").evaluate("one => one.scrollWidth <= one.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for width in range(500, 1500, 50):
        page.set_viewport_size({"width": width, "height": 844})
        assert page.locator(".scroll").evaluate("one => one.scrollWidth <= one.clientWidth"), width
    expect(page.locator("thead")).to_be_visible()
