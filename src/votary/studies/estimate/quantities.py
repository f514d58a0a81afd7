"""What is averaged over the items, for each kind of answer, and what the votes say of it."""

from collections.abc import Callable, Hashable, Iterator
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote
from votary.numerics.scoring import find_positive
from votary.rules import Auto
from votary.spaces import Classes, Grades, Numbers, Space, Tags
from votary.votes import Votes

# Auto learns without truth from a sample of this many votes, but at least this many items.
_SAMPLED_VOTES, _SAMPLED_ITEMS = 50_000, 1_000
_MOST_OTHER_CLASSES = 10
# Numbers are held within this many times the width of their middle 90%.
_FENCE = 3


class Quantity(NamedTuple):
    """A number that each item has, such as 1 if it is of some class and 0 if not."""

    name: Hashable  # the class or tag of a share, and None for a mean
    of_codes: Callable[[Array], Array]  # from the codes of votes or of truth
    consensus: Array  # items x 2: by Auto without truth, and by the mean vote
    context: Array  # items x anything else that may help to predict it
    bounds: tuple[float, float]  # what no item's value can pass
    fence: tuple[float, float]  # what no vote is believed to pass
    step: float = 1.0  # between two neighbouring values, or 0 if there is no scale
    overshoot: Array | float = 0.0  # how far past the fence all of an item's several votes lie


def find_quantities(votes: Votes, positive: Hashable | None) -> Iterator[Quantity]:
    """The share of `positive`, or else the mean or every share. None of them sees any truth."""
    return _quantities(votes.space, votes.without_truth(), positive)


@singledispatch
def _quantities(space: Space, votes: Votes, positive: Hashable | None) -> Iterator[Quantity]:
    raise InputError(
        f"With {space.noun} there is no class to count and no mean to take. Turn each vote into "
        "what you want to count, such as 'right' or 'wrong', and read those as classes."
    )


@_quantities.register
def _shares(space: Classes | Tags, votes: Votes, positive: Hashable | None) -> Iterator[Quantity]:
    if not len(space.classes):
        raise InputError("No vote and no truth has any tag. List the tags in classes=.")
    named = None if positive is None else find_positive(space.classes, np.empty(0), positive)
    support, shares = _support(votes), _vote_shares(votes)
    commonest = np.argsort(-shares.sum(axis=0), kind="stable")[:_MOST_OTHER_CLASSES]
    for at in range(len(space.classes)) if named is None else [named]:

        def is_it(codes: Array, at: int = at) -> Array:
            marked: Array = codes == at if space.is_exclusive else codes[:, at] > 0
            return marked.astype(float)

        # One class's share of the votes is the rest's complement, so only their contrasts help.
        others = shares[:, commonest[commonest != at]]
        if space.is_exclusive and others.size:
            others = others - others.mean(axis=1, keepdims=True)
        consensus = np.c_[support[:, at], shares[:, at]]
        yield Quantity(space.classes.item(at), is_it, consensus, others, (0, 1), (0, 1))


@_quantities.register
def _mean_grade(space: Grades, votes: Votes, positive: Hashable | None) -> Iterator[Quantity]:
    if positive is not None:
        yield from _shares(space, votes, positive)
        return
    values, shares = space.values, _vote_shares(votes)
    consensus = np.c_[_support(votes) @ values, shares @ values]
    ends, step = (values.min(), values.max()), np.ptp(values) / max(len(values) - 1, 1)
    bounds = ends if len(values) > 1 else (-np.inf, np.inf)
    yield Quantity(None, values.take, consensus, shares[:, :0], bounds, ends, step)


@_quantities.register
def _mean_number(space: Numbers, votes: Votes, positive: Hashable | None) -> Iterator[Quantity]:
    if positive is not None:
        raise InputError(f"Numbers have a mean, and no class {quote(positive)}. Drop positive=.")
    (item, _, number), centre = votes.cast(), _support(votes)[:, 0]
    low, high = np.nanquantile(centre, [0.05, 0.95]) if len(item) else (0, 0)
    fence = low - _FENCE * (high - low), high + _FENCE * (high - low)
    mean = np.bincount(item, number.clip(*fence), len(votes)) / np.maximum(votes.count(), 1)
    consensus = np.c_[centre.clip(*fence), mean]
    overshoot = np.where(votes.count() > 1, np.inf, 0)
    np.minimum.at(overshoot, item, np.abs(number - number.clip(*fence)))
    unbounded, nothing = (-np.inf, np.inf), consensus[:, :0]
    yield Quantity(None, np.asarray, consensus, nothing, unbounded, fence, 0, overshoot)


def _support(votes: Votes) -> Array:
    sample = votes[~votes.silent()].sample(max(_SAMPLED_VOTES // votes.width, _SAMPLED_ITEMS))
    if not len(sample):
        return np.zeros((len(votes), *votes.space.support_shape(votes.n_codes)))
    return Auto().fitted_on(sample).support_part(votes)


def _vote_shares(votes: Votes) -> Array:
    equal = np.ones(len(votes.voters))
    return np.concatenate([votes.space.normalise(block.pool(equal)) for block in votes.blocks()])
