"""The rules for numbers as graphs, from items x voters of predictions to items x 1 of estimates."""

from functools import singledispatch

import numpy as np

from votary.arrays import Array
from votary.estimator.export.formulas import cannot_export
from votary.estimator.export.graph import Tensor
from votary.models.location import SETTINGS
from votary.numerics.quantiles import LEVEL_TOLERANCE
from votary.rules import Auto, Mean, Median, Rule
from votary.rules.auto_models.on_numbers import RobustStack


@singledispatch
def estimate(rule: Rule, votes: Tensor) -> Tensor:
    raise cannot_export(rule, "this rule")


@estimate.register
def _(rule: Mean, votes: Tensor) -> Tensor:
    return votes @ rule.weights_[:, None]


@estimate.register
def _(rule: Median, votes: Tensor) -> Tensor:
    return _median(votes, rule.vote_weights())


@estimate.register
def _(rule: Auto, votes: Tensor) -> Tensor:
    return estimate(rule.model_, votes)


@estimate.register
def _(rule: RobustStack, votes: Tensor) -> Tensor:
    """`Location.predict`, step by step."""
    model, equal = rule.model_, np.ones(len(rule.voters_))
    value = votes - model.bias
    low, high = _median_bounds(value, equal)
    anchor = low.at_least(model.centre).at_most(high)
    distance = (value - anchor).op("Abs")
    deviation = _median(distance, equal).at_most((anchor - model.centre).op("Abs") + model.scale)
    kept = (deviation + model.usual >= distance / SETTINGS.absurd).doubles()

    weight = kept * (model.influence * model.precision)
    median = _median(value, weight / np.sqrt(model.precision))
    gap = (value - median) * kept
    soft = (deviation * SETTINGS.absurd).at_most(model.soft).at_least(1e-100)
    step = _mean(gap, weight / ((gap / soft) * (gap / soft) + 1))
    is_apart = (gap.op("Abs") >= model.rounding).doubles()
    matches = (kept - is_apart).reduce("Sum", 1, keep=True) - 1
    step *= (matches / (-SETTINGS.matching * max(len(equal) - 1, 1)) + 1).at_least(0).at_most(1)

    consensus = median + step
    by_line = (consensus - model.centre) * model.slope + model.intercept
    by_voters = _mean((gap - step) * model.slopes + model.shifts, kept)
    corrected = consensus + by_line + by_voters
    keeps_sign = ((votes * model.sign).reduce("Min", 1, keep=True) >= 0).doubles()
    return corrected - (corrected * model.sign).at_most(0) * model.sign * keeps_sign


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights.normalise()).reduce("Sum", 1, keep=True)


def _median(values: Tensor, weights: Tensor | Array) -> Tensor:
    low, high = _median_bounds(values, weights)
    return low / 2 + high / 2


def _median_bounds(values: Tensor, weights: Tensor | Array) -> tuple[Tensor, Tensor]:
    ordered, order = values.sort()
    shares = (values * 0 + weights).normalise().op("GatherElements", order, axis=1)
    below = shares.op("CumSum", np.int64(1))
    low, high = (
        (below >= 0.5 + side * LEVEL_TOLERANCE).doubles().op("ArgMax", axis=1) for side in (-1, 1)
    )
    return ordered.op("GatherElements", low, axis=1), ordered.op("GatherElements", high, axis=1)
