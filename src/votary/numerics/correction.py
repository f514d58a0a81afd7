"""What the truth adds to the consensus: who is best, and a logistic model with strong priors."""

from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.numerics.ballots import Ballots
from votary.numerics.simplex import normalise, softmax

# Standard deviations of the priors, in log odds. The more of a kind there are, the tighter.
_SAY_SPREAD = 0.3
_BIAS_SPREAD = 0.3
_WEIGHT_SPREAD = 0.3
_SHARED_CONFUSION_SPREAD = 0.07
_OWN_CONFUSION_SPREAD = 0.1

# A record counts as if it began with this many average votes.
_RECORD_PRIOR = 5.0
# No voter trails the best by more than this in log weight, which single precision can hold.
_LONGEST_LEAD = 60.0


class Correction(NamedTuple):
    """Scores are `says` times the opinions, plus `bias`, plus the votes' entries in `table`."""

    says: Array
    bias: Array
    table: Array


def fit_records(labelled: Ballots, influence: Array) -> tuple[Array, Array]:
    """Weights that favour the voters with the best record, and their vote on the labelled items.

    A weight is exp(2 z), where z is by how many standard errors the voter beats the average.
    Each item is left out of the weights that vote on it.
    """
    item, voter, label = labelled.cast
    right, weight = label == labelled.votes.truth_codes[item], labelled.weight[item]
    counted = weight * influence[voter]
    average = (counted @ right + 1) / (counted.sum() + 2)
    surplus = weight * (right - average)
    lead = np.bincount(voter, surplus, labelled.n_voters)

    def standing(lead: Array, activity: Array) -> Array:
        doubled: Array = 2 * lead / np.sqrt((activity + _RECORD_PRIOR) * average * (1 - average))
        return doubled

    standings = standing(lead, labelled.activity)
    held_out = standing(lead[voter] - surplus, labelled.activity[voter] - weight)
    weights, amounts = (
        np.exp((values - standings.max()).clip(-_LONGEST_LEAD, _LONGEST_LEAD))
        for values in (standings, held_out)
    )
    return weights * influence, normalise(labelled.tally(amounts * influence[voter]))


def fit_correction(
    labelled: Ballots, opinions: Array, says: Array, influence: Array, among: Array, *, full: bool
) -> Correction:
    """The most probable correction, given the truth.

    `opinions` is opinions x items x classes, in logs, and `says` is how much each counts before
    any truth is seen. Only the classes `among` compete, so nothing is learned against the rest.
    """
    from scipy.optimize import Bounds, minimize

    n_classes, weight, truth = labelled.n_classes, labelled.weight, labelled.votes.truth_codes
    items = np.arange(len(truth))
    shut_out, flat = np.where(among, 0, -np.inf), opinions.reshape(len(says), -1)
    # A vote that no labelled item got has nothing to learn from.
    given = np.unique(labelled.cast.voter * n_classes + labelled.cast.label)
    voter, label = np.divmod(given, n_classes)
    # Copies share one voter's variance between them, and one voter's part in the shared terms.
    spreads = [
        np.full(len(says), _SAY_SPREAD),
        np.full(n_classes, _BIAS_SPREAD),
        _WEIGHT_SPREAD * np.sqrt(influence),
        np.full(n_classes**2 * full, _SHARED_CONFUSION_SPREAD),
        np.repeat(_OWN_CONFUSION_SPREAD * np.sqrt(influence[voter]), n_classes * full),
    ]
    spread, ends = np.concatenate(spreads), np.cumsum([len(part) for part in spreads[:-1]])

    def unpack(standard: Array) -> Correction:
        more_say, bias, table, shared, own = np.split(standard * spread, ends)
        if full:
            table = np.multiply.outer(table, np.eye(n_classes))
            table += np.multiply.outer(influence, shared.reshape(n_classes, n_classes))
            table[voter, label] += own.reshape(-1, n_classes)
        return Correction(says + more_say, bias, table)

    def loss_and_slope(standard: Array) -> tuple[float, Array]:
        says, bias, table = unpack(standard)
        scores = (says @ flat).reshape(-1, n_classes) + labelled.look_up(table) + (bias + shut_out)
        errors = softmax(scores)
        loss = -weight @ np.log(np.maximum(errors[items, truth], 1e-300))
        errors[items, truth] -= 1
        errors *= weight[:, None]
        counts = labelled.count(errors, full=full)
        of_table = (
            [np.einsum("tkk->t", counts), np.tensordot(influence, counts, 1), counts[voter, label]]
            if full
            else [counts]
        )
        slope = np.concatenate([flat @ errors.ravel(), errors.sum(axis=0), *of_table], axis=None)
        return loss + standard @ standard / 2, spread * slope + standard

    lowest = np.full(len(spread), -np.inf)
    lowest[: len(says)] = -says / _SAY_SPREAD
    options = {"maxiter": 200, "ftol": 1e-11}
    start, bounds = np.zeros(len(spread)), Bounds(lowest, np.inf)
    return unpack(minimize(loss_and_slope, start, jac=True, bounds=bounds, options=options).x)
