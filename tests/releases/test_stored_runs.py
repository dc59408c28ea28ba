"""What a release stored opens whole, and is never paid for again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.data import ROOT, read_json
from tests.support.server import Server
from tests.support.stored_runs import CASES, PLUGINS

# Cases in which the release's own figures were wrong or incomplete. Each has a test of its own.
SPECIAL = {"killed", "hidden-tag", "renamed", "bool-score", "int-key"}
STORED = [
    (path.parent.parent.name, path.parent.name)
    for path in sorted((ROOT / "tests/fixtures").glob("format-*-cases/*/figures.json"))
    if path.parent.name not in SPECIAL
]


@pytest.fixture
def restore(tmp_path, monkeypatch, server):
    def enter(case, version="format-1-cases"):
        for folder in ("data", case):
            shutil.copytree(ROOT / "tests/fixtures" / version / folder, tmp_path / folder)
        shutil.copy(PLUGINS, tmp_path)
        monkeypatch.chdir(tmp_path / case)
        return read_json("figures.json")

    return enter


@pytest.fixture
def other_server(server):
    with Server() as other:
        yield other
        other.shutdown()


def stats(cli):
    return json.loads(cli("stats", "results", "--format", "json").out)


def within(stored, found):
    """Whether every stored figure is there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in found and within(value, found[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(found) and all(map(within, stored, found))
    return found == (pytest.approx(stored) if isinstance(stored, float) else stored)


@pytest.mark.parametrize(("version", "case"), STORED)
def test_a_stored_run_opens_and_resumes_without_a_request_and_with_the_same_figures(
    cli, server, other_server, restore, monkeypatch, version, case
):
    figures = restore(case, version)
    if case == "judge-sent-paths":
        monkeypatch.setenv("JUDGE_API_BASE", other_server.url)
    assert within(figures["stats"], stats(cli))
    for _ in range(2):
        for command in CASES[case]:
            assert cli(*command.split()).code == 0
        assert server.seen + other_server.seen == []
        assert within(figures["stats"], stats(cli))
        for path, summary in figures["summaries"].items():
            assert within(summary, read_json(path)), path


def test_a_killed_run_keeps_the_replies_that_no_record_holds(cli, server, restore):
    figures = restore("killed")
    assert within(figures["stats"], stats(cli))
    assert cli("run", "../data/small", "--model", "api:m").code == 0
    summary = read_json("results/m/summary.json")
    assert (server.seen, summary["statuses"], summary["input_tokens"]) == ([], {"unparsed": 2}, 200)
    assert not list(Path().rglob("*.replies"))
    server.respond = lambda seen: "[0, 1, 2]"
    assert (cli(*CASES["killed"][0].split()).code, len(server.seen)) == (0, 2)


def test_an_unfinished_run_and_a_finished_one_under_one_tag_both_resume(cli, server, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path, dirs_exist_ok=True)
    rows = json.loads(cli("stats", "results", "--format", "json").out)
    assert [(row["benchmark"], row["n"], row["complete"]) for row in rows if row["group"] == "Overall"] == [
        ("coherence", 2, False),
        ("mmie", 1, True),
    ]
    server.respond = lambda seen: "[0, 1, 2]"
    assert cli("run", "data", "--model", "api:m", "--reasks", 1).code == 0
    drawn_and_judged = ("--illustrator", "api:painter", "--judge", "api:judge")
    assert cli("run", "mmie", "--benchmark", "mmie", "--model", "api:m", *drawn_and_judged).code == 0
    assert len(server.seen) == 1
    assert read_json("results/m/summary.json")["phases"][0]["replies"] == 3
