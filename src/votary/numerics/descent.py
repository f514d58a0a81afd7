"""Minimisers that converge tightly, so that the order of voters and items leaves no trace."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from votary.arrays import Array

# Applies a statistic, which returns a tuple, to every batch of the data, and adds up the results.
Total: TypeAlias = Callable[[Callable[[Any], tuple[Any, ...]]], tuple[Any, ...]]

_MOST_NEWTON_STEPS = 100
_LONGEST_STEP = 2.0


def minimise(objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
    """The minimum of a smooth function that returns its value and gradient, by L-BFGS."""
    from scipy.optimize import minimize

    options = {"maxiter": 500, "ftol": 1e-13, "gtol": 1e-7}
    best: Array = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    return best


def minimise_each(objective: Callable[[Array], tuple[Array, Array, Array]], start: Array) -> Array:
    """The minima of many small functions at once, by Newton's method with step halving.

    The last axis of `start` holds one function's parameters. `objective` returns the values,
    the gradients and positive definite Hessians.
    """
    best, step = start, np.zeros(start.shape)
    lowest = np.full(start.shape[:-1], np.inf)
    for _ in range(_MOST_NEWTON_STEPS):
        value, gradient, hessian = objective(best + step)
        better = value <= lowest + 1e-12 * np.abs(value)
        best, lowest = best + step * better[..., None], np.where(better, value, lowest)
        newton = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        newton /= np.maximum(np.abs(newton).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)
        step = np.where(better[..., None], newton, step / 2)
        if np.abs(step).max() < 1e-6:
            best = best + step
            break
    return best
