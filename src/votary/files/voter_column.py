"""Which column names the voter, in a table with a row per vote."""

from collections.abc import Sequence

from votary.errors import InputError
from votary.files.options import ReadOptions
from votary.files.table import Column, Table, quote_names
from votary.files.words import IDS, LABEL, PREDICTION, VOTER


def named_voter(table: Table, free: Sequence[Column], chosen: Sequence[Column]) -> Column | None:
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


def unnamed_voter(table: Table, options: ReadOptions) -> Column | None:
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
