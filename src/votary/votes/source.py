"""Votes that come in parts, so that one rule serves memory, large files and clusters alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, partial, reduce
from operator import attrgetter, itemgetter, methodcaller
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from votary.arrays import Array
from votary.errors import InputError
from votary.spaces import Kind, Space, kind_of
from votary.votes.tables import Values

if TYPE_CHECKING:
    from votary.votes.votes import Votes

T = TypeVar("T")

# Labelled items are gathered in memory up to this many numbers.
GATHERED_CELLS = 1 << 24


class Trust(IntEnum):
    """What the user has vouched for, which the checks on the truth then take as given."""

    NOTHING = 0
    VOTERS = 1  # none of them is the truth
    EVERYTHING = 2  # and the truth is right, however badly they do on it


class VoteSource(ABC):
    """Items in one or more parts, each a `Votes` with the same voters and space.

    A subclass says where the parts are, in `map`. Rules learn through `total` and `sample`,
    whose results do not depend on how the items are divided.
    """

    voters: Array
    space: Space
    trust: Trust = Trust.NOTHING
    # The options by which to read more votes like these. A fitted rule keeps them.
    reading: dict[str, Any] | None = None

    @property
    def kind(self) -> Kind:
        """What a vote is, such as "classes" or "spans", or a dict of those by question."""
        return kind_of(self.space)

    @property
    def questions(self) -> Mapping[str, VoteSource]:
        """The votes on each question, if an item has several."""
        return {name: _Question(self, name) for name in self.space.questions}

    def by_question(self) -> list[VoteSource]:
        """The votes on each question, be there one or several."""
        return list(self.questions.values()) or [self]

    @property
    def classes(self) -> Array:
        """The classes, grades or tags. Open answers and numbers have none."""
        return self.space.classes

    @property
    @abstractmethod
    def has_probabilities(self) -> bool:
        """Whether the votes are probabilities, as opposed to labels."""

    @property
    def has_scores(self) -> bool:
        """Whether the votes came with scores."""
        return False

    @abstractmethod
    def map(self, function: Callable[..., T], *arguments: Sequence[Any]) -> Iterable[T]:
        """`function(part, *that part's arguments)` for each part, in order."""

    def __len__(self) -> int:
        return int(self._sizes[0].sum())

    @property
    def n_labelled(self) -> int:
        """How many items have truth."""
        return int(self._sizes[1].sum())

    @property
    def width(self) -> int:
        """How many numbers are stored per item, on average."""
        return int(np.ceil(self._sizes[2].sum() / max(len(self), 1)))

    @cached_property
    def _sizes(self) -> Array:
        """The items, those with truth and the numbers stored, in each part: one pass, made once."""
        return np.transpose(list(self.map(_measure)))

    def with_truth(self, y: Values | None, sample_weight: Values | None = None) -> VoteSource:
        """The same votes, with the known labels attached."""
        raise InputError("These votes already include their truth. Call fit without y.")

    def trusted(self) -> Self:
        """The same votes, with their truth taken as right.

        Rules and studies then accept a voter that never errs, and truth on which the voters do
        far worse than chance.
        """
        trusted = copy(self)
        vars(trusted)["trust"] = Trust.EVERYTHING
        return trusted

    def without_reviewed(self) -> VoteSource:
        """The same votes, with only the truth that may be scored on: none from a review queue."""
        return self.transformed(methodcaller("without_reviewed"))

    def total(self, statistic: Callable[[Votes], T], *, dense: bool = False) -> T:
        """The sum of `statistic(block)`, a number, an array or a tuple of them, over all blocks.

        `dense` makes the blocks small enough to spread out as items x voters x classes.
        """
        return reduce(_add, self.map(partial(_total, statistic, dense)))

    def labelled(self) -> VoteSource:
        """Only the items that have truth: in memory, if they are few enough."""
        if self.n_labelled * self.width > GATHERED_CELLS:
            return self.transformed(methodcaller("labelled"))
        return replace(_joined(self._select(np.flatnonzero)), trust=self.trust)

    def transformed(self, change: Callable[[Votes], Votes]) -> VoteSource:
        """The same source, with each part changed as it is read. Voters and space stay."""
        return _Transformed(self, change)

    def gather(self) -> Votes:
        """All the items, in memory."""
        return replace(_joined(self.map(_itself)), trust=self.trust, reading=self.reading)

    def sample(self, size: int, seed: int = 0) -> Votes:
        """At most `size` items with truth and `size` without, drawn at random and kept in order."""
        lengths, labelled, _ = self._sizes
        if max(labelled.sum(), (lengths - labelled).sum()) <= size:
            return _joined(self.map(_itself))
        random = np.random.default_rng(seed)
        draws = _draw(labelled, size, random), _draw(lengths - labelled, size, random)
        return _joined(self._select(_drawn_rows, *draws))

    def _select(self, choose: Callable[..., Array], *arguments: Sequence[Any]) -> Iterable[Votes]:
        """Some items of each part: the rows that `choose(part.has_truth, *its arguments)` gives."""
        return self.map(partial(_take, choose), *arguments)


class _Transformed(VoteSource):
    def __init__(self, source: VoteSource, change: Callable[[Votes], Votes]) -> None:
        self._source, self._change = source, change
        self.voters, self.space, self.trust = source.voters, source.space, source.trust

    @property
    def has_probabilities(self) -> bool:
        return self._source.has_probabilities

    @property
    def has_scores(self) -> bool:
        return self._source.has_scores

    def map(self, function: Callable[..., T], *arguments: Sequence[Any]) -> Iterable[T]:
        return self._source.map(partial(_on_changed, self._change, function), *arguments)


class _Question(_Transformed):
    def __init__(self, source: VoteSource, name: str) -> None:
        super().__init__(source, itemgetter(name))
        self.space = source.space.questions[name]

    @cached_property
    def has_probabilities(self) -> bool:
        return bool(next(iter(self.map(attrgetter("has_probabilities")))))


def _on_changed(
    change: Callable[[Votes], Votes], function: Callable[..., T], part: Votes, *arguments: Any
) -> T:
    return function(change(part), *arguments)


def _itself(part: Votes) -> Votes:
    return part


def _measure(part: Votes) -> tuple[int, int, int]:
    return len(part), int(np.count_nonzero(part.has_truth)), len(part) * part.width


def _total(statistic: Callable[[Votes], T], dense: bool, part: Votes) -> T:
    return reduce(_add, map(statistic, part.blocks(dense=dense)))


def _add(first: Any, second: Any) -> Any:
    return tuple(map(_add, first, second)) if isinstance(first, tuple) else first + second


def _draw(counts: Array, size: int, random: np.random.Generator) -> list[Array]:
    """Draw from the parts as from one list, and give each part the ranks that fall in it."""
    ends = np.cumsum(counts)
    drawn = np.sort(random.choice(ends[-1], min(size, ends[-1]), replace=False))
    shares = np.split(drawn, np.searchsorted(drawn, ends[:-1]))
    return [share - start for share, start in zip(shares, ends - counts, strict=True)]


def _drawn_rows(has_truth: Array, labelled_ranks: Array, unlabelled_ranks: Array) -> Array:
    rows = np.flatnonzero(has_truth)[labelled_ranks], np.flatnonzero(~has_truth)[unlabelled_ranks]
    return np.sort(np.concatenate(rows))


def _take(choose: Callable[..., Array], part: Votes, *arguments: Any) -> Votes:
    rows = choose(part.has_truth, *arguments)
    return part if len(rows) == len(part) else part[rows]


def _joined(parts: Iterable[Votes]) -> Votes:
    first, *rest = parts
    return first.followed_by(rest)
