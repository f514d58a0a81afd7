"""How far to trust each voter on a scale, judged by the votes alone.

The model is one-factor analysis, or Joreskog's (1971) congeneric tests: voter v gives item i
`offset_v + loading_v * factor_i + noise`, with a noise variance of its own. It is fitted by EM
(Rubin and Thayer 1982), and each voter's terms are shrunk toward those of the panel.
"""

from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.models.ratings import Ratings


class _Settings(NamedTuple):
    rounds: int = 10
    # The prior of a voter's offset and noise, as a number of items.
    prior: float = 5.0
    # That of the loading is noise / the loadings' variance, here about 0.5 / 0.4^2.
    loading_prior: float = 3.0
    # Agreement cannot show the error that voters share. It is put at this part of the mean noise.
    shared_noise: float = 0.03
    least_loading: float = 0.03
    # Two voters whose residuals have the correlation r are taken to be copies to the degree r^this.
    copy_power: int = 8
    most_compared: int = 300


SETTINGS = _Settings()


def weigh_voters(ratings: Ratings) -> tuple[Array, Array]:
    """Each voter's precision and influence. Their product weighs the voter in a mean.

    The precision is loading^2 / error, where the error is the noise plus what a loading other than
    the panel's adds. So a voter who always says the same has next to none. The influence is
    1 / the number of voters that one stands for, so that copies count once.
    """
    item, voter, activity = ratings.item, ratings.voter, ratings.activity
    value = ratings.value - np.average(ratings.value, weights=ratings.weight)
    value /= np.sqrt(np.average(value**2, weights=ratings.weight)) or 1
    residual = value - (ratings.sum_by_item(value)[item] / ratings.counts[item])
    pooled = ratings.weight @ residual**2 / max(ratings.item_weight @ (ratings.counts - 1), 1)
    if pooled < 1e-18:
        return np.ones(ratings.n_voters), np.ones(ratings.n_voters)
    influence = _influence(ratings, residual)
    offset, loading, noise = (np.full(ratings.n_voters, start) for start in (0.0, 1.0, pooled))
    signal, sums = max(1 - pooled, 0.05), ratings.sum_by_voter(value)
    # Two votes cannot tell a greater loading from more noise, so such items count toward the prior.
    anchor = SETTINGS.loading_prior + ratings.sum_by_voter(ratings.counts[item] < 3)
    for _ in range(SETTINGS.rounds):
        pull = (influence * loading / noise)[voter]
        variance = 1 / (1 / signal + ratings.sum_by_item(pull * loading[voter]))
        factor = variance * ratings.sum_by_item(pull * (value - offset[voter]))
        signal = np.average(factor**2 + variance, weights=ratings.item_weight)
        factor, variance = factor[item], variance[item]

        count, total = activity + SETTINGS.prior, ratings.sum_by_voter(factor)
        squares = ratings.sum_by_voter(factor**2 + variance) + anchor
        products = ratings.sum_by_voter(value * factor) + anchor
        loading = (count * products - total * sums) / (count * squares - total**2)
        offset = (sums - total * loading) / count

        slope = loading[voter]
        errors = ratings.sum_by_voter(
            (value - offset[voter] - slope * factor) ** 2 + slope**2 * variance
        )
        pooled = errors.sum() / activity.sum()
        noise = (errors + SETTINGS.prior * pooled) / (activity + SETTINGS.prior)
        noise = (noise + SETTINGS.shared_noise * pooled) / (1 + SETTINGS.shared_noise)
    usual = np.average(loading, weights=activity / noise * influence)
    error = noise + (loading - usual) ** 2 * signal
    precision = np.maximum(loading, SETTINGS.least_loading) ** 2 / error
    return precision / np.average(precision, weights=activity), influence


def _influence(ratings: Ratings, residual: Array) -> Array:
    """Judged by how alike two voters' residuals are, among the busiest voters."""
    means = ratings.sum_by_voter(residual) / np.maximum(ratings.activity, 1e-300)
    scaled = (residual - means[ratings.voter]) * np.sqrt(ratings.weight)
    compared = ratings.busiest(means, SETTINGS.most_compared)
    table = ratings.matrix(scaled)[:, compared]
    products = (table.T @ table).toarray()
    prior = SETTINGS.prior * np.average(residual**2, weights=ratings.weight)
    lengths = np.sqrt(products.diagonal() + prior)
    alike = (products / np.outer(lengths, lengths)).clip(0) ** SETTINGS.copy_power
    np.fill_diagonal(alike, 1)
    influence = np.ones(ratings.n_voters)
    influence[compared] = 1 / alike.sum(axis=1)
    return influence
