"""How good a set of answers is: the metrics that rules learn for and comparisons report.

`truth` and `winners` are positions in the classes, and `support` is items x classes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, check_choice, quote
from votary.numerics.leaders import find_leaders

# Log loss counts a lower probability as this one, so that one sure mistake costs 13.8 at most.
LOG_LOSS_FLOOR = 1e-6


class ClassCounts(NamedTuple):
    """The weight of items per class, on the last axis. Counts of blocks add up."""

    right: Array
    chosen: Array
    actual: Array


def count_by_class(truth: Array, winners: Array, weight: Array, n_classes: int) -> ClassCounts:
    return ClassCounts(
        np.bincount(truth, weight * (winners == truth), n_classes),
        np.bincount(winners, weight, n_classes),
        np.bincount(truth, weight, n_classes),
    )


def accuracy(counts: ClassCounts) -> Array:
    """The share of items that are right."""
    return _ratio(counts.right.sum(axis=-1), counts.actual.sum(axis=-1))


def balanced_accuracy(counts: ClassCounts) -> Array:
    """The mean recall of the classes that occur in the truth."""
    return _ratio(_ratio(counts.right, counts.actual).sum(axis=-1), (counts.actual > 0).sum(-1))


def f1(counts: ClassCounts) -> Array:
    """F1 of the second of two classes. With more, the mean F1 of those that occur or are chosen."""
    sizes = counts.chosen + counts.actual
    per_class = _ratio(2 * counts.right, sizes)
    if per_class.shape[-1] == 2:
        return per_class[..., 1]
    return _ratio(per_class.sum(axis=-1), (sizes > 0).sum(axis=-1))


def log_loss(truth: Array, support: Array, weight: Array) -> float:
    """The mean of -log(support of the true class)."""
    of_truth = np.maximum(support[np.arange(len(truth)), truth], LOG_LOSS_FLOOR, dtype=float)
    return float(-weight @ np.log(of_truth) / weight.sum())


def roc_auc(truth: Array, support: Array, weight: Array) -> float:
    """The area under the ROC curve: with more than two classes, the mean of each against the rest.

    It is NaN where the truth has a single class.
    """
    found = np.flatnonzero(np.bincount(truth, weight))
    if len(found) < 2:
        return math.nan
    labels = found[1:] if support.shape[1] == 2 else found
    return float(np.mean([_area(truth == label, support[:, label], weight) for label in labels]))


@dataclass(frozen=True)
class Metric:
    """A way to score answers. It reads either the winners' counts or the support."""

    name: str
    higher_is_better: bool = True
    of_counts: Callable[[ClassCounts], Array] | None = None
    of_support: Callable[[Array, Array, Array], float] | None = None

    @property
    def sign(self) -> int:
        """Times a score, this gives a number that is better when higher."""
        return 1 if self.higher_is_better else -1

    def score(
        self,
        truth: Array,
        support: Array,
        sample_weight: Array | None = None,
        winners: Array | None = None,
    ) -> float:
        """The metric's value. The `winners` are the classes with most support, unless given.

        >>> METRICS["accuracy"].score(np.array([0, 1]), np.array([[0.9, 0.1], [0.6, 0.4]]))
        0.5
        """
        weight = np.ones(len(truth)) if sample_weight is None else sample_weight
        if self.of_support is not None:
            return self.of_support(truth, support, weight)
        assert self.of_counts is not None
        winners = find_leaders(support).first if winners is None else winners
        return float(self.of_counts(count_by_class(truth, winners, weight, support.shape[1])))


METRICS = {
    "log_loss": Metric("log loss", higher_is_better=False, of_support=log_loss),
    "accuracy": Metric("accuracy", of_counts=accuracy),
    "balanced_accuracy": Metric("balanced accuracy", of_counts=balanced_accuracy),
    "f1": Metric("F1", of_counts=f1),
    "roc_auc": Metric("ROC AUC", of_support=roc_auc),
}


def check_metric(metric: Any) -> None:
    """Refuse what is neither the name of a metric nor a function."""
    if not callable(metric):
        check_choice("metric", metric, METRICS)


def as_metric(metric: Any, truth: Array, n_classes: int) -> Metric:
    """The metric of this name, or a user's `metric(truth, support)`.

    A function may be a score or a loss: it is tried on right and on wrong answers for this
    `truth`, to see which. It is also passed `sample_weight=` if the items' weights differ.
    """
    check_metric(metric)
    if not callable(metric):
        return METRICS[metric]
    name = getattr(metric, "__name__", type(metric).__name__)
    function = partial(_call, metric, name)
    answers = 0.9 * np.eye(n_classes) + 0.1 / n_classes
    right, wrong = (
        function(truth, answers[labels], np.ones(len(truth)))
        for labels in (truth, (truth + 1) % n_classes)
    )
    return Metric(name, higher_is_better=right >= wrong, of_support=function)


def _call(metric: Any, name: str, truth: Array, support: Array, weight: Array) -> float:
    options = {"sample_weight": weight} if np.ptp(weight) else {}
    try:
        value = float(metric(truth, support, **options))
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"The metric {quote(name)} failed: {error}. It must return one number from the true "
            "classes as positions, the support (items x classes) and, for weighted items, "
            "sample_weight=. Wrap a metric of labels: lambda y, p: metric(y, p.argmax(axis=1))."
        ) from error
    if math.isnan(value):
        raise InputError(f"The metric {quote(name)} returned NaN. It must return a number.")
    return value


def _area(positive: Array, scores: Array, weight: Array) -> float:
    """The chance that a positive item outscores a negative one, with ties counting half."""
    order = np.argsort(scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    positives = np.add.reduceat((weight * positive)[order], starts)
    negatives = np.add.reduceat((weight * ~positive)[order], starts)
    outscored = np.cumsum(negatives) - negatives / 2
    return float(positives @ outscored / (positives.sum() * negatives.sum()))


def _ratio(part: Array, whole: Array) -> Array:
    """part / whole, or 0 where the whole is 0."""
    ratio: Array = part / np.where(whole > 0, whole, np.inf)
    return ratio
