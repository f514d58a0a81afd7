"""Minimisers that converge tightly, so that the order of voters and items leaves no trace."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from votary.arrays import Array

# Applies a statistic, which returns a tuple, to every batch of the data, and adds up the results.
Total: TypeAlias = Callable[[Callable[[Any], tuple[Any, ...]]], tuple[Any, ...]]

_MOST_MOVES = 500
_REMEMBERED_MOVES = 15
# L-BFGS stops when a step would gain less than this share of the value.
_TOLERANCE = 1e-14

_MOST_NEWTON_STEPS = 100
_LONGEST_STEP = 2.0


class _Move(NamedTuple):
    step: Array
    change: Array  # of the gradient
    curvature: float


def minimise(objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
    """The minimum of a smooth function that returns its value and gradient, by L-BFGS.

    SciPy's version runs on a second copy of BLAS, whose threads fight NumPy's for the cores.
    On two cores that made fits more than ten times slower.
    """
    point, (value, gradient) = start, objective(start)
    history: deque[_Move] = deque(maxlen=_REMEMBERED_MOVES)
    for _ in range(_MOST_MOVES):
        step = _quasi_newton_step(gradient, history)
        while (gain := -gradient @ step) > _TOLERANCE * max(abs(value), 1):
            new_value, new_gradient = objective(point + step)
            if new_value <= value - 1e-4 * gain:
                break
            step /= 3
        else:
            break
        change = new_gradient - gradient
        if (curvature := step @ change) > 0:
            history.append(_Move(step, change, curvature))
        else:
            history.clear()
        point, value, gradient = point + step, new_value, new_gradient
    return point


def minimise_each(objective: Callable[[Array], tuple[Array, Array, Array]], start: Array) -> Array:
    """The minima of many small functions at once, by Newton's method with step halving.

    The last axis of `start` holds one function's parameters. `objective` returns the values,
    the gradients and positive definite Hessians.
    """
    best, step = start, np.zeros(start.shape)
    lowest, slope = np.full(start.shape[:-1], np.inf), np.zeros(start.shape)
    for _ in range(_MOST_NEWTON_STEPS):
        value, gradient, hessian = objective(best + step)
        better = value <= lowest + 0.1 * np.vecdot(slope, step) + 1e-12 * np.abs(value)
        slope = np.where(better[..., None], gradient, slope)
        best, lowest = best + step * better[..., None], np.where(better, value, lowest)
        newton = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
        newton /= np.maximum(np.abs(newton).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)
        step = np.where(better[..., None], newton, step / 2)
        if np.abs(step).max() < 1e-6:
            best = best + step
            break
    return best


def _quasi_newton_step(gradient: Array, history: deque[_Move]) -> Array:
    """The two-loop recursion. With no history, a step downhill of length 1 at most."""
    step: Array = -gradient
    if not history:
        return step / max(float(np.linalg.norm(gradient)), 1)
    amounts = []
    for move in reversed(history):
        amounts.append(move.step @ step / move.curvature)
        step -= amounts[-1] * move.change
    step *= history[-1].curvature / (history[-1].change @ history[-1].change)
    for move, amount in zip(history, reversed(amounts), strict=True):
        step += (amount - move.change @ step / move.curvature) * move.step
    return step
