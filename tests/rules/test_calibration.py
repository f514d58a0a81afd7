import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from votary import InputError, Soft, Votes

METHODS = ["temperature", "sigmoid", "isotonic"]


def honest(n_items, n_classes, seed=0):
    """Logits, and a truth drawn from their softmax."""
    random = np.random.default_rng(seed)
    logits = random.normal(size=(n_items, n_classes))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def at_temperatures(logits, *temperatures):
    return np.stack([softmax(logits * t, axis=1) for t in temperatures], axis=1)


def test_temperatures_undo_what_was_done_to_each_voter():
    logits, truth = honest(20_000, 3)
    votes = Votes.from_probabilities(at_temperatures(logits, 2.5, 1, 0.02))
    rule = Soft(calibration="temperature").fit(votes, truth)
    np.testing.assert_allclose(rule.calibration_, [2.5, 1, 0.02], rtol=0.04)
    np.testing.assert_allclose(rule.support(votes), softmax(logits, axis=1), atol=0.05)


def test_the_sigmoid_is_a_logistic_regression_on_the_log_odds():
    logits, truth = honest(5_000, 2)
    scores = expit(0.4 * (logits[:, 1] - logits[:, 0]) + 1)
    votes = Votes.from_probabilities({"a": np.c_[1 - scores, scores]})
    inputs = logit(scores)[:, None]
    expected = LogisticRegression(C=1e9).fit(inputs, truth).predict_proba(inputs)
    support = Soft(calibration="sigmoid").fit(votes, truth).support(votes)
    np.testing.assert_allclose(support, expected, atol=2e-3)


def test_the_isotonic_curve_is_that_of_scikit_learn_short_of_certainty():
    logits, truth = honest(1_000, 2)
    table = at_temperatures(logits, 3).round(2)
    weight = np.random.default_rng(1).uniform(1, 3, 1_000)
    rule = Soft(calibration="isotonic").fit(Votes.from_probabilities(table), truth, weight)
    new = np.linspace(0, 1, 77)
    peer = IsotonicRegression(out_of_bounds="clip").fit(table[:, 0, 1], truth, weight)
    support = rule.support(Votes.from_probabilities({0: np.c_[1 - new, new]}))
    np.testing.assert_allclose(support[:, 1], peer.predict(new), atol=2e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_voter_of_labels_gets_its_accuracy_as_confidence(method):
    truth = np.arange(2_000) % 2
    votes = Votes.from_labels({"a": np.where(np.arange(2_000) < 400, 1 - truth, truth)})
    confidence = Soft(calibration=method).fit(votes, truth).decide(votes).confidence
    np.testing.assert_allclose(confidence, 0.8, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_labels_and_margins_join_probabilities(method):
    logits, truth = honest(4_000, 3)
    table = {"labels": logits.argmax(axis=1), "margins": logits / 20}
    table["probabilities"] = softmax(3 * logits, axis=1)
    votes = Votes.from_probabilities(table, logits=["margins"])
    rule = Soft("log_loss", calibration=method).fit(votes[:2_000], truth[:2_000])
    ideal = log_loss(truth[2_000:], softmax(logits[2_000:], axis=1))
    assert log_loss(truth[2_000:], rule.support(votes[2_000:])) < ideal + 0.02


@pytest.mark.parametrize("method", METHODS)
def test_a_class_with_no_truth_can_still_win_and_nothing_is_certain(method):
    labels = np.arange(30) % 3
    votes = Votes.from_probabilities({"a": 0.1 + 0.7 * np.eye(3)[labels]})
    rule = Soft(calibration=method).fit(votes, np.where(labels < 2, labels, None))
    assert rule.decide(votes).winners.tolist() == labels.tolist()
    assert rule.support(votes).min() > 0


@pytest.mark.parametrize("method", METHODS)
def test_weights_count_as_repeats_and_a_missing_vote_adds_nothing(method, panel):
    votes, repeats = panel.votes("probabilities"), np.arange(400) % 4
    rows = np.repeat(np.arange(400), repeats)
    weighted = Soft(calibration=method).fit(votes, panel.truth, repeats)
    repeated = Soft(calibration=method).fit(votes[rows], panel.truth[rows])
    np.testing.assert_allclose(weighted.support(votes), repeated.support(votes), atol=1e-6)
    more = votes.with_voters([*votes.voters, "silent"])
    with_silent = Soft(calibration=method).fit(more, panel.truth, repeats)
    np.testing.assert_allclose(with_silent.support(more), weighted.support(votes), atol=1e-6)


def test_an_unknown_calibration_is_refused(panel):
    with pytest.raises(InputError, match="sigmoid"):
        Soft(calibration="platt").fit(panel.votes("probabilities"), panel.truth)
