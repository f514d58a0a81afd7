"""How votes on tags and spans are held: as a list of sets, or as a probability for each tag."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from votary.arrays import Array
from votary.numerics.hashing import hash_rows, scramble
from votary.spaces.members import Members, find_majorities, from_mask, renumber
from votary.votes.lists import EXACT_IN_A_FLOAT, LabelList
from votary.votes.storage import Cast, ProbabilityTable, Storage


@dataclass(frozen=True, eq=False)
class SetList(LabelList):
    """A label is a set's code. A tally is items x classes x (no such member, one or more)."""

    @cached_property
    def width(self) -> int:
        return super().width + sum(map(len, self.label)) // max(self.shape[0], 1)

    def renumber_classes(self, new_codes: Array, n_classes: int) -> Self:
        return replace(self, label=renumber(self.label, new_codes), n_classes=n_classes)

    def labels(self) -> Storage:
        if not self.repeats:
            return self
        ballot, first = self._ballots()
        usual = find_majorities(ballot, self.label, len(first))
        return self.of(
            self.cast().take(first)._replace(label=usual), self.shape, self.n_classes, False
        )

    def probabilities(self) -> Array:
        shares, (vote, code) = np.zeros((*self.shape, self.n_classes)), self._classes_given()
        np.add.at(shares, (self._items()[vote], self.voter[vote], code), self.shares()[vote])
        return shares

    def tally(self, weights: Array | None) -> Array:
        return self._tally(np.ones(len(self.voter)) if weights is None else weights[self.voter])

    def pool(self, weights: Array) -> Array:
        return self._tally(weights[self.voter] * self.shares())

    def fingerprints(self) -> Array:
        vote, member = Members.of(self.label)
        keys = np.zeros(len(self.label), np.uint64)
        np.add.at(keys, vote, hash_rows(np.ones((len(vote), 1)), scramble(member)[:, None]))
        return (keys % EXACT_IN_A_FLOAT).astype(float)

    def _classes_given(self) -> Members:
        members = Members.of(self.label)
        if np.array_equal(members.classes, members.value):
            return members
        return members._replace(value=members.classes).counted()[0]

    def _tally(self, amounts: Array) -> Array:
        item, (vote, code) = self._items(), self._classes_given()
        yes = self._add_up(Cast(item[vote], vote, code), amounts[vote])
        return _no_and_yes(np.bincount(item, amounts, self.shape[0]), yes)


@dataclass(frozen=True, eq=False)
class TagProbabilities(ProbabilityTable):
    def labels(self) -> Storage:
        item, voter = np.nonzero(self.present())
        cast = Cast(item, voter, from_mask(self.table[item, voter] > 0.5))
        return SetList.of(cast, self.shape, self.n_classes, repeats=False)

    def codes(self) -> Array:
        return self.labels().codes()

    def cast(self) -> Cast:
        return self.labels().cast()

    def fingerprints(self) -> Array:
        return self.labels().fingerprints()

    def pool(self, weights: Array) -> Array:
        return _no_and_yes(self.present() @ weights, super().pool(weights))


def _no_and_yes(total: Array, yes: Array) -> Array:
    return np.stack([np.maximum(total[:, None] - yes, 0), yes], axis=2)
