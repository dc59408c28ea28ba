"""Any file with VLMEvalKit's columns."""

import base64
import csv
import gzip
import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.support.data import records_in, write_lines
from tests.support.quizzes import (
    b64,
    choice_row,
    circular_rows,
    picking,
    png,
    shown,
    summary_at,
    write_parquet,
    write_table,
)

LONG_WORD = "ACGT" * 400
ROWS = [
    choice_row(1, options=["None", "NA", "null", "N/A"], hint="Look twice", category="odd"),
    choice_row(2, image="3", question='Déjà "vu",\n\tor; 红?', category="odd"),
    choice_row(3, options=["<image 2>", "<image 1>"], image=str([b64(3), b64(4)]), category="plain"),
    choice_row(4, answer="dog", question=f"Is {LONG_WORD} in <image>?", image=b64(5, noise=250), category="plain"),
]
REQUESTS = {
    "{1}Hint: Look twice\nWhich animal is in picture 1?\n(A) None\n(B) NA\n(C) null\n(D) N/A",
    '{3}{4}Déjà "vu",\n\tor; 红?\n(A) cat\n(B) dog\n(C) fox\n(D) owl',
    "Which animal is in picture 3?\n(A) {4}\n(B) {3}",
    f"Is {LONG_WORD} in {{5}}?\n(A) cat\n(B) dog\n(C) fox\n(D) owl",
}


def edited(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def with_images(change):
    return [row | {"image": change(row["image"])} if row["image"].startswith("iVBOR") else row for row in ROWS]


def as_structs():
    lists = [[b64(1)], [b64(3), b64(4)], [b64(3), b64(4)], [ROWS[3]["image"]]]
    structs = ([{"bytes": base64.b64decode(one), "path": None} for one in images] for images in lists)
    return [row | {"image": images} for row, images in zip(ROWS, structs, strict=True)]


FORMS = {
    "vlmevalkit": lambda: write_table("q.tsv", ROWS, quoting=csv.QUOTE_ALL),
    "excel": lambda: write_table("q.csv", ROWS, ",", "utf-8-sig", lineterminator="\r\n"),
    "unicode text": lambda: write_table("q.txt", ROWS, encoding="utf-16", lineterminator="\r\n"),
    "semicolons, a title and empty rows": lambda: edited(
        write_table("q.csv", ROWS, ";"), lambda text: b"sep=;\nMy quiz;;\n\n" + text + b";;;;;;;;;\n\n"
    ),
    "other headers and decimal ids": lambda: write_table(
        "q.tsv",
        [{f" {name.swapcase()}": v for name, v in (row | {"index": f"{row['index']}.0"}).items()} for row in ROWS],
    ),
    "wrapped base64": lambda: write_table(
        "q.tsv", with_images(lambda one: base64.encodebytes(base64.b64decode(one)).decode())
    ),
    "data addresses": lambda: write_table("q.csv", with_images("data:image/png;base64,{}".format), ","),
    "jsonl": lambda: write_lines(Path("q.jsonl"), ROWS),
    "pandas' jsonl": lambda: edited(write_lines(Path("q.jsonl"), ROWS), lambda text: text.replace(b"/", b"\\/")),
    "gzip": lambda: edited(write_table("q.tsv.gz", ROWS), gzip.compress),
    "parquet": lambda: write_parquet("q.parquet", ROWS),
    "parquet with bytes": lambda: write_parquet("q.parquet", as_structs(), row_group_size=3),
    "parquet that pyarrow reads": lambda: write_parquet("q.parquet", as_structs(), compression="lz4"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_requests_and_scores(ask, server, form):
    ask("choice", data=FORMS[form]())
    assert {shown(seen).partition("\n\nReply")[0] for seen in server.seen} == REQUESTS
    summary = summary_at("m", "choice")
    assert (summary["correct"], summary["by_category"]["odd"]["total"]) == (4, 2)


def test_pictures_by_path(ask, server):
    for number, path in enumerate(("a.png", "images/q/b.png", "images/c.png"), 1):
        Path("set", path).parent.mkdir(parents=True, exist_ok=True)
        Path("set", path).write_bytes(png(number))
    Path("secret.png").write_bytes(png(9))
    paths = [("a.png", ""), ("", "['b.png', 'c.png']"), ("", "../secret.png")]
    rows = [choice_row(index, image=image, image_path=path) for index, (image, path) in enumerate(paths)]
    assert "climbs out" in ask("choice", data=write_table("set/q.tsv", rows), code=1).err
    assert {shown(seen).partition("Which")[0] for seen in server.seen} == {"{1}", "{2}{3}"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2\tWhich?", "the row has 2 cells"),
        ("2\tWhich?\t1\ta\tb\tc\td\tB\textra", "the row has 9 cells"),
        ('2\t"Which?', "a quote is not closed"),
        ("2\t\t1\ta\tb\tc\td\tB", "the question is empty"),
        ("1\tWhich?\t1\ta\tb\tc\td\tB", "the id 1 repeats that of line 2"),
        ("2\tWhich?\t77\ta\tb\tc\td\tB", "image: 77 is neither a picture"),
        ("2\tWhich?\t[open('ran', 'w')]\ta\tb\tc\td\tB", "image: not a list"),
        ("2\tCaf\udce9?\t1\ta\tb\tc\td\tB", "not UTF-8 text"),
        pytest.param(f"2\tWhich?\t{b64(2, 120)[:32767]}\ta\tb\tc\td\tB", "image: a spreadsheet cut", id="cut"),
        pytest.param(f"2\tWhich?\t{'?!' * 99}\ta\tb\tc\td\tB", "image: not valid base64", id="no base64"),
    ],
)
def test_a_bad_row_is_named_and_the_others_run(ask, server, line, cause):
    data = write_table("q.tsv", [choice_row(1), choice_row(3), choice_row(4, question='Is it "4"?')])
    header, first, *rest = data.read_text().splitlines()
    data.write_text("\n".join([header, first, line, *rest]), errors="surrogateescape")
    assert f"q.tsv:3: {cause}" in ask("choice", data=data, code=1).err
    assert (len(server.seen), Path("ran").exists()) == (3, False)


def test_a_bad_first_line_leaves_the_other_json_lines_to_run(ask, server):
    data = edited(write_lines(Path("q.jsonl"), [choice_row(1)]), lambda text: b"# my quiz\n" + text)
    assert ("q.jsonl:1: not valid JSON" in ask("choice", data=data, code=1).err, len(server.seen)) == (True, 1)


def test_quotes_that_were_typed_by_hand_are_text(ask, server):
    Path("q.tsv").write_text(
        'index\tquestion\tA\tB\tanswer\n1\t"Hi" means?\tx\ty\tb\n2\t"Open\tx\ty\t(B)\n3\tIs it 5"\tx\ty\tB'
    )
    assert "100.00%" in ask("choice", data="q.tsv").out
    assert {seen.text.partition("\n")[0] for seen in server.seen} == {'"Hi" means?', '"Open', 'Is it 5"'}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04rest", "CSV UTF-8"),
        (b"name\tage\nx\t3\n", "a header that has index or id"),
        (b"index\tquestion\tA\ta\n", "two columns named A"),
        (b"index\tquestion\tanswer\n1\tWhy?\tBecause\n", "no options"),
        (gzip.compress(b"index" * 99)[:20], "not a whole gzip file"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(ask, content, cause):
    Path("q.tsv").write_bytes(content)
    assert cause in ask("choice", data="q.tsv", code=2).err


def test_rows_that_cannot_be_right_count_as_in_vlmevalkit(ask, cli, server):
    data = write_table("q.tsv", [choice_row(1), choice_row(2, "E"), choice_row(3, ""), choice_row(4, image="")])
    said = ask("choice", data=data).err
    assert (len(server.seen), summary_at("m", "choice")["scores"]["accuracy"]) == (3, 1 / 3)
    for text in (said, cli("check", data, "--benchmark", "choice").out):
        assert all(f"q.tsv:{index + 1} ({index})" in text for index in (2, 3, 4))


@pytest.mark.parametrize("by", ["index", "g_index"])
def test_a_circular_set_counts_only_if_all_its_rows_are_right(ask, cli, server, by):
    rows = sorted([*circular_rows(1), *circular_rows(2)], key=lambda row: -row["index"])
    if by == "g_index":
        rows = [row | {"g_index": row["index"] % 10, "index": f"r{row['index']}", "image": b64(1)} for row in rows]
    server.respond = lambda seen: "A" if "picture 2" in seen.text else picking("dog")(seen)
    ask("choice", data=write_table("q.tsv", rows))
    summary = summary_at("m", "choice")
    assert (len(server.seen), summary["total"]) == (8, 2)
    assert (summary["scores"]["accuracy"], summary["scores"]["row_accuracy"]) == (0.5, 5 / 8)
    ask("choice", "--limit", 1, "--tag", "sample", data="q.tsv")
    assert len(server.seen) == 4
    ask("choice", "--no-circular", data="q.tsv")
    assert summary_at("m", "choice-rows")["scores"]["accuracy"] == 5 / 8
    said = [{"index": row["index"], "prediction": "Hmm" if n == 0 else row["answer"]} for n, row in enumerate(rows)]
    assert cli("score", write_table("said.csv", said, ","), "--benchmark", "choice", "--data", "q.tsv").code == 0
    assert {"accuracy": 0.5, "guess_credit": 0.125}.items() <= summary_at("said", "choice")["scores"].items()
    lacking = cli("score", write_table("said.csv", said[1:], ","), "--benchmark", "choice", "--data", "q.tsv")
    assert (lacking.code, summary_at("said", "choice")["statuses"]) == (1, {"ok": 1, "missing": 1})


def test_answers_and_columns_that_look_like_something_else(ask, server):
    rows = [
        choice_row(1, "hidden", ["visible", "hidden"], x=10, y=20),
        choice_row(2, "3", ["2.0", "3.0"]),
        choice_row(3, "B", []),
    ]
    assert "it is an open question" in ask("choice", data=write_table("q.tsv", rows)).err
    assert summary_at("m", "choice")["correct"] == 3 and not any("(X)" in seen.text for seen in server.seen)


def test_predictions_are_joined_on_the_index_and_not_on_another_id(cli):
    rows = [choice_row(index, answer, id=3 - index, prediction=answer) for index, answer in enumerate("AB", 1)]
    assert "100.00%" in cli("score", write_table("q.tsv", rows), "--benchmark", "choice").out
    assert summary_at("q", "choice")["correct"] == 2


def test_an_index_that_pandas_kept_in_the_metadata(ask):
    table = pyarrow.Table.from_pylist([choice_row(1), choice_row(2)]).drop_columns("index")
    index = {"kind": "range", "name": "index", "start": 5, "stop": 7, "step": 1}
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({"pandas": json.dumps({"index_columns": [index]})}), "q.parquet"
    )
    ask("choice", data="q.parquet")
    assert [record["id"] for record in records_in("results/m/choice", "*_answers.jsonl")] == ["5", "6"]


def test_groups_whose_labels_would_be_alike_stay_apart(ask, cli):
    names = ["Math", "Overall", "art", "math"]
    ask("choice", data=write_table("q.tsv", [choice_row(index, category=name) for index, name in enumerate(names)]))
    rows = json.loads(cli("stats", "--format", "json").out)
    assert [row["group"] for row in rows] == ['"Math"', '"Overall"', "Art", '"math"', "Overall"]


def test_a_folder_runs_every_table_and_a_namesake_cannot_replace_one(ask, server):
    write_table("a/test.csv", [choice_row(1)], ",")
    write_parquet("a/other.parquet", [choice_row(2, image=None)])
    assert ("other has no pictures" in ask("choice", data="a").err, len(server.seen)) == (True, 2)
    assert "rename one of the two" in ask("choice", data=write_table("b/test.csv", [choice_row(7)], ","), code=2).err
    ask("choice", data=shutil.copy("a/test.csv", "b"))
    assert server.seen == []


def test_a_large_index_alone_makes_no_set(ask):
    ask("choice", data=write_table("q.tsv", [choice_row(5), choice_row(1_000_005, options=["x", "y"])]))
    assert summary_at("m", "choice")["total"] == 2


def test_each_file_is_a_benchmark_of_its_own_and_keeps_its_replies_when_renamed(ask, cli, server):
    ask("choice", data=write_table("a/Star.tsv", [choice_row(1), choice_row(2)]))
    ask("choice", "--max-tokens", 9, data=write_table("b/Moon.tsv", [choice_row(1, "A", question="Moon?")]))
    assert summary_at("m", "choice")["total"] == 1
    ask("choice", data=shutil.move("a/Star.tsv", "a/Sun.tsv"))
    assert server.seen == []
    rows = json.loads(cli("stats", "--format", "json").out)
    assert [(row["dataset"], row["n"], row["accuracy"]) for row in rows] == [("Moon", 1, 0), ("Sun", 2, 1)]


def test_splits_and_the_submission_for_one_without_answers(ask, server):
    rows = [choice_row(1, split="dev"), *circular_rows(2, split="test")]
    data = write_table("q.tsv", [rows[0], *(row | {"answer": ""} for row in rows[1:])])
    server.respond = lambda seen: "=cmd()" if "(A) owl" in seen.text else "B"
    assert "all the splits of q (dev, test)" in ask("choice", data=data).err
    assert summary_at("m", "choice")["scores"]["accuracy"] == 1
    assert "choose dev, test" in ask("choice", "--split", "val", data=data, code=2).err
    ask("choice", "--split", "test", data=data)
    with open("results/m/choice-test/q_submission.tsv") as file:
        submitted = [(row["index"], row["A"], row["prediction"]) for row in csv.DictReader(file, delimiter="\t")]
    assert submitted == [
        ("2", "cat", "B"),
        ("1000002", "dog", "B"),
        ("2000002", "fox", "B"),
        ("3000002", "owl", "'=cmd()"),
    ]


def test_against_stops_early(ask, server):
    data = write_table("q.tsv", [choice_row(index, image="0" if index else b64(0)) for index in range(200)])
    ask("choice", "--tag", "base", data=data)
    server.respond = lambda seen: "A"
    ask("choice", "--against", "results/base", data=data)
    assert (summary_at("m", "choice")["decision"]["verdict"], len(server.seen) < 100) == ("worse", True)
