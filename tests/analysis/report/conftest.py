from pathlib import Path

import pytest

from scripts.benchmark.report import QUIET
from tests.support.browser import expect, playwright
from tests.support.data import DOMAINS, make_dataset
from tests.support.processes import program
from tests.support.scripted_runs import number_of, store_run


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a new tab. A script's error fails the test, and so does a failed request unless it is taken out."""
    context, errors, failed = browser.new_context(), [], []

    def open_tab(address):
        page = context.new_page()
        page.fetched, page.failed = [], failed
        page.on("request", lambda request: page.fetched.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("requestfailed", lambda request: "ABORTED" in request.failure or failed.append(request.url))
        page.goto(address)
        expect(page.locator("#item h3")).to_be_visible()
        return page

    yield open_tab
    context.close()
    assert errors + failed == []


@pytest.fixture
def open_report(cli, visit, tmp_path):
    def open_page(*flags):
        assert cli("report", "results", "--output", "made", *flags).code == 0
        return visit((Path("made").rename(tmp_path / "moved #1") / "index.html").as_uri())

    return open_page


@pytest.fixture
def pair(cli, tmp_path):
    """In each of two domains, a is right on items 0 to 3, and b on 0 and 4. Both miss 5, in the same way."""
    data = make_dataset(tmp_path / "data", 6, DOMAINS[:2])
    store_run(cli, data, "a", lambda key: number_of(key) < 4)
    store_run(cli, data, "b", lambda key: number_of(key) in (0, 4))
    return data
