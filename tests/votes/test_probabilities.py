import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax

from votary import InputError, Votes

GOOD = np.array([[0.7, 0.3], [0.2, 0.8]])


def test_an_array_keeps_its_precision_and_is_not_copied():
    table = np.stack([GOOD, GOOD], axis=1)
    assert np.shares_memory(Votes.from_probabilities(table).probabilities(), table)
    assert table.flags.writeable


def test_columns_follow_their_classes():
    votes = Votes.from_probabilities(GOOD[:, None], classes=["dog", "cat"])
    assert votes.classes.tolist() == ["cat", "dog"]
    assert votes.probabilities()[0, 0].tolist() == [0.3, 0.7]


def test_voters_that_know_different_classes_are_aligned():
    first, second = pd.DataFrame(GOOD, columns=["a", "b"]), pl.DataFrame(GOOD, schema=["c", "b"])
    votes = Votes.from_probabilities({"first": first, "second": second})
    assert votes.probabilities()[0].tolist() == [[0.7, 0.3, 0], [0, 0.3, 0.7]]


@pytest.mark.parametrize("columns", [["a", "b"], [0, 1]])
def test_frames_are_joined_by_index_and_by_column_name(columns):
    frame = pd.DataFrame(GOOD, index=["x", "y"], columns=columns)
    votes = Votes.from_probabilities({"plain": frame, "flipped": frame.iloc[::-1, ::-1]})
    assert votes.items.tolist() == ["x", "y"]
    assert votes.probabilities()[:, 1].tolist() == GOOD.tolist()


def test_labels_and_logits_may_join_probabilities():
    margins = np.array([[2.0, -1.0], [np.nan, np.nan]])
    table = {"model": GOOD, "judge": ["b", None], "svm": margins}
    votes = Votes.from_probabilities(table, classes=["a", "b"], logits=["svm"])
    np.testing.assert_allclose(votes.probabilities()[0], [GOOD[0], [0, 1], softmax(margins[0])])
    assert votes.present()[1].tolist() == [True, False, False]


def test_rounding_to_two_decimals_is_accepted():
    table = np.random.default_rng(0).dirichlet(np.ones(20), size=(200, 2)).round(2)
    assert len(Votes.from_probabilities(table)) == 200


def test_a_row_of_nan_is_a_missing_vote():
    votes = Votes.from_probabilities({"a": GOOD, "b": [[np.nan, np.nan], [0.9, 0.1]]})
    assert votes.codes().tolist() == [[0, -1], [1, 0]]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (GOOD * 100, "'bad' on item 0.*percent"),
        (np.log(GOOD), "'bad' on item 0.*logits"),
        ([[0.5, 0.5], [np.nan, 1.0]], "'bad' on item 1.*NaN"),
        ([[0.5, 0.5], [0, 0]], "'bad' on item 1.*sum to 0"),
        ([[0.5, 0.5], [np.inf, 0]], "'bad' on item 1"),
        ([[0.2, 0.3, 0.5]] * 2, "'bad' has 3"),
        (GOOD[:1], "'bad' has 1 rows"),
        ([["a", "b"], ["c", "d"]], "'bad' must be numbers"),
        (pd.DataFrame(GOOD, columns=["a", "b"]), "'bad' has the classes 'a', 'b'"),
    ],
)
def test_what_is_not_probabilities_is_refused_by_voter(bad, message):
    with pytest.raises(InputError, match=message):
        Votes.from_probabilities({"good": GOOD, "bad": bad})


def test_one_voters_excess_does_not_hide_anothers_shortfall():
    with pytest.raises(InputError, match=r"sum to 1\.5"):
        Votes.from_probabilities([[[1, 0.5], [0.5, 0]]])


def test_a_list_with_an_array_per_voter_is_not_taken_for_items():
    with pytest.raises(InputError, match="dict"):
        Votes.from_probabilities([np.tile(GOOD, (50, 1))] * 3)


def test_columns_named_in_two_ways_are_refused():
    frames = {
        "x": pd.DataFrame(GOOD, columns=["a", "b"]),
        "y": pd.DataFrame(GOOD, columns=["p_a", "p_b"]),
    }
    with pytest.raises(InputError, match="Name the columns alike"):
        Votes.from_probabilities(frames)


@pytest.mark.parametrize("row", [1, 99_999])
def test_a_large_table_is_checked_to_its_last_row(row):
    table = np.full((100_000, 11, 4), 0.25)
    table[row, 3, 0] = 0.5
    with pytest.raises(InputError, match=f"Voter 3 on item {row}: .* sum to 1.25"):
        Votes.from_probabilities(table)
