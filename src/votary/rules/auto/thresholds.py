"""Decision thresholds for F1 and balanced accuracy, which the most probable class does not serve.

The winner is the class with the highest `scale * (support - offset)`. For calibrated support,
the best rule for either metric has this form, and its numbers follow from the class counts.
That is steadier than a search for the cut that happens to score best on the labelled items.
"""

from typing import Any

import numpy as np

from votary.arrays import Array
from votary.errors import quote
from votary.numerics.leaders import find_leaders
from votary.numerics.metrics import METRICS, ClassCounts, f1
from votary.rules.decision import Outcome

THRESHOLD_METRICS = ("f1", "balanced_accuracy")

_F1_ROUNDS = 20


def learn_thresholds(metric: str, support: Array, truth: Array, weight: Array) -> Array:
    """2 x classes: each class's scale and offset, for one of the `THRESHOLD_METRICS`.

    `truth` holds codes. Where it is -1, the item's support stands in for it.

    >>> support = np.array([[0.9, 0.1]] * 3 + [[0.6, 0.4]])
    >>> thresholds = learn_thresholds("f1", support, np.array([0, 0, 0, 1]), np.ones(4))
    >>> decide_by_thresholds(support, thresholds).winner.tolist()
    [0, 0, 0, 1]
    """
    n_classes = support.shape[1]
    known = np.where(truth[:, None] < 0, support, np.arange(n_classes) == truth[:, None])
    # Nothing is known of a class with less than one item, so it must not pass for a rare one.
    occurs = (weight > 0) @ known >= 1
    if occurs.sum() < 2:
        return np.array([np.ones(n_classes), np.zeros(n_classes)])
    if metric == "balanced_accuracy":
        # Class sizes from a few labels are noisy, and those from the support may be biased.
        sizes = weight @ (known + support) / 2
        return np.array([_inverse(sizes, occurs), np.zeros(n_classes)])
    return _for_f1(support, known * weight[:, None], weight, occurs)


def apply_thresholds(support: Array, thresholds: Array) -> Array:
    """Items x classes: scores, not negative, whose highest marks the winner."""
    scale, offset = thresholds
    scores: Array = scale * (support - offset) + (scale * offset).max()
    return scores


def decide_by_thresholds(support: Array, thresholds: Array) -> Outcome:
    leaders = find_leaders(apply_thresholds(support, thresholds))
    confidence = support[np.arange(len(support)), leaders.first]
    return Outcome.accepting(leaders.first, confidence, leaders.tied)


def describe_thresholds(metric: str, thresholds: Array, classes: Any) -> str:
    """The thresholds, as a sentence."""
    scale, offset = thresholds
    goal = f"For {METRICS[metric].name},"
    if len(classes) == 2:
        cut = (scale[0] * (1 - offset[0]) + scale[1] * offset[1]) / scale.sum()
        return f"{goal} {quote(classes[1])} wins where its support is above {cut:.3g}."
    if scale.max() < 1.05 * scale.min():
        return f"{goal} each class has a threshold, and all are weighed about alike."
    return (
        f"{goal} rarer classes win on less support: that of {quote(classes[scale.argmax()])} "
        f"counts {scale.max() / scale.min():.3g} times that of {quote(classes[scale.argmin()])}."
    )


def _for_f1(support: Array, expected: Array, weight: Array, occurs: Array) -> Array:
    """The fixed point of: choosing a class adds (2 * support - its F1) / (chosen + actual)."""
    n_classes, actual = support.shape[1], expected.sum(axis=0)
    best = thresholds = np.array([np.ones(n_classes), np.zeros(n_classes)])
    best_score = -1.0
    for _ in range(_F1_ROUNDS):
        winners = apply_thresholds(support, thresholds).argmax(axis=1)
        right = np.bincount(winners, expected[np.arange(len(winners)), winners], n_classes)
        counts = ClassCounts(right, np.bincount(winners, weight, n_classes), actual)
        if (score := float(f1(counts))) >= best_score:
            best, best_score = thresholds, score
        sizes = counts.chosen + actual
        scale = np.array([0.0, 1.0]) if n_classes == 2 else _inverse(sizes, occurs)
        # Choosing a class always would earn it this much, so its cut never needs to be lower.
        half_f1 = np.maximum(right / np.where(occurs, sizes, 1), actual / (actual + actual.sum()))
        thresholds = np.array([scale, np.where(occurs, half_f1, 0.5)])
    return best


def _inverse(sizes: Array, occurs: Array) -> Array:
    """1 / size, as a multiple of the largest class's."""
    inverse: Array = sizes.max() / np.where(occurs, sizes, sizes.max())
    return inverse
