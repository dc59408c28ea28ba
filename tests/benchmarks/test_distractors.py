import pytest

from tests.support.data import draw, make_dataset, read_lines, records_in, write_lines


def replace_a_picture(rows, data):
    rows[7]["content"][1]["image_path"] = draw(data / "images/corrected.png").name
    return rows


def drop_a_picture(rows, data):
    rows[7] |= {"content": rows[7]["content"][:4], "answer": [1, 0], "num_placeholders": 2}
    return rows


CORRECTIONS = {
    "picture": replace_a_picture,
    "fewer pictures": drop_a_picture,
    "row removed": lambda rows, data: rows[1:],
    "rows reversed": lambda rows, data: rows[::-1],
    "source": lambda rows, data: [rows[0] | {"url_id": "zzz"}, *rows[1:]],
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_correcting_one_row_asks_again_only_for_the_items_that_it_touches(cli, server, tmp_path, correction):
    data = make_dataset(tmp_path / "d", 60)
    arguments = ("run", data, "--model", "api:m", "--distractors", 2)
    cli(*arguments)
    before = {record["key"]: record["raw_input"]["images"] for record in records_in("results", "*.jsonl")}
    write_lines(path := data / "jsonl/cooking.jsonl", CORRECTIONS[correction](read_lines(path), data))
    assert cli(*arguments).code == 0
    after = {record["key"]: record["raw_input"]["images"] for record in records_in("results", "*.jsonl")}
    assert len(server.seen) - 60 == sum(before[key] != shown for key, shown in after.items()) <= 8
