"""Published rows, from a CSV file as a spreadsheet saves it."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.tables import latex_rows, store_run

HEADER = "model,benchmark,group,metric,value,source\n"


@pytest.fixture
def stats(cli):
    groups = [{"domain": "cooking", "difficulty": "easy"}, {"domain": "wikihow", "difficulty": "hard"}]
    store_run("m", "coherence", [1, 0], groups)
    store_run("m", "coherence", [0, 0], groups, variant="ablation_text_only")
    store_run("m", "alignmmbench", [4, 6], [{"task": "OCR"}], judge="j")
    for benchmark in ("mir", "blink"):
        store_run("m", benchmark, [1, 0])

    def call(text, *flags):
        Path("p.csv").write_bytes(text.encode())
        return cli("stats", "--published", "p.csv", *flags)

    return call


def published(result):
    assert result.code == 0, result.err
    return [row for row in json.loads(result.out) if row.get("published")]


def test_one_file_serves_every_grouping(stats):
    text = HEADER + (
        "X,COHERENCE,overall,exact,61.5,Paper\nX,coherence,WikiHow,Exact,70%,\nX,coherence,HARD,exact,20,\n"
        "X,coherence,science,exact,1,\nX,COHERENCE (text only),Overall,exact,9,\nY,alignmmbench,overall,Avg,6.41,\n"
        "Z,MMMU,overall,accuracy,50,\nZ,mir,overall,accuracy,-,\n"
    )

    def shown(by):
        rows = published(stats(text, "--by", by, "--format", "json"))
        return [(row["group"], row.get("exact") or row.get("average") or row["value"]) for row in rows]

    rest = [("Overall", 0.615), ("Overall", 0.09), ("Overall", 6.41)]
    assert (shown("domain"), shown("difficulty")) == ([("WikiHow", 0.7), *rest], [("Hard", 0.2), *rest])
    assert (shown("benchmark"), shown("variant")) == (rest, [("Full", 0.615), ("Text only", 0.09), ("Full", 6.41)])
    assert "has rows of MMMU, which are not shown" in stats(text).err


def test_a_published_row_is_marked_has_no_interval_and_does_not_compete(stats):
    text = "model,group,metric,value,source\nLow,overall,exact,10,B\n=High,overall,exact,99,A et al.\n"
    flags = ("results/m/coherence/data_api_answers.jsonl", "--metrics", "exact", "--mark-best")
    table = stats(text, *flags, "--format", "latex").out
    *_, ours, intervals, high, low = latex_rows(table)
    assert (ours[-1], intervals[-1], low[0]) == (r"\textbf{50.00\%}", "[9.5, 90.5]", r"Low$^\dagger$")
    assert high == [r"=High$^\dagger$", "-", "-", r"99.00\%"]
    assert "\n$^\\dagger$ Published, and not measured here" in table and "B (Low); A et al. (=High)." in table
    assert "Published:\n=High†" in stats(text, *flags).out
    row = list(csv.DictReader(stats(text, *flags, "--format", "csv").out.splitlines()))[-2]
    assert [row[name] for name in ("model", "exact", "exact_ci_low", "published", "source")] == [
        *("'=High", "0.99", "", "True", "A et al.")
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("X,coherence,overall,exact,61.6", "line 2 gives X another value"),
        ("X,coherence,overall,kendall,about 3", "'about 3' is not a number"),
        ("X,coherence,overall,kendal,3", "did you mean kendall?"),
        ("X,coherence,cookng,exact,3", "did you mean cooking?"),
        ("X,,overall,accuracy,3", "blink or mir: say which in a benchmark column"),
        ("X,mir,overall,accuracy,615", "outside the range"),
        ("X,alignmmbench,overall,average,6%", "no percentage"),
        (",mir,overall,accuracy,3", "the model is empty"),
    ],
)
def test_a_bad_row_is_named_by_its_line(stats, row, message):
    code, out, err = stats(f"{HEADER}X,coherence,overall,exact,61.5\nX,,Overall,Exact,61.50%\n\n{row}\n")
    assert (code, out, "p.csv:5: " in err, message in err) == (2, "", True, True), err


def test_a_file_of_another_shape_or_scale_is_noticed(stats):
    assert "has no group column" in stats("model,exact\nX,61.5\n").err
    assert "write 61.5 for 61.5%" in stats(f"{HEADER}X,mir,overall,accuracy,0.615\n").err


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text('aé通,;"\t\n', max_size=6),
    st.integers(0, 10_000),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.lists(st.booleans(), min_size=5, max_size=5),
)
def test_it_reads_the_same_however_a_spreadsheet_saves_it(stats, name, hundredths, delimiter, quoting, choices):
    has_bom, has_crlf, has_comma, has_sign, is_padded = choices
    value = str(hundredths / 100).replace(".", "," if has_comma else ".") + " %" * has_sign
    rows = [[" Model", "GROUP ", "Metric", "Value"], [""] * 4, [f"X{name}", "Overall", "exact", value]]
    writer = csv.writer(
        text := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator="\r\n"[not has_crlf :]
    )
    writer.writerows(row + ["", ""] * is_padded for row in rows)
    (row,) = published(stats("\ufeff" * has_bom + text.getvalue(), "results/m/coherence", "--format", "json"))
    assert (row["model"], row["exact"]) == (" ".join(f"X{name}".split()), pytest.approx(hundredths / 10_000))


def test_a_group_that_a_sample_lacks_and_a_metric_in_fractions_get_a_note(stats):
    text = "X,blink,Jigsaw,accuracy,50,\nX,coherence,overall,exact,61.5,\nX,coherence,overall,kendall,0.71,\n"
    code, _, err = stats(HEADER + text)
    assert (code, "rows of Jigsaw, which are not shown" in err, "no kendall above 1" in err) == (0, True, True)


def test_mmies_avg_is_its_weighted_average(stats):
    store_run("m", "mmie", [1, 0, 1], [{"category": name} for name in ("SA", "PBL", "MSR")], judge="j")
    assert published(stats(HEADER + "X,mmie,overall,AVG,51,", "--format", "json"))[0]["weighted_average"] == 0.51
