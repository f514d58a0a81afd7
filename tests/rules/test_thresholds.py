import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, f1_score, precision_recall_curve

from votary.rules.auto.thresholds import (
    THRESHOLD_METRICS,
    decide_by_thresholds,
    describe_thresholds,
    learn_thresholds,
)


def calibrated(shares, n_items=20_000, skill=1.0):
    random = np.random.default_rng(0)
    truth = random.choice(len(shares), n_items, p=shares)
    noise = random.normal(size=(n_items, len(shares)))
    logits = skill * (skill * np.eye(len(shares))[truth] + noise)
    return softmax(logits + np.log(shares), axis=1), truth


def winners(metric, support, truth):
    thresholds = learn_thresholds(metric, support, truth, np.ones(len(truth)))
    return decide_by_thresholds(support, thresholds).winner


@pytest.mark.parametrize("skill", [0.4, 1.0, 2.0])
@pytest.mark.parametrize("labelled", [True, False])
def test_f1_of_two_classes_is_near_that_of_the_best_cut(skill, labelled):
    support, truth = calibrated([0.95, 0.05], skill=skill)
    precision, recall, _ = precision_recall_curve(truth, support[:, 1])
    best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
    given = truth if labelled else np.full(len(truth), -1)
    assert f1_score(truth, winners("f1", support, given)) > best - 0.01


def test_mean_f1_beats_the_most_probable_class():
    support, truth = calibrated([0.85, 0.1, 0.05])
    chosen = support.argmax(axis=1), winners("f1", support, truth)
    plain, ours = (f1_score(truth, labels, average="macro") for labels in chosen)
    assert ours > plain + 0.05


def test_balanced_accuracy_divides_by_the_class_shares():
    support, truth = calibrated(shares := [0.85, 0.1, 0.05])
    ideal = balanced_accuracy_score(truth, (support / shares).argmax(axis=1))
    ours = balanced_accuracy_score(truth, winners("balanced_accuracy", support, truth))
    assert ours == pytest.approx(ideal, abs=0.005)


def test_the_cut_is_stated_and_confidence_stays_the_support():
    truth = np.array([0, 0, 0, 1])
    thresholds = learn_thresholds("balanced_accuracy", np.eye(2)[truth], truth, np.ones(4))
    outcome = decide_by_thresholds(np.array([[0.7, 0.3], [0.8, 0.2]]), thresholds)
    assert (outcome.winner.tolist(), outcome.confidence.tolist()) == ([1, 0], [0.3, 0.8])
    text = describe_thresholds("balanced_accuracy", thresholds, np.array(["ham", "spam"]))
    assert "'spam' wins where its support is above 0.25" in text


@pytest.mark.parametrize("metric", THRESHOLD_METRICS)
def test_a_class_with_no_truth_does_not_pass_for_a_rare_one(metric):
    support, truth = calibrated([0.7, 0.3], n_items=500)
    assert 2 not in winners(metric, np.c_[0.999 * support, np.full(500, 0.001)], truth)
    one_class = winners(metric, support, np.zeros(500, dtype=int))
    assert one_class.tolist() == support.argmax(axis=1).tolist()


@pytest.mark.parametrize("metric", THRESHOLD_METRICS)
def test_weights_count_as_repeats(metric):
    support, truth = calibrated([0.6, 0.3, 0.1], n_items=500)
    rows = np.repeat(np.arange(500), truth + 1)
    np.testing.assert_allclose(
        learn_thresholds(metric, support, truth, truth + 1.0),
        learn_thresholds(metric, support[rows], truth[rows], np.ones(len(rows))),
    )
