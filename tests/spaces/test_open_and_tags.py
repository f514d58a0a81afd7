import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import accuracy_score, f1_score

from votary import DaskVotes, InputError, Plurality, Votes, Weighted
from votary.spaces import Tags
from votary.spaces.members import from_mask


def test_metrics_of_tags_are_scikit_learn_s():
    random = np.random.default_rng(0)
    (truth, winners), weight = random.random((2, 200, 3)) < 0.3, random.random(200)
    f1, exact = (
        Tags().find_metric(name, truth).score_winners(*map(from_mask, (truth, winners)), weight, 3)
        for name in ("f1", "accuracy")
    )
    assert f1 == pytest.approx(f1_score(truth, winners, average="micro", sample_weight=weight))
    assert exact == pytest.approx(accuracy_score(truth, winners, sample_weight=weight))


def test_lists_written_as_text_are_sets():
    votes = Votes.from_labels([['["a", "b"]', "{'b', 'a'}", "b;a", "[]", "[draft]"]], kind="tags")
    assert votes.answers().tolist() == [{"a", "b"}] * 3 + [set(), {"[draft]"}]


def test_commas_between_tags_are_refused_but_not_within_one():
    with pytest.raises(InputError, match="'a, b' looks like several tags"):
        Votes.from_labels([["a, b", "a", "b"]], kind="tags")
    Votes.from_labels([["a, b", "a", "b"]], kind="tags", classes=["a, b", "a", "b"])
    assert len(Votes.from_labels([["Paris, Texas", "Paris"]], kind="tags").classes) == 2


def test_no_answer_is_wrong_even_where_no_voter_was_right():
    votes = Votes.from_labels([["7"], ["8"], [None]], kind="open").with_truth(["7.0", "9", "9"])
    winners, truth = Plurality().decide(votes).outcome.winner, votes.truth_codes
    metric = votes.space.find_metric("accuracy", truth)
    assert metric.score_winners(truth, winners, np.ones(3), votes.n_codes) == pytest.approx(1 / 3)


def test_the_shorter_answer_wins_a_tie():
    decision = Plurality().decide(
        Votes.from_labels([["-12", "5"], ["0.1818", "2/11"]], kind="open")
    )
    assert (decision.winners.tolist(), set(decision.reasons)) == (["5", "2/11"], {"tie"})


def test_voters_that_are_mostly_wrong_on_open_answers_still_have_weight():
    table = [["t", "t", "t"]] * 4 + [["t", "x", "y"]] * 2 + [["z", "x", "y"]] * 4
    votes = Votes.from_labels(table * 10, kind="open")
    assert (Weighted().fit(votes, ["t"] * 100).weights_ > 0.2).all()


@pytest.mark.parametrize(
    "form", [list, set, frozenset, tuple, np.array, lambda it: [*np.array(it)]]
)
@pytest.mark.parametrize("tags", [[], ["a"], ["a", "it's", "猫 2"], [7], [-1, 2, 30]])
def test_a_printed_collection_is_its_members(form, tags):
    votes = Votes.from_labels([[str(form(tags))]], kind="tags")
    assert votes.answers().tolist() == [set(tags)]


@pytest.mark.parametrize("tag", ["(2020)", "(untitled)", "set(s)", "[1 of 2]", "{x}"])
def test_brackets_alone_make_no_collection(tag):
    assert Votes.from_labels([[tag]], kind="tags").answers().tolist() == [{tag}]


@pytest.mark.parametrize("form", [set, frozenset, np.array])
def test_sets_that_dask_has_turned_into_text_are_still_sets(form):
    sets = [{"a", "b"}, set(), {"b"}]
    frame = dd.from_pandas(pd.DataFrame({"ann": [form([*tags]) for tags in sets]}), npartitions=2)
    decided = Plurality().decide(DaskVotes(frame, kind="tags")).compute(scheduler="sync")
    assert decided["label"].tolist() == sets


def test_a_list_is_read_as_the_text_that_it_was_split_from():
    texts = ["a| b", "", "b|"]
    votes = Votes.from_labels({"ann": [text.split("|") for text in texts]}, kind="tags")
    assert votes.answers().tolist() == [{"a", "b"}, set(), {"b"}]


@pytest.mark.parametrize(
    "vote",
    [
        [1, 0, 1],
        (0, 0),
        np.array([True, False, True]),
        "[1 0 1]",
        {"a": False},
        '{"a": 0}',
        [["a"]],
    ],
)
def test_flags_and_records_are_not_taken_for_tags(vote):
    with pytest.raises(InputError, match="just the tags that apply"):
        Votes.from_labels({"ann": [vote]}, kind="tags")


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_an_array_of_true_tags_has_its_columns_in_the_order_of_classes(form):
    marks, tags = np.array([[1, 0], [1, 1]]), ["sun", "sea"]
    scored = Votes.from_probabilities({"ann": marks * 0.9}, kind="tags", classes=tags)
    named = Votes.from_labels({"ann": ["sun", "sun|sea"]}, kind="tags", classes=tags)
    for votes in scored, named:
        assert votes.with_truth(form(marks)).truth.tolist() == [{"sun"}, {"sun", "sea"}]


@pytest.mark.parametrize(("index", "cause"), [([1, 0], "two ways"), ([0, 0], "appears 2 times")])
def test_a_frame_of_true_tags_is_joined_as_a_series_is(index, cause):
    votes = Votes.from_labels({"ann": ["a", "b"]}, kind="tags")
    with pytest.raises(InputError, match=cause):
        votes.with_truth(pd.DataFrame({"a": [1, 0], "b": [0, 1]}, index))


def test_open_answers_from_different_tables_keep_their_spellings_when_joined():
    # More spellings in all than the narrow codes of either table can count.
    tables = [[[f"{word} {n}", f"{word.upper()} {n}"] for n in range(60)] for word in ("a", "b")]
    first, second = (Votes.from_labels(table, kind="open") for table in tables)
    joined = first[:30].followed_by([second[[7, 3]], first[30:], second])
    rows = [*tables[0][:30], tables[1][7], tables[1][3], *tables[0][30:], *tables[1]]
    assert joined.answers().tolist() == np.ravel(rows).tolist()
    assert len(set(joined.fingerprints())) == 120
    assert joined.with_truth([row[1] for row in rows]).truth_codes.tolist() == [1] * len(rows)
