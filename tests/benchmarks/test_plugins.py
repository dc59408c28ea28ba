"""A user's own benchmark, with values of the types that users really return."""

import json
from pathlib import Path

import pytest

from tests.support.data import draw, read_json, write_lines
from tests.support.stored_runs import PLUGINS


@pytest.fixture
def counting(cli, server):
    rows = [{"id": n, "image": draw(Path(f"d/{n}.png"), n).name, "count": n} for n in (1, 2)]
    write_lines(Path("d/counting.jsonl"), rows)
    server.respond = lambda seen: "I see 2."
    return lambda spec, *flags: cli("run", "d", "--benchmark", spec, "--model", "api:m", *flags)


def variant(key="str(row['id'])", score="float(right)"):
    Path("mine.py").write_text(f"""
import numpy as np
from coherence_eval.plugin import Item, Outcome, last_text
from tests.support import plugins

class Mine(plugins.Counting):
    def parse(self, row, source):
        key = {key}
        return Item(key, source.picture(row["image"]), gold=row["count"], groups=dict(level=key), cluster=key)

    def read(self, item, replies):
        right = str(item.gold) in last_text(replies, "answer")
        return Outcome(right, dict(accuracy={score}))
""")
    return "mine.py:Mine"


@pytest.mark.parametrize(
    "returned",
    [
        {"score": "right"},
        {"score": "np.bool_(right)"},
        {"score": "np.float32(right)"},
        {"score": "right or np.nan"},
        {"key": "row['id']"},
        {"key": "np.int64(row['id'])"},
    ],
    ids=str,
)
def test_any_number_is_a_score_and_a_key(counting, cli, server, returned):
    for _ in range(2):
        assert (counting(variant(**returned)).code, len(server.seen)) == (0, 2)
    assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["accuracy"] == 0.5


def test_a_score_that_is_no_number_is_refused_and_its_reply_is_kept(counting, server):
    refused = counting(variant(score="'yes'"), "--limit", 1)
    assert (refused.code, "make each a number" in refused.err) == (2, True)
    assert (counting(variant()).code, len(server.seen)) == (0, 2)


def test_a_picture_given_as_bytes_passes_the_image_policy_and_the_hash(counting, server):
    arguments = (f"{PLUGINS}:PictureBytes", "--max-pixels", 64)
    counting(*arguments)
    assert [seen.pictures[0].size for seen in server.seen] == [(8, 8)] * 2
    draw(Path("d/1.png"), "another")
    assert (counting(*arguments).code, len(server.seen)) == (0, 3)
    Path("d/2.png").write_bytes(b"no picture")
    assert (counting(*arguments).code, len(server.seen)) == (1, 3)
    assert "bad_picture" in read_json("results/m/counting/summary.json")["problems"][0]
