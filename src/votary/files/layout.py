"""The role of each column in a table: id, voter, vote, truth, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from votary.errors import InputError, quote
from votary.files.ballots import Ballot, Clues, chosen_ballots, could_be_score, find_ballots
from votary.files.cells import fold
from votary.files.ids import find_ids
from votary.files.options import ReadOptions
from votary.files.scores import with_named_classes
from votary.files.table import Column, Table, quote_names
from votary.files.words import ASIDE, IDS, LABEL, MEASURE, PREDICTION, ROW_NUMBER, TRUTH, VOTER


@dataclass(frozen=True, eq=False)
class Layout:
    table: Table
    ids: Sequence[Column]  # none where rows are joined by their order
    voter: Column | None  # only where there is a row per vote
    ballots: Sequence[Ballot]
    truth: Column | None
    chosen: bool = False  # whether the user named the columns of votes

    @property
    def label_columns(self) -> list[Column]:
        """The columns that hold names, as opposed to numbers."""
        votes = [ballot.columns[0] for ballot in self.ballots if ballot.kind == "label"]
        return votes + [column for column in (self.voter, self.truth) if column]

    @property
    def number_columns(self) -> list[Column]:
        return [column for b in self.ballots if b.kind != "label" for column in b.columns]

    @property
    def has_scores(self) -> bool:
        return any(ballot.kind == "score" for ballot in self.ballots)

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
    for layout in layouts[1:]:
        _check_same_order(layouts[0], layout)
    among_scores = any(layout.has_scores for layout in layouts) and not options.logits

    def settled(table: Table, ballot: Ballot) -> Ballot:
        if among_scores and could_be_score(ballot):
            return replace(ballot, kind="score")
        return with_named_classes(table, ballot, options.classes)

    return [replace(it, ballots=[settled(it.table, b) for b in it.ballots]) for it in layouts]


def _check_same_order(first: Layout, second: Layout) -> None:
    """Rows may be joined by their numbers, unless a column that was left out says otherwise."""

    def rows_by_cell(layout: Layout, name: str) -> dict[str, object]:
        column = next((c for c in layout.left_out if c.name == name), None)
        if not column or column.variety < 1 or (column.is_numeric and column.is_called(MEASURE)):
            return {}
        rows = layout.ids[0].sample if layout.ids else range(len(column.sample))
        return {cell: row for cell, row in zip(column.sample, rows, strict=True) if cell}

    if all(column.is_called(ROW_NUMBER) for column in (*first.ids, *second.ids)):
        for name in (column.name for column in first.left_out if not column.has_fractions):
            ours, theirs = rows_by_cell(first, name), rows_by_cell(second, name)
            if any(ours[cell] != theirs[cell] for cell in ours.keys() & theirs.keys()):
                raise InputError(
                    f"To judge by {quote(name)}, the rows of {first.table.name} and "
                    f"{second.table.name} are in different orders. Name their ids with --id."
                )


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
        voter = _named_voter(table, free, chosen) or _unnamed_voter(table, options)
    free = [column for column in free if column is not voter]
    ids = find_ids(table, free, chosen, options.id, like, is_long=voter is not None)
    free = [c for c in free if c not in ids and not (c.is_called(ROW_NUMBER) and c.variety == 1)]
    clues = replace(clues, is_long=voter is not None)
    if truth and options.truth and not (chosen or free):
        free, truth = [truth], None  # a submission has its votes under the name of the truth
    ballots = chosen_ballots(chosen, clues) if chosen else find_ballots(table, free, clues)
    if not ballots:
        raise InputError(
            f"{table.name} has no column of votes, only {quote_names(table.columns)}. "
            "Check its separator, or name the columns with --id and --voters."
        )
    if voter and len(ballots) > 1:
        raise InputError(
            f"{table.name} names a voter on each row, in {quote_names([voter])}, but any of "
            f"{quote_names(b.columns[0] for b in ballots)} could be the vote. Name it with "
            "--label-column or, if each is a voter, name them with --voters."
        )
    return Layout(table, ids, voter, ballots, truth, bool(chosen))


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


def _named_voter(table: Table, free: Sequence[Column], chosen: Sequence[Column]) -> Column | None:
    """The column that names each row's voter. A column "model" may also be one voter's votes."""
    has_vote = bool(chosen) or any(column.is_called(PREDICTION, LABEL) for column in free)
    others = [column for column in free if not column.is_called(*IDS)]
    named = [
        column
        for column in free
        if column.is_called(VOTER) and column.labels and not column.has_fractions
        if len(others) > 1 or has_vote
        if has_vote or column.overlap(others) < 0.5 or _ids_repeat(free, column)
    ]
    if len(named) > 1:
        raise InputError(
            f"In {table.name}, any of {quote_names(named)} could name the voter. "
            "Choose one with --voter-column."
        )
    return named[0] if named else None


def _ids_repeat(columns: Sequence[Column], voter: Column) -> bool:
    return any(c.is_called(*IDS) and c is not voter and c.variety < 0.75 for c in columns)


def _unnamed_voter(table: Table, options: ReadOptions) -> Column | None:
    """The voter in a file with no header, if its rows are item, voter, label."""
    ids = [table.pick(name, "--id") for name in options.id] or table.columns[:1]
    rest = [column for column in table.columns if column not in ids]
    if table.has_header or len(rest) < 2 or any(c.has_fractions for c in (*ids, rest[0])):
        return None
    voter, label, *more = rest
    if more and not all(column.has_fractions for column in rest[1:]):
        return None
    items = list(zip(*(column.sample for column in ids), strict=True))
    if len(set(zip(items, voter.sample, strict=True))) < 0.8 * len(items):
        return None
    agreed = sum(map(str.__eq__, voter.sample, label.sample)) / len(items)
    more_names = len(voter.labels | ids[0].labels) > len(label.labels)
    repeats = len(set(items)) < len(items) and agreed < 0.5 and more_names
    return voter if repeats or not voter.overlap([label]) else None
