"""Auto's model for tags."""

from collections.abc import Iterator

import numpy as np

from votary.arrays import Array
from votary.errors import InputError
from votary.models import tagging
from votary.models.ballots import TagVotes
from votary.models.selection import describe_selection
from votary.rules.auto_models.basis import describe_learning, gather_voted
from votary.rules.base import Rule
from votary.rules.decision import Outcome
from votary.spaces import Tags
from votary.votes import Votes, VoteSource


class TagStack(Rule, listed=False):
    """A probability for each tag, and one threshold that aims at micro-F1.

    `models.tagging` has the formulas. The confidence is the chance that the whole set is right.
    Without `for_f1`, the threshold is a half, which gives the likeliest set.
    """

    spaces = (Tags,)

    rates_: tagging.Rates
    correction_: tagging.Correction
    threshold_: float
    weights_: Array
    influence_: Array
    n_labelled_: int

    def __init__(self, for_f1: bool = True) -> None:
        self.for_f1 = for_f1

    @property
    def reads_probabilities(self) -> bool:
        return True

    def describe(self) -> str:
        if not self.is_fitted:
            return super().describe()
        return (
            f"A tag is given where its probability is over {self.threshold_:.2f}"
            f"{', which aims at micro-F1' * self.for_f1}. "
            + describe_learning(self.voters_, self.weights_, self.influence_, self.n_labelled_)
        )

    def learn(self, source: VoteSource) -> None:
        if not len(source.classes):
            raise InputError("Auto cannot learn from votes with no tags. Give it some that have.")
        votes = gather_voted(source)
        ballots, labelled, weight = TagVotes.of(votes), votes.labelled(), votes.sample_weight
        self.n_labelled_ = len(labelled)
        self.influence_ = influence = ballots.find_copies(votes.voters, weight).influence
        self.rates_ = tagging.fit_rates(ballots, weight, influence)
        truth, known = labelled.truth_codes, labelled.sample_weight[:, None]
        if describe_selection(votes):
            known = tagging.restore_prevalence(truth, known, self.rates_.prevalence)
        self.correction_ = tagging.fit_correction(
            TagVotes.of(labelled),
            tagging.compute_features(ballots, self.rates_, influence)[votes.has_truth],
            truth,
            known,
            influence,
            tagging.prior_coefficients(
                ballots.share(influence), weight, has_probabilities=votes.has_probabilities
            ),
        )
        self.weights_ = tagging.sum_up_weights(ballots, self.rates_, self.correction_, influence)
        self.threshold_ = (
            tagging.find_threshold(self.compute_support(votes), weight) if self.for_f1 else 0.5
        )

    def compute_support(self, block: Votes) -> Array:
        from scipy.special import expit

        ballots = TagVotes.of(block)
        features = tagging.compute_features(ballots, self.rates_, self.influence_)
        support: Array = expit(self.correction_.log_odds(ballots, features))
        return support

    def decide_block(self, block: Votes) -> Outcome:
        support = self.block_support(block)
        chosen = (support > self.threshold_) & ~block.silent()[:, None]
        confidence = block.space.chance_within(support, chosen, 0)
        return Outcome.accepting(chosen, confidence, np.zeros(len(block), dtype=bool))

    def blocks(self, votes: Votes) -> Iterator[Votes]:
        return votes.blocks()
