"""Stored files as a `VoteSource`, which hands out their items one part at a time."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from votary.arrays import Array, as_objects, code_type, recode
from votary.errors import InputError, counted, quote, quote_some
from votary.files.formats.table import Column, unwrapped
from votary.files.read_options import ReadOptions
from votary.files.roles.schema import Vote
from votary.files.storage.items import Items, RowPerItem, Rows
from votary.files.storage.store import Stored
from votary.files.storage.vocabulary import Vocabulary
from votary.names import locate
from votary.spaces.base import Encoded, InvalidAnswer
from votary.spaces.factorize import Factors, cells_of, factorize
from votary.spaces.members import find_unions
from votary.spaces.spelling import fold
from votary.votes import Votes, VoteSource
from votary.votes.assembly import settle_repeats, store_probabilities, store_rows, store_table
from votary.votes.source import Trust
from votary.votes.storage import Cast, Storage, is_cast, spread_columns
from votary.votes.tables import Parsed, record_reading
from votary.votes.votes import REVIEW_FILES

T = TypeVar("T")

# A part holds about this many numbers. An id or an answer, as a string, counts for several.
PART_CELLS = 1 << 22
_CELLS_PER_TEXT = 8


class Joined(NamedTuple):
    """A stored file, with its rows matched to the items and its names turned into positions."""

    stored: Stored
    rows: Rows
    voters: Array  # for each voter or, with a row per vote, spelling: a position, or -1


class _Casts(NamedTuple):
    """What some files hold for a run of items. Each `label` is a cell's value."""

    votes: list[Cast]
    scores: list[Array]  # one for each of the votes, if there are scores
    truths: list[Cast]


@dataclass(eq=False)
class FileVotes(VoteSource):
    """The votes in some files, for as long as their workspace is open."""

    items: Items
    files: Sequence[Joined]
    voters: Array  # a position just past these is that of a voter who is the truth
    vocabulary: Vocabulary
    scored: Mapping[Column, int]  # the class whose probability each single score is
    options: ReadOptions
    repeats: str | None
    record: dict[str, Any]  # the schema and the options, as a fitted rule keeps them
    # The files of corrections, as the truth of the same items. They may have classes of their own.
    corrections: "FileVotes | None" = None
    read: list[str] = field(default_factory=list)
    _with_ids: bool = True
    _n_dropped: dict[int, int] = field(default_factory=dict)  # repeated votes, by part
    _failures: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.space = self.vocabulary.space
        self.workspace = self.files[0].stored.schema.table.workspace
        self.reading = record_reading(self.options.missing)
        self.trust = Trust.VOTERS if self.options.voters else Trust.NOTHING
        self.trust = Trust.EVERYTHING if self.options.trust_truth else self.trust

    def __len__(self) -> int:
        return self.items.count

    @property
    def questions(self) -> Mapping[str, "FileVotes"]:
        return {}

    @property
    def notes(self) -> list[str]:
        """What was read and what was left out, some of which shows once the parts were read."""
        notes = list(self.read)
        if self._failures:
            notes.append(f"Read {quote_some(sorted(self._failures))} as no vote.")
        if (n_dropped := sum(self._n_dropped.values())) and self.repeats != "union":
            notes.append(
                f"Left out {counted(n_dropped, 'repeated vote')}, so a voter counts once on an "
                "item. To count each as a sample, pass --repeats all."
            )
        return notes

    @cached_property
    def has_probabilities(self) -> bool:
        return any(file.stored.schema.columns("score", "classes") for file in self.files)

    @cached_property
    def has_scores(self) -> bool:
        return any(file.stored.schema.score for file in self.files)

    @cached_property
    def has_truth(self) -> bool:
        """Whether any file has a place for known labels."""
        return any(map(self._holds_truth, self.files))

    @cached_property
    def labels(self) -> tuple[Array, list[str]]:
        """The classes and then any that only corrections have, and each as it is written out."""
        classes, texts = self.classes, self.vocabulary.texts
        if self.corrections is None:
            return classes, texts
        new = np.flatnonzero(locate(self.corrections.classes, classes) < 0)
        classes = np.concatenate([classes, self.corrections.classes[new]])
        return classes, [*texts, *(self.corrections.vocabulary.texts[at] for at in new)]

    def map(self, function: Callable[..., T], *arguments: Sequence[Any]) -> Iterable[T]:
        return map(function, self.parts(), *arguments)

    def parts(self) -> Iterator[Votes]:
        """The items in order, in parts that fit in memory."""
        if len(self._bounds) == 1:
            return iter([self._whole])
        return self.workspace.ahead(partial(self._part, *own) for own in self._bounds)

    def numbered(self) -> Self:
        """The same parts without their ids, which are slow to fetch."""
        return self if len(self._bounds) == 1 else replace(self, _with_ids=False)

    def gather(self) -> Votes:
        first, *rest = self.parts()
        self.workspace.spill()  # joining the parts briefly takes twice their memory
        return replace(first.followed_by(rest), trust=self.trust, reading=self.reading)

    def without_reviewed(self) -> VoteSource:
        has_review = any(file.stored.schema.purpose == "review" for file in self.files)
        return super().without_reviewed() if has_review else self

    @cached_property
    def _whole(self) -> Votes:
        return self._part(0, len(self))

    @cached_property
    def _is_listed(self) -> bool:
        """Whether the votes go into a list, as they may not fit a table of items x voters."""
        is_long = any(file.stored.schema.voter for file in self.files)
        return is_long or bool(self.repeats) or self.has_scores

    @property
    def _is_coded(self) -> bool:
        """Whether the stored cells are already codes of classes."""
        return self.space.cell_type == "label"

    @cached_property
    def _n_votes(self) -> int:
        """How many votes an item has room for, on average."""
        stored = [file.stored for file in self.files]
        return math.ceil(sum(file.n_rows * len(file.schema.votes) for file in stored) / len(self))

    @cached_property
    def _bounds(self) -> list[tuple[int, int]]:
        """The first item of each part, and the first of the next."""
        return list(pairwise([*range(0, len(self), self._part_size), len(self)]))

    @cached_property
    def _part_size(self) -> int:
        cells, n_classes = self._n_votes, len(self.classes)
        if self.options.is_free_text:
            cells *= _CELLS_PER_TEXT
        elif self._is_listed:
            cells *= 4  # a listed vote is sorted, with its item and voter
        cells += len(self.voters) * n_classes if self.has_probabilities else 0
        return max(PART_CELLS // (cells + _CELLS_PER_TEXT), 1)

    @property
    def _width(self) -> int:
        """About how many numbers are stored for an item, without reading the votes."""
        if self.has_probabilities:
            return len(self.voters) * len(self.classes)
        if not self.options.is_free_text:
            return self._n_votes
        usages = [file.stored.usage for file in self.files if self.space.cell_type == "list"]
        n_members = sum(own[voter].total() for own in usages for voter in own if voter is not None)
        return 1 + self._n_votes + n_members // len(self)  # as in `SetList.width`

    @cached_property
    def _sizes(self) -> Array:
        if len(self._bounds) == 1:
            return super()._sizes
        lengths = np.diff(self._bounds)[:, 0]
        n_labelled = [np.count_nonzero(mask) for mask in self._truth_masks]
        return np.array([lengths, n_labelled, lengths * self._width])

    @cached_property
    def _truth_masks(self) -> list[Array]:
        """For each part, whether each item has truth."""
        return [self._truth_mask(start, stop) for start, stop in self._bounds]

    def _truth_mask(self, start: int, stop: int) -> Array:
        if self.has_truth and not self._is_coded:  # only parsing shows that "n/a" is no truth
            return self._part(start, stop, wanted=np.zeros(stop - start, bool)).has_truth
        mask = np.zeros(stop - start, bool)
        for truth in self._casts([*filter(self._holds_truth, self.files)], start, stop).truths:
            mask[truth.item[truth.label >= 0]] = True
        return mask

    def _select(self, choose: Callable[..., Array], *arguments: Sequence[Any]) -> Iterable[Votes]:
        """The rows are chosen first, so that only their votes are parsed."""
        if len(self._bounds) == 1:
            return super()._select(choose, *arguments)

        def take(bounds: tuple[int, int], has_truth: Array, *own: Any) -> Votes:
            rows, wanted = choose(has_truth, *own), np.zeros_like(has_truth)
            wanted[rows] = True
            return self._part(*bounds, wanted)[rows]

        each = zip(self._bounds, self._truth_masks, *arguments, strict=True)
        return self.workspace.ahead(partial(take, *own) for own in each)

    def _holds_truth(self, file: Joined) -> bool:
        return bool(file.stored.schema.truth) or len(self.voters) in file.voters

    def _casts(
        self, files: Sequence[Joined], start: int, stop: int, wanted: Array | None = None
    ) -> _Casts:
        """If a mask is given, only the `wanted` items keep their votes. All keep their truth."""
        found, n_voters = _Casts([], [], []), len(self.voters)
        for file in files:
            schema, coding = file.stored.schema, file.stored.coding
            is_needed = wanted is None or wanted.any() or self._holds_truth(file)
            end = stop if is_needed else start + 1  # even no votes need the cells' types
            cells = file.rows.fetch(", ".join(file.stored.cells), start, end)
            item = cells["item"]
            is_wanted = True if wanted is None else wanted[item]
            if schema.truth:
                found.truths.append(Cast(item, item, self._values(file, schema.truth, cells)))
            for at, vote in enumerate(schema.votes):
                own = file.voters[[at]]
                if schema.voter:
                    own = coding.decode(cells, schema.voter, file.voters)
                cast = Cast(item, np.broadcast_to(own, len(item)), self._values(file, vote, cells))
                if n_voters in file.voters:
                    found.truths.append(cast.take(cast.voter == n_voters))
                is_used = (own >= 0) & (own < n_voters) & is_wanted
                rows = None if is_used.all() else np.resize(is_used, len(item))
                found.votes.append(cast if rows is None else cast.take(rows))
                if self.has_scores:
                    scores = cells[schema.score.sql] if schema.score else np.full(len(item), np.nan)
                    found.scores.append(scores if rows is None else scores[rows])
        return found

    def _part(self, start: int, stop: int, wanted: Array | None = None) -> Votes:
        if not self._with_ids:
            with suppress(InputError):  # do it again with ids, for the message
                return self._assemble(start, stop, None, wanted)
        return self._assemble(start, stop, self.items.fetch(self.workspace, start, stop), wanted)

    def _assemble(self, start: int, stop: int, ids: Array | None, wanted: Array | None) -> Votes:
        names = np.arange(start, stop) if ids is None else ids
        with_votes = [file for file in self.files if file.stored.schema.votes]
        votes, scores, truths = self._casts(with_votes, start, stop, wanted)
        if self.has_probabilities:
            storage = self._store_probabilities(votes, names, start)
        else:
            storage = self._store_answers(votes, scores, names, start)
        parsed = Parsed(storage, ids, self.voters, self.space)

        def with_truth(known: Cast, files: Sequence[Joined]) -> Votes:
            truth = self._truth(known, names, files)
            if self._is_coded:
                return Votes.of(parsed, truth, start)
            return Votes.of(parsed, first_row=start).with_truth(truth)

        part = with_truth(_joined(truths), with_votes) if truths else Votes.of(parsed, None, start)
        # The reader puts samples first, so that an item that was also reviewed counts as drawn.
        for number, file in enumerate(self.files[len(with_votes) :], 2):
            batch = REVIEW_FILES if file.stored.schema.purpose == "review" else number
            (known,) = self._casts([file], start, stop).truths
            part = part.adding_truth(with_truth(known, [file]), batch, file.stored.name)
        if self.corrections is None:
            return part
        return replace(part, _corrections=self.corrections._answers_for(names, start, stop))

    def _answers_for(self, names: Array, start: int, stop: int) -> Array:
        """The truth of a run of items as answers, with None where there is none."""
        known = _joined(self._casts(self.files, start, stop).truths)
        truth = self._truth(known, names, self.files)
        if self.space.cell_type == "list":  # checked, and in the form of a winner
            codes, rows = self._encode_truth(truth, names), np.not_equal(truth, np.array(None))
            truth[rows] = self.space.decode(codes[rows])
        return as_objects([*self.classes.tolist(), None])[truth] if truth.dtype != object else truth

    def _encode_truth(self, answers: Array, names: Array) -> Array:
        try:
            return self.space.encode_truth(answers)[1]
        except InvalidAnswer as error:
            raise error.naming("The truth", names) from None

    def _values(self, file: Joined, vote: Vote, cells: dict[str, Array]) -> Array:
        """A class's code, a number, a text or a row of probabilities, for each row."""
        if vote.form == "label":
            return file.stored.coding.decode(cells, vote.columns[0], self._codes[file.stored])
        if vote.form == "number":
            return cells[vote.columns[0].sql]
        if vote.form in ("text", "list"):
            texts = cells[vote.columns[0].sql]
            return np.where(texts.mask, np.array(None), texts) if np.ma.isMA(texts) else texts
        numbers = np.stack([cells[column.sql] for column in vote.columns], axis=1)
        if self.options.logits and vote.form == "score":
            numbers = (1 + np.tanh(numbers / 2)) / 2
        elif self.options.logits:
            gaps = np.isnan(numbers)  # a partly empty row stays so, and is refused later by item
            numbers = np.where(gaps, np.nan, self.space.from_logits(np.where(gaps, 0, numbers)))
        if vote.form == "score":
            return np.hstack([1 - numbers, numbers][:: 1 if self.scored[vote.columns[0]] else -1])
        return spread_columns(numbers, self.vocabulary.encode(vote.classes), len(self.classes))

    @cached_property
    def _codes(self) -> dict[Stored, Array]:
        return {f.stored: self.vocabulary.encode(f.stored.coding.spellings) for f in self.files}

    def _answers(self, cells: Array) -> Factors:
        """A text is parsed once, however many voters gave it."""
        codes, texts = factorize(cells)
        meanings, answers = factorize(as_objects(map(self._answer, texts)))
        return Factors(recode(codes, meanings, len(answers)), answers)

    def _answer(self, cell: str) -> Hashable:
        """The answer in a cell of text, or None if it is no vote."""
        if self.options.missing and fold(cell) in map(fold, self.options.missing):
            return None
        if self.space.cell_type == "list":
            return self.space.parse_list(cell, self.vocabulary.meanings)
        answer = (cell if cell[1:2].isdigit() else unwrapped(cell)).strip()  # [5] may be an answer
        if self.space.is_gap(answer):
            self._failures.add(answer)
        return None if answer in self._failures else answer or None

    def _store_answers(
        self, votes: list[Cast], scores: list[Array], names: Array, start: int
    ) -> Storage:
        if self._is_coded and not self._is_listed:
            table = np.full((len(names), len(self.voters)), -1, code_type(len(self.classes)), "F")
            is_by_item = isinstance(self.files[0].rows, RowPerItem)  # and then all votes are
            for item, voter, label in (cast for cast in votes if len(cast.item)):
                is_aligned = is_by_item and len(item) == len(names)
                table[:, voter[0]][slice(None) if is_aligned else item] = label
            return store_table(table, Encoded(self.space, []))
        rows = _joined(votes)
        columns: list[Any] = [
            self._answers(rows.label) if self.options.is_free_text else rows.label
        ]
        try:
            encoded = Encoded(self.space, columns) if self._is_coded else self.space.encode(columns)
        except InvalidAnswer as error:
            voter = self.voters[rows.voter[error.row]]
            raise error.naming(f"Voter {quote(voter)}", names[rows.item]) from None
        rows = rows._replace(label=encoded.columns[0])
        own = np.concatenate(scores) if scores else None
        storage = store_rows(rows, encoded, names, self.voters, self.repeats, own)
        self._note_dropped(start, np.count_nonzero(is_cast(rows.label)) - storage.count().sum())
        return storage

    def _note_dropped(self, start: int, n_votes: int) -> None:
        """A part may be read again, and for only some of its items."""
        self._n_dropped[start] = max(self._n_dropped.get(start, 0), int(n_votes))

    def _store_probabilities(self, votes: list[Cast], names: Array, start: int) -> Storage:
        votes = [cast._replace(label=self._as_probabilities(cast.label)) for cast in votes]
        table = np.full((len(names), len(self.voters), len(self.classes)), np.nan)
        if self._is_listed:
            rows = _joined(votes)
            rows = rows.take(np.flatnonzero(~np.isnan(rows.label).all(axis=1)))

            def conflict(earlier: int, later: int) -> str:
                return (
                    f"Voter {quote(self.voters[rows.voter[later]])} gave two sets of "
                    f"probabilities for item {quote(names[rows.item[later]])}."
                )

            kept, has_samples = settle_repeats(rows, len(self.voters), self.repeats, conflict)
            self._note_dropped(start, len(rows.item) - len(kept))
            votes = [rows.take(kept)]
            if has_samples:  # which are averaged
                item, voter, label = votes[0]
                firsts = np.flatnonzero(np.diff(item * len(self.voters) + voter, prepend=-1))
                means = np.add.reduceat(label, firsts) / np.diff(firsts, append=len(item))[:, None]
                votes = [Cast(item[firsts], voter[firsts], means)]
        for item, voter, label in votes:
            table[item, voter] = label
        return store_probabilities(table, self.space, names, self.voters)

    def _as_probabilities(self, values: Array) -> Array:
        """Among voters that give probabilities, a label or a set of tags is a certainty."""
        if values.ndim == 2:
            return values
        if values.dtype == object:
            rows = self.space.encode_truth(self._answers(values))[1]
            return np.where(rows < 0, np.nan, rows)
        return np.where(
            values[:, None] < 0, np.nan, values[:, None] == np.arange(len(self.classes))
        )

    def _truth(self, known: Cast, names: Array, files: Sequence[Joined]) -> Array:
        """A code, a number or an answer for each item. An item's rows must agree."""
        is_coded = self._is_coded
        if self.options.is_free_text:
            known = known._replace(label=cells_of(self._answers(known.label)))
        if any(file.stored.repeats == "union" for file in files):  # of sets with a row per member
            known = known.take(np.not_equal(known.label, np.array(None)))
            sets = self._encode_truth(known.label, names[known.item])
            unions = self.space.decode(find_unions(known.item, sets, len(names)))
            return np.where(np.isin(np.arange(len(names)), known.item), unions, np.array(None))
        codes, values = Factors(known.label, self.classes) if is_coded else factorize(known.label)
        known = known._replace(label=codes).take(codes >= 0)
        order = slice(None, None, 1 if self.options.repeats == "last" else -1)
        truth = np.full(len(names), -1, codes.dtype)
        truth[known.item[order]] = known.label[order]
        if self.options.repeats not in ("first", "last"):
            for row in np.flatnonzero(truth[known.item] != known.label)[:1]:
                first, second = values[np.sort([truth[known.item[row]], known.label[row]])]
                raise InputError(
                    f"The truth has both {quote(first)} and {quote(second)} for item "
                    f"{quote(names[known.item[row]])}. Correct one, or pass --repeats first or "
                    "--repeats last to say which counts."
                )
        return truth if is_coded else as_objects([*values, None])[truth]


def _joined(casts: Sequence[Cast]) -> Cast:
    return casts[0] if len(casts) == 1 else Cast(*map(np.concatenate, zip(*casts, strict=True)))
