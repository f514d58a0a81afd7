"""What the truth adds to the consensus: two more opinions, and a logistic model that pools all.

An opinion that learns from the truth also gives its scores on the labelled items, each with that
item left out, so that the pool can judge it fairly (stacked generalization: Wolpert, 1992).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.models.priors import PRIORS
from votary.models.vote_matrix import VoteMatrix
from votary.numerics.descent import minimise
from votary.numerics.hashing import scramble
from votary.numerics.simplex import softmax

# Of the softplus that keeps an exponent from falling below 0.
_SHARPNESS = 30.0
# No voter trails the best by more than this in log weight, which single precision can hold.
_LONGEST_LEAD = 60.0
_EVIDENCE_ROUNDS = 3
# Past this many items x classes, the last digits take most of the time and change no accuracy.
_MOST_EXACT_CELLS = 1 << 18


class Correction(NamedTuple):
    """Scores are `exponents` times the opinions, plus `bias` and the votes' entries in `table`."""

    exponents: Array
    bias: Array
    table: Array


def fit_records(labelled: VoteMatrix, influence: Array) -> tuple[Array, Array]:
    """Weights that favour the voters with the best record, and their held-out tally.

    A weight is exp(2 z), where z is by how many standard errors the voter beats the average.
    """
    item, voter, label = labelled.cast
    right, weight = label == labelled.votes.truth_codes[item], labelled.weight[item]
    counted = weight * influence[voter]
    average = (counted @ right + 1) / (counted.sum() + 2)
    surplus = weight * (right - average)
    lead = np.bincount(voter, surplus, labelled.n_voters)

    def standing(lead: Array, activity: Array) -> Array:
        doubled: Array = 2 * lead / np.sqrt((activity + PRIORS.record) * average * (1 - average))
        return doubled

    standings = standing(lead, labelled.activity)
    held_out = standing(lead[voter] - surplus, labelled.activity[voter] - weight)
    weights, amounts = (
        np.exp((values - standings.max()).clip(-_LONGEST_LEAD, _LONGEST_LEAD))
        for values in (standings, held_out)
    )
    return weights * influence, labelled.tally(amounts * influence[voter])


def fit_naive_bayes(labelled: VoteMatrix, influence: Array) -> tuple[Array, Array]:
    """A table of log confusions counted from the truth alone, and its held-out scores.

    Each class starts with one vote, spread evenly over the labels. The sum over m voters is
    divided by sqrt(m), since they are not independent.
    """
    item, voter, label = labelled.cast
    truth, weight = labelled.votes.truth_codes, labelled.weight
    rows = np.arange(len(truth))
    amounts = np.zeros((len(truth), labelled.n_classes))
    amounts[rows, truth] = weight
    counts = labelled.count(amounts, full=True) + 1 / labelled.n_classes
    totals = counts.sum(axis=1)
    scale = influence / np.sqrt(influence @ labelled.activity / weight.sum())
    table = np.log(counts / totals[:, None]) * scale[:, None, None]
    # Leaving an item out changes the score of its true class alone.
    scores, own = labelled.look_up(table), weight[item]
    without = (counts[voter, label, truth[item]] - own) / (totals[voter, truth[item]] - own)
    scores[rows, truth] = np.bincount(item, np.log(without) * scale[voter])
    return table, scores


def fit_correction(
    labelled: VoteMatrix, opinions: Array, influence: Array, among: Array, *, full: bool
) -> Correction:
    """The most probable correction, under a logistic likelihood and normal priors.

    `opinions` is opinions x items x classes, in logs. Only the classes `among` compete, so
    nothing is learned against the rest. The table has a weight per voter and, if `full`, a term
    for each label and class: one that the panel shares, and one of each voter's own.
    """
    prior = _Prior(labelled, influence, full)
    labelled, kept = _merge_alike(labelled)
    opinions = opinions[:, kept]
    truth, weight = (np.arange(len(labelled.votes)), labelled.votes.truth_codes), labelled.weight
    shut_out, flat = np.where(among, 0, -np.inf), opinions.reshape(len(opinions), -1)

    def predict(correction: Correction) -> Array:
        exponents, bias, table = correction
        scores = labelled.look_up(table)
        scores += (exponents @ flat).reshape(scores.shape)
        scores += bias + shut_out
        return softmax(scores)

    def add_up(amounts: Array) -> Correction:
        by_class, amounts = weight @ amounts, amounts * weight[:, None]
        by_table = labelled.count(amounts, full=full)
        return Correction(flat @ amounts.ravel(), by_class, by_table)

    def loss_and_slope(point: Array) -> tuple[float, Array]:
        errors = predict(correction := prior.correction(point))
        loss = -weight @ np.log(np.maximum(errors[truth], 1e-300))
        errors[truth] -= 1
        return loss + point @ point / 2, prior.slope(correction.exponents, add_up(errors)) + point

    descend = partial(minimise, loss_and_slope, roughly=opinions[0].size > _MOST_EXACT_CELLS)
    point = descend(np.zeros(len(prior.spread)))
    for _ in range(_EVIDENCE_ROUNDS):
        chances = predict(prior.correction(point))
        point = descend(prior.adapt(point, add_up(chances * (1 - chances))))
    return prior.correction(point)


def _merge_alike(labelled: VoteMatrix) -> tuple[VoteMatrix, Array]:
    """One item for all that have its votes, truth and weight, and the rows of those that stay.

    A small panel has few ways to vote, however many items are labelled.
    """
    (item, voter, label), votes = labelled.cast, labelled.votes
    keys = scramble(scramble(votes.truth_codes) ^ labelled.weight.astype(float).view(np.uint64))
    np.add.at(keys, item, scramble(voter * labelled.n_classes + label))
    _, kept, counts = np.unique(keys, return_index=True, return_counts=True)
    order = np.argsort(kept)
    return VoteMatrix(votes[kept[order]].reweighted(counts[order])), kept[order]


class _Prior:
    """A map from standard normal numbers to a `Correction`, and the way back for its gradient."""

    def __init__(self, labelled: VoteMatrix, influence: Array, full: bool) -> None:
        self._full, self._n_classes = full, labelled.n_classes
        # A vote that no labelled item got has nothing to learn from.
        self._given = np.nonzero(labelled.given if full else np.zeros((0, 0)))
        # Each voter's part in the votes on a typical item, where copies count as one voter.
        typical = influence @ labelled.activity / labelled.weight.sum()
        self._shares = influence / typical
        room = max(typical, PRIORS.fewest_votes) ** -0.5
        # A handful of labels must not move far from the model that has none.
        trust = 1 - PRIORS.labels / (PRIORS.labels + labelled.weight.sum())
        without = np.array([1, 0, PRIORS.plain_exponent, 0])
        self._exponents = without + trust * (PRIORS.exponents_with_truth - without)
        # Each group's spread, and the part that each of its terms is of a whole: less for a copy.
        groups: list[tuple[float, Array]] = [
            (PRIORS.exponent_spread, np.ones(len(without))),
            (PRIORS.bias_spread, np.ones(self._n_classes)),
            (PRIORS.weight_spread * room, influence),
            (PRIORS.panel_spread * trust, np.ones(self._n_classes**2 * full)),
            (PRIORS.confusion_spread * room, influence[self._given[0]].repeat(self._n_classes)),
        ]
        spreads, parts = zip(*groups, strict=True)
        sizes, self._parts = list(map(len, parts)), np.concatenate(parts)
        self._group, self._ends = np.arange(len(sizes)).repeat(sizes), np.cumsum(sizes[:-1])
        self.spread: Array = np.repeat(spreads, sizes) * np.sqrt(self._parts)
        self._stretch = np.ones(len(sizes))

    def correction(self, standard: Array) -> Correction:
        change, bias, table, panel, confusions = np.split(standard * self.spread, self._ends)
        if self._full:
            table = np.multiply.outer(table, np.eye(len(bias)))
            table += np.multiply.outer(self._shares, panel.reshape(-1, len(bias)))
            table[self._given] += confusions.reshape(-1, len(bias))
        exponents = change + self._exponents
        return Correction(np.logaddexp(0, _SHARPNESS * exponents) / _SHARPNESS, bias, table)

    def slope(self, exponents: Array, slopes: Correction) -> Array:
        """The gradient by the standard numbers, from the `slopes` by each term."""
        by_exponents = slopes.exponents * -np.expm1(-_SHARPNESS * exponents)
        return self.spread * self._flatten(slopes._replace(exponents=by_exponents))

    def adapt(self, standard: Array, curvatures: Correction) -> Array:
        """Move each group's spread toward the one that the truth bears out, and restate `standard`.

        This is MacKay's (1992) step: a variance is the sum of its terms' squares, over how many of
        them the data determine. That count is taken from the diagonal of the loss's curvature.
        """
        curvature = self.spread**2 * np.abs(self._flatten(curvatures))
        # Scores that move together change nothing, so only K - 1 in K terms can be determined.
        determined = curvature / (1 + curvature / self._parts / (1 - 1 / self._n_classes))
        squares, count = (
            np.bincount(self._group, amounts, len(self._stretch))
            for amounts in (standard**2, determined)
        )
        factors = np.sqrt((squares + PRIORS.terms / self._stretch**2) / (count + PRIORS.terms))
        factors[:2] = 1  # the exponents and the biases keep their spreads
        self._stretch *= factors
        self.spread *= factors[self._group]
        restated: Array = standard / factors[self._group]
        return restated

    def _flatten(self, sums: Correction) -> Array:
        """Sums by each entry of a `Correction`, as sums by each of its terms."""
        *parts, table = sums
        if not self._full:
            return np.concatenate([*parts, table])
        parts += [np.einsum("tkk->t", table), np.tensordot(self._shares, table, 1)]
        return np.concatenate([*parts, table[self._given]], axis=None)
