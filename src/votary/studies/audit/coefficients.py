"""Coefficients of agreement: of the panel, of each category, and of each voter with the others.

Most are sums over the items, so they take the points a block at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from votary.arrays import Array
from votary.models.agreements import marks
from votary.numerics.bootstrap import sum_of_draws
from votary.numerics.jackknife import LEVEL
from votary.spaces.geometry import Points

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A sum of squares below this share of what it was subtracted from is rounding error.
_ROUNDING = 1e-12
_INFINITE_DRAWS = 1e9
_BLOCK_CELLS = 1 << 22


class SumsOfSquares(NamedTuple):
    """What alpha needs of the points."""

    n_votes: Array  # per item
    squares: Array  # per item: the squared lengths of its points
    scatter: Array  # per item: their squared distances from their mean
    total: Array  # per axis: the sum of all the points

    @classmethod
    def of(cls, blocks: Iterable[Points]) -> SumsOfSquares:
        by_item: list[tuple[Array, ...]] = []
        total = np.empty(0)
        for points in blocks:
            total = total if by_item else np.zeros(points.n_axes)
            np.add.at(total, points.axis, points.value)
            by_item.append((points.count, np.bincount(points.item, points.squares), points.scatter))
        n_votes, squares, scatter = map(np.concatenate, zip(*by_item, strict=True))
        return cls(n_votes, squares, scatter, total)

    @property
    def within(self) -> Array:
        within: Array = self.scatter * self.n_votes / (self.n_votes - 1)
        return within

    @property
    def alpha(self) -> float:
        """Krippendorff's: 1 - observed / expected disagreement, or NaN if all votes are the same.

        For n votes, of which item u has m, with sums of squares S within the item and T in all:

            alpha = 1 - (n - 1) / n * sum(m S / (m - 1)) / T
        """
        sums = self.within.sum(), self.squares.sum(), self.total @ self.total, self.n_votes.sum()
        return float(_alpha(*sums))

    @property
    def variance(self) -> float:
        """Of all the points, whatever their item."""
        n_votes = self.n_votes.sum()
        return float((self.squares.sum() - self.total @ self.total / n_votes) / (n_votes - 1))


def alpha_interval(
    blocks: Iterable[Points], sums: SumsOfSquares, differ: float, differ_by_chance: float
) -> tuple[float, float] | None:
    """A 95% interval over samples of items: a Bayesian bootstrap of the jackknife's pseudo-values.

    Two votes on one item `differ` with some chance, and any two votes `differ_by_chance`.
    The prior is two half items, as extreme as any seen, and at least one dissent and one agreement
    on a rare class. So a few unanimous items prove little.
    """
    n_items, n_votes, alpha = len(sums.n_votes), sums.n_votes.sum(), sums.alpha
    if math.isnan(alpha) or n_items < 3:
        return None

    totals = sums.within.sum(), sums.squares.sum(), sums.total @ sums.total, n_votes

    def influence_in(points: Points) -> Array:
        (item, axis, cell), count = points.cells, points.count
        own = np.bincount(cell, points.value)
        # What each item adds to each of the totals.
        shares = (
            points.scatter * count / (count - 1),
            np.bincount(points.item, points.squares),
            np.bincount(item, own * (2 * sums.total[axis] - own), len(count)),
            count,
        )
        without = _alpha(*map(np.subtract, totals, shares))
        # Where one item holds all the variety, leaving it out leaves no evidence of agreement.
        influence: Array = (n_items - 1) * (alpha - np.nan_to_num(without))
        return influence

    influence = np.concatenate(list(map(influence_in, blocks)))
    # A dissent is as far off as those seen, or else as two different answers usually are.
    dissent = (1 - alpha) / differ if differ > _ROUNDING else 1 / differ_by_chance
    prior = (
        min(-2 * dissent * n_items / n_votes, influence.min()),
        max((1 - alpha) / differ_by_chance, influence.max()),
    )
    values = np.r_[influence - influence.mean(), prior]
    weights, group = np.r_[np.ones(n_items), 0.5, 0.5], np.zeros(len(values), np.intp)
    error = sum_of_draws(values, weights, group, np.array([_INFINITE_DRAWS]))
    low, high = alpha + error.scaled(1 / _INFINITE_DRAWS).interval(LEVEL, n_items - 1)[:, 0]
    return float(np.clip(low, -1, alpha)), float(np.clip(high, alpha, 1))


def agreement_on_categories(blocks: Iterable[Points], sums: SumsOfSquares) -> tuple[float, Array]:
    """Fleiss' kappa (1971), and alpha for each category against the rest. Coordinates are 0 or 1.

    In kappa each item counts once, however many votes it has.
    """
    n_items, (mean, within) = max(len(sums.n_votes), 1), np.zeros((2, len(sums.total)))
    for points in blocks:
        item, axis, cell = points.cells
        given, count = np.bincount(cell), points.count[item]
        np.add.at(mean, axis, given / count / n_items)
        np.add.at(within, axis, given * (count - given) / (count - 1))
    observed = np.sum(sums.scatter / (sums.n_votes - 1)) / n_items
    squares = np.sum(sums.squares / sums.n_votes) / n_items
    kappa = float(1 - _ratio(observed, squares - mean @ mean, squares))
    return kappa, _alpha(within, sums.total, sums.total**2, sums.n_votes.sum())


def count_confusions(blocks: Iterable[Points], most: int) -> list[tuple[int, int, float]]:
    """The pairs of classes that hold most of the coincidence matrix off its diagonal."""

    def coincidences(points: Points) -> csr_array:
        item, count = points.item, points.count
        weighted = points.summed(item, len(count), 1 / (count[item] - 1))
        return weighted.T @ points.summed(item, len(count))

    pairs = sum(map(coincidences, blocks)).tocoo()  # type: ignore[union-attr]
    first, second, mass = (each[pairs.row < pairs.col] for each in (*pairs.coords, pairs.data))
    top = np.lexsort((second, first, -mass))[:most]
    return [(int(first[at]), int(second[at]), float(mass[at] / mass.sum())) for at in top]


def kappa_with_peers(blocks: Callable[[], Iterable[Points]], n_votes: Array) -> Array:
    """Each voter's Cohen's kappa with the others on its items, or NaN. It takes two passes."""
    centre, equal = sum(_centre(points, n_votes) for points in blocks()), np.ones(len(n_votes))
    own, peers, product, by_chance, *_ = sum(
        _peer_moments(points, equal, n_votes, centre) for points in blocks()
    )  # type: ignore[misc]
    return _ratio(2 * (product - by_chance), own + peers - 2 * by_chance, own + peers)


def correlation_with_peers(points: Points, weights: Array) -> Array:
    """Each voter's correlation with the others' mean point. They count by positive `weights`."""
    centre = _centre(points, n_votes := np.bincount(points.voter, minlength=len(weights)))
    moments = _peer_moments(points, weights, n_votes, centre)
    own, peers, product, by_chance, mean_squares, peers_centre = moments
    variances = (own - (centre * centre).sum(1)) * (mean_squares - peers_centre)
    spread = np.sqrt(np.where(variances > _ROUNDING * (own + peers) ** 2, variances, np.inf))
    correlation: Array = np.clip((product - by_chance) / spread, -1, 1)
    return correlation


def _centre(points: Points, n_votes: Array) -> csr_array:
    """Voters x axes: each one's mean point."""
    return points.summed(points.voter, len(n_votes), 1 / n_votes[points.voter])


def _peer_moments(points: Points, weights: Array, n_votes: Array, centre: csr_array) -> Array:
    """6 x voters, for a voter's point x, a peer's point y, and the peers' mean m on that item:

    E[x x], E[y y], E[x m], E[x] E[m], E[m m] and E[m] E[m]. All but the last add up over blocks.
    """
    item, voter, n_voters = points.item, points.voter, len(weights)
    n_items, weight, own = len(points.count), weights[voter], points.squares
    others, share = np.bincount(item, weight)[item] - weight, 1 / n_votes[voter]
    cell_item, _, cell = points.cells
    sums = np.bincount(cell, points.value * weight[points.vote])
    with_all = np.bincount(points.vote, points.value * sums[cell], len(item))
    length = np.bincount(cell_item, sums**2, n_items)[item]

    def mean(values: Array) -> Array:
        return np.bincount(voter, values, n_voters) / np.maximum(n_votes, 1)

    product = mean((with_all - weight * own) / others)
    peers_squares = mean((np.bincount(item, weight * own)[item] - weight * own) / others)
    mean_squares = mean((length - 2 * weight * with_all + weight**2 * own) / others**2)

    reach = marks(voter, item, (n_voters, n_items), share / others)
    by_item = points.summed(item, n_items, weight)
    own_part = points.summed(voter, n_voters, share * weight / others)
    by_chance, peers_centre = np.zeros(n_voters), np.zeros(n_voters)
    step = max(_BLOCK_CELLS // max(points.n_axes, 1), 1)
    for rows in (slice(start, start + step) for start in range(0, n_voters, step)):
        peers = reach[rows] @ by_item - own_part[rows]
        by_chance[rows], peers_centre[rows] = (peers * centre[rows]).sum(1), (peers * peers).sum(1)
    return np.array([mean(own), peers_squares, product, by_chance, mean_squares, peers_centre])


def count_dimensions(points: Points) -> float:
    """How many independent axes the points are worth: tr(C)^2 / tr(C^2), for their covariance C."""
    n_votes = len(points.item)
    table = points.summed(np.arange(n_votes), n_votes)
    moments, mean = table.T @ table / n_votes, table.sum(axis=0) / n_votes
    squared = (moments * moments).sum() - 2 * mean @ (moments @ mean) + (mean @ mean) ** 2
    return float((moments.trace() - mean @ mean) ** 2 / squared) if squared > 0 else 1.0


def _alpha(within: Array, squares: Array, total_squared: Array, n_votes: Array) -> Array:
    expected = n_votes * squares - total_squared
    return 1 - _ratio((n_votes - 1) * within, expected, n_votes * squares)


def _ratio(part: Array, whole: Array, size: Array | float) -> Array:
    """NaN where the `whole` is nothing beside the `size` of the terms that made it."""
    ratio: Array = part / np.where(whole > _ROUNDING * size, whole, np.nan)
    return ratio
