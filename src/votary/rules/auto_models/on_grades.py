"""Auto's model for grades."""

from collections.abc import Iterator

import numpy as np

from votary.arrays import Array
from votary.models.ordinal import Ordinal, stretch_for_kappa
from votary.models.ratings import MOST_LABELLED, rate_grades
from votary.models.reweighting import undo_selection
from votary.models.selection import describe_selection
from votary.rules.auto_models.basis import describe_learning, gather_voted
from votary.rules.base import Rule
from votary.rules.decision import Outcome
from votary.rules.scales import choose_mean, choose_median, choose_nearest
from votary.spaces import Grades
from votary.votes import Votes, VoteSource

_BY_KAPPA = "the grade nearest to its mean, stretched for the best quadratic kappa"
# The metrics that the order of the grades lets it serve, and the winner for each.
WINNERS = {
    "mae": "its median",
    "rmse": "the grade nearest to its mean",
    "qwk": _BY_KAPPA,
    "spearman": _BY_KAPPA,
}


class OrdinalStack(Rule, listed=False):
    """A probability for each grade, and the winner that suits `metric`, if one is named."""

    spaces = (Grades,)

    space_: Grades
    model_: Ordinal
    weights_: Array
    n_labelled_: int
    on_probabilities_: bool
    stretch_: tuple[float, float] | None = None

    def __init__(self, metric: str | None = None) -> None:
        self.metric = metric

    @property
    def reads_probabilities(self) -> bool:
        return not self.is_fitted or self.on_probabilities_

    def describe(self) -> str:
        winner = f" The winner is {WINNERS[self.metric]}." if self.metric else ""
        return (
            "The support is a distribution over the grades, around a weighted mean of the votes "
            f"less each voter's bias.{winner} "
        ) + describe_learning(self.voters_, self.weights_, self.model_.influence, self.n_labelled_)

    def learn(self, source: VoteSource) -> None:
        votes = gather_voted(source)
        selection = describe_selection(votes)
        # Suspicion is not enough here: reweighting would keep a leniency that the voters share.
        weighted = undo_selection(votes).gather() if selection else votes
        labelled = weighted.labelled().sample(MOST_LABELLED)
        ratings, masses = rate_grades(votes)
        model = Ordinal.from_votes(ratings, masses)
        if len(labelled):
            truth = labelled.truth_codes
            among = (np.bincount(truth, minlength=votes.n_codes) > 0) | (selection is None)
            model = model.with_truth(*rate_grades(labelled), truth, among)
        self.model_, self.weights_ = model, model.voter_weights(ratings, masses)
        self.n_labelled_, self.on_probabilities_ = len(labelled), votes.has_probabilities
        if self.metric and WINNERS[self.metric] == _BY_KAPPA:
            self.stretch_ = stretch_for_kappa(self.support_part(votes), votes.sample_weight)

    def compute_support(self, block: Votes) -> Array:
        return self.model_.predict(*rate_grades(block))

    def decide_block(self, block: Votes) -> Outcome:
        if self.metric is None:
            return super().decide_block(block)
        support, space = self.block_support(block), self.space_
        if self.stretch_ is not None:
            (intercept, slope), steps = self.stretch_, np.arange(block.n_codes)
            return choose_nearest(intercept + slope * (support @ steps), steps, support, space)
        return (choose_mean if self.metric == "rmse" else choose_median)(support, space)

    def blocks(self, votes: Votes) -> Iterator[Votes]:
        return votes.blocks()
