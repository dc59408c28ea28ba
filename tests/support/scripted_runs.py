"""Stored COHERENCE runs whose every reply a test chooses, and a judge of their misses."""

import json
from pathlib import Path

from coherence_eval.benchmarks.coherence.verdicts import ERROR_TYPES
from tests.support.data import read_lines, write_lines

TYPES = list(ERROR_TYPES)


def answers_in(data):
    return {row["data_id"]: row["answer"] for path in sorted(data.glob("jsonl/*")) for row in read_lines(path)}


def number_of(key):
    return int(key.rpartition("-")[2])


def swapped(answer):
    return [answer[1], answer[0], *answer[2:]]


def store_run(cli, data, tag, is_right, *flags, words=None, wrong=swapped):
    """Into results/TAG, without a server. `is_right` takes an item's key, and each reply begins with `words`."""
    rows = [
        {
            "data_id": key,
            "raw_output": f"{tag if words is None else words} says\n{one if is_right(key) else wrong(one)}",
        }
        for key, one in answers_in(data).items()
        if is_right(key) is not None
    ]
    result = cli("score", write_lines(Path("predictions.jsonl"), rows), "--data", data, "--tag", tag, *flags)
    assert result.code in (0, 1), result.err


def verdict_of(primary):
    others = [kind for kind in TYPES if kind != primary]
    return json.dumps({"error_reason": "Alike.", "primary_error_type": primary, "secondary_error_types": others[:2]})
