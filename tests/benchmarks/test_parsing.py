import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.coherence.arrangement import read_arrangement
from coherence_eval.benchmarks.coherence.parsing import lenient, official
from coherence_eval.benchmarks.replies import rating
from coherence_eval.messages import Reply
from tests.support.data import SHARED, read_lines


@pytest.mark.shared
def test_all_400_cases_get_the_published_harnesss_prediction_and_scores():
    cases = read_lines(SHARED / "scoring-cases.jsonl")
    assert len(cases) == 400
    for case in cases:
        outcome = read_arrangement([Reply(case["reply"])], case["answer"])
        ours = outcome.prediction, outcome.scores["exact"], outcome.scores["kendall"]
        assert ours == (case["prediction"], case["exact_correct"], case["partial_score"]), case


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1 2 3]", [123]),
        ("[ ]", []),
        ("[]", None),
        ("[1]\nDone", None),
        ("[0] or [1,,2,]\n ", [1, 2]),
        ("[1\t2]", None),
    ],
)
def test_the_official_parser_keeps_its_quirks(text, expected):
    assert official(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "<think>maybe [0, 1, 2]</think>[2, 0, 1]\nHope that helps!",
        "maybe [0, 1, 2]</think>\n```python\n[2, 0, 1]\n```",
        "◁think▷[0, 1, 2]◁/think▷ The order is [2,0,1].",
        "<answer>[2, 0, 1]</answer> and not [0, 1, 2]",
        "<|begin_of_box|>[2, 0, 1]<|end_of_box|>\n.",
        "$$\n\\boxed{2, 0, 1}\n$$",
        "\\boxed{\\left[2,\\ 0,\\ 1\\right]}",
        "[\n  2,\n  0,\n  1\n]",
        "答案：［２，０，１］",
        "[2, 0, 1]\nImage [2] was the hardest.",
        "Draft: \\boxed{[0, 1, 2]}\nWait, no.\n[2, 0, 1]",
        "First \\boxed{2}, last \\boxed{1}, so [2, 0, 1].\nDone.",
        "[Image 2, Image 0, Image 1]",
        "So \\[2, 0, 1\\]\nDone.",
    ],
)
def test_the_lenient_parser_reads_the_final_answer(text):
    assert lenient(Reply(text), 3) == [2, 0, 1]


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<think>maybe [0, 1, 2]"),
        Reply("<think>[0, 1, 2]</think> I cannot tell."),
        Reply("maybe [0, 1, 2]\nbut wait", finish_reason="length"),
        Reply("", reasoning="[0, 1, 2]"),
    ],
)
def test_the_lenient_parser_never_reads_a_draft(reply):
    assert lenient(reply, 3) is None


@given(st.text(), st.lists(st.integers(0, 99), min_size=2))
def test_a_list_on_the_last_line_is_read_after_any_thinking(thinking, numbers):
    text = f"<think>{thinking}</think>\n{numbers}"
    assert official(text) == lenient(Reply(text), len(numbers)) == numbers


@given(
    st.lists(st.sampled_from([*"[], \n019-{}", "<think>", "</think>", "\\boxed{", "<answer>", "\ud800", "٣"])).map(
        "".join
    )
)
def test_parsers_give_a_list_of_numbers_or_nothing(text):
    for found in (official(text), lenient(Reply(text), 3)):
        assert found is None or all(type(number) is int and number >= 0 for number in found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Good.\n**Score:** 4/5", 4),
        ("### SCORE\n3", 3),
        ('{"score": "2"}', 2),
        ("<think>Score: 1</think>Score: 5.", 5),
        ("First score: 2. Final score: 4", 4),
        ("Score: 3\nTo score 5 it would need pictures.", 3),
        ("评分：4", 4),
        ("It earns a score of 4.", 4),
        ("A score of 4, or a score of 2", None),
        ("Score: 7", None),
        ("Score: -1", None),
        ("Score: 3-4", None),
        ("Score: 4/10", None),
        ("I give 4 stars", None),
    ],
)
def test_a_rating_is_read_only_where_it_is_unambiguous(text, expected):
    assert rating(text, "score|评分", 0, 5) == expected
