from pathlib import Path

import pytest

from tests.support.data import read_lines, write_lines


@pytest.fixture
def export(cli, data):
    """Exports `data`, which has three items, into out/."""
    return lambda *flags, format="trl", source=data: cli(
        "export", source, "--format", format, "--output", "out", *flags
    )


@pytest.fixture
def edit(data):
    """Changes the fields of one row of `data`, and gives it `text` as its first passage."""

    def change(number, text=None, **fields):
        rows = read_lines(path := Path(data, "jsonl/cooking.jsonl"))
        rows[number] |= fields
        if text is not None:
            rows[number]["content"][0]["content"] = text
        write_lines(path, rows)

    return change
