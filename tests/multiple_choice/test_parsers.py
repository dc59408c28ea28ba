import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.multiple_choice import open_answers, parsers

OPTIONS = {"A": "red cup", "B": "Blue Plate", "C": "fork", "D": "spoon"}
PARSERS = (parsers.mmmu, parsers.mmmu_pro, parsers.blink, parsers.vlmevalkit)


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        # MMMU, MMMU-Pro, BLINK, VLMEvalKit
        ("B", "BBBB"),
        ("B.", "BB-B"),
        ("B\n", "---B"),
        ("'B.'", "-B--"),
        ("(A) is wrong, so (C) it is", "CC--"),
        ("(A) or (B)\n\nSo (B)", "BBB-"),
        ("A guess: (D) spoon", "DDDD"),
        ("**Answer: C**", "-C-C"),
        ("Answer: Choose none", "-C--"),
        ("A. no B. yes", "-A--"),
        ("the blue plate", "---B"),
        ("it is not the fork but the blue plate", "BB--"),
        ("D is what I would pick from these", "DD--"),
        ("the answer is **c** for many good reasons", "---C"),
        ("E", "--E-"),
        ("Cannot determine the answer", "---Z"),
        ("", "----"),
    ],
)
def test_each_parser_has_its_authors_quirks(reply, read):
    assert "".join(parser(reply, OPTIONS) or "-" for parser in PARSERS) == read


@pytest.mark.parametrize(
    ("reply", "answers", "right"),
    [
        ("The total is 1,234.", ["1234"], True),
        ("x = 3.4286", ["24/7", "3.429"], True),
        ("3.44", ["3.429"], False),
        ("About 2e3 cells", ["2000"], True),
        ("It is TAMPA, Florida", ["Tampa"], True),
        ("Tampa is a guess", ["Tampa"], False),
        ("cab", ["A"], False),
        ("a", ["A"], True),
        ("12, I think", ["12"], False),
    ],
)
def test_open_answers(reply, answers, right):
    assert open_answers.is_right(reply, answers) is right


@given(st.lists(st.sampled_from([*"ABCDEZ ().,:*\n'", "Answer:", "answer is ", "fork", "1,000", "e5"])).map("".join))
def test_any_reply_gives_an_option_or_nothing(reply):
    assert {parser(reply, OPTIONS) for parser in PARSERS} <= {*OPTIONS, "E", "Z", None}
    assert open_answers.candidates(reply)


@pytest.mark.parametrize("piece", ["1", "1,", "(A) ", " ", "is ", "*"])
def test_a_reply_that_loops_is_read(piece):
    reply = f"answer is{piece * 300_000} x"
    assert {parser(reply, OPTIONS) for parser in PARSERS} <= {"A", None}
    assert not open_answers.is_right(reply, ["7"])
