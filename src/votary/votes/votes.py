"""The `Votes` class: names on top of storage, and the few operations that rules need."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from votary.arrays import Array, as_numbers, as_weights, read_only
from votary.display import MOST_SHOWN, as_html
from votary.errors import InputError, counted
from votary.frames import make_frame
from votary.names import Names, as_names, as_vector, locate, match, same_names
from votary.numerics.blocks import block_slices
from votary.spaces import Classes, Kind, Space, space_for
from votary.spaces.base import InvalidAnswer, Normalizer
from votary.spaces.kinds import ByQuestion
from votary.votes.assembly import Repeats, concatenate, store_table
from votary.votes.by_question import QuestionTables
from votary.votes.from_labels import parse_long, parse_table
from votary.votes.from_probabilities import parse_probabilities
from votary.votes.lists import LabelList
from votary.votes.preview import preview
from votary.votes.source import Trust, VoteSource
from votary.votes.storage import (
    Cast,
    LabelTable,
    ProbabilityTable,
    Storage,
    spread_columns,
    widened,
)
from votary.votes.tables import Parsed, Table, Values, is_dask, record_reading
from votary.votes.truth import (
    blank_out,
    filled_in,
    in_item_order,
    refuse_conflicts,
    truth_in_item_order,
)

T = TypeVar("T")

# The batch number of all review files. The reader has checked that they are not only mistakes.
REVIEW_FILES = -1

# The optional fields that have a row per item, and follow their items everywhere.
_PER_ITEM = (
    "_truth",
    "_true_answers",
    "truth_batches",
    "_corrections",
    "_sample_weight",
    "vote_weights",
    "features",
)


@dataclass(frozen=True, eq=False, repr=False)
class Votes(VoteSource):
    """What each voter said about each item: immutable, and checked once.

    Make one with `from_labels`, `from_probabilities`, `from_long` or `read_votes`.

    >>> votes = Votes.from_labels({"ann": ["cat", "dog"], "bob": ["cat", None]})
    >>> votes
    Votes(2 items, 2 voters, labels of 2 classes: 'cat', 'dog')
    >>> votes.tally().tolist()
    [[2, 0], [0, 1]]
    """

    _storage: Storage
    _items: Array | range
    voters: Array
    space: Space
    has_ids: bool
    _truth: Array | None = None
    _true_answers: Array | None = None  # where codes cannot say what the truth is
    _sample_weight: Array | None = None
    vote_weights: Array | None = None
    features: Array | None = None
    # Where each item's truth came from: 1, 2, ... for random samples, and -1, -2, ... for reviews.
    truth_batches: Array | None = None
    _corrections: Array | None = None
    trust: Trust = Trust.NOTHING
    reading: dict[str, Any] | None = None

    # Votes on several questions are a subclass, which `of` finds by its storage.
    _subclasses: ClassVar[dict[type[Storage], type[Votes]]] = {}

    def __init_subclass__(cls, storage: type[Storage] | None = None) -> None:
        if storage is not None:
            cls._subclasses[storage] = cls

    @classmethod
    def from_labels(
        cls,
        table: Table,
        *,
        kind: Kind = "classes",
        classes: Names | None = None,
        voters: Names | None = None,
        items: Names | None = None,
        missing: object = None,
        normalize: Normalizer | ByQuestion | None = None,
        scores: Table | None = None,
    ) -> Votes:
        """From a table with a row per item and a column per voter.

        Parameters
        ----------
        table : array of shape (items, voters), frame, or dict of voter -> labels
            pandas objects are joined by their index. None, NaN and "" mean "no vote".
        kind : "classes", "grades", "open", "numbers", "tags" or "spans", or a dict of those
            What a vote is. With a kind for each of several questions, a vote is a dict by question
            or a row of a frame, and `classes`, `missing` and `normalize` may be dicts too.
        classes : sequence, optional
            Every valid class or tag, or the grades from lowest to highest.
        voters, items : sequence, optional
            Names for an array's columns and rows. Where the table has its own, `voters` picks
            by name, and `items` sets the order.
        missing : value or list, optional
            What else means "no vote" or, in the truth, "not known".
        normalize : function, "none", "text" or "math", optional
            For open answers: from an answer to the key by which answers are equal.
        scores : array of shape (items, voters), frame, or dict of voter -> scores, optional
            Each vote's confidence, log probability or reward. Higher is surer, and NaN is none.
        """
        if is_dask(table):
            raise InputError("Pass a Dask DataFrame to the rule itself, or wrap it in DaskVotes.")
        space = space_for(kind, classes, normalize)
        votes = cls.of(parse_table(table, space, voters, items, missing, scores))
        if voters is None:
            return votes
        reading = record_reading(missing, table, votes.voters.tolist())
        return replace(votes, trust=Trust.VOTERS, reading=reading)

    @classmethod
    def from_probabilities(
        cls,
        table: Table,
        *,
        kind: Kind = "classes",
        classes: Names | None = None,
        voters: Names | None = None,
        items: Names | None = None,
        logits: bool | Iterable[Hashable] = False,
        positive: Hashable = None,
    ) -> Votes:
        """From each voter's probability of each class, grade or tag.

        Parameters
        ----------
        table : array of shape (items, voters, classes), or dict of voter -> (items, classes)
            A row of NaN means "no vote". In a dict, a voter may give one label per item. With two
            classes, a voter may give one score per item: in a dict, a frame or (items, voters).
            A 3-D array of floats is not copied, so leave it unchanged.
        kind : "classes", "grades" or "tags"
            Rows sum to 1, except that each tag has a probability of its own.
        classes : sequence, optional
            Names for the columns of arrays. Frames bring their own.
        voters, items : sequence, optional
            As in `from_labels`.
        logits : bool or sequence
            True, or the voters that give logits or margins.
        positive : class, optional
            The class whose probability a single score is. Among numbers, the greater by default.
        """
        space = space_for(kind)
        votes = cls.of(parse_probabilities(table, space, classes, voters, items, logits, positive))
        return votes if voters is None else replace(votes, trust=Trust.VOTERS)

    @classmethod
    def from_long(
        cls,
        items: Values,
        voters: Values,
        labels: Values,
        *,
        kind: Kind = "classes",
        classes: Names | None = None,
        repeats: Repeats | None = None,
        missing: object = None,
        normalize: Normalizer | ByQuestion | None = None,
        scores: Values | None = None,
    ) -> Votes:
        """From a row per vote. Items and voters keep the order of their first appearance.

        Parameters
        ----------
        items, voters, labels : sequences of length (votes,)
        repeats : "first", "last", "all" or "union", optional
            Which of a voter's votes on one item count. "all" keeps them as samples of one model,
            and is the default for open answers. "union" joins tags or spans that have a row each.
            Otherwise a repeated vote counts once, and a changed one is refused.
        kind, classes, missing, normalize
            As in `from_labels`.
        scores : sequence of length (votes,), optional
            As in `from_labels`.
        """
        space = space_for(kind, classes, normalize)
        return cls.of(parse_long(items, voters, labels, space, repeats, missing, scores))

    @classmethod
    def from_questions(cls, questions: Mapping[str, Votes]) -> Votes:
        """From the votes on each of several questions, which have the same items in one order.

        Each keeps its own truth, and may be labels or probabilities.
        """
        return cls._subclasses[QuestionTables].from_questions(questions)

    @classmethod
    def from_codes(
        cls, codes: Array, voters: Array, space: Space | Array, items: Array | None = None
    ) -> Votes:
        """From items x voters of codes in a space, or in sorted classes. Nothing is checked."""
        space = _as_space(space)
        return cls.of(Parsed(LabelTable(codes, len(space.classes)), items, voters, space))

    @classmethod
    def empty(cls, voters: Array, space: Space | Array) -> Votes:
        """A panel with no items, on which to check a rule before there are any votes."""
        encoded = _as_space(space).encode([np.empty((0, len(voters)), dtype=np.int8)])
        return cls.of(Parsed(store_table(encoded.columns[0], encoded), None, voters, encoded.space))

    @classmethod
    def of(cls, parsed: Parsed, truth_codes: Array | None = None, first_row: int = 0) -> Votes:
        """From storage and names that a reader has checked. Rows count from `first_row`."""
        stored, ids, voters, space, missing = parsed
        if (subclass := cls._subclasses.get(type(stored))) is not None:
            return subclass.of(parsed, truth_codes, first_row)
        if not len(voters):
            raise InputError("There are no voters. Give at least one column of votes.")
        if not (space.closed or len(space.classes)) and stored.silent().all():
            raise InputError("No vote was cast at all. Check the table, or pass classes=.")
        items = range(first_row, first_row + stored.shape[0]) if ids is None else read_only(ids)
        has_ids, reading = ids is not None, record_reading(missing)
        votes = cls(stored, items, read_only(voters), space, has_ids, truth_codes, reading=reading)
        space.check_together(votes)
        return votes

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        form = (
            "probabilities of "
            if self.has_probabilities
            else "labels of " * bool(len(self.classes))
        )
        sizes = f"{counted(len(self), 'item')}, {counted(len(self.voters), 'voter')}"
        return f"Votes({sizes}, {form}{self.space})"

    def _repr_html_(self) -> str:
        is_cut = max(len(self), len(self.voters)) > MOST_SHOWN
        return as_html(repr(self) + ". The first few:" * is_cut, preview(self))

    @property
    def items(self) -> Array:
        """The item ids or, where there are none, the row numbers in the original table."""
        rows = self._items
        return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows

    @property
    def questions(self) -> Mapping[str, Votes]:
        return {}

    @property
    def has_probabilities(self) -> bool:
        return self._storage.has_probabilities

    @property
    def has_scores(self) -> bool:
        return self._storage.score is not None

    @property
    def has_samples(self) -> bool:
        """Whether a voter may have several votes on an item, as under `repeats="all"`."""
        return self._storage.has_samples

    @property
    def n_codes(self) -> int:
        """How many classes or tags there are or, for open answers, 1 + the most candidates."""
        return self._storage.n_classes

    @property
    def width(self) -> int:
        """How many numbers are stored per item, on average."""
        return self._storage.width

    @property
    def truth_codes(self) -> Array:
        """Each item's truth as a code of the `space`: for classes, a position, or -1 if unknown."""
        return self.space.no_truth(len(self)) if self._truth is None else widened(self._truth)

    @property
    def has_truth(self) -> Array:
        """Whether each item's truth is known."""
        if self._truth is None:
            return np.zeros(len(self), dtype=bool)
        return self.space.is_known(self._truth)

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.has_truth))

    @property
    def truth(self) -> Array:
        """Each item's true answer, or None where it is not known."""
        answers = (
            self.decode(self.truth_codes) if self._true_answers is None else self._true_answers
        )
        return np.where(self.has_truth, answers.astype(object), np.array(None))

    @property
    def is_reviewed(self) -> Array:
        """Whether each item's truth is from a review queue, and so no part of a random sample."""
        return np.zeros(len(self), bool) if self.truth_batches is None else self.truth_batches < 0

    @property
    def corrections(self) -> Array:
        """Each item's correction, or None."""
        return np.full(len(self), None) if self._corrections is None else self._corrections

    @property
    def is_corrected(self) -> Array:
        """Whether each item has a correction."""
        if self._corrections is None:
            return np.zeros(len(self), dtype=bool)
        corrected: Array = np.not_equal(self._corrections, np.array(None))
        return corrected

    @property
    def sample_weight(self) -> Array:
        """How much each item counts in `fit`."""
        return np.ones(len(self)) if self._sample_weight is None else self._sample_weight

    @property
    def is_usable(self) -> Array:
        """Whether each item has a vote and a weight, so that something can be learned from it."""
        usable: Array = ~self.silent() & (self.sample_weight > 0)
        return usable

    def decode(self, codes: Array) -> Array:
        """The answer that each item's code stands for."""
        return self.space.decode(self._storage.spell(codes))

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas" or "polars" frame with a row per vote: its item, voter and label.

        Scores add a column, probabilities one for each class, and any truth a last one.
        """
        item, voter, _ = self.cast()
        columns = {"item": self.items[item], "voter": self.voters[voter], "label": self.answers()}
        if self.has_scores:
            columns["score"] = self.scores()
        if self.has_probabilities:
            names = (f"p_{label}" for label in self.classes)
            columns |= dict(zip(names, self.probabilities()[item, voter].T, strict=True))
        if self._truth is not None:
            columns["truth"] = self.truth[item]
        return make_frame(columns, library)

    def with_truth(self, y: Values | None, sample_weight: Values | None = None) -> Votes:
        """Attach the known answers of a random sample, to learn from, score on and certify with.

        They come in item order (None where unknown), or as a dict or Series by item. They replace
        any earlier sample, and labels from a review stay.
        """
        votes = self if sample_weight is None else self._with_sample_weight(sample_weight)
        if y is None:
            return votes
        votes, reviewed = votes._with_only_truth(y), self.is_reviewed
        if not reviewed.any():
            return votes
        return votes.with_reviewed(np.where(reviewed, self.truth, np.array(None)))

    def with_reviewed(self, y: Values) -> Votes:
        """Add labels from a review queue, in the forms of `with_truth`. Give all that were checked.

        `Auto` learns from them and they win in a decision, but nothing is scored on them. `y` may
        also be the frame of `Decision.to_review`, once it is filled in.

        >>> votes = Votes.from_labels([["cat", "cat"], ["cat", "dog"]]).with_reviewed({1: "dog"})
        >>> votes.truth.tolist(), votes.without_reviewed().truth.tolist()
        ([None, 'dog'], [None, None])
        """
        new = self._with_only_truth(filled_in(y))
        batches = np.empty(0, int) if self.truth_batches is None else self.truth_batches
        return self.adding_truth(new, batches.min(initial=REVIEW_FILES) - 1)

    def adding_truth(self, other: Votes, batch: int, origin: str = "the new labels") -> Votes:
        """With the truth of `other`, the same items, as this one of the `truth_batches`.

        An item that has truth already stays in its batch, and a conflict is refused.
        """
        own = self.in_space(other.space)
        refuse_conflicts(own, other, origin)
        added, codes = other.has_truth & ~own.has_truth, own.truth_codes.copy()
        codes[added] = other.truth_codes[added]
        answers = None if other._true_answers is None else np.where(added, other.truth, own.truth)
        batches = own.has_truth if own.truth_batches is None else own.truth_batches
        batches = np.where(added, batch, batches).astype(np.int32)
        return replace(own, _truth=codes, _true_answers=answers, truth_batches=batches)

    def with_corrections(self, y: Values) -> Votes:
        """Add labels that win in a decision, and that nothing learns from or scores on.

        They come in the forms of `with_reviewed`. A later correction replaces an earlier one.
        """
        new = self._with_only_truth(filled_in(y))
        return replace(self, _corrections=np.where(new.has_truth, new.truth, self.corrections))

    def without_truth(self, where: Array | None = None) -> Votes:
        """The same votes with no truth, or with none for the items in the mask `where`."""
        if where is None or self._truth is None:
            return replace(self, _truth=None, _true_answers=None, truth_batches=None)
        codes = self._truth.copy()
        codes[where] = self.space.no_truth(1)
        batches = None if self.truth_batches is None else self.truth_batches * ~where
        return replace(self, _truth=codes, truth_batches=batches)

    def without_reviewed(self) -> Votes:
        return self.without_truth(reviewed) if (reviewed := self.is_reviewed).any() else self

    def with_weights(self, weights: Table) -> Votes:
        """Attach weights that differ from item to item.

        Items x voters, or items x voters x classes, weigh the votes in `Soft` and `Weighted`.
        One number per item is its `sample_weight`.
        """
        given = as_weights(self._in_item_order(weights, "The weights"), "The weights")
        if given.ndim == 1:
            return self._with_sample_weight(given)
        shape = len(self), len(self.voters), len(self.classes)
        if given.shape not in (shape, shape[:2]):
            raise InputError(
                f"The weights have the shape {given.shape}. They must be items x voters "
                f"{shape[:2]}, or items x voters x classes {shape}."
            )
        if (columns := getattr(weights, "columns", None)) is not None:
            given = given.take(self._voter_columns(columns), axis=1)
        return replace(self, vote_weights=read_only(np.atleast_3d(given)))

    def with_features(self, X: Table) -> Votes:
        """Attach numeric features (items x features), by which `Local` finds similar items."""
        features = as_numbers(self._in_item_order(X, "The features"), "The features")
        if not np.isfinite(features).all():
            raise InputError("The features hold NaN or infinity. Impute them first.")
        return replace(self, features=read_only(features.reshape(len(self), -1)))

    def with_voters(self, voters: Names) -> Votes:
        """These voters, in this order. One that is new here has cast no votes."""
        names = self.voters if voters is self.voters else as_names(voters, "voter")
        if same_names(names, self.voters):
            return self
        columns = locate(names, self.voters)
        weights = None if self.vote_weights is None else self.vote_weights[:, columns]
        stored = self._storage.take_voters(columns)
        return replace(self, _storage=stored, voters=read_only(names), vote_weights=weights)

    def reweighted(self, factors: Array) -> Votes:
        """Each item's sample weight times its factor."""
        return replace(self, _sample_weight=read_only(self.sample_weight * factors))

    def transformed(self, change: Callable[[Votes], Votes]) -> Votes:
        return change(self)

    def with_votes_moved(self, voter: Array, voters: Array) -> Votes:
        """The votes as cast by these `voters`: each, in the order of `cast`, by its `voter`."""
        weights = None
        if self.vote_weights is not None:
            item, before, _ = self.cast()
            weights = np.ones((len(self), len(voters), self.vote_weights.shape[2]))
            weights[item, voter] = self.vote_weights[item, before]
        stored = self._storage.move_votes(voter, len(voters))
        return replace(self, _storage=stored, voters=voters, vote_weights=weights)

    def without(self, voters: Iterable[Hashable]) -> Votes:
        """The same panel, in which these voters have cast no votes."""
        columns = np.arange(len(self.voters))
        columns[locate(self.voters, dict.fromkeys(voters, 0)) >= 0] = -1
        return (
            self
            if columns.min() == 0
            else replace(self, _storage=self._storage.take_voters(columns))
        )

    def with_samples(self, kept: Array) -> Votes:
        """Of votes that have samples, only those `kept`: a mask in the order of `cast`."""
        assert isinstance(self._storage, LabelList)
        return replace(self, _storage=self._storage.keeping(kept))

    def in_space(self, space: Space) -> Votes:
        """The same votes in a `space` of their kind that has their classes, and perhaps more."""
        if space is self.space:
            return self
        codes, size = self.space.locate_in(space), len(space.classes)
        if np.array_equal(codes, np.arange(size)):
            return replace(self, space=space) if size else self
        weights, truth = self.vote_weights, self._truth
        if weights is not None and weights.shape[2] > 1:
            weights = spread_columns(weights, codes, size)
        if truth is not None:
            truth = self.space.renumber(truth, codes, size)
        stored = self._storage.renumber_classes(codes, size)
        return replace(self, _storage=stored, space=space, _truth=truth, vote_weights=weights)

    def as_labels(self) -> Votes:
        """One label per voter and item: its most probable, or the commonest of its samples."""
        labels = self._storage.labels()
        return self if labels is self._storage else replace(self, _storage=labels)

    def as_probabilities(self) -> Votes:
        """Each voter's samples of a class as their shares. It takes items x voters x classes."""
        table = np.where(self.present()[:, :, None], self.probabilities(), np.nan)
        return replace(self, _storage=ProbabilityTable(table, self.n_codes, complete=False))

    def __getitem__(self, rows: slice | ArrayLike) -> Votes:
        """Some of the items by position, as a slice, a mask or a list; or one question by name."""
        if isinstance(rows, str):
            raise InputError(f"These votes have one question, so there is no {rows!r} to pick.")
        if isinstance(rows, slice):
            if rows.indices(len(self)) == (0, len(self), 1):
                return self
            items = self._items[rows]
        else:
            rows = np.atleast_1d(rows) if np.size(rows) else np.zeros(0, dtype=np.intp)
            items = read_only(self.items[rows])
        carried = {name: values[rows] for name, values in self._carried().items()}
        return replace(self, _storage=self._storage.take(rows), _items=items, **carried)

    def followed_by(self, others: Sequence[Votes]) -> Votes:
        """These items and then those of `others`, which are parts of the same source."""
        if not others:
            return self
        parts = [self, *others]
        carried: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in self._carried()
        }
        stored = concatenate([part._storage for part in parts])
        items = np.concatenate([part.items for part in parts])
        return replace(self, _storage=stored, _items=items, **carried)

    def labelled(self) -> Votes:
        known = self.has_truth
        return self if known.all() else self[known]

    def blocks(self, *, dense: bool = False) -> Iterator[Votes]:
        """Cache-sized runs of items. `dense` leaves room for items x voters x classes."""
        spread = len(self.voters) * self.n_codes if dense else 0
        return self.blocks_of(spread or self.width + self.n_codes)

    def blocks_of(self, cells_per_item: int) -> Iterator[Votes]:
        """Cache-sized runs of items, for work that takes this many 8-byte numbers per item."""
        return (self[rows] for rows in block_slices(len(self), cells_per_item))

    def map(self, function: Callable[..., T], *arguments: Sequence[Any]) -> Iterable[T]:
        return map(function, [self], *arguments)

    def tally(self, weights: Array | None = None) -> Array:
        """Items x classes: the count, or the sum of the voters' `weights`, behind each label.

        Every sample counts. For tags it is items x tags x (no, yes).
        """
        return self._storage.tally(weights)

    def pool(self, weights: Array) -> Array:
        """Items x classes: the sum of the voters' probabilities times their `weights`.

        A voter's samples count as its probabilities.
        """
        return self._storage.pool(weights)

    def cast(self) -> Cast:
        """The item, voter and label of every vote cast, as positions."""
        return self._storage.cast()

    def answers(self) -> Array:
        """The answer of every vote cast, in the order of `cast`."""
        return self.space.decode(self._storage.answers())

    def scores(self) -> Array:
        """The score of every vote cast, in the order of `cast`, or NaN where it has none."""
        scores = self._storage.score
        return np.full(self.count().sum(), np.nan) if scores is None else read_only(scores)

    def fingerprints(self) -> Array:
        """A number for every vote cast, which is equal for equal answers, to any items."""
        return self._storage.fingerprints()

    def count(self) -> Array:
        """How many votes each item has."""
        return self._storage.count()

    def codes(self) -> Array:
        """Items x voters: the code of each label, or -1; for numbers, NaN. Large for a crowd."""
        return read_only(self._storage.codes())

    def present(self) -> Array:
        """Items x voters: whether the vote was cast. Large for a crowd."""
        return self._storage.present()

    def silent(self) -> Array:
        """Whether each item has no vote at all."""
        return self._storage.silent()

    def probabilities(self) -> Array:
        """Items x voters x classes, 0 where no vote was cast. For labels, call it on blocks."""
        return self._storage.probabilities()

    def indicators(self) -> Any:
        """A sparse array, items x (voters * classes), with a 1 for each label cast."""
        from scipy.sparse import csr_array

        item, voter, label = self.cast()
        n_classes = len(self.classes)
        starts = np.searchsorted(item, np.arange(len(self) + 1))
        shape = len(self), len(self.voters) * n_classes
        return csr_array((np.ones(len(item)), voter * n_classes + label, starts), shape=shape)

    def _with_only_truth(self, y: Values) -> Votes:
        labels = truth_in_item_order(self.space.as_answers(y), self.items, has_ids=self.has_ids)
        labels = blank_out(labels, (self.reading or {}).get("missing"))
        try:
            space, encoded = self.space.encode_truth(labels)
        except InvalidAnswer as error:
            raise error.naming("The truth", self.items) from None
        space.check_together(self, encoded)
        codes = self._storage.localise(encoded)
        answers = None if codes is encoded else as_vector(labels, "The truth").astype(object)
        votes = self.without_truth().in_space(space)
        return replace(votes, _truth=codes, _true_answers=answers)

    def _carried(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PER_ITEM if getattr(self, name) is not None}

    def _in_item_order(self, values: Any, what: str) -> Any:
        return in_item_order(values, self.items, what, has_ids=self.has_ids)

    def _voter_columns(self, columns: Any) -> Array:
        remedy = "Name the columns for the voters, or pass an array."
        names = as_names(list(columns), "voter")
        return match(self.voters, names, owner="The weights", kind="voters", remedy=remedy)

    def _with_sample_weight(self, sample_weight: Any) -> Votes:
        what = "The sample weights"
        weights = as_weights(self._in_item_order(sample_weight, what), what)
        if weights.ndim != 1:
            raise InputError(f"{what} must be one number per item, not of shape {weights.shape}.")
        # Weights count as repeats, but shares that sum to 1 must not count as a single item.
        scale = min(float(weights[weights > 0].mean()), 1.0)
        return replace(self, _sample_weight=read_only(weights / scale))


def _as_space(space: Space | Array) -> Space:
    return space if isinstance(space, Space) else Classes(read_only(space), closed=True)
