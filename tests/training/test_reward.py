import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coherence_eval import reward
from coherence_eval.benchmarks.coherence.parsing import official
from coherence_eval.rewards import compute_score, trl_reward
from tests.support.data import ROOT

ANSWER = [2, 0, 1, 3]
answers = st.integers(1, 12).flatmap(lambda size: st.permutations(range(size)))
pieces = st.sampled_from(["<think>", "</think>", "[THINK]", "\n", "[", "]", ", ", "0", "1", "[1, 0]", "[0, 1]", "so "])
replies = st.lists(pieces, max_size=8).map("".join) | st.text()
anything = st.recursive(st.none() | st.integers() | st.floats() | st.binary() | replies, st.lists, max_leaves=4)
quick = settings(max_examples=60)


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("The pot comes first.\n[2, 0, 1, 3]\n", 1),
        ("<think>Perhaps [0, 1, 2, 3]</think><answer>[2,0,1,3]</answer>", 1),
        ("The template opened this.</think>\n\\boxed{[2, 0, 1, 3]}", 1),
        ("[2, 0, 3, 1]", 0.1),
        ("[0, 1, 2, 3]", 0.05),
        ("[2, 0, 1, 3], or rather [0, 1, 3, 2]", 0),
        ("[2, 0, 1]", 0),
        ("[2, 0, 1, 3, 4]", 0),
        ("[2, 2, 1, 3]", 0),
        ("[2, 0, 1, 4]", 0),
        ("[2, 0, 1, -1]", 0),
        ("[,]", 0),
        (f"[2, 0, 1, {'9' * 5000}]", 0),
        ("[2, 0, 1, 3]\nrun would not find this answer either.", 0),
        ("<think>It must be\n[2, 0, 1, 3]", 0),
        ("<think> element 2 is first\n[2, 0, 1, 3]", 0),
        ("[THINK]It must be\n[2, 0, 1, 3]", 0),
        ("<think>a</think>[2, 0, 1, 3]\n<think>Yes: [2, 0, 1, 3]", 0),
        ("<think>[2, 0, 1, 3]</think>", 0),
        ("", 0),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_reward_of_each_kind_of_reply(reply, value):
    assert reward(reply, ANSWER) == pytest.approx(value)


@quick
@given(answers, st.randoms())
def test_the_reward_rises_with_the_right_places_and_is_1_only_for_all(answer, random):
    def places(order):
        return sum(one == other for one, other in zip(order, answer, strict=True))

    worse, better = sorted((random.sample(answer, len(answer)) for _ in range(2)), key=places)
    low, high = reward(str(worse), answer), reward(str(better), answer)
    assert (low < high) == (places(worse) < places(better))
    assert (high == 1, high == 0) == (better == answer, places(better) == 0)
    assert reward(f"<think>{worse}</think>\n{answer}", answer) == 1
    assert reward(f"<think>{worse}\n{answer}", answer) == 0


@quick
@given(answers, st.integers(0, 11), st.integers(0, 14))
def test_dropping_adding_or_replacing_one_index_earns_nothing(answer, place, index):
    before, (old, *after) = answer[: place % len(answer)], answer[place % len(answer) :]
    assert reward(str(before + after), answer) == reward(str([*before, index, old, *after]), answer) == 0
    assert reward(str([*before, index, *after]), answer) == (index == old)


@quick
@given(replies | anything, st.just([1, 0]) | anything)
def test_it_never_raises_and_never_pays_for_what_run_would_mark_wrong(reply, answer):
    value = reward(reply, answer)
    assert type(value) is float
    assert 0 <= value <= 1
    if answer == [1, 0] and value:
        assert official(reply) == [1, 0]


@pytest.mark.parametrize("answer", [tuple(ANSWER), np.array(ANSWER), "[2, 0, 1, 3]"])
def test_the_answer_may_come_as_a_trainer_holds_it(answer):
    assert reward("[2, 0, 1, 3]", answer) == 1


def test_the_adapters_take_their_trainers_keywords():
    thought = {"role": "assistant", "reasoning_content": "[1, 0]"}
    in_parts = {"role": "assistant", "content": [{"type": "text", "text": "[1, 0]"}]}
    completions = ["[1, 0]", [thought | {"content": "[0, 1]"}], [in_parts], [thought], []]
    answer = [[1, 0], [0, 1], [1, 0], [1, 0], [1, 0]]
    assert trl_reward(prompts=[], completions=completions, answer=answer, trainer_state=None) == [1, 1, 1, 0, 0]
    assert compute_score(data_source="x", solution_str="[1, 0]", ground_truth="[1, 0]", extra_info={}, more=1) == 1


def test_it_needs_nothing_but_the_standard_library():
    code = "from coherence_eval import reward; print(reward('[1, 0]', [1, 0]))"
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=ROOT, capture_output=True).stdout == b"1.0\n"
