"""Whatever the docs point to exists."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from coherence_eval.cli.main import COMMANDS
from tests.docs.pages import PAGES, anchors, links, name_of
from tests.support.data import ROOT


def broken_links(page):
    for link in links(page):
        if not (url := urlsplit(link)).scheme:
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            is_to_a_heading = url.fragment and target.suffix == ".md"
            if not target.exists() or (is_to_a_heading and unquote(url.fragment) not in anchors(target)):
                yield link


def test_every_relative_link_and_anchor_resolves():
    assert [f"{name_of(page)}: {link}" for page in PAGES for link in broken_links(page)] == []


def test_broken_links_are_found():
    Path("other.md").write_text("# Why `--limit`?\n\n## Cost\n\n## Cost\n\n```bash\n# comment\n```\n")
    sound = ["other.md", "other.md#why---limit", "other.md#cost-1", "#here"]
    broken = ["absent.md", "other.md#cost-2", "other.md#comment", "#cost"]
    rows = "".join(f"| [two words]({link}) |\n" for link in sound + broken)
    (page := Path("page.md").resolve()).write_text(f"# Here\n\n| Links |\n|---|\n{rows}\n![](absent.png)\n")
    assert list(broken_links(page)) == [*broken, "absent.png"]


def test_the_docs_name_only_flags_that_exist(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    modules = [path.read_text() for path in (ROOT / "coherence_eval").glob("*_experiment/*.py")]
    helps = [cli("--help").out, *(cli(command, "--help").out for command in COMMANDS)]
    known = set(re.findall(r"--[\w-]+", " ".join([*helps, *modules])))
    named = {(name_of(page), flag) for page in PAGES for flag in re.findall(r"`(--[a-z_-]+)", page.read_text("utf-8"))}
    # A flag that ends in a hyphen stands for all that begin so.
    known |= {flag[: at + 1] for flag in known for at, letter in enumerate(flag) if letter in "-_"}
    assert {(page, flag) for page, flag in named if flag not in known} == set()
