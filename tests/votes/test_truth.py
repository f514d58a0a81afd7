"""Truth, weights and features find their items, and travel with them."""

import numpy as np
import pandas as pd
import pytest

from votary import InputError, Votes

VOTES = Votes.from_labels({"ann": ["a", "b", "a"], "bob": ["b", "b", "a"]}, items=["x", "y", "z"])


@pytest.mark.parametrize(
    "truth",
    [
        ["a", None, "b"],
        np.array(["a", np.nan, "b"], dtype=object),
        {"z": "b", "x": "a"},
        {"z": "b", "x": "a", "an item with no vote": "a"},
        pd.Series(["b", None, "a"], index=["z", "y", "x"]),
        pd.Series(["b", "a"], index=["z", "x"]),
        pd.Series(["b", None, "a", "b"], index=["z", "y", "x", "w"]),
        pd.DataFrame({"label": ["b", "a"]}, index=["z", "x"]),
    ],
)
def test_truth_finds_its_items(truth):
    assert VOTES.with_truth(truth).truth.tolist() == ["a", None, "b"]


@pytest.mark.parametrize(
    ("votes", "truth", "message"),
    [
        (VOTES, ["a", "b"], "each of the 3 items"),
        (VOTES, pd.Series(["a", "b", "a"]), "index"),
        (VOTES, pd.Series(["a", "b", "a"], index=["x", "y", "w"]), "'w'"),
        (VOTES, pd.Series(["a", "b"], index=["x", "x"]), "'x' appears"),
        (VOTES, [0, 1, 0], "same way"),
        (VOTES, ["A", "B", "A"], "same way"),
        (Votes.from_labels([[0], [1]]), pd.Series([0, 1, 1]), "index"),
        (Votes.from_labels([[0], [1], [2]]), [1, 2, 3], "same way"),
        (Votes.from_labels([[0], [1], [1]]), [0, 1, -1], "None where"),
        (Votes.from_labels([[0], [1]], classes=[0, 1]), [0, 2], "classes="),
        (Votes.from_probabilities([[[0.5, 0.5]]] * 2), [1, 2], "classes="),
    ],
)
def test_truth_that_does_not_match_is_refused(votes, truth, message):
    with pytest.raises(InputError, match=message):
        votes.with_truth(truth)


def test_a_true_class_that_nobody_voted_for_joins_the_classes():
    votes = VOTES.with_truth(["a", "ab", "b"])
    assert votes.classes.tolist() == ["a", "ab", "b"]
    assert votes.tally().tolist() == [[1, 0, 1], [0, 0, 2], [2, 0, 0]]


def test_values_per_item_are_joined_by_name_and_travel():
    order = ["z", "y", "x"]
    votes = (
        VOTES.with_truth(["a", "b", None], sample_weight=pd.Series([3, 2, 1], order))
        .with_weights(pd.DataFrame({"bob": [6, 4, 2], "ann": [5, 3, 1]}, order))
        .with_features(pd.DataFrame({"size": [30, 20, 10]}, order))
    )[[2, 0]]
    assert votes.truth.tolist() == [None, "a"]
    assert votes.sample_weight.tolist() == [3, 1]
    assert votes.vote_weights[:, :, 0].tolist() == [[5, 6], [1, 2]]
    assert votes.features.tolist() == [[30], [10]]


def test_sample_weights_that_sum_to_one_count_as_all_the_items():
    assert VOTES.with_weights([0.5, 0.25, 0.25]).sample_weight.tolist() == [1.5, 0.75, 0.75]


@pytest.mark.parametrize(
    ("attach", "values", "message"),
    [
        (VOTES.with_weights, [1, -1, 1], "not negative"),
        (VOTES.with_weights, np.ones((3, 5)), "items x voters"),
        (VOTES.with_weights, np.ones((2, 3)), "each of the 3 items"),
        (VOTES.with_features, [[1], [np.nan], [2]], "Impute"),
        (VOTES.with_features, ["some", "plain", "text"], "numbers"),
    ],
)
def test_bad_values_per_item_are_refused(attach, values, message):
    with pytest.raises(InputError, match=message):
        attach(values)


def test_a_sample_keeps_the_few_labelled_items():
    truth = [0 if row % 100 == 0 else None for row in range(1000)]
    sample = Votes.from_labels(np.zeros((1000, 1))).with_truth(truth).sample(50)
    assert (len(sample), sample.n_labelled) == (60, 10)
    assert (np.diff(sample.items) > 0).all()


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_dates_are_the_same_items_in_any_unit(unit):
    days = pd.date_range("2020-01-01", periods=2, unit="ns")
    wide = Votes.from_labels(pd.DataFrame({"ann": ["a", "b"]}, days))
    long = Votes.from_long(days.to_series(), ["ann", "ann"], ["a", "b"])
    last = days[1:].as_unit(unit)
    for votes in wide, long:
        assert votes.to_frame()["item"].tolist() == days.tolist()
        for truth in pd.Series(["b"], last), {last[0]: "b"}, {last.to_numpy()[0]: "b"}:
            assert votes.with_truth(truth).truth.tolist() == [None, "b"]


def test_times_a_nanosecond_apart_stay_apart():
    times = pd.date_range("2020-01-01", periods=2, freq="ns", unit="ns")
    votes = Votes.from_labels(pd.DataFrame({"ann": ["a", "b"]}, times))
    assert votes.with_truth(pd.Series(["b", "a"], times[::-1])).truth.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "answer", "missing", "y"),
    [
        ("classes", 1, -1, np.array([1, -1, 1])),
        ("classes", "a", ["?", "skip"], ["a", "skip", "a"]),
        ("grades", 1, "-1", [1, -1, 1]),
        ("numbers", 1.5, -99.9, np.float32([1.5, -99.9, 1.5])),
        ("numbers", 1.5, -999, pd.Series(["1.5", "-999", "1.5"])),
        ("open", "7", "skip", {0: "7", 1: "skip", 2: "7"}),
        ("tags", frozenset("ab"), "?", [["a", "b"], "?", {"a", "b"}]),
    ],
)
def test_what_stands_for_no_vote_is_no_truth_either(kind, answer, missing, y):
    wide = Votes.from_labels({"ann": [answer] * 3}, kind=kind, missing=missing)
    long = Votes.from_long([0, 1, 2], ["ann"] * 3, [answer] * 3, kind=kind, missing=missing)
    for votes in wide, long:
        assert votes.with_truth(y).truth.tolist() == [answer, None, answer]
