"""Which voters repeat one another, so that a group of them should count about once."""

from typing import Any

import numpy as np

from votary.arrays import Array
from votary.numerics.ballots import Ballots
from votary.numerics.simplex import normalise

MOST_COMPARED = 300
_MOST_PAIRS_OF_VOTES = 20_000_000
# Fewer shared items than this say nothing about two voters.
_FEWEST_SHARED = 30
# Only voters that disagree at most this share as often as they do with the others are suspects.
_CLOSE = 0.5


def find_influence(ballots: Ballots) -> Array:
    """1 / the number of voters that each voter stands for, counting near-copies in part.

    Only the `MOST_COMPARED` most active voters are compared.
    """
    votes = ballots.votes
    ranked = np.lexsort((votes.voters.astype(str), -ballots.activity))[:MOST_COMPARED]
    compared = ranked[ballots.activity[ranked] >= _FEWEST_SHARED]
    influence = np.ones(ballots.n_voters)
    if len(compared) > 1:
        votes = votes.with_voters(votes.voters[compared])
        pairs = (np.bincount(votes.cast().item) ** 2).sum()
        thinned = Ballots(votes[:: 1 + pairs // _MOST_PAIRS_OF_VOTES])
        influence[compared] = 1 / (1 + _dependence(thinned).sum(axis=1))
    return influence


def _dependence(ballots: Ballots) -> Array:
    """Voters x voters: 1 for exact copies, and 0 where skill accounts for the agreement.

    Two good voters agree as often as two copies do, but outsiders tell them apart. For
    independent voters s, t, u and v, kappa(s, t) * kappa(u, v) = kappa(s, u) * kappa(t, v).
    """
    item, voter, label = ballots.cast
    n_voters, n_classes, weight = ballots.n_voters, ballots.n_classes, ballots.weight[item]
    shared = _gram(item, voter, weight, n_voters)
    agreed = _gram(item * n_classes + label, voter, weight, n_voters)
    given = np.bincount(voter * n_classes + label, weight, n_voters * n_classes)
    habits = normalise(given.reshape(n_voters, n_classes))
    by_chance = 1 - habits @ habits.T

    known = (shared >= _FEWEST_SHARED) & ~np.eye(n_voters, dtype=bool)
    busier = np.maximum.outer(np.diag(shared), np.diag(shared))
    overlap, differ = _ratio(shared, busier), _ratio(shared - agreed, shared)
    exact = known & np.isclose(agreed, busier, rtol=1e-9)
    known &= by_chance > 1e-9
    usual = _ratio((differ * known).sum(axis=1), known.sum(axis=1))
    close = known & (overlap > 0.5) & (differ <= _CLOSE * np.minimum.outer(usual, usual))

    kappa = 1 - _ratio(differ, by_chance)
    apart = (known & ~close & ~exact) * 1.0
    far = kappa * apart
    # Without outsiders to ask, skill gets the benefit of the doubt.
    explained = _ratio(far @ apart @ far, apart @ far @ apart, otherwise=1).clip(0, 1)
    excess = _ratio(kappa - explained, 1 - explained).clip(0, 1)
    return np.where(exact, 1.0, excess**2 * overlap * close)


def _gram(row: Array, voter: Array, weight: Array, n_voters: int) -> Array:
    """Voters x voters: the weight of the rows that both voters are in."""
    from scipy.sparse import csr_array

    marks = csr_array((np.sqrt(weight), (row, voter)), (row.max(initial=0) + 1, n_voters))
    gram: Array = (marks.T @ marks).toarray()
    return gram


def _ratio(part: Any, whole: Any, otherwise: float = 0.0) -> Array:
    return np.where(whole > 1e-9, part / np.maximum(whole, 1e-9), otherwise)
