import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks import alignmmbench
from coherence_eval.benchmarks.choices import chosen_option
from coherence_eval.benchmarks.coherence.parsing import lenient
from coherence_eval.benchmarks.coherence.verdicts import read_verdict
from coherence_eval.benchmarks.mmie import read_score
from coherence_eval.benchmarks.thinking import after_think_tags, after_thinking, is_marker
from coherence_eval.messages import Reply
from tests.support.stored_runs import ERROR_VERDICT

NAMES = (
    "think thinking Thought THOUGHTS reasoning scratchpad scratch_pad inner_monologue chain-of-thought seed:think"
    " mm:think think:opensource ifm|think_fast think_never_used_51bce0c785ca2f68 InnerThoughts visual_thinking"
    " thought_process 思考 思考过程"
)
TAGS = [
    *((f"<{name}>", f"</{name}>") for name in NAMES.split()),
    ("[THINK]", "[/THINK]"),
    ("[thinking]", "[/thinking]"),
    ("[[REASONING]]", "[[/REASONING]]"),
    ("[BEGIN_THINKING]", "[END_THINKING]"),
    ("◁think▷", "◁/think▷"),
    ("<<thought>>", "<</thought>>"),
    ("<|think|>", "<|/think|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<｜begin▁of▁thinking｜>", "<｜end▁of▁thinking｜>"),
    ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    ("<unused94>", "<unused95>"),
]
MARKERS = [
    *TAGS,
    ('<thinking mode="deep" step=2>', "</think>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel|>analysis<|message|>", "assistant<|channel|>final <|constrain|>json<|message|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
]
OPTIONS = {"A": "The jug", "B": "The cup"}


@pytest.mark.parametrize(("opens", "closes"), MARKERS)
def test_thinking_is_cut_whether_it_is_whole_unopened_unclosed_or_repeated(opens, closes):
    block = f"{opens}draft{closes}"
    for text in (f"{block}final", f"draft {closes} final", f"{block}\n{block}final", f"{block}final\n{block}"):
        assert after_thinking(text).strip() == "final"
    assert after_thinking(f"{opens}draft") == after_thinking(f"{block}{opens} draft") == after_thinking(block) == ""


@pytest.mark.parametrize(
    "text",
    [
        "【思考】draft【/思考】final",
        "{Thinking}draft{/Thinking}final",
        "<think_7f3a>draft</think_7f3a>final",
        "⟦think⟧draft⟦/think⟧final",
        "<|startofthought|>draft<|endofthought|>final",
        "[Start of thought] draft [End of thought] final",
        "final[THINK] draft",
        "final\n<reasoning>draft",
        "[THINK](A) draft[/THINK]final",
        "[THINK][0, 1] draft[/THINK]final",
        "<think>I close with `</think>`. draft</think>final",
        "<thought>draft <reasoning>draft</reasoning> draft</thought>final",
        "final\n<thought>draft <reasoning>draft</reasoning> draft",
        "analysisWe draft.assistantfinalfinal",
        "<|channel|>final<|message|>final<|return|>",
        "<|START_THINKING|>draft<|END_THINKING|><|START_RESPONSE|>final<|END_RESPONSE|>",
        "<|begin_of_thought|>draft<|end_of_thought|><|begin_of_solution|>final<|end_of_solution|>",
    ],
)
def test_only_the_answer_is_left(text):
    assert after_thinking(text).strip() == "final"


@pytest.mark.parametrize(
    "text",
    [
        "I think the thought is sound (thinking aside), by this reasoning.",
        "[thinking](https://example.org/a) and [THINK](notes.md) and [/thought](/thought)",
        "[thought](here) is a link",
        "[reasoning][1] is a link",
        "[Reasoning]\nIt is taller.\nAnswer: B",
        "[REASONING]\nIt is taller.\n[ANSWER]\nB",
        "【推理】杯子更高。【答案】B",
        "(thinking) The cup.",
        "Step 2 [thinking time] is hard, and so is [thought].",
        "[critical thinking] is the title",
        "The poster says [THINK] in red, so B.",
        "The article uses <thought> for asides. B",
        "Wrap it in <reasoning> and </reasoning> tags. B",
        'B. The sign reads "[/THINK]".',
        "Write `<think>` first. B",
        "文中的<思考>一词。答案：B",
        "<thought_bubble>Hello</thought_bubble> <no_think> <think-tank> <thinker>",
        "<final_thoughts>B</final_thoughts> <https://example.org/think> <think/> <cotton>",
        "B [end of thought]",
    ],
)
def test_prose_that_has_such_a_word_is_kept_whole(text):
    assert after_thinking(text) == text


def test_a_section_of_reasons_takes_nothing_else_with_it():
    assert after_thinking("Score: 4\n<reason>Score: 2 is harsh</reason>\nBye").split() == ["Score:", "4", "Bye"]


@pytest.mark.parametrize(("opens", "closes"), [MARKERS[4], ("[THINK]", "[/THINK]"), *MARKERS[-4:-2]])
@pytest.mark.parametrize(
    ("read", "draft", "final", "expected"),
    [
        (lambda text: lenient(Reply(text), 3), "\\boxed{[0, 1, 2]}", "So [2, 0, 1].", [2, 0, 1]),
        (lambda text: chosen_option(Reply(text), OPTIONS), "<conclusion>A</conclusion>", "The cup", "B"),
        (read_score, "### Score\n1", "Score: 5", 5),
        (lambda text: alignmmbench.read_verdict(text)[0], '{"Rating": 1}', "评分：9", 9),
        (lambda text: read_verdict(text) and "read", ERROR_VERDICT, ERROR_VERDICT, "read"),
    ],
)
def test_no_reader_takes_a_draft(opens, closes, read, draft, final, expected):
    assert read(opens + draft + closes + final) == expected
    assert read(opens + draft) is read(opens + draft + closes + "Unsure.") is read(draft + closes) is None


def test_a_verdict_may_quote_the_markers_that_it_saw():
    reason = "It stops at [/THINK] and then opens <think> again."
    verdict = json.dumps(json.loads(ERROR_VERDICT) | {"error_reason": reason})
    assert read_verdict(f"[THINK]hm[/THINK]{verdict}").error_reason == reason


def test_the_special_tokens_of_markers_are_told_from_the_others():
    parts = [token for pair in TAGS for token in pair] + ["<|channel>", "<channel|>", "<|channel|>", "<|message|>"]
    others = ["<|im_end|>", "</s>", "<eos>", "[INST]", "<|end|>", "<|image_pad|>", "<unused9>", "/nothink", "think", ""]
    assert [token for token in parts + others if is_marker(token)] == parts


@given(st.lists(st.sampled_from(["<think>", "</think>", "<thinking>", "◁/think▷", "a", " ", "\n"])).map("".join))
def test_think_tags_are_cut_as_ever_where_an_answer_follows_them(text):
    if after_think_tags(text).strip():
        assert after_thinking(text) == after_think_tags(text)


@pytest.mark.parametrize(
    "piece",
    [
        "<",
        "[think",
        "<think a=",
        "[thinking]",
        "<cot>a</cot>",
        "\\boxed{",
        "{",
        "答案",
        "选A或",
        "(A)",
        " ",
        "_",
    ],
)
def test_hostile_text_is_read_in_linear_time(piece):
    """A quadratic reader would not finish."""
    text = "[thought]" + piece * (200_000 // len(piece)) + "[/THINK]" * ("think" in piece) + piece * 20_000
    assert chosen_option(Reply(f"{text}</think><answer>B</answer>"), OPTIONS) == "B"
    assert chosen_option(Reply(f"x{text}\n\nAnswer: B"), OPTIONS) == "B"
