"""Writing the report's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from coherence_eval.analysis.report.items import Browser, load_verdicts, script
from coherence_eval.analysis.report.overview import overview
from coherence_eval.analysis.report.thumbnails import Thumbnails
from coherence_eval.analysis.tables import by_task
from coherence_eval.files import make_folder
from coherence_eval.problems import UsageError
from coherence_eval.store.run import Run

_PAGE = Path(__file__).with_name("page")
_SIGNATURE = b'<meta name="generator" content="coherence-eval">'


def write_report(
    runs: Sequence[Run],
    output: Path,
    error_files: Sequence[Path] = (),
    data: Path | None = None,
    images_root: Path | None = None,
) -> Path:
    index, assets = output / "index.html", output / "report-files"
    if index.exists() and _SIGNATURE not in index.read_bytes():
        raise UsageError(f"{index} is not a report, and would be overwritten: choose another --output")
    verdicts, thumbnails = load_verdicts(error_files), Thumbnails(assets / "thumbnails")
    browsers = [Browser(task, verdicts, thumbnails, data, images_root) for task in by_task(runs)]
    shutil.rmtree(assets / "items", ignore_errors=True)
    make_folder(assets / "items")
    for number, browser in enumerate(browsers):
        browser.write_items(assets / "items", number)
    thumbnails.write()
    (assets / "index.js").write_bytes(script("report.start", [browser.index() for browser in browsers]))
    for name in ("report.css", "report.js"):
        shutil.copyfile(_PAGE / name, assets / name)
    pages = Environment(
        loader=FileSystemLoader(_PAGE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = pages.get_template("index.html.jinja").render(tasks=[overview(browser) for browser in browsers])
    index.write_text(page, encoding="utf-8", errors="replace")
    return index
