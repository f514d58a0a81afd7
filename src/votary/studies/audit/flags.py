"""Which voters are constant, random, inverted or copies, and the reason in words."""

import numpy as np

from votary.arrays import Array, number_groups, stable_order
from votary.errors import quote, quote_some
from votary.numerics.quantiles import quantile
from votary.studies.audit.coefficients import PeerAgreement, compare_with_peers, count_dimensions
from votary.studies.audit.evidence import evidence_of_classes, evidence_of_correlation
from votary.studies.audit.points import Geometry, Points
from votary.votes import Votes

# A voter is flagged when its votes are this many times likelier from a bad voter than an honest.
# The lower factor will do until the honest voters that are likely flagged reach this share, or 1.
_STRONG, _MODERATE, _FALSE_FLAGS = 12, 2.5, 0.01
# Agreement this many standard errors above chance clears a voter, unless it is a mere trace.
_SURELY, _TRACE = 3, 0.15
_NEARLY_ALWAYS = 0.95
_FEWEST_CONSTANT = 30
_REWEIGHTINGS = 3


def flag_voters(
    votes: Votes, geometry: Geometry, sample: Geometry, plain: PeerAgreement, copies: list[Array]
) -> dict[int, str]:
    """A reason for each voter to look at, by position. It opens with the flag and a colon.

    `plain` is each voter's agreement with the others, where all count alike. The evidence
    against voters comes from the `sample`, and every figure in a reason from all the votes.
    """
    influence, kappa = np.ones(len(votes.voters)), plain.kappa
    for group in copies:
        influence[group] = 1 / len(group)
    is_plain = sample is geometry and not copies
    peers = plain if is_plain else compare_with_peers(sample.robust, influence)
    peers = _against_the_reliable(sample.robust, influence, peers)
    dimensions = count_dimensions(sample.robust)
    against, honesty, inverts = (
        evidence_of_classes(sample.answers, influence)
        if sample.has_few_classes
        else evidence_of_correlation(peers, dimensions)
    ).weigh()
    correlation, n_votes = peers.correlation, plain.n_votes
    sureness = correlation * np.sqrt(peers.n_votes * dimensions)
    typical = quantile(correlation, n_votes * influence + 1e-9, 0.75)
    cleared = (sureness > _SURELY) & (correlation > _TRACE * typical)
    against[cleared] = -np.inf
    order, false_flags = np.argsort(-against), np.zeros(len(against))
    false_flags[order] = honesty[order].cumsum()
    affordable = false_flags <= max(_FALSE_FLAGS * np.count_nonzero(n_votes), 1)
    bad = against > np.log(np.where(affordable, _MODERATE, _STRONG))

    favourite, share, is_selective = _find_favourites(geometry.answers, len(influence))
    # Unless the rest agree among themselves, nothing says which side of a disagreement is wrong.
    if sureness[~bad].sum() <= _SURELY * np.sqrt(np.count_nonzero(n_votes[~bad])):
        bad = (share == 1) & (n_votes >= _FEWEST_CONSTANT) & ~np.isnan(kappa)
    bad &= ~((share == 1) & is_selective)

    reasons, answers = {}, votes.answers()
    usual = quantile(np.nan_to_num(kappa), n_votes + 1e-9)
    for at in np.flatnonzero(bad).tolist():
        items = f"{n_votes[at]:,} shared items"
        if share[at] >= _NEARLY_ALWAYS:
            answer = answers[favourite[at]]
            times = "all" if share[at] == 1 else f"{round(share[at] * n_votes[at]):,} of"
            reasons[at] = f"constant: gives {_spelled(answer)} on {times} {items}"
        else:
            record = f"kappa {np.nan_to_num(kappa[at]):z.2f} on {n_votes[at]:,} items"
            flag = "inverted" if inverts[at] and sureness[at] < -1 else "random"
            reasons[at] = f"{flag}: {record}; {usual:z.2f} is typical"
    # A panel that is alike throughout may just be right throughout.
    for group in (group for group in copies if len(group) < np.count_nonzero(n_votes)):
        for at in group[share[group] < 1].tolist():
            alike = f"votes like {quote_some(votes.voters[group[group != at]], 3)}"
            reasons[at] = f"{reasons[at]}; it also {alike}" if at in reasons else f"copy: {alike}"
    return dict(sorted(reasons.items()))


def _against_the_reliable(points: Points, influence: Array, peers: PeerAgreement) -> PeerAgreement:
    """Each round gives more weight to the voters that agreed with the others in the last."""
    for _ in range(_REWEIGHTINGS):
        shrunk = peers.correlation * peers.n_votes / (peers.n_votes + 10)
        peers = compare_with_peers(points, influence * (((1 + shrunk) / 2) ** 6 + 1e-4))
    return peers


def _find_favourites(answers: Points, n_voters: int) -> tuple[Array, Array, Array]:
    """A vote for each voter's commonest answer, its share, and whether the voter picks its items.

    A heuristic that has one answer, and abstains elsewhere, tells much by where it votes.
    """
    item, voter, answer = answers.item, answers.voter, answers.axis
    habit, first = number_groups(voter * answers.n_axes + answer)
    rising = stable_order(counts := np.bincount(habit))
    favourite, most = np.zeros(n_voters, dtype=np.intp), np.zeros(n_voters)
    favourite[voter[first[rising]]], most[voter[first[rising]]] = first[rising], counts[rising]
    n_votes, cell = np.maximum(np.bincount(voter, minlength=n_voters), 1), answers.cells[2]

    backing = (np.bincount(cell)[cell] - 1) / (answers.count[item] - 1)
    here = np.bincount(voter, backing, n_voters) / n_votes
    anywhere = (np.bincount(answer)[answer[favourite]] - most) / np.maximum(len(item) - n_votes, 1)
    error = np.sqrt(anywhere * (1 - anywhere) / n_votes)
    return favourite, most / n_votes, here - anywhere > np.maximum(4 * error, (1 - anywhere) / 5)


def _spelled(answer: object) -> str:
    if isinstance(answer, frozenset):
        return f"the tags {quote_some(sorted(answer, key=str))}" if answer else "no tags"
    return quote(answer)
