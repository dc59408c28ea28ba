"""Writing and using the report at COHERENCE's size, in a real Chromium."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from scripts.benchmark import workloads
from scripts.benchmark.measuring import HARNESS, measure
from scripts.benchmark.workloads import ITEMS, MODELS

if TYPE_CHECKING:
    from playwright.sync_api import Browser

REPEATS = 5
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_FILTERS = [
    ("status", "wrong"),
    ("by.domain", "Science"),
    ("model", "model-3"),
    ("other", "model-17"),
    ("search", "1"),
    ("by.domain", ""),
    ("search", ""),
    ("status", ""),
]
# The milliseconds from `started` until the open item has been painted.
_PAINTED = """async (started) => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (!document.querySelector("#item:not([aria-busy]) h3")) await frame();
  await frame();
  return performance.now() - started;
}"""
_FILTER = f"""([name, value]) => {{
  const [field, started] = [document.getElementsByName(name)[0], performance.now()];
  field.value = value;
  field.dispatchEvent(new Event("input"));
  return ({_PAINTED})(started);
}}"""


def figures(source: Path, scratch: Path) -> Iterator[list[str]]:
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        yield ["The report", "not measured", "install Chromium"]
        return
    from playwright.sync_api import sync_playwright

    results = workloads.twenty_models(source, scratch)
    folder, single, empty = scratch / "report", scratch / "report.html", scratch / "empty.html"
    stats, written = measure(*HARNESS, "stats", results), measure(*HARNESS, "report", results, "--output", folder)
    size = f"{MODELS} models by {ITEMS:,} items"
    yield [
        f"`report` CPU, {size}",
        f"{written.cpu:.0f} s ({written.cpu / stats.cpu:.0f}x), {written.megabytes:.0f} MB",
        f"`stats` {stats.cpu:.1f} s, {stats.megabytes:.0f} MB",
    ]
    measure(*HARNESS, "report", results, "--single-file", "--output", single)
    empty.write_text('<article id="item"><h3>An item</h3></article>')
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        least, first, mailed = (_first_view(browser, page) for page in (empty, folder / "index.html", single))
        yield [
            f"The report's first view, {size}",
            f"{first:.0f} ms ({first / least:.0f}x)",
            f"an empty page {least:.0f} ms",
        ]
        page = browser.new_page()
        page.goto((folder / "index.html").as_uri() + "#other=model-1")
        page.evaluate(_PAINTED, 0)
        times = [page.evaluate(_FILTER, list(change)) for _ in range(REPEATS) for change in _FILTERS]
        yield [
            "A filter there",
            f"{median(times):.0f} ms ({median(times) / least:.1f}x)",
            f"slowest {max(times):.0f} ms",
        ]
        yield ["`report --single-file` there", f"{single.stat().st_size / 1e6:.1f} MB", f"first view {mailed:.0f} ms"]


def _first_view(browser: "Browser", path: Path) -> float:
    def once() -> float:
        with browser.new_page() as page:
            page.goto(path.as_uri(), wait_until="domcontentloaded")
            return float(page.evaluate(_PAINTED, 0))

    return median(once() for _ in range(REPEATS))
