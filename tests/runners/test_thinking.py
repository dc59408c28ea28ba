import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.thinking import is_marker
from coherence_eval.runners.thinking import begins_with_thinking, opening_at_end

OPENINGS = [
    "<think>",
    "<seed:think>",
    "[THINK]",
    "◁think▷",
    "<|begin_of_thought|>",
    "<|START_THINKING|>",
    "<reasoning>",
    "<unused94>",
    "<|open|>think<|sep|>",
    "<|channel>thought",
    "<|channel|>analysis<|message|>",
]


@given(st.text(), st.sampled_from(OPENINGS), st.text(" \n"))
def test_an_opening_marker_is_found_at_the_end_of_a_prompt_and_the_start_of_a_reply(text, opening, space):
    assert opening_at_end(f"{text} {opening}{space}") == opening + space
    assert begins_with_thinking(f"{space}{opening} {text}")


@pytest.mark.parametrize(
    "prompt",
    [
        "assistant\n<think>\n\n</think>\n\n",
        "model\n<|channel>thought\n<channel|>",
        "<|channel|>final<|message|>",
        "<|START_THINKING|><|END_THINKING|>",
        "What is <think> for?<|im_start|>assistant\n",
        "Think.[/INST]",
        "<unused94><unused95>",
    ],
)
def test_a_prompt_may_name_thinking_without_leaving_it_open(prompt):
    assert opening_at_end(prompt) == ""


@pytest.mark.parametrize("reply", ['{"reason": 1}', "I think so", "<|channel|>final<|message|>A", "</think>A", "[0,1]"])
def test_a_reply_may_begin_with_its_answer(reply):
    assert not begins_with_thinking(reply)


def test_the_end_of_a_turn_and_padding_are_no_thinking_markers():
    assert not any(map(is_marker, ["<|im_end|>", "<|end|>", "<|return|>", "<turn|>", "<pad>", "</s>"]))
