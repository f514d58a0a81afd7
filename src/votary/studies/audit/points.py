"""Votes as points, placed so that their squared distance is Krippendorff's difference function.

Classes and open answers are corners of a simplex, grades their mid-ranks, numbers themselves, and
sets of tags corners of a cube. Each statistic of agreement is then one formula for all of them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, singledispatch
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from votary.arrays import Array, number_groups
from votary.models.agreements import marks
from votary.numerics.quantiles import mid_ranks
from votary.spaces import Classes, Grades, Numbers, Space, Tags
from votary.votes import Votes

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Points:
    """A point per vote. Each coordinate that is not 0 has its `vote`, `axis` and `value`."""

    item: Array
    voter: Array
    vote: Array
    axis: Array
    value: Array
    n_axes: int

    @classmethod
    def corners(cls, votes: Votes, answer: Array, n_answers: int) -> Points:
        item, voter, _ = votes.cast()
        return cls(item, voter, np.arange(len(item)), answer, np.ones(len(item)), n_answers)

    @classmethod
    def line(cls, votes: Votes, value: Array) -> Points:
        """Centred and scaled, which changes no statistic and keeps the squares in range."""
        item, voter, _ = votes.cast()
        value = value - (np.median(value) if len(value) else 0)
        value /= np.abs(value).max(initial=0) or 1
        return cls(item, voter, np.arange(len(item)), np.zeros_like(item), value, 1)

    @cached_property
    def count(self) -> Array:
        """How many votes each item has."""
        return np.bincount(self.item)

    @cached_property
    def squares(self) -> Array:
        """Each point's squared length."""
        return np.bincount(self.vote, self.value**2, len(self.item))

    @cached_property
    def cells(self) -> tuple[Array, Array, Array]:
        """The item and the axis of each distinct pair of them, and each coordinate's pair."""
        cell, first = number_groups((item := self.item[self.vote]) * self.n_axes + self.axis)
        return item[first], self.axis[first], cell

    @cached_property
    def scatter(self) -> Array:
        """Each item's sum of squared distances from the mean of its votes."""
        item, _, cell = self.cells
        pull = np.bincount(item, np.bincount(cell, self.value) ** 2, len(self.count)) / self.count
        scatter: Array = np.maximum(np.bincount(self.item, self.squares) - pull, 0)
        return scatter

    def summed(self, owner: Array, n_owners: int, weight: Array | None = None) -> csr_array:
        """Owners x axes: the sum of the points that each owns, each times its `weight`."""
        from scipy.sparse import csr_array

        value = self.value if weight is None else self.value * weight[self.vote]
        row, shape = owner[self.vote], (n_owners, self.n_axes)
        if (n_cells := n_owners * self.n_axes) < len(value):  # which SciPy would sort to add up
            return csr_array(
                np.bincount(row * self.n_axes + self.axis, value, n_cells).reshape(shape)
            )
        return marks(row, self.axis, shape, value)


class Geometry(NamedTuple):
    level: str  # of measurement
    points: Points  # for alpha
    robust: Points  # for voters and items: the same, but for numbers their ranks
    categories: Points | None  # an axis per class, grade, answer or tag
    answers: Points  # an axis per distinct answer
    has_few_classes: bool = False  # and no order among them


@singledispatch
def place(space: Space, votes: Votes) -> Geometry:
    """The geometry of `votes`, which are labels, on items that all have some."""
    answers = _answers(votes)
    return Geometry("nominal", answers, answers, answers, answers)


@place.register
def _classes(space: Classes, votes: Votes) -> Geometry:
    answers = Points.corners(votes, votes.cast().label, len(space.classes))
    return Geometry("nominal", answers, answers, answers, answers, has_few_classes=True)


@place.register
def _grades(space: Grades, votes: Votes) -> Geometry:
    answers, ranks = Points.corners(votes, votes.cast().label, len(space.classes)), _ranks(votes)
    return Geometry("ordinal", ranks, ranks, answers, answers)


@place.register
def _numbers(space: Numbers, votes: Votes) -> Geometry:
    numbers = Points.line(votes, votes.cast().label)
    return Geometry("interval", numbers, _ranks(votes), None, _answers(votes))


@place.register
def _tags(space: Tags, votes: Votes) -> Geometry:
    item, voter, rows = votes.cast()
    vote, tag = np.nonzero(rows)
    sets = Points(item, voter, vote, tag, np.ones(len(vote)), len(space.classes))
    return Geometry("nominal, pooled over tags", sets, sets, sets, _answers(votes))


def _answers(votes: Votes) -> Points:
    distinct, answer = np.unique(votes.fingerprints(), return_inverse=True)
    return Points.corners(votes, answer, len(distinct))


def _ranks(votes: Votes) -> Points:
    label = votes.cast().label
    return Points.line(votes, mid_ranks(label, np.ones(len(label))))
