"""The soft vote: a pool of the voters' probabilities."""

from typing import Any

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, check_choice
from votary.numerics.simplex import minimise_on_simplex, normalise
from votary.rules import pools
from votary.rules.base import Rule
from votary.rules.weights import describe_weights, given_weights, log_odds
from votary.votes import Votes, VoteSource

RANK_SAMPLE = 100_000

_WEIGHTED_POOLS = {"mean": pools.mean, "geometric": pools.geometric, "rank": pools.mean}
_PLAIN_POOLS = {"median": pools.median, "min": pools.minimum, "max": pools.maximum}


class Soft(Rule):
    """The class with the highest pooled probability wins.

    `weights` are numbers, per voter or per voter and class (in order, or by name), or are learned
    from the truth: "log_odds", or "least_squares" for a weight per voter and class. Weights per
    item come with the votes: see `Votes.with_weights`.

    `pool` is "mean", "geometric", "median", "min", "max", or "rank" for the mean rank among the
    scores seen in `fit`. Where a pool leaves every class at 0, the plain mean stands.

    >>> votes = Votes.from_probabilities([[[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]]])
    >>> Soft([2, 1, 1]).support(votes).round(2).tolist()
    [[0.6, 0.4]]
    """

    weights_: Array
    rank_scale_: Array

    def __init__(self, weights: Any = None, pool: str = "mean") -> None:
        self.weights = weights
        self.pool = pool

    @property
    def needs_truth(self) -> bool:
        return isinstance(self.weights, str)

    @property
    def learns(self) -> bool:
        return self.needs_truth or self.pool == "rank"

    @property
    def reads_probabilities(self) -> bool:
        return True

    def explain(self) -> str:
        sentences = [super().explain()]
        if self.is_fitted and self.weights is not None:
            per_voter = self.weights_.reshape(len(self.voters_), -1).sum(axis=1)
            sentences.append(describe_weights(self.voters_, per_voter))
        if self.pool == "rank":
            sentences.append(f"Ranks are among a seeded sample of up to {RANK_SAMPLE:,} items.")
        return " ".join(sentences)

    def _check_params(self) -> None:
        check_choice("pool", self.pool, _WEIGHTED_POOLS | _PLAIN_POOLS)
        if isinstance(self.weights, str):
            check_choice("weights", self.weights, _LEARNERS)
            if self.weights != "log_odds" and self.pool != "mean":
                raise InputError(
                    f"{self.weights} weights are fitted for the mean. Use pool='mean'."
                )
        if self.weights is not None:
            self._refuse_plain_pool()

    def _refuse_plain_pool(self) -> None:
        if self.pool in _PLAIN_POOLS:
            raise InputError(
                f"The {self.pool} pool takes no weights. Use 'mean', 'geometric' or 'rank'."
            )

    def _fit(self, source: VoteSource) -> None:
        if self.weights is None:
            weights = np.ones(len(source.voters))
        elif isinstance(self.weights, str):
            weights = _LEARNERS[self.weights](source.labelled())
        else:
            weights = given_weights(self.weights, source.voters, source.classes)
        self.weights_ = weights / weights.sum(axis=0).mean()
        if self.pool == "rank":
            sample = source.sample(RANK_SAMPLE)
            self.rank_scale_ = pools.rank_scale(sample.probabilities(), sample.present())

    def _support(self, block: Votes) -> Array:
        scores = self._pool(block)
        if not (totals := scores @ np.ones(scores.shape[1])).all():
            scores[totals == 0] = block[totals == 0].pool(np.ones(len(block.voters)))
        return normalise(scores)

    def _pool(self, block: Votes) -> Array:
        if block.vote_weights is not None:
            self._refuse_plain_pool()
        elif self._is_plain_sum(block):
            return block.pool(self.weights_).astype(float, copy=False)
        values, present = block.probabilities(), block.present()
        if self.pool in _PLAIN_POOLS:
            return _PLAIN_POOLS[self.pool](values, present)
        if self.pool == "rank":
            values = pools.ranks(values, present, self.rank_scale_)
        weights = self.weights_.reshape(1, len(block.voters), -1)
        if block.vote_weights is not None:
            weights = weights * block.vote_weights
        return _WEIGHTED_POOLS[self.pool](values, present, weights)

    def _is_plain_sum(self, block: Votes) -> bool:
        if self.pool in _PLAIN_POOLS:  # the maximum of labels would tie every class with a vote
            return not block.has_probabilities
        return self.pool == "mean" and self.weights_.ndim == 1


def _least_squares(labelled: VoteSource) -> Array:
    """Voters x classes: for each class, the weights on the simplex with least squared error."""
    grams, cast = labelled.total(_residual_grams, dense=True)
    # A voter with no votes would pass for the mean of the others, which it cannot give later.
    heard = cast > 0 if cast.any() else cast == 0
    weights = np.zeros((len(labelled.voters), len(labelled.classes)))
    for label, gram in enumerate(grams):
        weights[heard, label] = minimise_on_simplex(gram[np.ix_(heard, heard)])
    return weights


def _residual_grams(block: Votes) -> tuple[Array, Array]:
    """Classes x voters x voters, with a missing vote as the mean of those present; votes cast."""
    block = block[~block.silent()]
    values, present = block.probabilities(), block.present()
    means = values.sum(axis=1, keepdims=True) / present.sum(axis=1)[:, None, None]
    residuals = np.where(present[:, :, None], values, means)
    residuals[np.arange(len(block)), :, block.truth_codes] -= 1
    by_class = (residuals * np.sqrt(block.sample_weight)[:, None, None]).transpose(2, 1, 0).copy()
    return by_class @ by_class.transpose(0, 2, 1), block.sample_weight @ present


_LEARNERS = {"log_odds": log_odds, "least_squares": _least_squares}
