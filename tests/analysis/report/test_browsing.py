"""The report in a real browser, opened from file://."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.analysis.test_errors import verdict
from tests.support.browser import expect
from tests.support.data import make_dataset, read_lines, write_lines
from tests.support.quizzes import make_muirbench
from tests.support.siblings import make_sibling, studio
from tests.support.tables import make_official

MARKUP = "</script><img src=x onerror='document.title=1'><b>红烧肉</b>"


def test_filters_pictures_verdicts_and_two_models_side_by_side(cli, server, two_models, open_report):
    server.respond = lambda seen: verdict()
    cli("errors", "results", "--judge", "api:j")
    page = open_report()
    shutil.rmtree(two_models)
    expect(page.locator("tbody tr").nth(1)).to_contain_text("incomplete")
    charts = [
        "Exact by domain",
        "Exact by difficulty",
        "Items by status",
        "Exact by number of pictures",
        "Misses by shape",
    ]
    assert page.locator(".chart h2").all_inner_texts() == [*charts, "Error types, model-labelled"]
    page.get_by_label("Model", exact=True).select_option(index=1)
    for label, choice, count in (
        ("Status", "wrong", 9),
        ("Error type", "Step-State Confusion", 9),
        ("Domain", "Science", 5),
        ("Difficulty", "Easy", 4),
    ):
        page.get_by_label(label, exact=True).select_option(label=choice)
        expect(page.locator("#list li")).to_have_count(count)
    page.get_by_label("Search").fill("SCIENCE-3")
    page.get_by_label("Side by side with").select_option(label="good")
    expect(page.locator("#item h3")).to_have_text("Article science-3")
    expect(page.locator(".slot figure")).to_have_count(12)
    expect(page.locator("#item")).to_contain_text("Two steps look alike.")
    right, poor, good = zip(
        *([i.get_attribute("src") for i in s.locator("img").all()] for s in page.locator(".slot").all()), strict=True
    )
    assert right == good == (poor[1], poor[0], *poor[2:])
    page.locator(".slot img").first.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('.slot img').naturalWidth === 32")
    assert all(url.startswith("file://") for url in page.fetched)


def test_markup_stays_text_and_the_page_works_by_keyboard_on_a_narrow_screen(run, server, data, open_report):
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    write_lines(path, [rows[0] | {"title": MARKUP}, *rows[1:]])
    server.respond = lambda seen: f"{MARKUP}\n[0, 1, 2]"
    run()
    Path("results/m").rename("results/<i>m")
    page = open_report()
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#item h3")).to_have_text(MARKUP)
    expect(page.locator("#item pre")).to_contain_text(MARKUP)
    expect(page.locator("tbody th")).to_have_text("<i>m")
    assert (page.title(), page.locator("i, #item b").count()) == ("Evaluation report", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Search").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#item h3")).to_have_text("Article cooking-2")


def test_variants_and_other_benchmarks_have_their_own_tabs(cli, run, server, tmp_path, open_report):
    run()
    run("--shuffles", 2, "--distractors", 1)
    server.respond = studio("mmie")
    flags = ("--benchmark", "mmie", "--model", "api:m", "--judge", "api:judge", "--illustrator", "api:painter")
    cli("run", make_sibling("mmie", tmp_path / "mmie"), *flags)
    page = open_report()
    page.get_by_role("button", name="coherence shuffles_2-distractors_1").click()
    expect(page.locator(".overview:visible thead")).to_contain_text("Position bias")
    expect(page.locator(".slot figure.right")).to_have_count(3)
    page.get_by_role("button", name="mmie, judged").click()
    expect(page.locator(".answer img")).to_have_count(2)
    expect(page.locator(".answer")).to_contain_text("### Score")


def test_the_leaderboard_marks_protocols_and_has_the_benchmarks_own_column(cli, server, tmp_path, open_report):
    server.respond = studio("mmie")
    cli("run", make_sibling("mmie", tmp_path / "d"), "--benchmark", "mmie", "--model", "api:m", "--judge", "api:judge")
    make_official(shutil.copytree("results/m", "results/n"), stop='"><i>x</i>')
    page = open_report()
    expect(page.locator("tbody th .chip")).to_have_text(["[b]", "[a]"])
    expect(page.locator(".overview")).to_contain_text('[a] Protocol: official, except --stop "><i>x</i>.')
    expect(page.locator("i")).to_have_count(0)
    expect(page.locator("thead th").last).to_have_text("Weighted avg")
    expect(page.locator("tbody td").last).to_have_text("50.00%[50.0, 50.0]")


@pytest.mark.slow
def test_five_models_by_6161_items_load_under_5_mb_at_first(cli, tmp_path, open_report):
    path = make_dataset(tmp_path / "d", 1, pictures=6) / "jsonl/cooking.jsonl"
    (row,) = read_lines(path)
    write_lines(
        path, [row | {"data_id": f"cooking_{n:06}", "title": f"How to make dish {n} " * 4} for n in range(6161)]
    )
    cli("run", path, "--model", "baseline:random", "--tag", "0")
    for copy in "1234":
        shutil.copytree("results/0", f"results/{copy}")
    page = open_report()
    assert sum(Path(unquote(urlsplit(url).path)).stat().st_size for url in page.fetched) < 5e6
    assert sum("/items/" in url for url in page.fetched) == 1
    page.get_by_label("Search").fill("cooking_006160")
    expect(page.locator("#item h3")).to_contain_text("dish 6160")


def test_runs_on_two_datasets_each_get_their_pictures(cli, data, tmp_path):
    cli("run", data, "--model", "baseline:random")
    cli("run", make_dataset(tmp_path / "other", 1, ["garden"]), "--model", "baseline:identity")
    cli("report", "results")
    assert len(list(Path("report").rglob("*.jpg"))) == 12


def test_a_multiple_choice_item_shows_the_pictures_from_its_table(cli, server, open_report):
    server.respond = lambda seen: "(A) I think"
    cli("run", make_muirbench(Path("muir")), "--benchmark", "muirbench", "--model", "api:m")
    page = open_report()
    expect(page.locator("#item img")).to_have_count(3)
    expect(page.locator("#item")).to_contain_text("(C) None of them")
    expect(page.locator("#item pre")).to_contain_text("(A) I think")
    page.locator("#item img").first.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('#item img').naturalWidth === 32")
