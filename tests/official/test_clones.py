"""What a clone must hold, and what is said where it does not."""

from dataclasses import replace

import pytest

from coherence_eval.benchmarks.official import coherence, mmie
from coherence_eval.benchmarks.official.clone import Clone
from coherence_eval.benchmarks.official.definitions import read_definitions
from tests.support.clones import commit
from tests.support.data import read_json
from tests.support.siblings import make_sibling, studio

COMMITS = {"coherence": "6497a94", "alignmmbench": "96ae772", "mmie": "eb0fd6e", "mir": "f75c1fb"}


@pytest.fixture
def attempt(cli, server, data, tmp_path):
    def call(name, *flags):
        folder = data if name == "coherence" else make_sibling(name, tmp_path / name, 1)
        server.respond = studio(name)
        judge = ("--judge", "api:judge") * (name != "coherence")
        return cli("run", folder, "--benchmark", name, "--model", "api:m", *judge, *flags)

    return call


@pytest.mark.parametrize("name", COMMITS)
def test_a_missing_clone_gets_the_commands_that_make_one(attempt, server, name):
    result = attempt(name, "--official", "no such folder")
    assert (result.code, server.seen) == (2, [])
    assert "git clone https://github.com/" in result.err
    assert f"git -C 'no such folder' checkout {COMMITS[name]}" in result.err


@pytest.mark.parametrize("name", COMMITS)
@pytest.mark.parametrize("damage", [("def ", "def renamed_"), ("def ", "def def "), ("return ", "return missing + ")])
def test_a_clone_that_lacks_what_we_need_gets_the_checkout_command(attempt, server, official, name, damage):
    flag, folder = official(name)
    for file in folder.rglob("*.py"):
        file.write_text(file.read_text().replace(*damage))
    commit(folder)
    result = attempt(name, flag, folder)
    assert (result.code, server.seen, result.err.count("\n")) == (2, [], 1)
    assert f"git -C '{folder}' checkout {COMMITS[name]}" in result.err


def test_a_note_tells_another_commit_and_a_table_another_wording(attempt, official, monkeypatch):
    flags = official("mmie")
    head, known = commit(flags[1]), (mmie.Rubric(flags[1]).wording[1],)
    for number, (repository, note, marked) in enumerate(
        [
            (mmie.REPOSITORY, "wording differs", True),
            (replace(mmie.REPOSITORY, wordings=known), "wording is the same", False),
            (replace(mmie.REPOSITORY, wordings=known, commit=head[:7]), None, False),
        ]
    ):
        monkeypatch.setattr(mmie, "REPOSITORY", repository)
        result = attempt("mmie", *flags, "--tag", f"t{number}")
        assert result.code == 0
        assert (f"is at commit {head[:7]}" in result.err and note in result.err) if note else "Note" not in result.err
        assert ("another wording" in str(read_json(f"results/t{number}/mmie/summary.json")["departures"])) == marked


def test_interleavedbench_says_that_it_has_no_code(attempt, server, monkeypatch, tmp_path):
    refused = attempt("interleavedbench", "--official", tmp_path)
    assert (refused.code, "no published code" in refused.err, server.seen) == (2, True, [])
    monkeypatch.setenv("OFFICIAL", str(tmp_path))
    noted = attempt("interleavedbench")
    assert (noted.code, "no published code" in noted.err) == (0, True)
    assert read_json("results/m/interleavedbench/summary.json")["protocol"] == "ours"


def test_upstream_prompts_says_where_it_is_ignored(cli, run, attempt, server, official, monkeypatch):
    note = "--upstream-prompts (or UPSTREAM_PROMPTS) is ignored"
    monkeypatch.setenv("UPSTREAM_PROMPTS", str(official()[1]))
    server.respond = lambda seen: "[0, 1, 2]"
    assert note not in run().err
    assert note in cli("score", "results").err
    assert note in cli("errors", "results", "--judge", "api:j").err
    assert note in run("--protocol", "pairwise").err
    assert note in run(*official(), "--tag", "other").err
    assert note in attempt("mir").err


def test_only_what_a_function_uses_is_run(tmp_path):
    source = """
import absent, os.path as paths
from textwrap import dedent, not_there
from .sibling import json
A, B = "a", "b"
TABLE = {}
TABLE["key"] = A
TEXT = dedent("  x")
TEXT += B
MODEL = absent.load()
def helper(MODEL): return [MODEL for _ in TABLE]
def wanted(value: absent.Type = B): return helper(paths.basename("/y") + TEXT + TABLE["key"] + value)
def unusable(): return json.dumps(1)
def chosen(): return 1
if A:
    def chosen(): return 2
open("ran", "w")
"""
    (file := tmp_path / "theirs.py").write_text(source)
    assert read_definitions(file, ["wanted"]).values[0]() == ["yxbab"]
    assert not (tmp_path / "ran").exists()
    with pytest.raises(LookupError, match="it uses json"):
        read_definitions(file, ["unusable"])
    with pytest.raises(LookupError, match="chosen under a condition"):
        read_definitions(file, ["chosen"])


def test_code_that_gives_the_known_words_resumes_whatever_its_comments_and_folder(run, server, official, monkeypatch):
    flag, folder = official()
    texts = coherence.TaskTexts(clone := Clone(folder, coherence.REPOSITORY), "full")
    fingerprint = clone.fingerprint(texts.around_pictures("title", "article", ["a", "b", "c"], 3))
    monkeypatch.setitem(coherence._HASH_OF_WORDING, fingerprint, "known")
    assert run(flag, folder).code == 0
    file = folder / "code/main_experiment/evaluate_arrangement_vllm.py"
    file.write_text(file.read_text().replace("    counts =", "    # A comment.\n    counts ="))
    assert (run(flag, folder / "code").code, len(server.seen)) == (0, 3)
