import runpy
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from votary import Auto, Certified, InputError, Plurality, Votes, load_rule, read_votes
from votary.models.ballots import Candidates
from votary.models.open_answers import Logit, fit_rasch


def simulate(accuracies, n_items=600, seed=0):
    """Items x voters of numbers, and the truth."""
    random = np.random.default_rng(seed)
    truth = random.integers(1_000, 9_000, n_items)
    wrong = random.random((n_items, len(accuracies))) > accuracies
    return truth[:, None] + wrong * random.choice(np.r_[-10:0, 1:11], wrong.shape), truth


def as_votes(table, voters=None):
    """Columns with the same name in `voters` are samples of one voter."""
    item, column = np.indices(table.shape).reshape(2, -1)
    voter = column if voters is None else np.array(voters)[column]
    return Votes.from_long(item, voter, table.ravel(), kind="open")


def test_the_logit_is_the_documented_formula():
    votes = Votes.from_long([0] * 5, list("aaaab"), ["7", "7", "7", "8", "8"], kind="open")
    model = Logit(np.array([4.0, 1.0]), np.array([2.0, 1.0, -1.0]))
    odds = np.array([3**2 * np.exp(3 / 5 - 1), 2**2 * np.exp(2 / 5 - 1)])
    of_candidates, of_none = model.predict(Candidates.of(votes))
    assert of_candidates == pytest.approx(odds / (1 + odds.sum()))
    assert of_none == pytest.approx([1 / (1 + odds.sum())])


def test_parameters_are_recovered_from_the_model_s_own_draws():
    random, abilities = np.random.default_rng(0), np.array([-1, -0.5, 0, 0.5, 1, 2])
    table = np.zeros((3_000, len(abilities)), dtype=int)
    for row, ease in zip(table, random.normal(0, 1, len(table)), strict=True):
        wrong = []
        for voter in np.flatnonzero(random.logistic(size=len(row)) > abilities + ease):
            seat = int(random.uniform(0, len(wrong) + 20))
            wrong.append(wrong[seat] if seat < len(wrong) else voter + 1)
            row[voter] = wrong[-1]
    found = fit_rasch(Candidates.of(as_votes(table)), np.ones(len(table)), np.ones(6))
    assert found.abilities == pytest.approx(abilities, abs=0.2)
    assert found[1:] == pytest.approx((1, 20), rel=0.2)


def test_without_truth_it_finds_the_able_voter():
    table, truth = simulate([0.9, 0.4, 0.3, 0.3, 0.2])
    votes = as_votes(table)
    rule = Auto().fit(votes)
    assert rule.weights_.argmax() == 0
    assert np.mean(rule.decide(votes).winners == truth) > 0.88
    assert np.mean(Plurality().decide(votes).winners == truth) < 0.8


@pytest.mark.parametrize("accuracies", [(0.6, 0.75, 0.9), np.linspace(0.5, 0.9, 5)])
def test_two_independent_voters_that_agree_outvote_the_ablest(accuracies):
    table, truth = simulate(accuracies, 2_000)
    votes = as_votes(table)
    auto, plain = (rule.decide(votes).winners == truth for rule in (Auto().fit(votes), Plurality()))
    assert auto.mean() > max(*accuracies, plain.mean())


def test_repeating_a_voter_s_samples_changes_nothing():
    table, truth = simulate([0.7, 0.7, 0.4])
    once, often = as_votes(table), as_votes(table[:, [0, 1] + [2] * 80], [0, 1] + [2] * 80)
    first, second = (Auto().fit(votes, truth).decide(votes) for votes in (once, often))
    assert second.confidence == pytest.approx(first.confidence, abs=1e-5)


@pytest.mark.parametrize("noise", [0, 0.03])
def test_copies_of_a_weak_voter_do_not_take_over(noise):
    table, truth = simulate([0.7, 0.7, 0.7, 0.4])
    copies = table[:, [3] * 4] + (np.random.default_rng(1).random((600, 4)) < noise) * [1, 2, 3, 4]
    alone, among = (
        np.mean(Auto().fit(votes).decide(votes).winners == truth)
        for votes in (as_votes(table), as_votes(np.c_[table, copies]))
    )
    assert among > alone - 0.02 > 0.8


def test_truth_overrules_a_mistake_that_most_voters_share():
    table, truth = simulate([0.9, 0.3, 0.8, 0.8, 0.8, 0.8])
    bloc = table[:, [1]] + table[:, 2:] - truth[:, None]
    votes = as_votes(np.c_[table[:, 0], bloc])
    assert np.mean(Auto().fit(votes).decide(votes).winners == truth) < 0.5
    assert (
        np.mean(Auto().fit(votes, dict(enumerate(truth[:50]))).decide(votes).winners == truth)
        > 0.85
    )


@pytest.mark.parametrize("accuracy", [0.4, 0.95])
def test_one_sampled_voter_gives_its_plurality_with_an_honest_confidence(accuracy):
    belief, truth = simulate([accuracy])
    slips, centre = simulate([0.7] * 10, seed=1)
    votes = as_votes(belief + slips - centre[:, None], ["model"] * 10)
    decision = Auto().fit(votes, dict(enumerate(truth[:200]))).decide(votes)
    assert decision.winners.tolist() == Plurality().decide(votes).winners.tolist()
    assert decision.confidence.mean() == pytest.approx(np.mean(decision.winners == truth), abs=0.05)


def test_none_of_these_keeps_some_support_even_against_unanimity():
    votes = as_votes(simulate([1.0] * 5)[0])
    support = Auto().fit(votes).support(votes)
    assert support.shape == (600, 2)
    assert (support > 0).all()


def test_spelling_changes_nothing():
    table, truth = simulate([0.8, 0.6, 0.5])
    styles = "${:,}", "{}.0", r"\boxed{{{}}}"
    typed = {v: list(map(style.format, table[:, v])) for v, style in enumerate(styles)}
    plain, styled = (Votes.from_labels(t, kind="open") for t in (table, pd.DataFrame(typed)))
    first, second = (Auto().fit(votes, truth).decide(votes) for votes in (plain, styled))
    assert second.confidence.tolist() == first.confidence.tolist()
    assert all(winner in row for winner, *row in zip(second.winners, *typed.values(), strict=True))


def test_a_saved_rule_holds_no_answers_and_decides_new_ones(tmp_path):
    table, truth = simulate([0.95, 0.3, 0.3])
    named = np.char.add("secret ", np.c_[table, truth].astype(str))
    Auto().fit(as_votes(named[:, :3]), named[:, 3]).save(path := tmp_path / "rule.json")
    assert "secret" not in path.read_text()
    new = Votes.from_labels([["Paris", "Lyon", "Nice"], [None, "Rome", "rome."]], kind="open")
    assert load_rule(path).decide(new).winners.tolist() == ["Paris", "Rome"]


def test_certified_keeps_its_error_on_new_questions():
    (table, truth), (new, new_truth) = (simulate([0.7, 0.6, 0.5], 2_000, seed) for seed in (0, 1))
    decision = Certified(Auto(), 0.05).fit(as_votes(table), truth).decide(as_votes(new))
    assert decision.accepted.mean() > 0.5
    assert np.mean((decision.winners != new_truth)[decision.accepted]) <= 0.05


def test_one_item_with_many_answers_does_not_widen_the_others():
    items = np.r_[np.zeros(20_000, dtype=int), np.arange(20_000)]
    votes = Votes.from_long(items, items * 0, np.arange(40_000), kind="open")
    Auto().fit(votes[:5])  # imports what it needs
    tracemalloc.start()
    Auto().fit(votes).decide(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # a table of items x answers would take 3.2 GB


@pytest.mark.parametrize("rule", [Auto("f1"), Auto(positive="7"), Auto(len)])
def test_an_aim_that_needs_classes_is_refused(rule):
    with pytest.raises(InputError, match="open answers"):
        rule.fit(as_votes(simulate([0.8, 0.8], 20)[0]))


def test_the_example():
    accuracy = runpy.run_path(Path(__file__).parents[2] / "examples/open_answers.py")["accuracy"]
    assert accuracy["Auto"] > accuracy["Plurality"] + 0.2


def test_a_rule_keeps_to_the_normalizer_that_it_was_fitted_with(tmp_path):
    table = {"ann": ["007"], "bob": ["7"], "cyd": ["8"]}
    rule = Plurality().fit(Votes.from_labels(table, kind="open", normalize="none"))
    with pytest.raises(InputError, match="fitted with normalize='none'"):
        rule.decide(Votes.from_labels(table, kind="open"))
    (path := tmp_path / "votes.csv").write_text("id,ann,bob,cyd\nq1,007,7,8\n")
    assert rule.decide(read_votes(path, rule=rule)).reasons.tolist() == ["tie"]
    with pytest.raises(InputError, match="fitted with normalize='none'"):
        read_votes(path, rule=rule, normalize="text")


def test_an_answer_is_the_same_in_single_precision():
    frame = pd.DataFrame({"ann": np.float32([0.7]), "bob": [0.7], "cyd": [0.3]})
    decision = Plurality().decide(Votes.from_labels(frame, kind="open"))
    assert (decision.winners[0], decision.confidence[0]) == (0.7, pytest.approx(2 / 3))
