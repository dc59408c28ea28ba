"""A reply belongs to its request, whatever the data file is called."""

import json
from pathlib import Path

import pytest

from tests.support.data import DOMAINS, Oracle, make_dataset, read_json, read_lines, records_in, write_lines
from tests.support.siblings import make_sibling, studio


@pytest.fixture
def files(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", 4, DOMAINS[:2])
    server.respond = Oracle(data)
    return data / "jsonl"


def rename(files):
    (files / "cooking.jsonl").rename(files / "kitchen.v2.jsonl")


def swap(files):
    rows = read_lines(files / "cooking.jsonl")
    (files / "science.jsonl").replace(files / "cooking.jsonl")
    write_lines(files / "science.jsonl", rows)


def divide(files):
    rows = read_lines(files / "cooking.jsonl")
    write_lines(files / "cooking.jsonl", rows[:1])
    write_lines(files / "more.jsonl", rows[1:])


def merge(files):
    rows = [row for path in sorted(files.iterdir()) for row in read_lines(path) if not path.unlink(missing_ok=True)]
    write_lines(files / "all.jsonl", rows)


def rename_with_the_folder(files):
    rename(files)
    return files.parent.rename(files.parent.with_name("moved")) / "jsonl"


@pytest.mark.parametrize("variant", [(), ("--shuffles", 2)])
@pytest.mark.parametrize("change", [rename, swap, divide, merge, rename_with_the_folder])
def test_items_that_change_files_are_neither_asked_again_nor_counted_twice(cli, server, files, change, variant):
    assert cli("run", files, "--model", "api:m", *variant).code == 0
    asked, files = len(server.seen), change(files) or files
    for _ in range(2):
        result = cli("run", files, "--model", "api:m", *variant)
        assert (result.code, len(server.seen)) == (0, asked), result.err
        summary = read_json(next(Path("results").rglob("summary.json")))
        assert (summary["total"], summary["exact_correct"], summary["input_tokens"]) == (8, 8, 100 * asked)
        assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["n"] == 8
        assert len(records_in("results", "*.jsonl")) == 8


def test_a_rename_keeps_the_replies_that_a_limit_leaves_out(cli, server, files):
    cli("run", files, "--model", "api:m")
    rename(files)
    cli("run", files, "--model", "api:m", "--limit", 2)
    assert read_json("results/m/summary.json")["total"] == 2
    assert (cli("run", files, "--model", "api:m").code, len(server.seen)) == (0, 8)


def test_a_row_that_changed_along_with_its_files_name_is_the_only_one_asked_again(cli, server, files):
    cli("run", files, "--model", "api:m")
    rename(files)
    rows = read_lines(path := files / "kitchen.v2.jsonl")
    write_lines(path, [rows[0] | {"title": "Corrected"}, *rows[1:]])
    assert (cli("run", files, "--model", "api:m").code, len(server.seen)) == (0, 9)
    assert read_json("results/m/summary.json")["total"] == 8


def test_files_that_number_their_items_alike_do_not_take_each_others_replies(cli, server, files):
    for path in files.iterdir():
        write_lines(path, [row | {"data_id": str(number)} for number, row in enumerate(read_lines(path))])
    server.respond = lambda seen: "[0, 1, 2]"
    cli("run", files, "--model", "api:m")
    swap(files)
    assert (cli("run", files, "--model", "api:m").code, len(server.seen)) == (0, 8)
    assert read_lines("results/m/cooking_api_eval.jsonl")[0]["dataset_type"] == "science"


def test_drawn_pictures_and_verdicts_follow_a_renamed_file(cli, server, tmp_path):
    server.respond, data = studio("mmie"), make_sibling("mmie", tmp_path / "d") / "data.json"
    flags = ("--benchmark", "mmie", "--model", "api:m", "--illustrator", "api:painter", "--judge", "api:judge")
    cli("run", data, *flags)
    before, asked = cli("stats", "results").out, len(server.seen)
    assert cli("run", data.rename(data.with_name("final.json")), *flags).code == 0
    assert (cli("stats", "results").out, len(server.seen)) == (before, asked)
    assert not list(Path("results").rglob("data_*.jsonl"))


def test_a_sample_stays_the_same_when_the_files_change_their_order(cli, server, files):
    cli("run", files, "--model", "api:m", "--limit", 3)
    (files / "cooking.jsonl").rename(files / "zz.jsonl")
    for _ in range(2):
        assert (cli("run", files, "--model", "api:m", "--limit", 3).code, len(server.seen)) == (0, 3)


def test_stored_answers_can_be_judged_on_their_renamed_data(cli, server, tmp_path):
    server.respond, data = studio("mmie"), make_sibling("mmie", tmp_path / "d") / "data.json"
    cli("run", data, "--benchmark", "mmie", "--model", "api:m")
    result = cli("score", "results", "--judge", "api:judge", "--data", data.rename(data.with_name("final.json")))
    assert (result.code, len(server.seen)) == (0, 12), result.err
