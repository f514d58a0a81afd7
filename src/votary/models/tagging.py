"""A probability for each tag: two-class Dawid-Skene per tag, corrected by whatever truth there is.

Each voter has a rate of giving each tag where it applies, and where it does not (Dawid and Skene
1979). Both are shrunk toward a voter effect plus a tag effect in log odds, so that a rare tag
borrows from the others. Voters err together, which makes that posterior too sure, so it is only
one of the features, each of which is smoothed to stay finite:

    features = logit(posterior), log(share), -log(1 - share), 1, alone
    log odds = features @ coefficients + tag_bias[tag]
               + sum over the item's voters of voter_bias[voter] + vote * weights[voter, tag]

`share` is the voters' mean vote for the tag. `alone` is the chance that the item has no other tag:
where the empty set is rarer than independent tags would make it, a doubtful tag gains by being the
only candidate, and where it is commoner, it loses. Without truth, the coefficients are their priors
and the rest is 0. With truth, all are fitted as one logistic regression, in which a weight is a
part for the voter plus a part for the voter and tag.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.models.ballots import TagVotes
from votary.models.em import run_em
from votary.numerics.descent import minimise
from votary.numerics.simplex import normalise

_MOST_ITERATIONS = 50
_TOLERANCE = 1e-4  # of the tags given


@dataclass(frozen=True)
class Priors:
    """The model's constants. Each `_sd` is the standard deviation of a normal prior."""

    # The prior of a rate counts as this many items, plus this share of the items behind the rate.
    shared_items: float = 20.0
    pooling: float = 0.3
    # Added to a probability before its log is taken, so that no feature has a veto.
    doubt: float = 0.02
    # The share of a tag's occurrences that every voter may have missed.
    missed: float = 0.1
    for_labels: tuple[float, ...] = (0.3, 0.8, 0.2, 0.0)
    # Probabilities are mostly taken at their word.
    for_probabilities: tuple[float, ...] = (0.1, 0.9, 0.9, 0.0)
    # The most that being alone moves a tag's log odds, so that unanimous voters still win.
    most_alone: float = 1.5
    coefficient_sd: tuple[float, ...] = (0.2, 0.3, 0.3, 1.0, 0.5)
    tag_bias_sd: float = 0.7
    voter_sd: float = 0.5
    voter_and_tag_sd: float = 0.5
    # Votes that say nothing would otherwise get every tag, which is best for F1 and of no use.
    least_threshold: float = 0.1


PRIORS = Priors()


class Rates(NamedTuple):
    """Dawid-Skene's model of each tag."""

    prevalence: Array  # tags
    true_positive: Array  # voters x tags
    false_positive: Array

    def log_odds_ratios(self) -> Array:
        from scipy.special import logit

        ratios: Array = logit(self.true_positive) - logit(self.false_positive)
        return ratios

    def posterior(self, votes: TagVotes, influence: Array) -> Array:
        from scipy.special import expit, logit

        for_yes = self.log_odds_ratios()
        for_no = np.log1p(-self.true_positive) - np.log1p(-self.false_positive)
        counted = influence[:, None]
        evidence = votes.by_item(counted * for_yes) + votes.present @ (counted * for_no)
        posterior: Array = expit(logit(self.prevalence) + evidence)
        return posterior


class Correction(NamedTuple):
    """The logistic regression."""

    coefficients: Array
    tag_bias: Array
    voter_bias: Array
    weights: Array  # voters x tags

    def log_odds(self, votes: TagVotes, features: Array) -> Array:
        by_votes = votes.by_item(self.weights) + (votes.present @ self.voter_bias)[:, None]
        log_odds: Array = features @ self.coefficients + self.tag_bias + by_votes
        return log_odds


def fit_rates(
    votes: TagVotes, item_weight: Array, influence: Array, priors: Priors = PRIORS
) -> Rates:
    """EM from the share of the votes. It needs no truth."""
    from scipy.special import expit, logit

    def shrink(given: Array, seen: Array, toward: Array, pooling: float = 0) -> Array:
        strength = priors.shared_items + pooling * seen
        return (given + strength * toward) / (seen + strength)

    def rate_among(amounts: Array) -> Array:
        given, seen = votes.by_voter(amounts), votes.present.T @ amounts
        overall = (influence @ given.sum(axis=1) + 1) / (influence @ seen.sum(axis=1) + 2)
        of_voter = shrink(given.sum(axis=1), seen.sum(axis=1), overall)
        of_tag = shrink(influence @ given, influence @ seen, overall)
        expected = expit(logit(of_voter)[:, None] + logit(of_tag) - logit(overall))
        return shrink(given, seen, expected, priors.pooling)

    def maximise(expected: tuple[Array]) -> Rates:
        (applies,) = expected
        prevalence = (applies.sum(axis=0) + 0.5) / (item_weight.sum() + 1)
        return Rates(prevalence, rate_among(applies), rate_among(item_weight[:, None] - applies))

    def expect(rates: Rates) -> tuple[Array]:
        return (item_weight[:, None] * rates.posterior(votes, influence),)

    start = item_weight[:, None] * votes.share(influence)
    tolerance = _TOLERANCE * start.sum()
    return run_em((start,), maximise, expect, max_iter=_MOST_ITERATIONS, tolerance=tolerance)[0]


def compute_features(
    votes: TagVotes, rates: Rates, influence: Array, priors: Priors = PRIORS
) -> Array:
    """Items x tags x features."""
    from scipy.special import log_expit

    posterior, share = rates.posterior(votes, influence), votes.share(influence)
    columns = (
        np.log((posterior + priors.doubt) / (1 - posterior + priors.doubt)),
        np.log(share + priors.missed * rates.prevalence),
        -np.log(1 - share + priors.doubt),
        np.ones(share.shape),
    )
    absent = log_expit(-np.tensordot(priors.for_labels, columns, 1))
    alone = np.exp(absent.sum(axis=1, keepdims=True) - absent)
    return np.stack([*columns, alone], axis=2)


def prior_coefficients(
    share: Array, item_weight: Array, *, has_probabilities: bool, priors: Priors = PRIORS
) -> Array:
    """That of `alone` is the log odds ratio of an empty set: by chance, over as seen."""
    if has_probabilities:  # which allow for the item's other tags already
        return np.append(priors.for_probabilities, 0)
    total = item_weight.sum()
    seen = item_weight @ (1 - share).prod(axis=1)
    by_chance = total * (1 - item_weight @ share / total).prod()
    odds = [(empty + 1) / (total - empty + 1) for empty in (by_chance, seen)]
    lift = np.log(odds[0] / odds[1]).clip(-priors.most_alone, priors.most_alone)
    return np.append(priors.for_labels, lift)


def fit_correction(
    labelled: TagVotes,
    features: Array,
    truth: Array,
    weight: Array,
    influence: Array,
    start: Array,
    priors: Priors = PRIORS,
) -> Correction:
    """The mode of the posterior. With no labelled items, it has the coefficients `start`.

    `truth` is items x tags, with 1 where the tag applies, and `weight` is items x (tags or 1).
    """
    from scipy.special import expit

    n_voters, n_tags = len(influence), labelled.n_tags
    # Copies, which move together, are then as free as one voter.
    scale = np.sqrt(influence)
    sds = [
        np.array(priors.coefficient_sd),
        np.full(n_tags, priors.tag_bias_sd),
        scale * priors.voter_sd / 2,
        scale * priors.voter_sd,
        np.repeat(scale * priors.voter_and_tag_sd, n_tags),
    ]
    unit, ends = np.concatenate(sds), np.cumsum([len(sd) for sd in sds[:-1]])

    def unpack(steps: Array) -> Correction:
        change, tag_bias, voter_bias, for_voter, for_both = np.split(unit * steps, ends)
        weights = for_voter[:, None] + for_both.reshape(n_voters, n_tags)
        return Correction(start + change, tag_bias, voter_bias, weights)

    def objective(steps: Array) -> tuple[float, Array]:
        log_odds = unpack(steps).log_odds(labelled, features)
        loss = (weight * (np.logaddexp(0, log_odds) - truth * log_odds)).sum()
        residual = weight * (expit(log_odds) - truth)
        by_voter = labelled.by_voter(residual)
        gradient = np.r_[
            np.tensordot(residual, features),
            residual.sum(axis=0),
            residual.sum(axis=1) @ labelled.present,
            by_voter.sum(axis=1),
            by_voter.ravel(),
        ]
        return loss + steps @ steps / 2, unit * gradient + steps

    return unpack(minimise(objective, np.zeros(len(unit))))


def restore_prevalence(truth: Array, weight: Array, prevalence: Array) -> Array:
    """Items x tags: the `weight`, lowered until each tag has its `prevalence` in the `truth`."""
    with_tag = ((weight * truth).sum(axis=0) + prevalence) / prevalence
    without = ((weight * (1 - truth)).sum(axis=0) + 1 - prevalence) / (1 - prevalence)
    restored: Array = weight * np.minimum(with_tag, without) / np.where(truth, with_tag, without)
    return restored


def sum_up_weights(
    votes: TagVotes, rates: Rates, correction: Correction, influence: Array
) -> Array:
    """Roughly, each voter's share of the log odds that lie between a unanimous no and yes."""
    by_posterior, by_share, by_rest, *_ = -np.log(PRIORS.doubt) * correction.coefficients
    tags, panel_size = normalise(rates.prevalence), votes.present.mean(axis=0).sum()
    evidence = normalise(influence * np.abs(rates.log_odds_ratios() @ tags))
    pooled = 2 * by_posterior * evidence + (by_share + by_rest) * normalise(influence)
    lift = pooled * len(influence) / panel_size + correction.weights @ tags
    return normalise(np.abs(lift) * (votes.present.sum(axis=0) > 0))


def find_threshold(probabilities: Array, item_weight: Array, priors: Priors = PRIORS) -> float:
    """Half of the best micro-F1 that these items x tags of probabilities expect.

    For calibrated probabilities, that is the threshold that attains it: Lipton, Elkan and
    Narayanaswamy, "Thresholding Classifiers to Maximize F1 Score" (2014).

    >>> round(find_threshold(np.array([[0.9, 0.6, 0.1]]), np.ones(1)), 3)  # 1.5 / (2 + 1.6)
    0.417
    """
    order = np.argsort(-probabilities, axis=None)
    weight = item_weight[order // probabilities.shape[1]]
    found = np.cumsum(weight * probabilities.ravel()[order])
    return max(float((found / (np.cumsum(weight) + found[-1])).max()), priors.least_threshold)
