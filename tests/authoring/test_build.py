import json
import shutil
from pathlib import Path

import pytest

from coherence_eval.problems import UsageError


def test_subfolders_are_domains_and_the_next_command_is_printed(project, capsys):
    for name in ("top.md", "烹饪/a.md", "烹饪/deep/b.markdown", ".git/c.md"):
        project.steps(name)
    project.build()
    assert sorted(path.name for path in (project.output / "jsonl").iterdir()) == ["docs.jsonl", "烹饪.jsonl"]
    printed = capsys.readouterr().out.splitlines()
    assert printed[0] == "Built 3 items with 9 pictures from 3 of 3 documents"
    assert printed[-1] == f"Next: coherence-eval run {project.output} --model api:NAME --output-dir results-out"


def test_the_seed_decides_every_byte(project, new_project):
    other = new_project()
    for each in (project, other):
        each.steps(count=8)
        each.build(seed=1)
    assert project.files() == other.files()
    assert other.build(seed=2)[0]["answer"] != project.items()[0]["answer"]


def test_a_new_document_does_not_reshuffle_the_others(project):
    project.steps("b.md", count=8)
    before = project.build()
    project.steps("a.md", count=8)
    assert project.build()[1:] == before


def test_a_rebuild_removes_its_own_stale_files_and_no_others(project):
    project.steps("kept/a.md")
    project.build()
    expected = project.files()
    project.steps("gone/a.md")
    project.build()
    for name in ("jsonl/mine.jsonl", "images/gone/mine.jpg", "notes.txt"):
        (project.output / name).write_bytes(expected.setdefault(name, b""))
    shutil.rmtree(project.docs / "gone")
    project.build()
    assert project.files() == expected


def test_an_edited_report_cannot_have_other_files_deleted(project):
    document = project.steps()
    project.output.mkdir()
    (project.output / "build-report.json").write_text(json.dumps({"files": ["../docs/guide.md", str(document)]}))
    project.build()
    assert document.exists()


@pytest.mark.parametrize("name", ["jsonl/docs.jsonl", "build-report.json"])
def test_a_file_that_build_did_not_make_is_not_overwritten(project, name):
    project.steps()
    (project.output / "jsonl").mkdir(parents=True)
    (project.output / name).write_bytes(b"mine")
    with pytest.raises(UsageError, match="move it, or choose another --output"):
        project.build()
    assert project.files() == {name: b"mine"}


def test_an_output_inside_the_documents_is_not_read(project):
    project.output = project.docs / "out"
    project.steps("out/inside.md", count=4)
    project.steps(then="End ![](out/3.png)")
    assert [(item["url_id"], item["num_placeholders"]) for item in project.build()] == [("guide.md", 3)]


def test_bad_documents_do_not_stop_the_others(project):
    project.steps()
    project.steps("short.md", count=2)
    project.write("empty.html", "")
    project.write("gallery.md", "![](0.png) ![](1.png) ![](2.png)")
    project.write("latin.md", "café".encode("latin-1"))
    project.write("huge.md", b" " * (20 * 2**20 + 1))
    project.write("album.html", "<img src=0.png>" * 2_001)
    project.write("torn.pdf", "%PDF-1.4")
    project.write("word.docx", "")
    assert [item["url_id"] for item in project.build()] == ["guide.md"]
    assert project.documents_left_out() == {
        "short.md": "fewer than 3 usable pictures",
        "empty.html": "fewer than 3 usable pictures",
        "gallery.md": "no text to place the pictures by",
        "latin.md": "not UTF-8: save it as UTF-8",
        "huge.md": "over the limit of 20 MB a file",
        "album.html": "over the limit of 2,000 pictures a document",
        "torn.pdf": "unreadable",
        "word.docx": "not a format that build reads: export it as Markdown, reStructuredText, a notebook, HTML or PDF",
    }


def test_building_nothing_says_why_and_keeps_the_earlier_dataset(project, capsys):
    project.steps()
    project.build()
    before = project.files()
    project.steps(count=2)
    with pytest.raises(UsageError, match="nothing was built"):
        project.build()
    assert "guide.md: fewer than 3 usable pictures (it has 2)" in capsys.readouterr().out
    assert project.files() == before


@pytest.mark.parametrize(
    ("docs", "output", "message"),
    [
        ("missing", "out", "is not a folder"),
        ("docs/guide.md", "out", "is not a folder"),
        ("docs/empty", "out", "holds no Markdown, reStructuredText, Jupyter, HTML or PDF documents"),
        ("docs", "docs", "choose another --output"),
        ("docs", "docs/0.png", "cannot write to"),
    ],
)
def test_bad_paths_get_a_message(project, docs, output, message):
    project.steps()
    (project.docs / "empty").mkdir()
    project.docs, project.output = project.root / docs, project.root / output
    with pytest.raises(UsageError, match=message):
        project.build()


@pytest.mark.shared
def test_real_documents(project):
    project.docs = Path(__file__).parents[3] / "shared/data/illustrated/documents"
    items = project.build()
    assert {report["document"].split("/")[1]: report["pictures"] for report in project.reports()} == {
        "pepper-potato-pork": 0,
        "sourdough-starter": 3,
        "strawberry-jam": 4,
        "stuffed-winter-melon": 6,
        "tostones": 3,
        "blurring-images": 16,
        "fermentation": 5,
        "lane-finding": 6,
        "titan-and-triton": 5,
        "anansi-and-wisdom": 6,
        "khalai-talks-to-plants": 8,
        "peter-rabbit": 28,
        "farmbot-electronics-box": 11,
        "farmbot-gantry-main-beam": 0,
        "lego-plotter-zh": 0,
        "planktoscope-user-interface": 14,
    }
    text = "\n".join(part["content"] for item in items for part in item["content"] if part["type"] == "text")
    assert [mark for mark in ("![", "alt=", "{:", "{%", "<img", ":::", "(credit") if mark in text] == []
