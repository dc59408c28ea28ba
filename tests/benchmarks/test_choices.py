import ast
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.choices import chosen_option, judged_option
from coherence_eval.benchmarks.coherence.parsing import lenient
from coherence_eval.messages import Reply
from tests.support.data import SHARED

OPTIONS = {"A": "12", "B": "The cup", "C": "7 cm", "D": "Neither"}
FONTS = [
    *(rf"\{name}{{@}}" for name in ("textbf", "text", "mathrm", "mathbf", "mathit", "texttt", "boldsymbol", "emph")),
    r"{\bf @}",
    r"\displaystyle @",
    r"\textcolor{red}{@}",
    r"\,@\,",
    r"\underline{ @ }",
]
BOXES = [r"\boxed{@}", r"$\fbox{@}$", "\\[\n\\boxed {@}\n\\]", "<answer>@</answer>", "<ANSWER>$@$</ANSWER>"]


def chosen(text):
    return chosen_option(Reply(text), OPTIONS)


def wrapped(text, wrappers):
    for wrapper in wrappers:
        text = wrapper.replace("@", text)
    return text


@given(
    st.sampled_from(["C", "(C)", "C.", "C. 7 cm", "(C) 7 cm", "C: 7 cm", r"C\ 7 cm", "Option C", "Ｃ", "（Ｃ）", "𝐂"]),
    st.lists(st.sampled_from(FONTS), max_size=3),
    st.sampled_from([*BOXES, r"Answer: \(@\)", "答案：$@$"]),
    st.sampled_from(["", "Option A is 12.\n", r"First $\boxed{12}$, then \boxed{\frac{1}{2}}. "]),
)
def test_a_letter_is_read_in_any_box_and_font(letter, fonts, box, working):
    assert chosen(working + wrapped(letter, [*fonts, box])) == "C"


@given(
    st.sampled_from(["2, 0, 1", "[2, 0, 1]", r"\left[2,\,0,\,1\right]", "［２，０，１］", r"[\mathbf{2}, {0}, \bf 1]"]),
    st.lists(st.sampled_from(FONTS), max_size=3),
    st.sampled_from(BOXES),
)
def test_a_list_is_read_in_any_box_and_font(numbers, fonts, box):
    assert lenient(Reply(f"Not [0, 1, 2] but {wrapped(numbers, [*fonts, box])}\nDone."), 3) == [2, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "It is \\boxed{12}.\n\n**Answer: D**",
        "It is \\boxed{13}, which matches option D.",
        "\\boxed{12}\n\n**D**",
        "Perhaps \\boxed{A}. No: the final answer is D.",
        "\\boxed{13}\nThe correct option is D.",
        "\\boxed{12}，故选D。",
        "**Answer: D** (it comes to \\boxed{5})",
        "\\boxed{D}, as the sum is \\boxed{5 \\text{ A}}",
        "\\boxed{D}\nAnswer A would ignore the ruler. If the answer is B, the cup is taller.",
        "\\boxed{\\textbf{(D) }\\text{Neither}}",
        "\\boxed{\\text{Neither}}",
        "<answer>D</answer> A lazy reader's answer is A.",
        "The answer is __D__.",
        "Answer: D, A is too short",
    ],
)
def test_the_final_answer_counts_and_not_a_result_of_the_working(text):
    assert chosen(text) == "D"


@pytest.mark.parametrize(
    "text",
    [
        "答案：B",
        "答案是B",
        "**答案**：**B**",
        "【答案】B",
        "答：Ｂ",
        "所以答案应该是 B 选项。",
        "正确答案为选项B，因为杯子更高。",
        "正确选项为（B）",
        "正確的選項是「B」",
        "最符合题意的是B。",
        "A项错误，C项不符，故选B。",
        "故选：B．",
        "选择 B",
        "我选择选项B因为它更高",
        "因此應選B項",
        "不选A，选B。",
        "答案不是A，答案是B",
        "答案：B，A选项错误",
        "答案是B。如果选A，杯子就不对了。",
        "答案是B。选项A正确地指出了颜色，但不完整。",
        "选项A错误，选项B正确。",
        "B是正确答案",
        "分析各选项：\nA. 不对\nB. 正确\n不难看出答案是B",
        "选项B",
        "选项：B",
        "结论：B",
        "答案：b",
        "B、杯子",
    ],
)
def test_a_choice_is_read_in_chinese(text):
    assert chosen(text) == "B"


@pytest.mark.parametrize(
    "text",
    [
        "答案是A或B",
        "答案：A、B",
        "答案：A，B",
        "答案：AB",
        "答案是A还是B？",
        "答案是A吗",
        "答案是A。不对，答案是B或C。",
        "答案不是A",
        "答案A错误",
        "不能选A。",
        "不应该选择A",
        "排除选项A",
        "选项A说杯子更高，是错的。",
        "（A）不正确",
        "错误的选项是A。",
        "A和B正确",
        "A正确，B正确",
        "选择A点作为原点",
        "选项：\nA. 壶\nB. 杯子",
        "答案：E",
        "The answer is (A) or (B)",
        "Answer: A, B",
        "Option A is wrong.",
        "\\boxed{A} or \\boxed{B}",
        "\\boxed{\\text{A or B}}",
        "\\boxed{A, B}",
        "\\boxed{13}",
        "\\boxed{5 \\text{ A}}",
        "\\boxed{\\frac{A}{B}}",
        "\\boxed{A^2}",
        "Answer: A. No, \\boxed{E}",
    ],
)
def test_an_ambiguous_reply_stays_unread(text):
    assert chosen(text) is None


@pytest.mark.shared
def test_real_replies_are_read_as_mmmu_pros_authors_read_them():
    with gzip.open(SHARED / "published-outputs/mmmu-pro/gpt-4o_standard10_cot.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    options = (dict(zip("ABCDEFGHIJKL", ast.literal_eval(row["options"]), strict=False)) for row in rows)
    ours = map(chosen_option, (Reply(row["response"]) for row in rows), options)
    assert sum(one == row["official_parsed"] for one, row in zip(ours, rows, strict=True)) >= 1720


@pytest.mark.parametrize(
    ("verdict", "read"),
    [
        ("Option: B. None", "B"),
        ("(A) was mentioned, but it chose none", "none"),
        ("Option: none\n\nIt mentions (A) but refuses", "none"),
        ("Your output: (Z)", "none"),
        ("What?", None),
    ],
)
def test_a_judges_verdict(verdict, read):
    assert judged_option(verdict, {"A": "cat", "B": "None"}) == read
