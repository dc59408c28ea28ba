"""Data files as users really save them, and faulty ones."""

import json
import os
import resource

import pytest

from coherence_eval.data import readers
from tests.support.data import DOMAINS, make_dataset, read_json, read_lines, records_in, write_lines
from tests.support.processes import finished, spawn
from tests.test_images import png_claiming


def as_lines(rows, end="\n"):
    return "".join(json.dumps(row, ensure_ascii=False) + end for row in rows)


SAVED = {
    "BOM and CRLF": lambda rows: "\ufeff" + as_lines(rows, "\r\n"),
    "blank lines": lambda rows: "\n \n" + as_lines(rows, "\n\n").rstrip(),
    "backslashes": lambda rows: as_lines(rows).replace("/", "\\\\"),
    "floats": lambda rows: as_lines(
        r | {"num_placeholders": 3.0, "answer": list(map(float, r["answer"]))} for r in rows
    ),
    "strings": lambda rows: as_lines(
        r | {"num_placeholders": "3", "answer": list(map(str, r["answer"]))} for r in rows
    ),
    "one array": lambda rows: json.dumps(rows, indent=2),
    "padded ids and unknown keys": lambda rows: as_lines(r | {"data_id": f" {r['data_id']} ", "x": 1} for r in rows),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_users_save_it_is_the_same_as_a_clean_one(run, server, data, form):
    run()
    path = data / "jsonl/cooking.jsonl"
    path.write_bytes(SAVED[form](read_lines(path)).encode())
    assert (run().code, len(server.seen)) == (0, 3)
    assert read_json("results/m/summary.json")["exact_correct"] == 3


def test_faulty_rows_are_named_by_line_and_the_valid_ones_run(run, cli, data):
    path = data / "jsonl/cooking.jsonl"
    first, second, third = read_lines(path)
    rows = [
        first,
        first | {"title": "again"},
        second | {"answer": [0, 0, 1]},
        second | {"num_placeholders": 4},
        [1],
        third,
    ]
    path.write_bytes(as_lines(rows).encode() + b'{"data_id": "caf\xe9"}\n{"cut": \n')
    result, checked = run(), cli("check", data)
    assert result.code == checked.code == 1
    causes = ["2: the id cooking-0 repeats", "3: answer must hold", "4: num_placeholders", "5: not a JSON object"]
    for cause in [*causes, "7: not UTF-8", "8: not valid JSON"]:
        assert f"cooking.jsonl:{cause}" in result.err
        assert f"cooking.jsonl:{cause}" in checked.out
    assert [record["title"] for record in records_in("results")] == [first["title"], third["title"]]
    assert "incomplete" in cli("stats", "results").out


def test_a_fault_in_an_array_has_its_line(tmp_path):
    (path := tmp_path / "a.json").write_text('[\n{"a": 1},\n\n7,\n{"a":\n2}]')
    assert list(readers.read_rows(path)) == [(2, {"a": 1}), readers.Fault(path, 4, "not a JSON object"), (5, {"a": 2})]


def test_a_path_that_climbs_out_fails_its_item_but_links_and_absolute_paths_work(run, server, data, tmp_path):
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    for name, key in (("private.png", "cooking-0"), ("blob", "cooking-1"), ("elsewhere.png", "cooking-2")):
        (data / "images" / key / "0.png").rename(tmp_path / name)
    (data / "images/cooking-1/0.png").symlink_to(tmp_path / "blob")
    rows[0]["content"][1]["image_path"] = "cooking-0\\..\\..\\../private.png"
    rows[2]["content"][1]["image_path"] = str(tmp_path / "elsewhere.png")
    write_lines(path, rows)
    result = run()
    assert (result.code, len(server.seen)) == (1, 2)
    assert "climbs out" in result.err
    assert [record["exact_correct"] for record in records_in("results")] == [False, True, True]


def test_check_decodes_every_picture_and_estimates_without_a_model(cli, server, tmp_path):
    data = make_dataset(tmp_path / "d", 3, DOMAINS[:2], pictures=lambda number: (1, 7, 13)[number])
    good = cli("check", data, "--input-price", 1e6, "--output-price", 1e6, "--max-tokens", 100)
    assert good.code == 0
    for line in (
        "6 valid items, 42 pictures, 0 faults",
        "easy 2, medium 2, hard 2",
        "most pictures: 13",
        "at most 600 output",
    ):
        assert line in good.out
    tokens = int(good.out.partition("requests: about ")[2].split()[0].replace(",", ""))
    assert f"about {tokens:,}.00 for the input, and {tokens + 600:,}.00 in all" in good.out
    picture = data / "images/science-1/2.png"
    picture.write_bytes(picture.read_bytes()[:60] + bytes(200) + picture.read_bytes()[260:])
    bad = cli("check", data)
    assert (bad.code, server.seen) == (1, [])
    assert f"science.jsonl:2: {picture}" in bad.out


def test_inputs_past_the_limits_are_refused_by_name_under_a_2_gb_cap(data):
    (data / "images/cooking-0/0.png").write_bytes(png_claiming(40_000, 40_000))
    with (data / "jsonl/cooking.jsonl").open("r+b") as file:
        file.seek(300 * 2**20, os.SEEK_END)
        file.write(b"\n")
    code, out, _ = finished(
        spawn("check", data, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)))
    )
    assert code == 1
    assert "0.png: over the limit of 12,999 px" in out
    assert "cooking.jsonl:4: the row is over the limit" in out


def test_chinese_survives_a_narrow_locale(server, oracle, data):
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    path.write_bytes(as_lines([rows[0] | {"title": "红烧肉"}, rows[1] | {"answer": ["五"]}]).encode())
    narrow = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    code, _, err = finished(spawn("run", data, "--model", "api:m", env=narrow))
    assert (code, "Traceback" in err) == (1, False)
    assert "红烧肉" in server.seen[0].text
    assert records_in("results")[0]["title"] == "红烧肉"


def test_an_item_without_an_id_is_known_by_type_url_and_title(run, data):
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    path.unlink()
    write_lines(data / "jsonl/cooking_full.reasonable.jsonl", [row | {"data_id": ""} for row in rows])
    assert run().code == 0
    assert records_in("results")[0]["key"] == "cooking|u-cooking-0|Article cooking-0"
    assert list(read_json("results/m/summary.json")["by_domain"]) == ["cooking"]


@pytest.mark.parametrize(
    "name", ["benchmark_data/cooking.jsonl", "benchmark_data/full_benchmark_7670/cooking_full.reasonable.jsonl"]
)
def test_the_older_layouts_are_found(cli, run, data, name):
    (data / name).parent.mkdir(parents=True)
    (data / "jsonl/cooking.jsonl").rename(data / name)
    assert (run().code, cli("check", data).code, cli("check", data / "benchmark_data").code) == (0, 0, 0)
    assert [record["exact_correct"] for record in records_in("results")] == [True] * 3
