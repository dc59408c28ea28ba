import json
from pathlib import Path

import pytest

from tests.support.data import write_lines

JUDGE, HUMAN = [1, 4, 6, 10], [2, 5, 9, 9]
EXPECTED = {"n": 4, "mae": 1.5, "mse": 3, "fuzzy_accuracy": 0.75, "strict_accuracy": 0.5}
EXPECTED |= {
    "cosine": 166 / (153 * 191) ** 0.5,
    "pearson": 34.75 / (42.75 * 34.75) ** 0.5,
    "spearman": 0.9**0.5,
    "kendall": 5 / 30**0.5,
}


@pytest.mark.parametrize(
    "text",
    [
        "id,judge,human\na,1,2\nb,4,5\nc,6,9\nd,10,9\ne,,3\n",
        "\ufeffMy ratings;;\r\n\r\nID; Judge ;Human score\r\na;1,0;2\r\nb;4;5\r\n;;\r\nc;6;9\r\nd;1E+01;9\r\ne;-1;3",
    ],
)
def test_one_csv(cli, text):
    Path("s.csv").write_bytes(text.encode())
    assert json.loads(cli("agreement", "s.csv", "--format", "json").out) == pytest.approx(EXPECTED | {"left_out": 1})


def test_two_files_are_joined_by_id(cli):
    write_lines(Path("j.jsonl"), [{"question_id": index, "Rating": score} for index, score in enumerate(JUDGE)][::-1])
    Path("h.csv").write_text("question_id,score\n" + "".join(f"{index},{score}\n" for index, score in enumerate(HUMAN)))
    assert json.loads(cli("agreement", "j.jsonl", "h.csv", "--format", "json").out) == pytest.approx(
        EXPECTED | {"left_out": 0}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("judge,human\n1,good\n", "s.csv:2: 'good'"),
        ("a,b\n1,2\n", "--judge-column"),
        ("judge,human\n7,5,8\n", "more cells"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(cli, text, message):
    Path("s.csv").write_text(text)
    result = cli("agreement", "s.csv")
    assert result.code == 2
    assert message in result.err
