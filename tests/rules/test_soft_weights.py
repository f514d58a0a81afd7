import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import metrics as peer

from votary import InputError, Soft, Votes, load_rule


def brier(truth, support, sample_weight=None):
    errors = (support - np.eye(support.shape[1])[truth]) ** 2
    return np.average(errors.sum(axis=1), weights=sample_weight)


LOSSES = {
    "log_loss": lambda y, p, w: np.average(-np.log(p[np.arange(len(y)), y]), weights=w),
    "accuracy": lambda y, p, w: -peer.accuracy_score(y, p.argmax(1), sample_weight=w),
    "balanced_accuracy": lambda y, p, w: (
        -peer.balanced_accuracy_score(y, p.argmax(1), sample_weight=w)
    ),
    "f1": lambda y, p, w: -peer.f1_score(y, p.argmax(1), average="macro", sample_weight=w),
    "roc_auc": lambda y, p, w: -peer.roc_auc_score(y, p, multi_class="ovr", sample_weight=w),
    brier: brier,
}


@pytest.fixture(params=["complete", "missing and weighted"])
def data(request, panel):
    """Votes, truth codes and sample weights."""
    votes, truth = panel.votes("probabilities"), np.searchsorted(panel.classes, panel.truth)
    rows = votes.present().all(axis=1) if request.param == "complete" else ~votes.silent()
    weight = np.ones(400) if request.param == "complete" else 1.0 + np.arange(400) % 3
    return Votes.from_probabilities(panel.table[rows]), truth[rows], weight[rows]


def test_log_loss_weights_reach_the_minimum(data):
    votes, truth, weight = data

    def loss(weights):
        return LOSSES["log_loss"](truth, Soft(weights).support(votes), weight)

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(loss, np.full(5, 0.2), bounds=[(1e-9, 1)] * 5, constraints=whole, tol=1e-12)
    weights = Soft("log_loss").fit(votes, truth, weight).weights_
    assert loss(weights) < best.fun + 1e-8
    np.testing.assert_allclose(weights, best.x, atol=1e-3)


def test_log_loss_weights_split_evenly_between_copies(panel):
    table = np.nan_to_num(panel.table, nan=1 / 3)
    once, twice = (
        Soft("log_loss").fit(Votes.from_probabilities(t, classes=panel.classes), panel.truth)
        for t in (table, table[:, [0, 1, 2, 3, 4, 0]])
    )
    np.testing.assert_allclose(twice.weights_[[0, 5]], once.weights_[0] / 2, atol=1e-5)


@pytest.mark.parametrize("metric", LOSSES)
def test_greedy_selection_equals_the_plain_search(data, metric):
    votes, truth, weight = data

    def losses(picks):
        support = Soft(picks).support(votes)
        return [round(LOSSES[name](truth, support, weight), 11) for name in (metric, "log_loss")]

    path = [np.zeros(5)]
    for _ in range(7):
        path.append(min(path[-1] + np.eye(5), key=losses))
    best = min(path[1:], key=losses)
    rule = Soft("greedy", rounds=7, metric=metric).fit(votes, truth, weight)
    np.testing.assert_allclose(rule.weights_, best / best.sum())


def test_greedy_ties_go_by_name_not_by_column():
    table = {"b": [0, 1, 1, 0], "a": [1, 0, 1, 0]}
    for names in ("ab", "ba"):
        votes = Votes.from_labels({name: table[name] for name in names})
        rule = Soft("greedy", rounds=1, metric="accuracy").fit(votes, [1, 1, 1, 0])
        assert rule.voters_[rule.weights_.argmax()] == "a"


@pytest.mark.parametrize("weights", ["log_loss", "greedy"])
def test_a_voter_with_no_votes_gets_no_weight(weights, panel):
    votes = panel.votes("probabilities")
    more = Soft(weights).fit(votes.with_voters(["silent", *votes.voters]), panel.truth)
    expected = Soft(weights).fit(votes, panel.truth).weights_
    np.testing.assert_allclose(more.weights_, [0, *expected], atol=1e-5)


def test_a_rule_fitted_for_a_function_is_saved_and_names_its_sample(panel, tmp_path):
    votes = panel.votes("probabilities")
    rule = Soft("greedy", rounds=3, metric=brier).fit(votes, panel.truth)
    rule.save(tmp_path / "rule.json")
    load_rule(tmp_path / "rule.json").save(tmp_path / "again.json")
    loaded = load_rule(tmp_path / "again.json")
    np.testing.assert_array_equal(loaded.support(votes), rule.support(votes))
    assert "20,000" in loaded.explain()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Soft("greedy", rounds=0), "rounds"),
        (Soft("greedy", metric="auc"), "roc_auc"),
        (Soft("log_loss", metric="f1"), "greedy"),
        (Soft("greedy", pool="geometric"), "mean"),
        (Soft("greedy", metric="roc_auc"), "two classes"),
    ],
)
def test_options_that_cannot_work_are_refused(rule, message, panel):
    with pytest.raises(InputError, match=message):
        rule.fit(panel.votes("probabilities"), ["ant"] * 400)
