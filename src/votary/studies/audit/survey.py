"""`audit` itself: it places the votes, and gathers each measure of their agreement."""

import math
from collections import Counter
from functools import lru_cache, partial
from typing import Any

import numpy as np

from votary.arrays import Array, number_groups
from votary.models.agreements import count_votes
from votary.names import plain
from votary.numerics.hashing import scramble
from votary.rules.base import AnyVotes
from votary.rules.dataframes import as_source
from votary.spaces.geometry import Placement
from votary.studies.audit import coefficients
from votary.studies.audit.coefficients import SumsOfSquares
from votary.studies.audit.findings import Audit, ClassRecord, Confusion, DisputedItem, VoterRecord
from votary.studies.audit.flags import flag_voters
from votary.studies.audit.partners import count_equal, find_copy_groups
from votary.studies.audit.points import PlacedVotes
from votary.studies.disputed_labels import Dispute, find_suspects
from votary.studies.questions import ByQuestion
from votary.studies.result import Rows
from votary.votes import Votes

MOST_DISPUTES, MOST_CONFUSIONS = 100, 20
_MOST_ANSWERS = 4
# The flags rest on about this many of each voter's votes.
_ENOUGH_VOTES = 50_000
# The rule that finds suspect labels learns from all of those, and from this many other items.
_ENOUGH_ITEMS = 200_000


def audit(votes: AnyVotes) -> Audit | Any:
    """Measure how well the voters agree, and flag those that are bad. It needs no truth.

    Krippendorff's alpha is 1 - observed / expected disagreement: 1 for perfect agreement, and 0
    for that of chance. It is ordinal for grades, interval for numbers, and otherwise nominal.
    A voter is flagged if it is constant, random, inverted or a copy.
    Where there is truth, `suspects` lists the labels that the votes dispute.

    Parameters
    ----------
    votes : Votes of any kind
        Gaps are fine. Probabilities count as their most probable label. Alpha counts each of a
        voter's samples of an item, and the voter is judged by their commonest.

    Returns
    -------
    Audit
        For several questions, a `ByQuestion` with one for each.

    Examples
    --------
    >>> from votary import Votes
    >>> ann, bob = ["cat", "dog"] * 40, ["cat", "dog"] * 38 + ["cat"] * 4
    >>> round(audit(Votes.from_labels({"ann": ann, "bob": bob})).alpha, 2)
    0.95
    >>> audit(Votes.from_labels({"ann": ann, "bob": bob, "cyd": ["cat"] * 80})).flagged
    {'cyd': "constant: gives 'cat' on all 80 shared items"}
    """
    source = as_source(votes)
    if questions := source.questions:
        return ByQuestion.of(questions, lambda question: audit(questions[question]))
    if not source.has_probabilities:  # files are then read only once
        source = source.gather()
    suspects = Rows(Dispute)
    if source.n_labelled:
        suspects = find_suspects(source.sample(max(source.n_labelled, _ENOUGH_ITEMS)))
    # Part by part, since labels take far less room than probabilities.
    labels = (source.transformed(Votes.as_labels) if source.has_probabilities else source).gather()
    n_votes = count_votes(labels)
    placed = PlacedVotes(_paired(labels))
    panel = _measure_panel(placed)
    ballots = placed.votes.as_labels()
    among_samples = labels.has_samples and bool(ballots.count().max(initial=0) < 2)
    if ballots is not placed.votes:
        placed = PlacedVotes(_paired(ballots))
    kappa, copies, reasons = _judge_voters(placed)
    return Audit(
        **panel,
        n_items=len(labels),
        n_votes=int(n_votes.sum()),
        among_samples=among_samples,
        voters=_voters(labels, n_votes, kappa, reasons),
        copies=[labels.voters[group].tolist() for group in copies],
        n_labelled=labels.n_labelled,
        suspects=suspects,
        space=labels.space,
    )


def _paired(votes: Votes) -> Votes:
    """The items that have two votes or more."""
    return votes if (is_paired := votes.count() > 1).all() else votes[is_paired]


def _measure_panel(placed: PlacedVotes) -> dict[str, Any]:
    """The fields of `Audit` that are about all the voters together."""
    geometry, labels = placed.geometry, placed.votes.classes.tolist()

    @lru_cache(maxsize=1)  # they are large
    def sums(placement: Placement) -> SumsOfSquares:
        return SumsOfSquares.of(placed.blocks(placement))

    split, differ, differ_by_chance = _count_differences(sums(geometry.answers))
    fleiss_kappa, by_class, pairs = math.nan, Rows(ClassRecord), []
    if geometry.categories and len(placed.votes):
        blocks, own = placed.blocks(geometry.categories), sums(geometry.categories)
        fleiss_kappa, alphas = coefficients.agreement_on_categories(blocks, own)
        shares = own.total[: len(labels)] / own.n_votes.sum()
        by_class += map(ClassRecord, labels, shares.tolist(), alphas[: len(labels)].tolist())
    if geometry.classes:
        pairs = coefficients.count_confusions(placed.blocks(geometry.classes), MOST_CONFUSIONS)
    disputes = _disputes(placed.votes, sums(geometry.robust), split)
    rank_alpha, own = sums(geometry.robust).alpha, sums(geometry.points)
    blocks = placed.blocks(geometry.points)
    return {
        "alpha": own.alpha,
        "interval": coefficients.alpha_interval(blocks, own, differ, differ_by_chance),
        "level": geometry.level,
        "rank_alpha": math.nan if geometry.robust == geometry.points else rank_alpha,
        "fleiss_kappa": fleiss_kappa,
        "n_compared": len(placed.votes),
        "classes": by_class,
        "confusions": Rows(Confusion, (Confusion(labels[a], labels[b], it) for a, b, it in pairs)),
        "disputes": disputes,
    }


def _count_differences(answers: SumsOfSquares) -> tuple[Array, float, float]:
    """The items whose votes differ, and the chance that two do: on one item, and on any two."""
    n_votes = max(int(answers.n_votes.sum()), 1)
    by_chance = 1 - answers.total @ answers.total / n_votes**2
    return np.flatnonzero(answers.scatter), answers.within.sum() / n_votes, by_chance


def _judge_voters(placed: PlacedVotes) -> tuple[Array, list[Array], dict[int, str]]:
    """Each voter's kappa, the groups of copies and the flags, from one vote per voter and item."""
    votes, geometry, n_votes = placed.votes, placed.geometry, count_votes(placed.votes)
    kappa = coefficients.kappa_with_peers(partial(placed.blocks, geometry.robust), n_votes)
    if np.isnan(kappa).all():  # no item has two voters, or all the votes are the same
        return kappa, [], {}
    if n_votes.max() > _ENOUGH_VOTES:
        placed = PlacedVotes(_sample(votes, n_votes))
    copies = find_copy_groups(placed.points(geometry.answers), len(n_votes))
    return kappa, copies, flag_voters(votes, placed, n_votes, kappa, copies)


def _sample(votes: Votes, n_votes: Array) -> Votes:
    """A seeded sample of the items, which leaves each voter enough of its votes, or all."""

    def fewest(block: Votes) -> Array:
        count = block.count()
        return np.minimum.reduceat(n_votes[block.cast().voter], count.cumsum() - count)

    share = _ENOUGH_VOTES / np.concatenate(list(map(fewest, votes.blocks_of(votes.width))))
    # A generator with a small seed could repeat the draws that simulated these very votes.
    return votes[scramble(np.arange(len(votes))) <= share * 2.0**64]


def _voters(votes: Votes, cast: Array, kappa: Array, reasons: dict[int, str]) -> Rows[VoterRecord]:
    why = list(map(reasons.get, range(len(cast))))
    flags = [reason and reason.partition(":")[0] for reason in why]
    columns = votes.voters.tolist(), cast.tolist(), kappa.tolist(), flags, why
    return Rows(VoterRecord, map(VoterRecord, *columns, _self_consistency(votes).tolist()))


def _self_consistency(votes: Votes) -> Array:
    """For each voter, the chance that two of its votes on one item agree, averaged over items."""
    if not votes.has_samples:
        return np.full(len(votes.voters), np.nan)
    item, voter, _ = votes.cast()
    ballot, _ = number_groups(item * len(votes.voters) + voter)
    answer = np.unique(votes.fingerprints(), return_inverse=True)[1]
    size, alike = count_equal(ballot), count_equal(ballot * len(item) + answer)
    agreeing = (alike - 1) / np.maximum(size - 1, 1)
    weight = (size > 1) / size
    agreed, total = (
        np.bincount(voter, it, len(votes.voters)) for it in (weight * agreeing, weight)
    )
    consistency: Array = agreed / np.where(total > 0, total, np.nan)
    return consistency


def _disputes(votes: Votes, sums: SumsOfSquares, split: Array) -> Rows[DisputedItem]:
    rows = Rows(DisputedItem)
    # One more vote is counted at the mean, so that 5 to 5 comes before 1 to 1.
    spread = (sums.scatter / (sums.n_votes + 1))[split].round(12)
    variance = sums.variance if len(split) else math.nan
    for at in split[np.argsort(-spread, kind="stable")[:MOST_DISPUTES]].tolist():
        item, n_votes = votes[at : at + 1], int(sums.n_votes[at])
        disagreement = float(sums.scatter[at] / (n_votes - 1) / variance)
        rows.append(DisputedItem(plain(item.items[0]), n_votes, disagreement, _tally(item)))
    return rows


def _tally(item: Votes) -> str:
    """Such as "cat (3), dog (2)"."""

    def spell(answer: object) -> object:
        return (
            item.space.format(answer) if isinstance(answer, float) else item.space.readable(answer)
        )

    keys = item.fingerprints().tolist()
    spelling, counts = dict(zip(keys, item.answers().tolist(), strict=True)), Counter(keys)
    order = sorted(counts, key=lambda key: (-counts[key], key))
    shown = [f"{spell(spelling[key])} ({counts[key]:,})" for key in order[:_MOST_ANSWERS]]
    rest = len(order) - _MOST_ANSWERS
    return ", ".join(shown) + f" and {rest:,} more" * (rest > 0)
