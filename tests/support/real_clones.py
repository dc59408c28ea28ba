"""Where the authors' real repositories are, and what the comparisons with them share."""

import json
import os
from pathlib import Path

import pytest

from tests.support.data import read_json

CLONES = Path(os.environ.get("OFFICIAL_CLONES", "")).expanduser().absolute()

needs_clones = pytest.mark.skipif(
    not os.environ.get("OFFICIAL_CLONES"),
    reason="OFFICIAL_CLONES names no folder with clones of the repositories in docs/official.md",
)


def summary_in(folder):
    return read_json(min(Path(folder).rglob("summary.json"), key=lambda path: len(path.parts)))


def dump(path, rows):
    Path(path).write_text(json.dumps(rows))
    return Path(path)
