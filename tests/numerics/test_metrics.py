import numpy as np
import pytest
from sklearn import metrics as peer

from votary import InputError
from votary.numerics.metrics import METRICS, as_metric


def peer_score(name, truth, support, weight):
    winners, two = support.argmax(axis=1), support.shape[1] == 2
    if name == "log_loss":
        return peer.log_loss(truth, support, sample_weight=weight)
    if name == "roc_auc":
        scores = support[:, 1] if two else support
        return peer.roc_auc_score(truth, scores, sample_weight=weight, multi_class="ovr")
    options = {"average": "binary" if two else "macro"} if name == "f1" else {}
    return getattr(peer, f"{name}_score")(truth, winners, sample_weight=weight, **options)


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_agree_with_scikit_learn(name, n_classes, weighted):
    random = np.random.default_rng(0)
    truth = random.integers(n_classes, size=200)
    counts = random.integers(1, 4, (200, n_classes)) + np.eye(n_classes)[truth]  # many ties
    support = counts / counts.sum(axis=1, keepdims=True)
    weight = random.random(200) if weighted else None
    expected = peer_score(name, truth, support, weight)
    assert METRICS[name].score(truth, support, weight) == pytest.approx(expected)


def test_given_winners_replace_the_most_supported_class():
    truth, support = np.array([0, 1]), np.array([[0.9, 0.1], [0.6, 0.4]])
    assert METRICS["f1"].score(truth, support) == 0
    assert METRICS["f1"].score(truth, support, winners=truth) == 1


def test_classes_without_truth_are_left_out_of_means():
    truth, support = np.array([0, 0, 1]), np.eye(4)[[0, 1, 1]]
    assert METRICS["balanced_accuracy"].score(truth, support) == pytest.approx(0.75)
    assert METRICS["f1"].score(truth, support) == pytest.approx(2 / 3)
    assert METRICS["roc_auc"].score(truth, support) == pytest.approx(0.75)
    assert np.isnan(METRICS["roc_auc"].score(truth[:2], support[:2]))


def test_a_sure_mistake_has_a_finite_log_loss():
    assert METRICS["log_loss"].score(np.array([1]), np.eye(2)[:1]) == pytest.approx(np.log(1e6))


def test_a_function_is_recognised_as_a_score_or_a_loss():
    truth = np.array([0, 1, 2, 1])
    assert not as_metric(peer.log_loss, truth, 3).higher_is_better
    assert as_metric(lambda y, p: (p.argmax(axis=1) == y).mean(), truth, 3).higher_is_better


@pytest.mark.parametrize(
    ("metric", "message"),
    [("auc", "roc_auc"), (peer.accuracy_score, "argmax"), (lambda y, p: np.nan, "NaN")],
)
def test_unusable_metrics_are_refused_with_the_remedy(metric, message):
    with pytest.raises(InputError, match=message):
        as_metric(metric, np.array([0, 1, 2]), 3)


def test_a_function_that_ignores_sample_weights_is_refused():
    truth = np.array([0, 1])
    metric = as_metric(lambda y, p: p[0, 0], truth, 2)
    with pytest.raises(InputError, match="sample_weight"):
        metric.score(truth, np.eye(2), np.array([1.0, 2.0]))
