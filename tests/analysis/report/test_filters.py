"""The four counts, the items that every model missed, and the list as CSV."""

import csv
import shutil

import pytest

from tests.support import tables
from tests.support.browser import choose, expect, listed
from tests.support.data import read_lines, write_lines
from tests.support.scripted_runs import number_of, store_run


def counts(page):
    return [" ".join(text.split()) for text in page.locator("#both button").all_inner_texts()]


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_four_counts_filter_on_both_outcomes_and_leave_out_what_one_never_saw(cli, pair, open_report):
    store_run(cli, pair, "part", lambda key: False if number_of(key) < 2 else None)
    page = open_report()
    choose(page, Side_by_side_with="b")
    assert counts(page) == ["2 a right b right", "6 a right b wrong", "2 a wrong b right", "2 a wrong b wrong"]
    page.locator("#both button").nth(2).click()
    assert listed(page) == ["Article cooking-4", "Article science-4"]
    expect(page.locator("#missed")).to_have_text("Missed by every model: 0")
    choose(page, Model="b")
    expect(page.locator("#both [aria-pressed=true]")).to_have_text("2 b right a wrong")
    choose(page, Side_by_side_with="b")
    choose(page, Domain="Science")
    assert ([count[0] for count in counts(page)], listed(page)) == (list("1311"), ["Article science-4"])
    page.locator("#both button").nth(2).click()
    choose(page, Side_by_side_with="part (incomplete)")
    assert [count[0] for count in counts(page)] == list("0200")
    expect(page.locator("#both")).to_contain_text("has a score for: 4.")


def test_a_judges_ratings_are_good_or_poor_by_the_middle_of_their_scale(open_report):
    tables.store_run("a", "alignmmbench", [10, 6, 5, 1], [{"task": "OCR"}], judge="j")
    tables.store_run("b", "alignmmbench", [9, 2, 3, 1], [{"task": "OCR"}], judge="j")
    page = open_report()
    choose(page, Side_by_side_with="b, judged by j")
    assert [count[0] for count in counts(page)] == list("1102")
    expect(page.locator("#about")).to_contain_text("poor if its score is below 5.50")
    expect(page.get_by_role("button", name="Missed by every model")).to_contain_text("2")


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_plugins_partial_credit_is_no_miss_and_an_infinite_score_stops_nothing(open_report):
    tables.store_run("a", "mir", [0.9, 0.1, float("inf")])
    tables.change_manifests("results", benchmark_spec="mine.py:Mine", metrics=[{"name": "accuracy", "label": "Share"}])
    page = open_report()
    expect(page.locator("#list .chip")).to_have_text(["90.00%", "10.00%", "ok"])
    expect(page.locator("#missed")).to_have_text("Missed by every model: 1")


def test_the_items_that_every_model_missed_come_with_all_answers_and_agreement_first(cli, pair, open_report):
    shutil.rmtree("results/b")
    answers = {"cooking-4": False, "cooking-5": None, "science-4": True, "science-5": False}
    odd = read_lines(pair / "jsonl/cooking.jsonl")[4]["answer"]
    assert odd != read_lines(pair / "jsonl/science.jsonl")[5]["answer"]
    store_run(cli, pair, "b", answers.get, wrong=lambda one: [9] if one == odd else [one[1], one[0], one[2]])
    page = open_report()
    page.get_by_role("button", name="Missed by every model: 2").click()
    assert listed(page) == ["Article science-5", "Article cooking-4"]
    expect(page.locator("#list li").first).to_contain_text("Missed by 2 of 2, 2 with the same answer")
    page.locator("#list button").last.click()
    expect(page.locator(".everyone li").last).to_have_text("bwrong[9]")
    expect(page.locator(".everyone")).to_be_visible()
    assert [(row["id"], row["b (incomplete): outcome"]) for row in exported(page)] == [
        ("science-5", "wrong"),
        ("cooking-4", "wrong"),
    ]


def test_the_csv_has_the_whole_filtered_list_and_its_text_stays_text(cli, data, open_report):
    row, titles = read_lines(path := data / "jsonl/cooking.jsonl")[0], ["=1+1", ' @a,"b"', "红烧\n肉", "-"]
    write_lines(path, [row | {"data_id": f"x-{n}", "title": titles[n % 4]} for n in range(130)])
    store_run(cli, data, "=m", lambda key: number_of(key) >= 120)
    page = open_report()
    choose(page, Status="wrong")
    rows = exported(page)
    assert ([one["id"] for one in rows], len(listed(page))) == ([f"x-{n}" for n in range(120)], 100)
    assert [one["title"] for one in rows[:4]] == ["'=1+1", '\'@a,"b"', "红烧 肉", "'-"]
    assert list(rows[0].values())[2:7] == ["Cooking", "Easy", "ok", "wrong", "0"]
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 120
