import pickle

import numpy as np
import pandas as pd
import pytest

from votary import Auto, Certified, Conformal, InputError, Majority, Plurality, Votes, Weighted
from votary.spaces import Spans

LABELS = "LOC", "PER"


def simulate(n_items=400, seed=0, rates=(0.1, 0.5, 0.5, 0.6)):
    """A table of spans and the truth. A voter drops, shifts or mislabels a span at its own rate."""
    random, table, truth = np.random.default_rng(seed), [], []
    for _ in range(n_items):
        starts = np.flatnonzero(random.random(4) < 0.5) * 5
        spans = [(int(at), int(at + random.integers(1, 4)), LABELS[at % 2]) for at in starts]

        def slips(start, end, label):
            return [[], [(start, end + 1, label)], [(start, end, LABELS[label == "LOC"])]]

        truth.append(spans)
        table.append(
            [
                [
                    own
                    for span in spans
                    for own in (
                        slips(*span)[random.integers(3)] if random.random() < rate else [span]
                    )
                ]
                for rate in rates
            ]
        )
    return table, truth


def f1(winners, truth):
    right = sum(len(set(own) & set(true)) for own, true in zip(winners, truth, strict=True))
    return 2 * right / (sum(map(len, winners)) + sum(map(len, truth)))


def decide(*votes, rule=None):
    return (rule or Plurality()).decide(Votes.from_labels([list(votes)], kind="spans"))


@pytest.mark.parametrize(
    "vote",
    [
        [(1, 3, "PER"), (4, 5, "LOC")],
        [[4, 5, "LOC"], [1.0, 3.0, "PER"]],
        [
            {"start": 1, "end": 3, "label": "PER", "text": "Ada L"},
            {"start": 4, "end": 5, "label": "LOC"},
        ],
        ["O", "B-PER", "I-PER", "O", "B-LOC"],
        np.array(["O", "I-PER", "I-PER", "O", "I-LOC"]),
        "O B-PER E-PER O S-LOC",
        "O B-PER L-PER O U-LOC",
        '[[1, 3, "PER"], [4, 5, "LOC"]]',
        "[(1, 3, 'PER'), (4, 5, 'LOC')]",
        {"spans": [(1, 3, "PER"), (4, 5, "LOC")], "length": 5},
    ],
)
def test_every_notation_gives_the_same_spans(vote):
    votes = Votes.from_long([0], ["ann"], [vote], kind="spans").with_truth([vote])
    expected = [[(1, 3, "PER"), (4, 5, "LOC")]]
    assert Plurality().decide(votes).winners.tolist() == votes.truth.tolist() == expected
    again = Votes.from_labels([[votes.space.format(expected[0])]], kind="spans")
    assert again.answers().tolist() == expected


def test_arrays_of_tags_have_the_tokens_last():
    tags = np.array([[["B-X", "O"], ["B-X", "O"], ["O", "B-X"]]])
    for table in tags, dict(enumerate(tags.swapaxes(0, 1))):
        votes = Votes.from_labels(table, kind="spans").with_truth(tags[:, 0])
        assert Plurality().decide(votes).winners.tolist() == votes.truth.tolist() == [[(0, 1, "X")]]


def test_a_row_per_span_and_no_vote_beside_no_spans():
    rows = [
        ("a", "ann", (0, 1, "X")),
        ("a", "ann", (2, 3, "X")),
        ("b", "ann", []),
        ("c", "ann", None),
    ]
    with pytest.raises(InputError, match="repeats='union'"):
        Votes.from_long(*zip(*rows, strict=True), kind="spans")
    decision = Plurality().decide(
        Votes.from_long(*zip(*rows, strict=True), kind="spans", repeats="union")
    )
    assert decision.winners.tolist() == [[(0, 1, "X"), (2, 3, "X")], [], []]
    assert decision.reasons.tolist() == ["", "", "no votes"]


def test_the_plain_vote_by_hand():
    long, short = [(0, 3, "PER")], [(0, 2, "PER")]
    decision = decide(long, short, short)
    assert (decision.winners[0], decision.confidence[0]) == (short, pytest.approx(2 / 3))
    assert decide(long, short, short, rule=Weighted([3, 1, 1])).winners[0] == long
    # Neighbours stay apart.
    assert decide(*["B-X B-X I-X"] * 2, "B-X I-X I-X").winners[0] == [(0, 1, "X"), (1, 3, "X")]
    # A majority per token gives O, a tie, and an inside with no beginning.
    assert decide("B-X I-X I-X", "O B-X I-X", "O O O").winners[0] == [(1, 3, "X")]
    assert decide(long, [(0, 3, "LOC")], [], rule=Majority()).reasons[0] == "no majority"


def test_of_a_voter_s_nested_spans_the_outer_one_counts():
    assert decide([(0, 5, "ORG"), (3, 5, "LOC"), (0, 1, "PER")]).winners[0] == [(0, 5, "ORG")]
    assert decide([(0, 3, "X"), (2, 5, "X"), (6, 7, "X")]).winners[0] == [(0, 5, "X"), (6, 7, "X")]


@pytest.mark.parametrize("rule", [Plurality(), Auto()], ids=repr)
def test_winners_are_valid_whatever_the_votes(rule):
    random = np.random.default_rng(0)
    tags = random.choice(["O", "B-A", "I-A", "B-B", "I-B"], size=(300, 4, 12)).tolist()
    votes = Votes.from_labels(tags, kind="spans")
    for spans in rule.fit(votes).decide(votes).winners:
        offsets = [offset for span in spans for offset in span[:2]]
        assert offsets == sorted(offsets)
        assert all(0 <= start < end <= 12 for start, end, _ in spans)


def test_the_unit_of_the_offsets_plays_no_part():
    table, _ = simulate(100)

    def scaled(spans):
        return [(1_000 * start, 1_000 * end, label) for start, end, label in spans]

    tokens = Votes.from_labels(table, kind="spans")
    characters = Votes.from_labels([list(map(scaled, row)) for row in table], kind="spans")
    first, second = (Auto().fit(it).decide(it).winners.tolist() for it in (tokens, characters))
    assert list(map(scaled, first)) == second


@pytest.mark.parametrize("n_labelled", [0, 50, 400])
def test_auto_beats_the_plain_vote(n_labelled):
    (table, truth), (new, new_truth) = simulate(), simulate(seed=1)
    votes, new = Votes.from_labels(table, kind="spans"), Votes.from_labels(new, kind="spans")
    rule = Auto().fit(votes, dict(enumerate(truth[:n_labelled])))
    scores = [f1(it.decide(new).winners, new_truth) for it in (rule, Plurality())]
    assert scores[0] > scores[1] + 0.01
    assert rule.weights_.argmax() == 0


def test_the_score_is_exact_span_f1():
    table, truth = simulate(50)
    votes = Votes.from_labels(table, kind="spans").with_truth(truth)
    decision, codes = Plurality().decide(votes), votes.truth_codes
    metric = votes.space.find_metric("f1", codes)
    score = metric.score_winners(codes, decision.outcome.winner, np.ones(50), 2)
    assert score == pytest.approx(f1(decision.winners, truth))


def test_a_truth_does_not_change_the_segments_that_are_decided():
    table, truth = simulate(100)
    votes = Votes.from_labels(table, kind="spans")
    rule = Auto().fit(votes)
    assert (
        rule.decide(votes.with_truth(truth)).confidence.tolist()
        == rule.decide(votes).confidence.tolist()
    )


def test_a_certificate_is_for_whole_items():
    (table, truth), (new, new_truth) = simulate(2_000), simulate(2_000, seed=1)
    rule = Certified(Auto(), 0.1).fit(Votes.from_labels(table, kind="spans"), truth)
    decision = rule.decide(Votes.from_labels(new, kind="spans"))
    wrong = np.array([own != true for own, true in zip(decision.winners, new_truth, strict=True)])
    assert wrong[decision.accepted].mean() <= 0.1 < wrong.mean()
    assert decision.accepted.mean() > 0.5
    with pytest.raises(InputError, match="use Certified"):
        Conformal(Auto()).fit(Votes.from_labels(table, kind="spans"), truth)


def test_truth_whose_ends_are_included_is_refused():
    table, truth = simulate(1_000)
    inclusive = [[(start, end + 2, label) for start, end, label in own] for own in truth]
    with pytest.raises(InputError, match="far worse than chance"):
        Auto().fit(Votes.from_labels(table, kind="spans"), inclusive)


@pytest.mark.parametrize(
    ("vote", "cause"),
    [
        ([(3, 1, "X")], "does not end after its start"),
        ([(1, 1, "X")], "does not end after its start"),
        ([(-1, 1, "X")], "out of range"),
        ([(0, 2**40, "X")], "out of range"),
        ([(0, 4, "X")], "a span that ends at 4"),
        ({"spans": [(0, 4, "X")], "length": 3}, "out of range"),
        (["O", "B-X"], "a length of 2"),
        ([(0.5, 1, "X")], "is no span"),
        ([(0, 1, None)], "is no span"),
        ([{"start": 0, "end": 1, "entity_group": "X"}], "no 'label', but has 'entity_group'"),
        ([{"end": 1, "label": "X"}], "is no span"),
        (["O", "PER", "O"], "no BIO tag"),
        (7, "no list of spans"),
        ("[(0, 1", "no list of spans"),
    ],
)
def test_a_bad_vote_is_refused_with_its_item_and_voter(vote, cause):
    good = ["B-X", "O", "O"]
    ids, by_voter = ["first", "second"], {"ann": [good, good], "bob": [good, vote]}
    for make in (
        lambda: Votes.from_labels(by_voter, items=ids, kind="spans"),
        lambda: Votes.from_labels(pd.DataFrame(by_voter, ids), kind="spans"),
        lambda: Votes.from_labels(
            [[good, good], [good, vote]], items=ids, voters=by_voter, kind="spans"
        ),
        lambda: Votes.from_long(["second"] * 2, ["ann", "bob"], [good, vote], kind="spans"),
    ):
        with pytest.raises(InputError, match=cause) as refusal:
            make()
        assert "'second'" in str(refusal.value)
        assert "'bob'" in str(refusal.value)
    votes = Votes.from_labels({"ann": [good, good]}, items=ids, kind="spans")
    with pytest.raises(InputError, match=cause) as refusal:
        votes.with_truth([None, vote])
    assert "'second'" in str(refusal.value)
    assert "he truth" in str(refusal.value)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_hold_spans_that_read_back(library):
    votes = Votes.from_labels([["B-X I-X O"], ["O O O"]], kind="spans")
    frame = Plurality().decide(votes).to_frame(library)
    again = Votes.from_labels({"ann": frame["label"]}, kind="spans")
    assert again.answers().tolist() == [[(0, 2, "X")], []]


def test_votes_pickle_and_corrections_win():
    votes = pickle.loads(pickle.dumps(Votes.from_labels([["B-X O"], ["O O"]], kind="spans")))
    assert isinstance(votes.space, Spans)
    decision = Plurality().decide(votes.with_corrections({1: [(1, 2, "X")]}))
    assert decision.winners.tolist() == [[(0, 1, "X")], [(1, 2, "X")]]
    assert decision.reasons.tolist() == ["", "corrected"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([(2, 1, "PER")], "'bob' on item 39998: .*does not end after"),
        ([[2, 1, "PER"]], "'bob' on item 39998: .*does not end after"),
        (["O"], "item 39998, voter 'bob' has a length of 1"),
    ],
)
def test_a_bad_vote_after_many_equal_ones_is_named(bad, cause):
    good = [["B-PER", "O"]] * 40_000
    with pytest.raises(InputError, match=cause):
        Votes.from_labels({"ann": good, "bob": [*good[2:], bad, bad]}, kind="spans")
