"""What a rule has to beat: each voter, the best of them as it is and calibrated, and a constant."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from votary.arrays import Array
from votary.errors import InputError
from votary.names import ranking
from votary.rules import Rule
from votary.studies.compare.trial import (
    Answers,
    Entry,
    Fold,
    Trial,
    VoteForms,
    fit_quietly,
    given_weights_of,
    rotated,
    weights_in,
)
from votary.votes import Votes
from votary.votes.assembly import store_probabilities, store_table
from votary.votes.tables import Parsed

# The voters tried with calibration: this many by their own score, and as many by their weight.
_SHORTLIST = 3


def voter_answers(forms: VoteForms, *, with_support: bool) -> Iterator[tuple[Array, Answers]]:
    """For each voter in turn, the rows that it voted on, and its answers there."""
    item, voter, label = forms.ballots
    order = np.argsort(voter, kind="stable")
    ends = np.cumsum(np.bincount(voter, minlength=len(forms.labels.voters)))
    scores, space = forms.scores, forms.scores.space
    table = scores.probabilities() if scores.has_probabilities else None
    for position, own in enumerate(np.split(order, ends[:-1])):
        rows, winner, sure = item[own], label[own], np.ones(len(own))
        if table is not None:
            support = table[rows, position]
            confidence = space.leaders(support).top
        else:
            confidence = sure
            support = 1.0 * space.exact_support(space.decode(winner)) if with_support else None
        yield rows, Answers(winner, confidence, sure > 0, support if with_support else None)


class BestVoter:
    """The voter that does best on each fold's training items.

    Where it cast no vote, the `plain` vote stands in: so one lucky vote does not make a best voter.
    """

    def __init__(self, trial: Trial, plain: Rule) -> None:
        self.trial, self.plain = trial, plain
        self._rankings = [self._rank(fold.labelled) for fold in trial.folds]
        self.chosen = [int(ranking[0]) for ranking in self._rankings]

    @cached_property
    def as_it_is(self) -> Entry:
        return Entry(*map(self._answers, (self.chosen, rotated(self.chosen))))

    def calibrated(self, fitted: Sequence[Rule], own: Entry) -> Entry:
        """The best that the rule makes of any one voter: its calibration and thresholds, no vote.

        `fitted` is the rule in each fold, and `own` its answers.
        """
        if _is_unanimous(self.trial.tested, self.as_it_is.answers):
            return own  # copies are one voter, however a rule counts them
        # Calibration moves a voter toward the answers that are usual, so there must be some.
        if not (fitted[0].learns and len(self.trial.constants[0])):
            return self.as_it_is
        folds = zip(self.trial.folds, self._rankings, fitted, strict=True)
        try:
            steps = self.trial.track(folds, "Calibrating voters", len(fitted))
            alone = [self._best_alone(*step) for step in steps]
        except InputError:  # the rule needs several voters
            return self.as_it_is
        return Entry(*map(self._answers_alone, (alone, rotated(alone))))

    def _rank(self, labelled: VoteForms) -> Array:
        stand_in = self.trial.ask(self.plain, labelled.read_by(self.plain))
        merit = np.full(len(labelled.labels.voters), -np.inf)
        each = voter_answers(labelled, with_support=self.trial.reads_support)
        for position, (rows, own) in enumerate(each):
            if len(rows):
                own = own if len(rows) == len(labelled.labels) else stand_in.overwritten(rows, own)
                merit[position] = self.trial.merit(labelled.labels, own)
        return ranking(labelled.labels.voters, merit)

    def _answers(self, chosen: Sequence[int]) -> Answers:
        return Answers.joined(
            self._filled(fold.test, position)
            for fold, position in zip(self.trial.folds, chosen, strict=True)
        )

    def _filled(self, forms: VoteForms, position: int, *, with_support: bool = False) -> Answers:
        """One voter's answers, and the plain vote's where it gave none."""
        each = voter_answers(forms, with_support=with_support or self.trial.reads_support)
        rows, own = next(islice(each, position, None))
        if len(rows) == len(forms.labels):
            return own
        stand_in = self.trial.ask(self.plain, forms.read_by(self.plain), with_support=with_support)
        return stand_in.overwritten(rows, own)

    def _best_alone(self, fold: Fold, ranking: Array, rule: Rule) -> tuple[int, Rule]:
        """A voter with a poor scale may be the best once calibrated. The rule's weights find it."""
        heaviest = ranking[np.argsort(-weights_in(rule)[ranking], kind="stable")]
        template = rule.clone().set_params(**{key: [1] for key in given_weights_of(rule)})
        labelled, tried = fold.labelled, []
        for position in dict.fromkeys([*ranking[:_SHORTLIST], *heaviest[:_SHORTLIST]]):
            votes = self._as_panel(labelled, position, rule)
            alone = fit_quietly(template, votes)
            tried.append((self.trial.merit(votes, self.trial.ask(alone, votes)), position, alone))
        return max(tried, key=lambda it: it[0])[1:]

    def _answers_alone(self, alone: Sequence[tuple[int, Rule]]) -> Answers:
        return Answers.joined(
            self.trial.ask(rule, self._as_panel(fold.test, position, rule))
            for fold, (position, rule) in zip(self.trial.folds, alone, strict=True)
        )

    def _as_panel(self, forms: VoteForms, position: int, rule: Rule) -> Votes:
        """One voter, with its gaps filled, as the whole panel."""
        votes, space = forms.read_by(rule), self.trial.space
        filled = self._filled(forms, position, with_support=votes.has_probabilities)
        name = votes.voters[:1]
        if filled.support is None or not votes.has_probabilities:
            encoded = space.encode([votes.decode(filled.winner)])
            scores = _scores_of(votes, position, filled.winner) if rule.reads_scores else None
            stored = store_table(encoded.columns[0][:, None], encoded, scores)
        else:
            stored = store_probabilities(filled.support[:, None], space, None, name)
        panel = Votes.of(Parsed(stored, None, name, space), votes.truth_codes)
        panel = panel.with_truth(None, votes.sample_weight)
        return panel if votes.features is None else panel.with_features(votes.features)


def _scores_of(votes: Votes, position: int, answers: Array) -> Array:
    """Items x 1: the score that one voter gave to these answers, or NaN."""
    item, voter, label = votes.cast()
    own, scores = (voter == position) & (label == answers[item]), np.full((len(votes), 1), np.nan)
    scores[item[own], 0] = votes.scores()[own]
    return scores


def best_constant(trial: Trial) -> tuple[Answers, bool]:
    """The one answer that does best on each fold's training items, and if it is their mode."""
    parts, commonest = [], True
    for fold, candidates in zip(trial.folds, trial.constants, strict=True):
        labelled = fold.labelled.labels
        truth, weight = labelled.truth_codes, labelled.sample_weight
        support = None
        if trial.reads_support:
            counts = weight @ labelled.space.exact_support(labelled.truth)
            support = (counts[None] + 0.5) / (weight.sum() + 0.5 * len(counts))
        sure = np.ones(1), np.ones(1, dtype=bool)
        constants = [Answers(code, *sure, support) for code in candidates[:, None]]
        best = np.argmax([trial.merit(labelled, it[np.zeros(len(truth), int)]) for it in constants])
        commonest &= best == 0
        parts.append(constants[best][np.zeros(len(fold.test_rows), int)])
    return Answers.joined(parts), bool(commonest)


def _is_unanimous(forms: VoteForms, answers: Answers) -> bool:
    item, voter, label = forms.labels.cast()
    if not np.array_equal(label, answers.winner[item]):
        return False
    if not forms.scores.has_probabilities:
        return True
    given = forms.scores.probabilities()[item, voter]
    return np.allclose(given, given[np.searchsorted(item, item)], atol=1e-6)
