"""Robust ridge regression that sets its own penalties, by the evidence (MacKay 1992)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.numerics.quantiles import quantile

_ROUNDS = 20
# The guesses count as this many coefficients that the data have fixed, or residuals.
_GUESS_WEIGHT = 2.0


class RidgeFit(NamedTuple):
    coefficients: list[Array]  # of each group
    held_out: Array  # each row's residual, had the fit been made without it


def fit_ridge(
    groups: Sequence[Array],
    guesses: Sequence[float],
    target: Array,
    weight: Array,
    likely_error: Array,
    bend: float = np.inf,
) -> RidgeFit:
    """Coefficients with a normal prior around 0, whose variance is learned for each group.

    Parameters
    ----------
    groups : arrays of shape (n_rows, n_columns)
        The columns of the design.
    guesses : floats
        How large each group's coefficients are likely to be.
    target, weight : arrays of shape (n_rows,)
        A row with the weight 2 counts as two rows.
    likely_error : array of shape (n_rows,)
        A guess at the size of each residual. A row is trusted in inverse proportion to it.
    bend : float
        The loss is squared for residuals well below this many times their median size, and
        absolute above it.
    """
    sizes = [columns.shape[1] for columns in groups]
    group, scale = np.repeat(np.arange(len(sizes)), sizes), np.repeat(guesses, sizes)
    unit = quantile(likely_error, weight)  # in which squares neither overflow nor vanish
    design, n_rows = np.hstack(groups) * (scale / unit), weight.sum()
    target, likely_error = target / unit, likely_error / unit
    variance, residual = np.ones(len(sizes)), target
    freedom: Array = np.zeros(len(sizes))
    # An exact fit would leave no penalty, and nothing to choose between copies of a column.
    least = 1e-12 * (weight / likely_error) @ design**2 + 1e-100
    for _ in range(_ROUNDS):
        size = np.abs(residual)
        usual = max(quantile(size, weight), np.average(size, weights=weight) / 100) or 1
        trust = 1 / (likely_error * np.hypot(1, size / usual / bend))
        squares = (weight * trust) @ (residual**2 + _GUESS_WEIGHT / n_rows * likely_error**2)
        noise = squares / (max(n_rows - freedom.sum(), 0) + _GUESS_WEIGHT)
        penalty, weighted = noise / variance[group] + least, design.T * (weight * trust)
        covariance = _invert(weighted @ design + np.diag(penalty))
        coefficients = covariance @ (weighted @ target)
        residual = target - design @ coefficients
        freedom = np.bincount(group, 1 - penalty * covariance.diagonal())
        variance = (np.bincount(group, coefficients**2) + _GUESS_WEIGHT) / (freedom + _GUESS_WEIGHT)
    leverage = np.vecdot(design @ covariance, design) * trust * np.minimum(weight, 1)
    by_group = np.split(coefficients * scale, np.cumsum(sizes)[:-1])
    return RidgeFit(by_group, unit * residual / np.maximum(1 - leverage, 1e-9))


def _invert(matrix: Array) -> Array:
    """Scaled to a unit diagonal first, since the columns may differ by many powers of ten."""
    scale = np.outer(*[np.sqrt(matrix.diagonal())] * 2)
    inverse: Array = np.linalg.inv(matrix / scale) / scale
    return inverse
