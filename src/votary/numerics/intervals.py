"""A confidence interval for any statistic of items that may come in dependent blocks."""

import math
from collections.abc import Callable

import numpy as np

from votary.arrays import Array

LEVEL = 0.95


def jackknife_margin(statistic: Callable[[Array], float], blocks: Array, step: float = 0) -> float:
    """Half the width of the 95% interval of `statistic(mask of items)`, leaving out each block.

    `step` is how far one item can move a difference of counts. Two such items are imagined, one
    for each side, so that a few lopsided ones prove nothing: as in the sign test, 5 to 0 is
    unclear and 6 to 0 is not.
    """
    from scipy.special import stdtrit

    names = np.unique(blocks)
    if len(names) < 2:
        return math.inf
    left_out = np.array([statistic(blocks != name) for name in names])
    variance = (len(names) - 1) * left_out.var() + 2 * step**2
    margin = float(stdtrit(len(names) - 1, (1 + LEVEL) / 2) * math.sqrt(variance))
    return math.inf if math.isnan(margin) else margin
