import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.analysis.report.markdown import formatted

TAGS = {"p", "h4", "h5", "ul", "ol", "li", "em", "strong", "s", "span", "code", "pre", "br", "hr", "blockquote"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = ["*", "**", "_", "`", "```", "# ", "> ", "- ", "\n", "\n\n", "    ", "|", "|---|", "$", "~~", "<b>", "!", "["]


def text_of(nodes):
    return "".join(node if isinstance(node, str) else text_of(node[2:]) for node in nodes)


def elements(nodes):
    return [found for node in nodes if isinstance(node, list) for found in (node, *elements(node[2:]))]


@pytest.mark.parametrize(
    "text",
    [
        "Cut 2*3*4 cm, or 5*5 and 6*6.",
        "Where $a_1 * b_2 * c$ holds, and $$x_i * y_j * z$$ too.",
        "It costs $5, or $6 with a snake_case_name.",
        r"So \[ x_1 + y_2 \] and \(a_b \\ c\), with x**2 + y**2 and 2**3**4.",
        "[1]: https://example.org/_a",
        "<div>a_b</div> <!-- note -->",
    ],
)
def test_what_only_looks_like_markdown_keeps_every_character(text):
    assert text_of(formatted(text)) == text


def test_plain_text_is_left_alone_and_chinese_takes_emphasis():
    assert formatted("Step 1\n    Boil <water> & wait.") is None
    assert formatted("这是**重点**。") == [["p", {}, "这是", ["strong", {}, "重点"], "。"]]


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**这是一个**“引号”**测试", ["注意：", "“引号”"]),
        ("**B1.**Small, in figure**b**", ["B1.", "b"]),
        ("It costs $5 and **really** only $10", ["really"]),
        ("A list:\n\n      goes **on** [here **too**](/a), ***so***", ["on", "too", "so"]),
    ],
)
def test_bold_is_read_as_writers_mean_it(text, bold):
    assert [text_of(node[2:]) for node in elements(formatted(text)) if node[0] == "strong"] == bold


@pytest.mark.parametrize("text", ["> " * 500 + "deep", "- " * 500 + "deep", "*a " * 3000 + "deep" + " b*" * 3000])
def test_deep_nesting_loses_no_text(text):
    assert "deep" in text_of(formatted(text) or [text])


@given(st.lists(st.sampled_from([*PIECES, "](javascript:x)", "](/a)", " 字 "]), max_size=40))
def test_any_text_gives_only_harmless_tags_and_keeps_its_words(pieces):
    nodes = formatted(text := "".join(pieces)) or [text]
    assert all(tag in TAGS and attributes.keys() <= {"start", "title"} for tag, attributes, *_ in elements(nodes))
    assert len(re.findall("字", text_of(nodes))) == text.count("字")
