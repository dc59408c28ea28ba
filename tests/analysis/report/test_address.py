"""The address holds the view, through reloads, the history and rebuilds."""

import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.browser import choose, expect, listed, pick
from tests.support.data import make_dataset, read_lines, write_lines
from tests.support.scripted_runs import store_run


def seen(page):
    expect(page.locator("#item:not([aria-busy]) h3")).to_be_visible()
    controls = page.locator("#filters :is(select, input)").evaluate_all("found => found.map(one => one.value)")
    pressed = page.locator("[aria-pressed=true], [aria-current]").all_inner_texts()
    return controls, pressed, listed(page), page.locator("#item").inner_text()


def test_a_copied_address_and_a_reload_give_the_same_view(cli, pair, open_report, visit):
    odd = "模型 #1 & 50%+"
    for tag in ("a", "c"):
        cli("run", pair, "--model", "baseline:identity", "--tag", tag, "--ablation", "text_only")
    Path("results/c").rename(f"results/{odd}")
    page = open_report()
    page.get_by_role("button", name="text_only").click()
    choose(page, Model=odd, Side_by_side_with="a", Domain="Science", Status="wrong")
    page.get_by_label("Search").fill("article ence-")
    page.locator("#both button").last.click()
    page.get_by_role("button", name="Missed by every model").click()
    pick(page, "Article science-4")
    before, other = seen(page), visit(page.url)
    assert seen(other) == before and len(before[2]) == 6
    expect(other.locator("#item h3")).to_be_in_viewport()
    page.reload()
    assert seen(page) == before


def test_controls_and_data_agree_after_back_and_forward(pair, open_report, tmp_path):
    page = open_report()
    views = [seen(page)]
    choose(page, Model="b")
    views.append(seen(page))
    pick(page, "Article science-2")
    views.append(seen(page))
    assert "b says" in views[2][3] and views[2][0][0] == "b"
    (elsewhere := tmp_path / "elsewhere.html").write_text("Elsewhere")
    page.goto(elsewhere.as_uri())
    for view in reversed(views):
        page.go_back()
        assert seen(page) == view
    for view in views[1:]:
        page.go_forward()
        assert seen(page) == view


def test_typing_a_search_is_one_step_of_the_history(pair, open_report):
    page = open_report()
    page.get_by_label("Search").press_sequentially("SCÏENCE")
    pick(page, "Article science-2")
    page.get_by_label("Search").press("End")
    page.get_by_label("Search").press_sequentially("-3")
    assert listed(page) == ["Article science-3"]
    page.go_back()
    expect(page.locator("#item h3")).to_have_text("Article science-2")
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("")
    assert len(listed(page)) == 12


def test_search_finds_an_id_as_the_address_shows_it(cli, tmp_path, open_report):
    store_run(cli, make_dataset(tmp_path / "data", 2, ["WikiHow"]), "a", lambda key: True)
    page = open_report()
    pick(page, "Article WikiHow-1")
    (item,) = parse_qs(urlsplit(page.url).fragment)["item"]
    page.get_by_label("Search").fill(item)
    assert ("/" in item, listed(page)) == (True, ["Article WikiHow-1"])


def test_a_pasted_address_shows_its_item_even_on_a_phone(pair, open_report):
    page = open_report()
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(page.url + "#other=b&item=science/science-3")
    expect(page.locator("#item h3")).to_have_text("Article science-3")
    expect(page.locator("#item h3")).to_be_in_viewport()


def test_a_rebuild_under_an_open_tab_asks_for_a_reload_and_the_address_outlives_it(cli, pair, visit):
    cli("report")
    page = visit(Path("report/index.html").absolute().as_uri())
    cli("report")
    pick(page, "Article cooking-1")
    write_lines(path := pair / "jsonl/cooking.jsonl", read_lines(path)[:0:-1])
    shutil.rmtree("results")
    for tag, is_right in (("best", lambda key: True), ("a", lambda key: False)):
        store_run(cli, pair, tag, is_right, words=f"new {tag}")
    cli("report")
    page.locator("#list button", has_text="cooking-2").click()
    expect(page.locator("#item")).to_contain_text("reload the page")
    assert "Step" not in page.locator("#item").inner_text() and page.failed.pop()
    page.get_by_role("button", name="Reload").click()
    expect(page.locator("#item h3")).to_have_text("Article cooking-2")
    expect(page.locator("#item pre")).to_contain_text("new a says")
    assert len(list(Path("report/report-files/items").iterdir())) == 1


def test_an_address_that_names_what_is_gone_says_so(pair, open_report, visit):
    page = visit(open_report().url + "#model=gone&item=cooking/none&by.domain=Science&__proto__=x&%zz")
    expect(page.get_by_role("alert")).to_contain_text("model “gone”, item “cooking/none”")
    expect(page.get_by_label("Model", exact=True)).to_have_value("a")
    assert len(listed(page)) == 6
    pick(page, "Article science-1")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_next_item_opens_at_its_top(pair, open_report, width):
    page = open_report()
    page.set_viewport_size({"width": width, "height": 600})
    ways = [page.get_by_role("button", name="Next item"), page.locator("#list button").nth(2)]
    for number, way in enumerate(ways, 1):
        page.locator(".slot").last.scroll_into_view_if_needed()
        expect(page.locator("#item h3")).not_to_be_in_viewport()
        way.dispatch_event("click")
        expect(page.locator("#item h3")).to_have_text(f"Article cooking-{number}")
        expect(page.locator("#item h3")).to_be_in_viewport()
