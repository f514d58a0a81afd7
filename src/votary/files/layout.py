"""The role of each column in a table: id, voter, vote, truth, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from votary.errors import InputError, quote
from votary.files.cells import fold
from votary.files.ids import find_ids
from votary.files.options import ReadOptions
from votary.files.scores import with_named_classes
from votary.files.table import Column, Table, quote_names
from votary.files.vote_columns import Clues, VoteColumns
from votary.files.vote_search import chosen_votes, could_be_score, find_votes
from votary.files.voter_column import named_voter, unnamed_voter
from votary.files.words import ASIDE, LABEL, ROW_NUMBER, TRUTH


@dataclass(frozen=True, eq=False)
class Layout:
    table: Table
    ids: Sequence[Column]  # none where rows are joined by their order
    voter: Column | None  # only where there is a row per vote
    votes: Sequence[VoteColumns]
    truth: Column | None
    chosen: bool = False  # whether the user named the columns of votes

    @property
    def label_columns(self) -> list[Column]:
        """The columns that hold names, as opposed to numbers."""
        labels = [vote.columns[0] for vote in self.votes if vote.kind == "label"]
        return labels + [column for column in (self.voter, self.truth) if column]

    @property
    def number_columns(self) -> list[Column]:
        return [column for v in self.votes if v.kind != "label" for column in v.columns]

    @property
    def has_scores(self) -> bool:
        return any(vote.kind == "score" for vote in self.votes)

    @property
    def left_out(self) -> list[Column]:
        used = {*self.ids, *self.label_columns, *self.number_columns}
        return [c for c in self.table.columns if c not in used and c.name]


def lay_out(
    tables: Sequence[Table],
    truth: Table | None,
    options: ReadOptions,
    expected: Sequence[str],
    declared: Sequence[str],
) -> list[Layout]:
    """The layout of each file of votes. A saved rule `expected` certain voters."""
    classes = frozenset(map(fold, declared) if declared else _true_labels(tables, truth, options))
    layouts: list[Layout] = []
    for table in tables:
        others = frozenset(c.name for other in tables if other is not table for c in other.columns)
        clues = Clues(classes, bool(declared), options.logits, others or None)
        like = layouts[0].ids if layouts and tables[0].has_header else ()
        layouts.append(_vote_layout(table, options, clues, like, () if others else expected))
    if options.truth_column and not truth and not any(layout.truth for layout in layouts):
        tables[0].pick(options.truth_column, "--truth-column")  # refuses, and lists the columns
    among_scores = any(layout.has_scores for layout in layouts) and not options.logits

    def settled(table: Table, vote: VoteColumns) -> VoteColumns:
        if among_scores and could_be_score(vote):
            return replace(vote, kind="score")
        return with_named_classes(table, vote, options.classes)

    return [replace(it, votes=[settled(it.table, v) for v in it.votes]) for it in layouts]


def _true_labels(
    tables: Sequence[Table], truth: Table | None, options: ReadOptions
) -> Iterable[str]:
    """A first look at the truth, whose labels help to tell what the other columns hold."""
    for table in filter(None, (*tables, truth)):
        if column := table.find(options.truth_column) if options.truth_column else None:
            yield from column.labels
        elif table is truth:
            yield from min(reversed(table.columns), key=lambda column: column.variety or 1).labels


def _vote_layout(
    table: Table,
    options: ReadOptions,
    clues: Clues,
    like: Sequence[Column],
    expected: Sequence[str],
) -> Layout:
    truth = _truth_column(table, options)
    voter = table.pick(options.voter_column, "--voter-column") if options.voter_column else None
    chosen = [table.pick(name, "--label-column") for name in options.label_column]
    if not chosen and not voter:
        chosen = _voters_by_name(table, options.voters)
        chosen = chosen or list(filter(None, map(table.find, expected)))
    if any(column is truth for column in chosen):
        raise InputError(f"{quote(options.truth_column)} is both the truth and a voter. Choose.")
    free = [column for column in table.columns if column not in (truth, voter, *chosen)]
    if not voter and (options.label_column or not chosen):
        voter = named_voter(table, free, chosen) or unnamed_voter(table, options)
    free = [column for column in free if column is not voter]
    ids = find_ids(table, free, chosen, options.id, like, is_long=voter is not None)
    free = [c for c in free if c not in ids and not (c.is_called(ROW_NUMBER) and c.variety == 1)]
    clues = replace(clues, is_long=voter is not None)
    if truth and options.truth and not (chosen or free):
        free, truth = [truth], None  # a submission has its votes under the name of the truth
    votes = chosen_votes(chosen, clues) if chosen else find_votes(table, free, clues)
    if not votes:
        raise InputError(
            f"{table.name} has no column of votes, only {quote_names(table.columns)}. "
            "Check its separator, or name the columns with --id and --voters."
        )
    if voter and len(votes) > 1:
        raise InputError(
            f"{table.name} names a voter on each row, in {quote_names([voter])}, but any of "
            f"{quote_names(v.columns[0] for v in votes)} could be the vote. Name it with "
            "--label-column or, if each is a voter, name them with --voters."
        )
    return Layout(table, ids, voter, votes, truth, bool(chosen))


def truth_layout(table: Table, options: ReadOptions, like: Layout) -> Layout:
    """The layout of a file of truth, whose ids are `like` those of the votes."""
    name = options.truth_column
    truth = table.pick(name, "--truth-column") if name else None
    free = [column for column in table.columns if column is not truth]
    by_place = not table.has_header or (len(like.ids) > 1 and not like.table.has_header)
    if by_place and len(free) + bool(truth) == len(like.ids) + 1:
        ids: Sequence[Column] = free[: len(like.ids)]
    else:
        named = options.id if all(map(table.find, options.id)) else ()
        ids = find_ids(table, free, [truth] if truth else [], named, like.ids)
    free = [column for column in free if column not in ids]
    choices = (
        [truth] if truth else [],
        [column for column in free if column.is_called(TRUTH)],
        [column for column in free if column.is_called(LABEL)],
        [column for column in free if column.labels and not column.is_called(ASIDE, ROW_NUMBER)],
    )
    found = next(filter(None, choices), free)
    if len(found) != 1:
        raise InputError(
            f"{table.name} has the columns {quote_names(table.columns, 12)}, and no one of them "
            "plainly holds the known labels. Name it with --truth-column."
        )
    return Layout(table, ids, None, [], found[0])


def _truth_column(table: Table, options: ReadOptions) -> Column | None:
    name = options.truth_column
    if name and name.isdecimal() and not options.truth:
        return table.pick(name, "--truth-column")
    return table.find(name) if name else None


def _voters_by_name(table: Table, names: Sequence[str]) -> list[Column]:
    find = table.find if table.has_header else table.locate
    return list(dict.fromkeys(filter(None, map(find, names))))
