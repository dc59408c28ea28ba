import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from coherence_eval.metrics import alignment_score, kendall_tau_mapped_0_1, slot_accuracy

pairs = st.integers(2, 15).flatmap(lambda n: st.tuples(st.permutations(range(n)), st.permutations(range(n))))


@given(pairs)
def test_kendall_is_scipys_tau_of_the_positions(pair):
    prediction, answer = map(list, pair)
    tau = kendalltau([prediction.index(value) for value in answer], range(len(answer))).statistic
    assert kendall_tau_mapped_0_1(prediction, answer) == pytest.approx((tau + 1) / 2)
    assert (slot_accuracy(prediction, answer) == 1) == (prediction == answer)


def test_kendall_flatters_where_slot_accuracy_does_not():
    answer, rotated = list(range(10)), [*range(1, 10), 0]
    assert (kendall_tau_mapped_0_1(rotated, answer), slot_accuracy(rotated, answer)) == (0.8, 0)
    assert (kendall_tau_mapped_0_1([0, 5], answer), slot_accuracy([0, 5], answer)) == (1, 0.1)


@pytest.mark.parametrize("prediction", [None, "[0, 1]", (0, 1), [], [0], [7, 8]])
def test_kendall_is_zero_without_two_shared_values_in_two_lists(prediction):
    assert kendall_tau_mapped_0_1(prediction, [0, 1]) == 0


def test_alignment_score():
    assert alignment_score([(8, 6), (5, 5, 8, 8)]) == pytest.approx(0.8)
    assert alignment_score([(7, 7), (3,)]) is None
