"""Median and Mean, against NumPy, SciPy and sums by hand."""

import numpy as np
import pytest
from scipy import stats

from votary import InputError, Mean, Median, Votes

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.normal(50, 10, 600)
TABLE = TRUTH[:, None] + RANDOM.normal(size=(600, 3)) * [1, 2, 2]


def numbers(table):
    return Votes.from_labels(table, kind="numbers")


def test_the_median_of_numbers_has_the_sign_tests_interval():
    table = np.where(np.tri(30) > 0, np.random.default_rng(0).normal(size=(30, 30)), np.nan)
    decision = Median().decide(numbers(table))
    np.testing.assert_allclose(decision.winners, np.nanmedian(table, axis=1))
    assert decision.interval[0].tolist() == [-np.inf, np.inf]
    for size in range(2, 31):
        own = table[size - 1, :size]
        exact = stats.quantile_test(own).confidence_interval(0.9)
        assert tuple(decision.interval[size - 1]) == (exact if size > 4 else (own.min(), own.max()))


def test_the_mean_of_numbers_has_students_interval():
    decision = Mean().decide(numbers(TABLE))
    np.testing.assert_allclose(decision.winners, TABLE.mean(axis=1))
    expected = stats.ttest_1samp(TABLE, 0, axis=1).confidence_interval(0.9)
    np.testing.assert_allclose(decision.interval.T, expected)


def test_given_weights_are_shared_among_those_who_voted():
    votes = numbers({"a": [1, None, None], "b": [5, 5, None], "c": [99, 99, 7]})
    assert Mean({"c": 0, "b": 1, "a": 3}).decide(votes).winners.tolist() == [2, 5, 7]


@pytest.mark.parametrize("weights", ["least_squares", "greedy"])
def test_learned_weights_follow_the_inverse_variances(weights):
    rule = Mean(weights).fit(numbers(TABLE[:400]), TRUTH[:400])
    np.testing.assert_allclose(rule.weights_, [4 / 6, 1 / 6, 1 / 6], atol=0.04)
    low, high = rule.decide(numbers(TABLE[400:])).interval.T
    assert 0.84 < np.mean((low <= TRUTH[400:]) & (high >= TRUTH[400:])) < 0.96


def test_weights_are_not_learned_for_a_large_crowd():
    votes = Votes.from_long(np.arange(1200) // 2, np.arange(1200), np.ones(1200), kind="numbers")
    with pytest.raises(InputError, match="Use Auto"):
        Mean("least_squares").fit(votes, np.ones(600))


def test_every_sample_counts():
    votes = Votes.from_long([0] * 4, list("aaab"), [1, 2, 3, 10], kind="numbers", repeats="all")
    assert (Median().decide(votes).winners[0], Mean().decide(votes).winners[0]) == (2.5, 4)


def test_the_median_of_grades_is_rounded_half_up():
    table = np.random.default_rng(0).integers(1, 6, (300, 4))
    decision = Median().decide(Votes.from_labels(table, kind="grades"))
    assert (decision.winners == np.floor(np.median(table, axis=1) + 0.5)).all()
    assert ((decision.reasons == "tie") == (np.ptp(np.sort(table)[:, 1:3], axis=1) > 0)).all()
    np.testing.assert_allclose(decision.expected, table.mean(axis=1))


@pytest.mark.parametrize("scale", [[0, 1, 2, 10], [10, 2, 1, 0]])
def test_the_mean_of_uneven_grades_goes_to_the_nearest(scale):
    votes = Votes.from_labels([[0, 0, 10], [2, 10, 10], [0, 1, 1]], kind="grades", classes=scale)
    decision = Mean().decide(votes)
    assert decision.winners.tolist() == [2, 10, 1]
    np.testing.assert_allclose(decision.expected, [10 / 3, 22 / 3, 2 / 3])


def test_probabilities_over_grades_are_pooled():
    table = [[[0.6, 0.1, 0.3], [0.2, 0.3, 0.5]]]
    votes = Votes.from_probabilities(table, kind="grades", classes=["low", "mid", "high"])
    decision = Median().decide(votes)
    assert decision.winners.tolist() == ["mid"]
    assert (decision.confidence[0], decision.expected[0]) == pytest.approx((0.2, 1))


@pytest.mark.parametrize("others", [[5, 5], [1, 2, 5], [3, 4, 5, 9]])
def test_an_even_split_goes_halfway_by_value_whatever_other_grades_there_are(others):
    table = [[0, 10], *([grade, grade] for grade in others)]
    decision = Median().decide(Votes.from_labels(table, kind="grades"))
    assert (decision.winners[0], decision.reasons[0]) == (5, "tie")
