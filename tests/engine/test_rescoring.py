"""Scores follow the code and the data, and that costs no request."""

import json
from pathlib import Path

import pytest

from coherence_eval.benchmarks import mmie
from tests.support.data import read_json, read_lines, write_lines
from tests.support.server import in_turn
from tests.support.siblings import make_sibling, studio

PLUGIN = """
import re
from coherence_eval.plugin import Benchmark, Call, Item, Metric, Outcome, Request, last_text

def number(text):
    found = re.search({pattern!r}, text)
    return found and int(found[1])

class Sums(Benchmark):
    name = "sums"
    metrics = (Metric("accuracy", "Accuracy", binary=True), Metric("error", "Error"))

    def parse(self, row, source):
        return Item(row["id"], row["id"], gold=row["sum"])

    def ask(self, item):
        return [Call("answer", Request.of(item.content), lambda reply: number(reply.text) is not None)]

    def read(self, item, replies):
        said = number(last_text(replies, "answer"))
        return Outcome(said, dict(accuracy=said == item.gold, error=abs((said or 0) - item.gold) ** {power}))
"""
STRICT, LENIENT = r"^(\d+)$", r"(\d+)"


@pytest.fixture
def sums(cli, server):
    write_lines(Path("sums.jsonl"), [{"id": key, "sum": 4} for key in "abc"])
    server.respond = lambda seen: {"a": "4", "b": "It is 4.", "c": "6"}[seen.text]

    def run(pattern, *flags, power=1):
        Path("sums.py").write_text(PLUGIN.format(pattern=pattern, power=power))
        result = cli("run", "sums.jsonl", "--benchmark", "sums.py:Sums", "--model", "api:m", *flags)
        assert result.code == 0, result.err
        return result.err, read_json("results/m/sums/summary.json")

    return run


def test_a_corrected_parser_rescores_and_says_once_how_many_scores_moved(sums, cli, server):
    assert sums(STRICT)[1]["statuses"] == {"ok": 2, "unparsed": 1}
    said, summary = sums(LENIENT)
    assert "the scores of 1 of 3 items moved (accuracy 1, error 1)" in said
    assert (summary["statuses"], summary["scores"]["accuracy"]) == ({"ok": 3}, pytest.approx(2 / 3))
    assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["accuracy"] == pytest.approx(2 / 3)
    assert ("Rescored" in sums(LENIENT)[0], len(server.seen)) == (False, 3)


def test_a_changed_metric_rescores(sums, server):
    sums(LENIENT)
    said, summary = sums(LENIENT, power=3)
    assert "1 of 3 items moved (error 1)" in said
    assert (summary["scores"]["error"], len(server.seen)) == (pytest.approx(8 / 3), 3)


def test_a_better_parser_scores_the_first_reply_that_it_reads_and_keeps_the_later_ones(sums, server):
    server.respond = in_turn("It is 4.", "5")
    flags = ("--reasks", 1, "--limit", 1)
    assert [sums(pattern, *flags)[1]["scores"]["accuracy"] for pattern in (STRICT, LENIENT, STRICT)] == [0, 1, 0]
    assert (len(server.seen), sums(LENIENT, *flags)[1]["input_tokens"]) == (2, 200)


def test_a_stricter_parser_shows_its_effect_before_it_spends_reasks(sums, server):
    sums(LENIENT, "--reasks", 1)
    assert (sums(STRICT, "--reasks", 1)[1]["statuses"], len(server.seen)) == ({"ok": 2, "unparsed": 1}, 3)
    sums(STRICT, "--reasks", 1)
    assert len(server.seen) == 4


def test_a_corrected_answer_is_rescored(run, server, data):
    server.respond = lambda seen: "[0, 1, 2]"
    run()
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    write_lines(path, [rows[0] | {"answer": [0, 1, 2]}, *rows[1:]])
    assert "1 of 3 items moved" in run().err
    assert (read_json("results/m/summary.json")["exact_correct"], len(server.seen)) == (1, 3)


def test_a_judges_stored_verdicts_are_read_again(cli, server, tmp_path, monkeypatch):
    server.respond = studio("mmie")
    arguments = ("run", make_sibling("mmie", tmp_path / "d"), "--benchmark", "mmie", "--model", "api:m")
    cli(*arguments, "--judge", "api:judge")
    before, asked = read_json("results/m/mmie/summary.json")["scores"], len(server.seen)
    monkeypatch.setattr(mmie, "read_score", lambda text: 6)
    assert "6 of 6 items moved" in cli(*arguments, "--judge", "api:judge").err
    after = read_json("results/m/mmie/summary.json")["scores"]
    assert (after, len(server.seen)) == ({name: 2 * value for name, value in before.items()}, asked)


def test_a_resume_says_what_it_reuses_since_when_and_how_to_start_afresh(run):
    assert "Reusing" not in run().err
    manifest = Path("results/m/cooking_api_eval.jsonl.manifest.json")
    manifest.write_text(json.dumps(read_json(manifest) | {"started": "2020-02-29"}))
    for _ in range(2):
        said = run().err
        assert "Reusing 3 stored replies from 2020-02-29" in said
        assert "To start afresh, use another --tag" in said


def test_score_shows_fresh_scores_and_writes_nothing(sums, cli, server):
    sums(STRICT)
    Path("sums.py").write_text(PLUGIN.format(pattern=LENIENT, power=1))
    files = {path: path.read_bytes() for path in Path("results").rglob("*.json*")}
    unnamed, named = cli("score", "results"), cli("score", "results", "--benchmark", "sums.py:Sums")
    assert ("33.33%" in unnamed.out, "shows its stored scores" in unnamed.err) == (True, True)
    assert ("66.67%" in named.out, "1 of 3 items moved" in named.err) == (True, True)
    assert ({path: path.read_bytes() for path in files}, len(server.seen)) == (files, 3)


def test_score_keeps_the_stored_scores_of_an_item_that_has_changed(run, cli, data):
    run()
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    write_lines(path, [rows[0] | {"title": "Another", "answer": [0, 1, 2]}, *rows[1:]])
    result = cli("score", "results")
    assert ("66.67%" in result.out, "1 items of m show their stored scores" in result.err) == (False, True)
