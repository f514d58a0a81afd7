"""Spans: each vote is a list of labelled stretches of a text.

The votes' own boundaries cut an item into segments, and each segment is voted on as a BIO tag. So
the work follows the spans that were marked, whether the offsets count tokens or characters.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from votary.arrays import Array, as_objects, distinct, ranges, recode, stable_order
from votary.errors import InputError, quote
from votary.numerics.blocks import block_slices
from votary.numerics.sign_test import SignTest
from votary.spaces.base import Encoded, InvalidAnswer, missing_tokens, no_vote_test
from votary.spaces.classes import Classes, sorted_classes
from votary.spaces.factorize import Column, cells_of, factorize
from votary.spaces.geometry import Geometry, Histogram, Labels, Points
from votary.spaces.members import CLASS_BITS, Members, SetPool, count_members, count_shared
from votary.spaces.sets import Marks, Parts, Sets
from votary.spaces.span_notation import OFFSET_BITS, Annotation, read_spans

if TYPE_CHECKING:
    from votary.votes import Votes

# A segment's class is outside, or the beginning or the inside of a span with one of the labels.
_OUTSIDE, _BEGINS, _INSIDE = 0, slice(1, None, 2), slice(2, None, 2)
_PLACE_BITS = OFFSET_BITS + 1
_LEAST_SUPPORT = 1e-12
# Exact spans are hard to hit, so an item with none right is only this much of a failure.
_WEIGHT_OF_A_MISS = 0.1
_JSON = json.JSONEncoder(ensure_ascii=False)  # json.dumps would make one for each answer


class _Measured(tuple[int, ...]):
    """The code of an answer that also gave the length of its item, as a list of tags does."""

    length: int


@dataclass(frozen=True, eq=False)
class Spans(Sets):
    """A list of (start, end, label) with the end excluded, or a list of BIO tags.

    None is no vote, and an empty list has no spans. `classes` are the labels. Winners never
    overlap, and a span is right only if its offsets and its label are.
    """

    kind = "spans"
    noun = "spans"
    class_noun = "span type"
    cell_type = "list"
    offset_fields = ("start", "end")
    about_parts = "The voters' boundaries cut the items into segments, which count as items here."
    repeats_hint = " If each row is one span, pass repeats='union'."
    how_to_write = ' Write spans as [[0, 2, "PER"]], and [] for none.'

    def as_votes(self, values: Any) -> Any:
        """An array of items x tokens has a row of tags for each item."""
        is_table = isinstance(values, np.ndarray) and values.ndim == 2 and values.shape[1] > 1
        return as_objects(values.tolist()) if is_table else values

    def as_answers(self, truth: Any) -> Any:
        return self.as_votes(truth)

    def true_classes(self, labels: Column) -> Array:
        return _labels_in(_read_all([labels], "")[1])

    def encode(self, columns: Sequence[Column], missing: object = None) -> Encoded:
        positions, annotations = _read_all(columns, missing)
        space = self.including(_labels_in(annotations).tolist())
        return Encoded(space, positions, SetPool(space._codes(annotations)))

    def encode_truth(self, labels: Column) -> tuple[Self, Array]:
        (positions,), annotations = _read_all([labels], "")
        space = self.including_truth(_labels_in(annotations))
        return space, np.append(space._codes(annotations), [None])[positions]

    def check_together(self, votes: Votes, truth: Array | None = None) -> None:
        """All the answers on an item must fit the length that any of them gives it."""
        if truth is not None:  # the votes alone were checked when they were read
            votes, truth = votes[known := self.is_known(truth)], truth[known]
        for rows in block_slices(len(votes), votes.width):
            self._check_lengths(votes[rows], None if truth is None else truth[rows])

    def _check_lengths(self, votes: Votes, truth: Array | None) -> None:
        item, voter, codes = votes.cast()
        if truth is not None:
            item, codes = np.append(item, np.arange(len(votes))), np.append(codes, truth)
        if _Measured not in set(map(type, codes.tolist())):
            return
        stated = np.fromiter((getattr(code, "length", -1) for code in codes), np.intp, len(codes))
        measured = np.flatnonzero(stated >= 0)[::-1]
        witness, reach = np.full(len(votes), -1), stated.copy()
        witness[item[measured]] = measured
        members = Members.of(codes)
        np.maximum.at(reach, members.row, _offsets(members)[1])
        length = stated[witness[item]]
        misfit = (witness[item] >= 0) & np.where(stated >= 0, stated != length, reach > length)

        def owner(row: int) -> str:
            return f"voter {quote(votes.voters[voter[row]])}" if row < len(voter) else "the truth"

        for row in np.flatnonzero(misfit)[:1]:
            has = "a length of" if stated[row] >= 0 else "a span that ends at"
            raise InputError(
                f"On item {quote(votes.items[item[row]])}, {owner(row)} has {has} {reach[row]:,}, "
                f"but {owner(witness[item[row]])} has a length of {length[row]:,}. Split the text "
                "into the same tokens for all, and count every offset in those."
            )

    def decode(self, codes: Array) -> Array:
        members = Members.of(codes)
        columns = *_offsets(members), self.classes[members.classes]
        spans = list(zip(*(column.tolist() for column in columns), strict=True))
        ends, sizes = count_members(codes).cumsum().tolist(), count_members(codes).tolist()
        return as_objects(spans[end - size : end] for end, size in zip(ends, sizes, strict=True))

    def format(self, answer: object) -> str:
        return _JSON.encode(answer)

    def labels_in(self, cell: str) -> list[str]:
        try:
            return [str(label) for *_, label in read_spans(cell).spans]
        except InputError:  # `encode` reports it, where the item and the voter are known
            return []

    def parse_list(self, cell: str, meanings: Mapping[str, Sequence[Hashable]]) -> Hashable:
        try:
            spans, length = read_spans(cell)
        except InputError:
            return cell
        renamed = ((a, z, own) for a, z, label in spans for own in meanings.get(str(label), ()))
        return Annotation(tuple(renamed), length)

    def readable(self, answer: object) -> object:
        assert isinstance(answer, list)
        return " | ".join(f"{label} {start}:{end}" for start, end, label in answer) or "(no spans)"

    def exact_support(self, answers: Array) -> Array:
        labels = [{label for *_, label in spans} for spans in answers]
        return np.array([[it in own for it in self.classes.tolist()] for own in labels])

    def sign_tests(self, support: Array, winners: Array, truth: Array) -> list[SignTest]:
        """Offsets in other units, or with the end included, leave hardly any span right."""
        hits, could_hit = (
            count_shared(winners, truth) > 0,
            winners.astype(bool) & truth.astype(bool),
        )
        return [SignTest(int(hits.sum()), _WEIGHT_OF_A_MISS * np.sum(could_hit & ~hits))]

    def geometry(self) -> Geometry:
        """An axis per distinct span. Few items share one, so alpha is near the mutual F1."""

        @cache
        def all_spans(histogram: Histogram) -> Array:
            blocks = histogram.votes.blocks_of(histogram.votes.width)
            spans = [distinct(Members.of(block.cast()[2]).value) for block in blocks]
            return distinct(np.concatenate(spans))

        def by_span(votes: Labels, histogram: Histogram) -> Points:
            item, voter, codes = votes.cast()
            (vote, span), axes = Members.of(codes), all_spans(histogram)
            return Points(item, voter, vote, axes.searchsorted(span), np.ones(len(vote)), len(axes))

        return Geometry("nominal, pooled over spans", by_span, by_span, categories=None)

    @cached_property
    def part_space(self) -> Classes:
        tags = [f"{prefix}-{label}" for label in self.classes.tolist() for prefix in "BI"]
        return Classes(as_objects(["O", *tags]), closed=True)

    def find_parts(self, n_items: int, voted: Members, true: Members) -> Parts:
        """A segment starts at 0 and at every boundary, so an item's last one is outside.

        A place is twice an offset. Where a span starts, the even place is a part with no width,
        for its B tag, and the next has its I tag. So a span gives both, however short it is.
        """
        start, end = (_keys(voted.row, 2 * offsets) for offsets in _offsets(voted))
        keys = distinct(np.concatenate([_keys(np.arange(n_items), 0), start, start + 1, end]))
        item, place = np.divmod(keys, 1 << _PLACE_BITS)
        return Parts(item, place, np.full(len(keys), -1), np.ones(len(keys)))

    def mark(self, parts: Parts, item: Array, members: Members) -> Marks:
        """A part has the tag of its first place. Of overlapping spans, the first counts."""
        start, end = (2 * offsets for offsets in _offsets(members))
        keys, own_item = _keys(parts.item, parts.place), item[members.row]
        first, stop = (keys.searchsorted(_keys(own_item, place)) for place in (start, end))
        # Of spans with the same start, the longest comes last among the members, and first here.
        order = len(start) - 1 - stable_order(_keys(members.row, start)[::-1])
        row_start = members.row * len(keys)
        covered = np.maximum.accumulate((row_start + stop)[order])
        first = np.maximum(first[order], np.append(0, covered)[:-1] - row_start[order])
        stop = np.maximum(stop[order], first)
        span, part = order.repeat(stop - first), ranges(first, stop)
        label = 1 + 2 * members.classes[span] + (parts.place[part] > start[span])
        return Marks(members.row[span], part, label)

    def join(self, parts: Parts, support: Array, tally: Array) -> tuple[Members, Array]:
        """The likeliest valid tags. A span covers only what was marked, and joins no two spans."""
        logs = np.log(support + _LEAST_SUPPORT)
        logs[~tally[:, 1:].any(axis=1), 1:] = -np.inf
        # The two parts of a segment are one choice: outside, or a label that begins or continues.
        second, segments = np.flatnonzero(parts.place % 2), np.flatnonzero(parts.place % 2 == 0)
        continuing = np.arange(logs.shape[1]) + np.arange(logs.shape[1]) % 2
        logs[second - 1] += logs[second][:, continuing]
        label = np.empty(len(logs), np.intp)
        label[segments] = _best_valid_tags(logs[segments], tally[segments, _INSIDE].sum(axis=1) > 0)
        label[second] = continuing[label[second - 1]]
        chances = support[np.arange(len(label)), label]
        chances[second - 1], chances[second] = np.minimum(chances[second - 1], chances[second]), 1

        boundaries = np.flatnonzero((label == _OUTSIDE) | (label % 2 == 1))
        at = np.flatnonzero(label[boundaries] != _OUTSIDE)
        first, after = boundaries[at], boundaries[at + 1]
        extent = parts.place[first] // 2 << OFFSET_BITS | parts.place[after] // 2
        return Members(parts.item[first], extent << CLASS_BITS | label[first] // 2), chances

    def class_support(self, parts: Parts, support: Array, n_items: int) -> Array:
        """That of the segment that is likeliest to have the label."""
        by_label = np.minimum(support[:, _BEGINS] + support[:, _INSIDE], 1)
        return np.maximum.reduceat(by_label, parts.item.searchsorted(np.arange(n_items)))

    def parts_per_item(self, members_per_item: float) -> float:
        return 1 + members_per_item

    def _codes(self, annotations: Sequence[Annotation]) -> Array:
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}

        def encode(annotation: Annotation) -> tuple[int, ...]:
            spans, length = annotation
            members = {(a << OFFSET_BITS | z) << CLASS_BITS | code_of[it] for a, z, it in spans}
            if length is None:
                return tuple(sorted(members))
            code = _Measured(sorted(members))
            code.length = length
            return code

        return as_objects(map(encode, annotations))


def _read_all(columns: Sequence[Column], missing: object) -> tuple[list[Array], list[Annotation]]:
    """Each cell's position among the distinct annotations, or -1 for no answer, and those."""
    is_no_vote, blank_is_missing = no_vote_test(missing), "" in missing_tokens(missing)
    position_of: dict[Annotation, int] = {}

    def read(cell: Any) -> int:
        if isinstance(cell, str) or not hasattr(cell, "__len__"):
            is_blank_text = isinstance(cell, str) and not cell.strip()
            if blank_is_missing if is_blank_text else is_no_vote(cell):
                return -1
        return position_of.setdefault(read_spans(cell), len(position_of))

    read_once: Callable[[Any], int] = cache(read)
    positions = []
    for number, column in enumerate(columns):
        try:  # voters often agree, and most answers can be a key
            (codes, cells), reader = factorize(column, _as_key), read_once
        except TypeError:
            cells, reader = cells_of(column), read
            codes = np.arange(cells.size).reshape(cells.shape)
        own: list[int] = []
        try:
            own.extend(map(reader, cells.ravel().tolist()))
        except InputError as error:
            raise InvalidAnswer(str(error), number, int(np.argmax(codes == len(own)))) from None
        positions.append(recode(codes, np.array(own, np.intp), len(position_of)))
    return positions, list(position_of)


def _as_key(cell: Any) -> Any:
    """A list as a tuple, and likewise its spans if they are lists, as in JSON."""
    if type(cell) is not list:
        return cell
    if cell and type(cell[0]) is list:
        return tuple([tuple(span) if type(span) is list else span for span in cell])
    return tuple(cell)


def _labels_in(annotations: Sequence[Annotation]) -> Array:
    return sorted_classes({label for spans, _ in annotations for *_, label in spans})


def _keys(item: Array, place: Array | int) -> Array:
    keys: Array = item.astype(np.int64) << _PLACE_BITS | place
    return keys


def _offsets(members: Members) -> tuple[Array, Array]:
    return np.divmod(members.value >> CLASS_BITS, 1 << OFFSET_BITS)


def _best_valid_tags(logs: Array, may_continue: Array) -> Array:
    """The Viterbi path through segments x tags, on which an inside follows a tag of its own span.

    The path starts afresh at a segment that may not continue a span, so all those runs are
    decoded at once.
    """
    best, may_continue = logs.copy(), np.append(may_continue, False)
    best[~may_continue[:-1], _INSIDE] = -np.inf
    steps, rows = [], np.flatnonzero(~may_continue[:-1])
    while len(rows := rows[may_continue[rows + 1]] + 1):
        before = best[rows - 1]
        entering = before.max(axis=1, keepdims=True).repeat(best.shape[1], axis=1)
        entering[:, _INSIDE] = np.maximum(before[:, _BEGINS], before[:, _INSIDE])
        best[rows] += entering
        steps.append(rows)
    label: Array = best.argmax(axis=1)
    for rows in reversed(steps):
        inside = rows[(label[rows] != _OUTSIDE) & (label[rows] % 2 == 0)]
        tag = label[inside]
        label[inside - 1] = tag - (best[inside - 1, tag - 1] >= best[inside - 1, tag])
    return label
