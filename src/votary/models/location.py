"""The number that votes point to: a robust consensus, corrected by any truth, with an interval.

The consensus is one step of an M-estimator (Huber 1964) from the weighted median of the votes,
less each voter's bias. The correction is stacked regression (Breiman 1996), shrunk toward the
consensus. The interval is the jackknife's, scaled by how far the voters disagree (Lei et al. 2018).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from votary.arrays import Array
from votary.models.one_factor import weigh_voters
from votary.models.ratings import Ratings
from votary.numerics.quantiles import mid_ranks, quantile, quantile_bounds
from votary.numerics.ridge import fit_ridge
from votary.spaces.numbers import INTERVAL_LEVEL


class _Settings(NamedTuple):
    # Distances, in median deviations: beyond the first a vote is set aside, and at the second it
    # counts half. Heavier tails than the normal's shorten the second.
    absurd: float = 12.0
    soft: float = 9.0
    absurd_error: float = 1000.0  # against the truth, in ordinary errors
    # The median stands as it is once this share of the other votes equal it.
    matching: float = 1 / 3
    # Over this range of that share in the whole panel, it comes to stand on every item.
    exact: tuple[float, float] = (0.3, 0.5)
    exact_prior: float = 30.0  # votes that do not match
    # For absolute error, the loss of the correction is squared up to this many median errors.
    bend: float = 2.0
    # The likely size of a shift, in mean errors, and of a change of weight, in equal weights.
    shift: float = 0.3
    reweighting: float = 1.0
    most_stacked: int = 100
    # The error that voters share, as a part of one voter's error variance.
    shared_error: float = 0.25
    # Without truth, an interval reaches this many spreads each way.
    reach: float = 1.5


SETTINGS = _Settings()  # saved rules read these as they decide
# Of normal deviations, the 90th percentile over the median.
_NORMAL_TAIL = 2.44


class _Consensus(NamedTuple):
    estimate: Array
    spread: Array  # proportional to the width of the interval
    share: Array  # of each rating in a plain mean of those that were kept
    gap: Array  # from the estimate to each rating, less its bias


@dataclass(frozen=True, eq=False)
class Location:
    """A fitted model of numbers. Each array has an entry per voter."""

    bias: Array
    precision: Array
    influence: Array
    usual: Array  # the median deviation from an item's median, or the panel's if that is more
    centre: float  # of the items
    scale: float  # of the items, around the centre
    soft: float  # the distance at which a vote counts half
    stride: float  # the part of the step from the median that is taken
    slopes: Array  # the correction for each unit that a voter differs from the consensus
    shifts: Array  # the correction for a voter's taking part
    intercept: float  # the correction at the centre
    slope: float  # and for each unit that the consensus is above it
    reach: float  # half the width of the interval, in spreads
    sign: float  # 1 or -1 if no vote or truth was on the other side of 0, and otherwise 0

    @property
    def usual_width(self) -> float:
        """About that of the interval of an ordinary item."""
        return float(2 * self.reach * self.usual.min()) or float(self.usual.min())

    @property
    def rounding(self) -> float:
        """Votes this close are equal."""
        return 1e-9 * float(self.usual.min())

    @classmethod
    def from_votes(cls, ratings: Ratings) -> Self:
        """Learn without truth, from items that all have a rating."""
        item, none = ratings.item, np.zeros(ratings.n_voters)
        plain = ratings.median_by_item(ratings.value)
        bias = ratings.cautious_median_by_voter(ratings.value - plain[item])
        bias -= quantile(bias, ratings.activity)
        value = ratings.value - bias[ratings.voter]
        median = ratings.median_by_item(value)
        centre = quantile(median, ratings.item_weight)
        scale = _usual(np.abs(median - centre), ratings.item_weight)
        distance = np.abs(value - median[item])
        # Votes that a bias has made equal may still differ by rounding.
        distance[distance <= 1e-14 * np.maximum(np.abs(value), np.abs(ratings.value))] = 0
        usual = _usual(distance, ratings.weight) or scale or 1.0
        tail = max(_usual(distance, ratings.weight, 0.9) / usual / _NORMAL_TAIL, 1)
        exact = _exact_share(ratings, median, distance == 0)
        # Ranks bound the pull of wild votes, and even out errors that grow with the number.
        ranks = mid_ranks(np.arcsinh((value - centre) / usual).round(9), ratings.weight)
        precision, influence = weigh_voters(ratings.with_values(ranks))
        return cls(
            bias=bias,
            precision=precision,
            influence=influence,
            usual=np.maximum(ratings.cautious_median_by_voter(distance), usual),
            centre=centre,
            scale=max(scale, usual),
            soft=SETTINGS.soft * usual / tail,
            stride=float(np.interp(exact, SETTINGS.exact, (1, 0))),
            slopes=none,
            shifts=none,
            intercept=0.0,
            slope=0.0,
            reach=SETTINGS.reach,
            sign=_shared_sign(ratings.value),
        )

    def with_truth(self, ratings: Ratings, truth: Array, *, squared: bool, sloped: bool) -> Self:
        """Learn the correction, for `squared` or absolute error, and the interval's reach.

        It must not be `sloped` if the items were picked by their truth: every estimate would be
        drawn to the values that were picked.
        """
        estimate, spread, share, gap = self._consensus(ratings)
        error, place = truth - estimate, estimate - self.centre
        ordinary = ~self._is_spoilt(error, place, ratings.item_weight)
        weight, target, place = (values[ordinary] for values in (ratings.item_weight, error, place))
        mean_error = float(np.average(np.abs(target), weights=weight))
        middle = np.average(place, weights=weight)
        extent = np.average(np.abs(place - middle), weights=weight) + mean_error
        stacked = ratings.busiest(self.precision, SETTINGS.most_stacked)
        taking_part = ratings.matrix(share)[ordinary][:, stacked].toarray()
        usual_part = np.average(taking_part, axis=0, weights=weight)
        shift = SETTINGS.shift * mean_error
        fit = fit_ridge(
            [
                np.ones((len(target), 1)),
                (place - middle)[:, None] * sloped,
                ratings.sum_by_item(share * gap)[ordinary, None],
                taking_part - usual_part,
                ratings.matrix(share * gap)[ordinary][:, stacked].toarray(),
            ],
            [shift, shift / (extent or 1), SETTINGS.reweighting, shift, SETTINGS.reweighting],
            target,
            weight,
            spread[ordinary],
            np.inf if squared else SETTINGS.bend,
        )
        shifts, slopes = np.zeros((2, ratings.n_voters))
        (intercept,), (slope,), toward_mean, shifts[stacked], slopes[stacked] = fit.coefficients
        error[ordinary] = fit.held_out
        return replace(
            self,
            intercept=float(intercept - slope * middle - shifts[stacked] @ usual_part),
            slope=float(slope),
            slopes=slopes + toward_mean,
            shifts=shifts,
            reach=find_reach(error / spread, ratings.item_weight, self.reach),
            sign=self.sign * bool((self.sign * truth >= 0).all()),
        )

    def predict(self, ratings: Ratings) -> Array:
        """Items x (estimate, low, high). NaN where an item has no rating."""
        estimate, spread, share, gap = self._consensus(ratings)
        by_voters = share * (self.slopes[ratings.voter] * gap + self.shifts[ratings.voter])
        by_line = self.intercept + self.slope * (estimate - self.centre)
        estimate = estimate + by_line + ratings.sum_by_item(by_voters)
        # A correction that suits large amounts must not make a small one negative.
        keeps_sign = ratings.sum_by_item(self.sign * ratings.value < 0) == 0
        estimate[keeps_sign & (self.sign * estimate < 0)] = 0
        support: Array = estimate[:, None] + np.outer(self.reach * spread, [0, -1, 1])
        return support

    def voter_weights(self, ratings: Ratings) -> Array:
        """How much each voter moves the estimate where no vote is far out. They sum to 1."""
        share = ratings.shares((self.influence * self.precision)[ratings.voter])
        tilt = self.slopes[ratings.voter] / ratings.counts[ratings.item]
        return ratings.voter_weights(share, tilt)

    def _is_spoilt(self, error: Array, place: Array, weight: Array) -> Array:
        """Whether an item's truth is absurd, or its consensus is far out while the truth is not.

        `place` is the consensus less the centre. A long tail of real errors must be kept.
        """
        usual_error, usual_place = (
            quantile(np.abs(values), weight, 0.8) + self.usual.min() for values in (error, place)
        )
        is_far = np.abs(place) / SETTINGS.absurd > np.abs(place + error) + usual_place
        spoilt: Array = is_far | (np.abs(error) / SETTINGS.absurd_error > usual_error)
        return spoilt

    def _consensus(self, ratings: Ratings) -> _Consensus:
        item, voter = ratings.item, ratings.voter
        value = ratings.value - self.bias[voter]
        # Of two middle votes, the nearer to the other items is the less likely to be absurd.
        anchor = np.clip(self.centre, *quantile_bounds(value, item, ratings.n_items))
        distance = np.abs(value - anchor[item])
        deviation = ratings.median_by_item(distance)
        deviation = np.minimum(deviation, np.abs(anchor - self.centre) + self.scale)
        kept = distance / SETTINGS.absurd <= deviation[item] + self.usual[voter]

        # A median is best weighted by 1 / deviation, and a mean by 1 / variance.
        weight = (self.influence * self.precision)[voter] * kept
        median = ratings.median_by_item(value, weight / np.sqrt(self.precision)[voter])
        gap = np.where(kept, value - median[item], 0)
        soft = np.minimum(self.soft, SETTINGS.absurd * deviation)[item] + 1e-100
        damped = weight * (soft / np.hypot(soft, gap)) ** 2
        step = ratings.sum_by_item(ratings.shares(damped) * gap)
        # Votes that match exactly are likely to be exact, and a mean would only blur them.
        matches = ratings.sum_by_item(kept & (np.abs(gap) <= self.rounding)) - 1
        step *= (1 - matches / (SETTINGS.matching * np.maximum(ratings.counts - 1, 1))).clip(0, 1)
        step *= self.stride
        gap -= step[item]

        share = ratings.shares(weight)
        spread = ratings.sum_by_item(share * np.abs(gap)) + self.usual.min()
        spread *= np.sqrt(SETTINGS.shared_error + ratings.sum_by_item(share**2))
        return _Consensus(median + step, spread, ratings.shares(kept * 1.0), gap)


def find_reach(errors: Array, weight: Array, guess: float) -> float:
    """The size that a new error stays within at the `INTERVAL_LEVEL`, as in conformal prediction.

    Where there are too few errors to tell, it is the largest of them and the `guess`.
    """
    level = INTERVAL_LEVEL * (1 + 1 / weight.sum())
    return max(quantile(np.abs(errors), weight, level), guess if level > 1 else 0)


def _exact_share(ratings: Ratings, median: Array, is_median: Array) -> float:
    """How often another vote equals an item's median.

    Items with the same median count as one, since votes on a coarse scale match by rounding.
    """
    kind = np.unique(median, return_inverse=True)[1]
    weight = ratings.item_weight / np.bincount(kind, ratings.item_weight)[kind].clip(1)
    matches = (ratings.sum_by_item(is_median) - 1).clip(0)
    return float(weight @ matches / (weight @ (ratings.counts - 1) + SETTINGS.exact_prior))


def _shared_sign(values: Array) -> float:
    return float((values >= 0).all()) - float((values <= 0).all())


def _usual(distances: Array, weights: Array, level: float = 0.5) -> float:
    """A quantile of the distances that are not 0."""
    return quantile(distances[distances > 0], weights[distances > 0], level)
