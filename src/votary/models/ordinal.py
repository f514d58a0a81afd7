"""A probability for each grade, from votes on a scale and any truth.

Without truth it is an ordered logit (McCullagh 1980) around a robust mean of the votes, less each
voter's bias, with some chance that the whole panel is off. Where voters are mostly right but
sometimes far out, a model of slips takes over: Dawid and Skene's (1979), with one confusion matrix
that depends on distance alone. Truth fits an adjacent-categories logit (Agresti 2013), which can
move and stretch the scale, favour grades and weigh voters anew.
Grades are positions throughout, so their spelling and spacing play no part.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from votary.arrays import Array
from votary.models.one_factor import weigh_voters
from votary.models.ratings import Ratings
from votary.numerics.descent import minimise
from votary.numerics.quantiles import quantile
from votary.numerics.simplex import normalise, softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class _Settings(NamedTuple):
    # Priors, as numbers of votes or items: on a voter's bias and the panel's noise, on an item's
    # noise, and on the model without truth.
    prior: float = 10.0
    item_prior: float = 3.0
    # A bias is stray this many median deviations, and half a grade, from the panel's median.
    stray: float = 6.0
    # Without truth: the degrees of freedom of the errors, and the error that voters share as a
    # part of one voter's error variance.
    tails: float = 4.0
    shared_error: float = 0.3
    # The chance that the panel is off altogether is this times the noise of its mean, as a part of
    # the votes' variance. It stays below a half, so that unanimous voters win.
    lapse: float = 6.0
    lone_lapse: float = 0.9  # for one voter, whose noise is only a guess
    most_lapse: float = 0.4
    # The share of the model of slips rises to its most over either range: of Fleiss' kappa as a
    # part of the quadratic one, which is kept within bounds, or of the differences' kurtosis.
    matching: tuple[float, float] = (0.55, 0.75)
    quadratic_kappa: tuple[float, float] = (0.1, 0.4)
    kurtosis: tuple[float, float] = (4.0, 5.0)
    most_slips: float = 0.9
    rounds: int = 10
    # With truth: the shared error, and the scales of the priors on the coefficients.
    shared_with_truth: float = 2.0
    closeness: float = 1.5
    shift: float = 1.5
    curvature: float = 0.5
    backing: float = 1.5
    grade: float = 1.4
    voter: float = 1.5


SETTINGS = _Settings()  # saved rules read these as they decide
# The variance that rounding to a grade adds.
_ROUNDING = 1 / 12
# The logistic distribution with variance 1 has this scale.
_LOGISTIC = np.sqrt(3) / np.pi
# The peak of the Laplace prior is rounded over this width, so that it has a gradient.
_PEAK = 0.1


class _Design(NamedTuple):
    """The logits are linear in the coefficients: four for `terms`, one a grade, two a voter."""

    start: Array  # items x grades: the logits where all coefficients are 0
    terms: Array  # items x grades x 4
    voters: csr_array  # items x 2 voters, which move an item along the `steps`
    steps: Array

    def logits(self, coefficients: Array) -> Array:
        shared, by_grade, by_voter = np.split(coefficients, [4, 4 + len(self.steps)])
        logits: Array = np.tensordot(self.terms, shared, 1) + self.start + SETTINGS.grade * by_grade
        logits += np.outer(self.voters @ by_voter, self.steps)
        return logits

    def gradient(self, by_logit: Array) -> Array:
        shared, by_grade = np.tensordot(by_logit, self.terms), SETTINGS.grade * by_logit.sum(axis=0)
        return np.concatenate([shared, by_grade, self.voters.T @ (by_logit @ self.steps)])

    def curvature(self, weight: Array) -> Array:
        """The log loss's second derivative in each coefficient, where all are 0."""
        chance = softmax(self.start)
        gaps = self.terms - chance[:, None] @ self.terms
        spread = chance @ self.steps**2 - (chance @ self.steps) ** 2
        shared = np.tensordot(chance * weight[:, None], gaps**2)
        by_grade = SETTINGS.grade**2 * weight @ (chance * (1 - chance))
        return np.concatenate([shared, by_grade, (weight * spread) @ self.voters**2])


@dataclass(frozen=True, eq=False)
class Ordinal:
    """A fitted model of grades. Its methods take the ratings and masses of `rate_grades`."""

    bias: Array
    weight: Array
    influence: Array  # the part of the weight that a voter's copies leave it
    noise: float  # the variance of a vote around the consensus
    frequency: Array  # of each grade among the votes
    slips: Array  # the odds of a vote at each distance from the true grade
    slipping: float  # the share of the model of slips
    coefficients: Array
    n_labelled: float  # counted by their weight

    @classmethod
    def from_votes(cls, ratings: Ratings, masses: csr_array) -> Self:
        """Learn without truth, from items that all have a rating."""
        precision, influence = weigh_voters(ratings)
        weight, value, activity = precision * influence, ratings.value, ratings.activity
        share = ratings.shares(weight[ratings.voter])
        gap = value - ratings.sum_by_item(share * value)[ratings.item]
        bias = ratings.sum_by_voter(gap) / (activity + SETTINGS.prior)
        bias -= _usual_bias(bias, activity * influence)
        gap -= bias[ratings.voter]
        gap -= ratings.sum_by_item(share * gap)[ratings.item]

        frequency = normalise(ratings.weight @ masses + 1 / masses.shape[1])
        squares = activity.sum() * (weight @ ratings.sum_by_voter(gap**2)) / (weight @ activity)
        # Where no two voters meet, a quarter of the votes' variance is taken for noise.
        squares += SETTINGS.prior * _moments(frequency)[1] / 4
        freedom = activity.sum() - ratings.item_weight.sum() + SETTINGS.prior
        noise = squares / freedom + _ROUNDING
        coefficients = np.zeros(4 + len(frequency) + 2 * ratings.n_voters)
        slipping = _share_of_slips(ratings, masses, weight, influence)
        slips = np.ones(len(frequency))
        if slipping:
            tally = _tally(ratings, masses, weight, influence)
            slips = _fit_slips(tally, frequency, ratings.item_weight)
        return cls(bias, weight, influence, noise, frequency, slips, slipping, coefficients, 0.0)

    def with_truth(self, ratings: Ratings, masses: csr_array, truth: Array, among: Array) -> Self:
        """The coefficients of greatest posterior density.

        `truth` holds positions. Nothing is learned against a grade that is not `among` those it
        could have shown. The priors are normal, but those of the voters are Laplace's, as in the
        lasso (Tibshirani 1996): most voters need no new weight, and a few need quite another.
        """
        design, weight = self._design(ratings, masses), ratings.item_weight
        design.start[:, ~among] = -np.inf
        true = np.arange(len(truth)), truth
        n_normal, n_sparse = 4 + len(among), design.voters.shape[1]
        # Shared coefficients see far more items than a voter's own. Rescaled, all converge alike.
        of_priors = np.repeat([1, 1 / (_PEAK * SETTINGS.voter**2)], [n_normal, n_sparse])
        unit = 1 / np.sqrt(of_priors + design.curvature(weight))

        def objective(rescaled: Array) -> tuple[float, Array]:
            errors = softmax(design.logits(coefficients := rescaled * unit))
            normal, sparse = np.split(coefficients, [n_normal])
            sizes = np.hypot(sparse / SETTINGS.voter, _PEAK)
            loss = -weight @ np.log(errors[true] + 1e-300) + normal @ normal / 2 + sizes.sum()
            errors[true] -= 1
            by_prior = np.append(normal, sparse / SETTINGS.voter**2 / sizes)
            return loss, (design.gradient(errors * weight[:, None]) + by_prior) * unit

        coefficients = minimise(objective, np.zeros(len(unit))) * unit
        return replace(self, coefficients=coefficients, n_labelled=float(weight.sum()))

    def predict(self, ratings: Ratings, masses: csr_array) -> Array:
        """Items x grades: the posterior."""
        posterior = self._without_truth(ratings, masses)
        if self.n_labelled:
            fitted = softmax(self._design(ratings, masses).logits(self.coefficients))
            posterior += (fitted - posterior) * self._fitted_share
        posterior[ratings.counts == 0] = self.frequency
        return posterior

    def voter_weights(self, ratings: Ratings, masses: csr_array) -> Array:
        """How much each voter moves the posterior's mean along the scale. They sum to 1."""
        mean, share, _ = self._consensus(ratings, self.weight[ratings.voter])
        if not self.n_labelled:
            return ratings.voter_weights(share, np.zeros(len(share)))
        posterior, grades = self.predict(ratings, masses), np.arange(len(self.frequency))
        expected = posterior @ grades
        # Several terms follow the consensus, so their joint pull is measured.
        place = mean - np.average(mean, weights=ratings.item_weight)
        weighted = place * ratings.item_weight
        gain = max(weighted @ expected / (weighted @ place or 1), 0.1)
        # A logit that is linear in the grade moves the mean by the posterior's variance.
        leeway = (posterior @ grades**2 - expected**2) / self._error(ratings, share) / gain
        tilts = self.coefficients[-2 * ratings.n_voters :][ratings.voter] * _voter_scale(ratings)
        return ratings.voter_weights(share, tilts * leeway[ratings.item] * self._fitted_share)

    @property
    def _fitted_share(self) -> float:
        return self.n_labelled / (self.n_labelled + SETTINGS.prior)

    def _error(self, ratings: Ratings, share: Array) -> Array:
        """The variance of each item's consensus around the truth."""
        return self.noise * (SETTINGS.shared_with_truth + ratings.sum_by_item(share**2))

    def _consensus(self, ratings: Ratings, weights: Array) -> tuple[Array, Array, Array]:
        """Each item's mean, and each rating's share in it and gap from it."""
        share, value = ratings.shares(weights), ratings.value - self.bias[ratings.voter]
        mean = ratings.sum_by_item(share * value)
        return mean, share, value - mean[ratings.item]

    def _without_truth(self, ratings: Ratings, masses: csr_array) -> Array:
        grades, weight = np.arange(len(self.frequency)), self.weight[ratings.voter]
        gap = self._consensus(ratings, weight)[2]
        mean, share, gap = self._consensus(ratings, weight / (SETTINGS.tails + gap**2 / self.noise))
        own = ratings.sum_by_item(share * (gap**2 + masses @ grades**2 - ratings.value**2))
        trust = ratings.counts / (ratings.counts + SETTINGS.item_prior)
        noise = trust * (own + _ROUNDING) + (1 - trust) * self.noise
        unaveraged = ratings.sum_by_item(share**2)
        scale = _LOGISTIC * np.sqrt(noise * (SETTINGS.shared_error + unaveraged))
        below = (1 + np.tanh((grades[1:] - 0.5 - mean[:, None]) / (2 * scale[:, None]))) / 2
        near = np.diff(below, axis=1, prepend=0, append=1)
        exposure = SETTINGS.lapse * unaveraged[:, None]
        if ratings.n_voters == 1:  # its samples are all there is, and stray ones would pull a mean
            near = _add_masses(ratings, _sharpened(masses), share)
            exposure[:] = SETTINGS.lone_lapse
        unreliability = self.noise / (_moments(self.frequency)[1] + _ROUNDING)
        lapse = np.minimum(exposure * unreliability, SETTINGS.most_lapse)
        posterior: Array = (1 - lapse) * near + lapse * self.frequency
        if self.slipping:
            posterior += self.slipping * (softmax(self._by_slips(ratings, masses)) - posterior)
        return posterior

    @cached_property
    def _log_confusions(self) -> Array:
        logs: Array = np.log(_confusions(self.slips))
        return logs

    def _by_slips(self, ratings: Ratings, masses: csr_array) -> Array:
        tally = _tally(ratings, masses, self.weight, self.influence)
        logits: Array = tally @ self._log_confusions + np.log(self.frequency)
        return logits

    def _design(self, ratings: Ratings, masses: csr_array) -> _Design:
        from scipy.sparse import hstack

        grades, (centre, variance) = np.arange(len(self.frequency)), _moments(self.frequency)
        mean, share, gap = self._consensus(ratings, self.weight[ratings.voter])
        error = self._error(ratings, share)
        deviation = np.sqrt(variance + _ROUNDING)
        steps = (grades - centre) / deviation
        closeness = -((grades - mean[:, None]) ** 2) / (2 * error[:, None])
        if self.slipping:
            by_slips = self._by_slips(ratings, masses) - np.log(self.frequency) / 2
            closeness += self.slipping * (by_slips - closeness)
        terms = np.broadcast_arrays(
            SETTINGS.closeness * closeness,
            SETTINGS.shift * steps,
            SETTINGS.curvature * steps**2 / 2,
            SETTINGS.backing * _add_masses(ratings, masses, share),
        )
        part = _voter_scale(ratings)
        pulls = part * gap * deviation / error[ratings.item]
        voters = hstack([ratings.matrix(pulls), ratings.matrix(part)], format="csr")
        start = closeness + np.log(self.frequency) / 2
        return _Design(start, np.stack(terms, axis=-1), voters, steps)


def stretch_for_kappa(posterior: Array, weight: Array) -> tuple[float, float]:
    """The line from an item's mean position to the one whose rounding has the best quadratic kappa.

    Kappa is a ratio, and by Dinkelbach's (1967) method the best answer is the grade nearest to
    `centre + (mean - centre) / kappa`. The result is that line's intercept and slope.
    """
    grades = np.arange(posterior.shape[1])
    centre, variance = _moments(np.average(posterior, axis=0, weights=weight))
    offsets = posterior @ grades - centre
    kappa = np.sqrt(np.average(offsets**2, weights=weight) / (variance or 1))
    for _ in range(10):
        slope = 1 / max(kappa, 0.01)
        chosen = (centre + slope * offsets).round().clip(0, grades[-1]) - centre
        by_chance = np.average(chosen**2, weights=weight) + variance
        kappa = 2 * np.average(chosen * offsets, weights=weight) / (by_chance or 1)
    return float(centre * (1 - slope)), float(slope)


def _usual_bias(bias: Array, weight: Array) -> float:
    """The mean without stray voters. One who reverses the scale must not move everyone's grades."""
    distance = np.abs(bias - quantile(bias, weight))
    is_usual = distance <= SETTINGS.stray * quantile(distance, weight) + 0.5
    return float(np.average(bias, weights=weight * is_usual))


def _fit_slips(tally: Array, frequency: Array, weight: Array) -> Array:
    """EM for one confusion matrix that all voters share, whose odds depend on distance alone."""
    from scipy.linalg import toeplitz

    distance = toeplitz(np.arange(len(frequency))).ravel()
    slips, posterior = np.ones(len(frequency)), normalise(tally**2)
    for _ in range(SETTINGS.rounds):
        counts = tally.T @ (posterior * weight[:, None]) + frequency / len(frequency)
        expected = _confusions(slips) * counts.sum(axis=0)
        slips *= np.bincount(distance, counts.ravel()) / np.bincount(distance, expected.ravel())
        slips = np.minimum.accumulate(slips)
        posterior = softmax(tally @ np.log(_confusions(slips)) + np.log(frequency))
    return slips


def _confusions(slips: Array) -> Array:
    """Votes x true grades."""
    from scipy.linalg import toeplitz

    return normalise(toeplitz(slips)).T


def _share_of_slips(ratings: Ratings, masses: csr_array, weight: Array, influence: Array) -> float:
    """How plainly the pairs of votes on one item differ by slips, and not by normal noise.

    Slips leave many pairs equal, which gives a high Fleiss' kappa even where the quadratic kappa
    is low, or they give the differences heavy tails. Voters who guess hide those tails, so there
    each counts by its `weight`.
    """
    grades = np.arange(masses.shape[1])
    if len(grades) == 1:
        return 0.0
    squares = np.subtract.outer(grades, grades) ** 2.0
    pairs, by_chance = _pair_shares(ratings, masses, influence)
    kappa = 1 - (1 - pairs.trace()) / (1 - by_chance.trace())
    quadratic = 1 - np.vdot(pairs, squares) / np.vdot(by_chance, squares)
    matching = kappa / np.clip(quadratic, *SETTINGS.quadratic_kappa)
    kurtosis = max(
        np.vdot(shares, squares**2) / np.vdot(shares, squares) ** 2
        for shares in (pairs, _pair_shares(ratings, masses, weight)[0])
    )
    signs = (matching, SETTINGS.matching), (kurtosis, SETTINGS.kurtosis)
    return max(float(np.interp(*sign, (0, SETTINGS.most_slips))) for sign in signs)


def _pair_shares(ratings: Ratings, masses: csr_array, weight: Array) -> tuple[Array, Array]:
    """Grades x grades: the shares of the pairs of votes on one item, as seen and by chance."""
    part = weight[ratings.voter]
    tally = _add_masses(ratings, masses, part)
    with_itself = masses.T @ (masses * (part**2 * ratings.weight)[:, None])
    pairs = (tally.T * ratings.item_weight) @ tally - with_itself.toarray()
    frequency = normalise(pairs.sum(axis=0) + 1 / len(pairs))
    by_chance = np.outer(frequency, frequency)
    return (pairs + by_chance) / (pairs.sum() + 1), by_chance


def _tally(ratings: Ratings, masses: csr_array, weight: Array, influence: Array) -> Array:
    """Items x grades: the weighted votes, scaled to the number of equal voters they are worth."""
    share = ratings.shares(weight[ratings.voter])
    squares = ratings.sum_by_item(share**2 / influence[ratings.voter])
    return _add_masses(ratings, _sharpened(masses), share / squares[ratings.item])


def _sharpened(masses: csr_array) -> csr_array:
    """A voter's stray samples say less about the grade than their share of its vote."""
    squares = masses**2
    return (squares / squares.sum(axis=1)[:, None]).tocsr()


def _add_masses(ratings: Ratings, masses: csr_array, amounts: Array) -> Array:
    from scipy.sparse import csr_array

    cells, shape = (ratings.item, np.arange(len(amounts))), (ratings.n_items, len(amounts))
    sums: Array = (csr_array((amounts, cells), shape=shape) @ masses).toarray()
    return sums


def _voter_scale(ratings: Ratings) -> Array:
    """The prior lets a large panel move an item no further than a small one."""
    scale: Array = 1 / np.sqrt(ratings.counts[ratings.item])
    return scale


def _moments(frequency: Array) -> tuple[float, float]:
    """The mean and variance of the position."""
    grades = np.arange(len(frequency))
    mean = float(frequency @ grades)
    return mean, float(frequency @ (grades - mean) ** 2)
