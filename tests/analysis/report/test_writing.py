"""Writing the folder and the single page."""

import shutil
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from coherence_eval.analysis.report import single_file, site
from coherence_eval.upstream import results
from tests.support.browser import choose, expect, listed, pick, sources
from tests.support.data import item_of, make_dataset, read_lines, write_lines
from tests.support.scripted_runs import store_run
from tests.support.server import error

RECORDS = Path("results/m/cooking_api_eval.jsonl")


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once the report has scanned the results, and before it reads their records."""

    def arrange(action):
        def load_runs(*paths, load=results.load_runs):
            runs = load(*paths)
            monkeypatch.setattr(results, "load_runs", load)
            action()
            return runs

        monkeypatch.setattr(results, "load_runs", load_runs)

    return arrange


def test_a_run_may_finish_while_the_report_reads_it(run, server, oracle, meanwhile, open_report):
    server.respond = lambda seen: error(413, "large") if item_of(seen) == "cooking-0" else f"{item_of(seen)}\n[0]"
    run()
    write_lines(RECORDS, read_lines(RECORDS)[::-1])
    server.respond = oracle
    meanwhile(run)
    page = open_report()
    expect(page.locator("#item")).to_contain_text("The run changed this record while the report was written.")
    expect(page.locator("#item pre")).to_have_count(0)
    for key in ("cooking-1", "cooking-2"):
        pick(page, f"Article {key}")
        expect(page.locator("#item pre")).to_have_text(f"{key}\n[0]")


def test_a_record_that_is_rescored_meanwhile_is_not_shown_beside_its_old_score(run, data, meanwhile, open_report):
    run()
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    write_lines(path, [rows[0] | {"answer": rows[0]["answer"][::-1]}, *rows[1:]])
    meanwhile(run)
    expect(open_report().locator("#item")).to_contain_text("The run changed this record")


def test_a_second_report_into_the_same_folder_is_refused(cli, pair, monkeypatch):
    refusals = []
    monkeypatch.setattr(site, "_write", lambda *_: refusals.append(cli("report").err))
    assert cli("report").code == 0 and "another process is writing report/index.html" in refusals[0]


@pytest.mark.parametrize("change", [lambda: RECORDS.write_text(""), lambda: shutil.rmtree("results/m")])
def test_records_may_go_while_the_report_reads_them(cli, run, meanwhile, change):
    run()
    meanwhile(change)
    assert cli("report").code == 0


def test_the_published_harnesss_records_are_not_mistaken_for_each_other_after_a_rewrite(meanwhile, open_report):
    records = [{"data_id": key, "answer": [1, 0], "prediction": [0, 1], "raw_output": key * 3} for key in "ab"]
    write_lines(RECORDS, records)
    meanwhile(lambda: write_lines(RECORDS, records[::-1]))
    expect(open_report().locator("#item pre")).to_have_text("aaa")


def test_a_rebuild_that_fails_leaves_the_earlier_report_whole(cli, pair, monkeypatch, visit):
    cli("report")
    shutil.rmtree("results/a")
    monkeypatch.setattr(site.PictureCopies, "finish", lambda *_: Path("no/such/folder").mkdir())
    assert cli("report").code == 2
    expect(visit(Path("report/index.html").absolute().as_uri()).locator("#item pre")).to_contain_text("a says")


def test_only_reports_are_overwritten_and_an_earlier_releases_files_go(cli, pair):
    for name in ("mine/index.html", "report/report-files/thumbnails/a.jpg", "report/report-files/items/0-99.js"):
        write_lines(Path(name), ["mine"])
    for flags in (("--output", "mine"), ("--single-file", "--output", "mine/index.html")):
        assert "would be overwritten" in cli("report", *flags).err
    assert "--single-file --output page.html" in cli("report", "results", "--single-file", "page.html").err
    assert cli("report").code == 0
    assert [len(list(Path("report").rglob(name))) for name in ("*.js", "*.jpg")] == [12, 36]
    assert cli("report", "--single-file", "--output", "mine").out == "mine/report.html\n"


def test_a_photos_metadata_stays_out_and_an_unreadable_picture_is_named(cli, data, open_report):
    store_run(cli, data, "m", lambda key: True)
    exif = Image.Exif()
    exif[0x010F] = "Secret camera"
    Image.new("RGB", (32, 32)).save(data / "images/cooking-0/0.png", "JPEG", exif=exif, comment="Secret place")
    (data / "images/cooking-0/1.png").write_text("damaged")
    page = open_report()
    assert not any(b"Secret" in path.read_bytes() for path in Path().rglob("*.jpg"))
    page.locator(".slot").nth(1).scroll_into_view_if_needed()
    expect(page.get_by_text("This picture could not be read")).to_have_count(2)
    page.failed.clear()


def test_a_single_file_holds_the_whole_overview_and_200_items_and_asks_for_nothing(cli, tmp_path, visit):
    path = make_dataset(tmp_path / "d", 1) / "jsonl/cooking.jsonl"
    (row,) = read_lines(path)
    write_lines(path, [row | {"data_id": f"x-{n}", "title": "</script><!--"} for n in range(250)])
    store_run(cli, path.parents[1], "m", lambda key: len(key) < 5)
    code, out, err = cli("report", "--single-file")
    assert (code, out, "200 of the 250 items" in err, Path("report").exists()) == (0, "report.html\n", True, False)
    shutil.rmtree(path.parents[1])
    page = visit(Path("report.html").absolute().as_uri())
    expect(page.locator("tbody tr")).to_contain_text("40.00%")
    expect(page.locator("#count")).to_have_text("200 of 200")
    expect(page.locator("#about")).to_contain_text("a sample of 200 of the 250 items")
    choose(page, Status="wrong")
    page.locator("#list button").last.click()
    expect(page.locator(".slot figure.wrong")).to_have_count(2)
    page.locator(".slot button").first.click()
    page.wait_for_function("document.querySelector('dialog img').naturalWidth === 32")
    assert page.fetched == [Path("report.html").absolute().as_uri()]


@pytest.mark.parametrize(("limit", "fewer"), [(300_000, False), (80_000, True)])
def test_pictures_then_replies_then_items_give_way_to_the_limit(cli, tmp_path, monkeypatch, visit, limit, fewer):
    data = make_dataset(tmp_path / "d", 6)
    for path in data.rglob("*.png"):
        Image.frombytes("RGB", (300, 300), Random(str(path.parts[-2:])).randbytes(270_000)).save(path)
    store_run(cli, data, "m", lambda key: True, words="思考 " * 20_000)
    cli("report")
    limit += Path("report/index.html").stat().st_size - 45_000
    monkeypatch.setattr(single_file, "MOST_BYTES", limit)
    err = cli("report", "--single-file").err
    assert (0.8 * limit < Path("report.html").stat().st_size <= limit, "would not fit" in err) == (True, fewer)
    page = visit(Path("report.html").absolute().as_uri())
    assert (len(listed(page)) < 6) == fewer and len(set(sources(page.locator(".slot img")))) == 3
    expect(page.locator("#item pre")).to_contain_text("characters are left out here")
    assert page.locator("#item pre").inner_text().endswith("]")
