"""Votes held as a list, so that memory follows the votes cast: crowds, samples and text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from votary.arrays import Array, as_objects, code_type, number_groups, ranges, recode
from votary.numerics.hashing import hash_names
from votary.numerics.leaders import find_leaders_in_list
from votary.spaces.base import Spellings
from votary.spaces.factorize import factorize
from votary.spaces.open import NONE_OF_THESE
from votary.votes.storage import Cast, LabelTable, Storage, narrow_type, widened

EXACT_IN_A_FLOAT = np.uint64(2**53)


@dataclass(frozen=True, eq=False)
class LabelList(Storage):
    starts: Array  # item i's votes are starts[i]:starts[i + 1]
    voter: Array
    label: Array
    n_voters: int
    n_classes: int
    repeats: bool  # whether a voter may have several votes on an item
    score: Array | None = field(default=None, kw_only=True)

    _PER_VOTE: ClassVar[tuple[str, ...]] = "voter", "label", "score"

    @classmethod
    def of(
        cls, cast: Cast, shape: tuple[int, int], n_classes: int, repeats: bool, **more: Array
    ) -> Self:
        starts = _starts(np.bincount(cast.item, minlength=shape[0]))
        label = cast.label.astype(narrow_type(cast.label, n_classes))
        voter = cast.voter.astype(code_type(shape[1]))
        return cls(starts, voter, label, shape[1], n_classes, repeats, **more)

    @classmethod
    def joined(cls, parts: Sequence[Self], **more: Array) -> Self:
        fields: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._per_vote()
            if name not in more
        }
        return cls(
            starts=_starts(np.concatenate([part.count() for part in parts])),
            n_voters=parts[0].n_voters,
            n_classes=max(part.n_classes for part in parts),
            repeats=any(part.repeats for part in parts),
            **fields,
            **more,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.n_voters

    @property
    def width(self) -> int:
        return 1 + self.label.size // max(self.shape[0], 1)

    @property
    def has_samples(self) -> bool:
        return self.repeats

    def take(self, rows: slice | Array) -> Self:
        first = self.starts[:-1][rows]
        counts = self.starts[1:][rows] - first
        starts = _starts(counts)
        if isinstance(rows, slice) and rows.step is None and len(first):
            return self._with_votes(slice(first[0], first[0] + starts[-1]), starts)
        return self._with_votes(ranges(first, first + counts), starts)

    def take_voters(self, columns: Array) -> Self:
        new_position = np.full(self.n_voters, -1, dtype=code_type(len(columns)))
        new_position[columns[columns >= 0]] = np.flatnonzero(columns >= 0)
        voter = new_position[self.voter]
        return replace(self, voter=voter, n_voters=len(columns)).keeping(voter >= 0)

    def move_votes(self, voter: Array, n_voters: int) -> Self:
        return replace(self, voter=voter.astype(code_type(n_voters)), n_voters=n_voters)

    def renumber_classes(self, new_codes: Array, n_classes: int) -> Self:
        return replace(self, label=recode(self.label, new_codes, n_classes), n_classes=n_classes)

    def codes(self) -> Array:
        return LabelTable.of(self.labels().cast(), self.shape, self.n_classes).table

    def labels(self) -> Storage:
        if not self.repeats:
            return self
        ballot, first = self._ballots()
        if self.label.dtype.kind == "f":
            label = np.bincount(ballot, self.label) / np.bincount(ballot)
        else:
            ones = np.ones(len(ballot))
            label = find_leaders_in_list(ballot, self.label, ones, len(first), self.n_classes).first
        merged = self.cast().take(first)._replace(label=label)
        return LabelList.of(merged, self.shape, self.n_classes, repeats=False)

    def count(self) -> Array:
        return np.diff(self.starts)

    def silent(self) -> Array:
        silent: Array = self.count() == 0
        return silent

    def present(self) -> Array:
        present = np.zeros(self.shape, dtype=bool)
        present[self._items(), self.voter] = True
        return present

    def cast(self) -> Cast:
        return Cast(self._items(), self.voter.astype(np.intp), widened(self.label))

    def probabilities(self) -> Array:
        shares = np.zeros((*self.shape, self.n_classes))
        np.add.at(shares, self.cast(), self.shares())
        return shares

    def pool(self, weights: Array) -> Array:
        return self._add_up(self.cast(), weights[self.voter] * self.shares())

    def shares(self) -> Array:
        """For each vote, 1 / the number of its voter's votes on its item."""
        if not self.repeats:
            return np.ones(len(self.voter))
        ballot, _ = self._ballots()
        shares: Array = 1 / np.bincount(ballot)[ballot]
        return shares

    def _items(self) -> Array:
        return np.repeat(np.arange(self.shape[0]), self.count())

    def _ballots(self) -> tuple[Array, Array]:
        """A number for each vote's (item, voter), and the first vote that has each number."""
        return number_groups(self._items() * self.n_voters + self.voter)

    def _per_vote(self) -> list[str]:
        return [name for name in self._PER_VOTE if getattr(self, name) is not None]

    def _with_votes(self, votes: slice | Array, starts: Array) -> Self:
        fields = {name: getattr(self, name)[votes] for name in self._per_vote()}
        return replace(self, starts=starts, **fields)

    def keeping(self, kept: Array) -> Self:
        return self if kept.all() else self._with_votes(kept, _starts(kept)[self.starts])


@dataclass(frozen=True, eq=False)
class AnswerList(LabelList):
    """Open answers. A label is the code of one of its own item's candidates."""

    spelling: Array  # of each vote, as a position in `texts` and `keys`
    texts: Array
    keys: Array

    _PER_VOTE = *LabelList._PER_VOTE, "spelling"

    @classmethod
    def spelled(cls, cast: Cast, shape: tuple[int, int], pool: Spellings, repeats: bool) -> Self:
        """From labels that are positions in the `pool`."""
        item, spelling = widened(cast.item), cast.label
        candidate, first = number_groups(item * (len(pool.ranks) + 1) + pool.ranks[spelling])
        before = _starts(np.bincount(item[first], minlength=shape[0]))
        local = cast._replace(label=candidate - before[item] + 1)
        n_codes = int(local.label.max(initial=1)) + 1
        narrow, (texts, keys, _) = spelling.astype(code_type(len(pool.texts))), pool
        return cls.of(local, shape, n_codes, repeats, spelling=narrow, texts=texts, keys=keys)

    @classmethod
    def joined(cls, parts: Sequence[Self], **more: Array) -> Self:
        """Parts of one table share their spellings, which are kept once."""
        owners = {id(part.texts): part for part in parts}
        texts = np.concatenate([part.texts for part in owners.values()])
        keys = np.concatenate([part.keys for part in owners.values()])
        sizes = np.array([len(part.texts) for part in owners.values()])
        offsets = dict(zip(owners, _starts(sizes).tolist(), strict=False))
        spelling = np.concatenate([part.spelling for part in parts], dtype=code_type(len(texts)))
        ends = np.cumsum([len(part.spelling) for part in parts])
        for part, own in zip(parts, np.split(spelling, ends[:-1]), strict=True):
            own += offsets[id(part.texts)]
        return super().joined(parts, spelling=spelling, texts=texts, keys=keys)

    def take(self, rows: slice | Array) -> Self:
        """A sample drops the spellings of the other items, so that it does not keep them alive."""
        taken = super().take(rows)
        return taken if isinstance(rows, slice) else taken._without_unused_spellings()

    def labels(self) -> Storage:
        if not self.repeats:
            return self
        ballot, _ = self._ballots()
        usual = np.flatnonzero(self.label == super().labels().cast().label[ballot])
        kept = np.zeros(len(ballot), dtype=bool)
        kept[usual[number_groups(ballot[usual])[1]]] = True
        return replace(self.keeping(kept), repeats=False)

    def fingerprints(self) -> Array:
        used = self._without_unused_spellings()
        codes, keys = factorize(used.keys)
        return (hash_names(keys) % EXACT_IN_A_FLOAT).astype(float)[codes][used.spelling]

    def answers(self) -> Array:
        answers: Array = self.texts[self.spelling]
        return answers

    def spell(self, codes: Array) -> Array:
        """Each winner as most of its voters typed it, and the shortest of equals."""
        items = self._items()
        backing = self.label == codes[items]
        item, text = items[backing], self.texts[self.spelling[backing]]
        spelled = np.full(len(codes), None, dtype=object)
        spelled[item] = text
        mixed = np.zeros(len(codes), dtype=bool)
        mixed[item[text != spelled[item]]] = True
        item, (spelling, texts) = item[mixed[item]], factorize(text[mixed[item]])
        order = sorted(range(len(texts)), key=lambda at: (len(str(texts[at])), str(texts[at])))
        rank, ones = np.argsort(order)[spelling], np.ones(len(item))
        usual = find_leaders_in_list(item, rank, ones, len(codes), max(len(texts), 1)).first
        spelled[mixed] = as_objects(texts[order])[usual[mixed]]
        return spelled

    def localise(self, truth: Array) -> Array:
        known, item = np.not_equal(truth, np.array(None)), self._items()
        votes = np.flatnonzero(known[item])
        right = votes[self.keys[self.spelling[votes]] == truth[item[votes]]]
        codes = np.where(known, NONE_OF_THESE, -1).astype(code_type(self.n_classes))
        codes[item[right]] = self.label[right]
        return codes

    def _without_unused_spellings(self) -> Self:
        spelling, used = factorize(self.spelling)
        return replace(self, spelling=spelling, texts=self.texts[used], keys=self.keys[used])


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])
