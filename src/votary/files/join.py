"""Joining files by id or, where none has ids, by row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote
from votary.files.options import ReadOptions
from votary.files.store import Stored
from votary.files.table import quote_names
from votary.files.workspace import Workspace


@dataclass(frozen=True)
class Items:
    """Every item, in order of first appearance: row i of `table` is item i."""

    table: str
    count: int
    ids: Sequence[str]  # SQL for each column of the id, as numbers if that changes no spelling

    def fetch(self, workspace: Workspace, start: int, stop: int) -> Array | None:
        """The ids of a run of items. An id of several columns is a tuple."""
        if not self.ids:
            return None
        rows = f"FROM {self.table} WHERE rowid >= {start} AND rowid < {stop}"
        if len(self.ids) > 1:
            return np.fromiter(workspace.rows(f"SELECT {', '.join(self.ids)} {rows}"), object)
        ids: Array = workspace.arrays(f"SELECT {self.ids[0]} AS id {rows}")["id"]
        return ids


def join_votes(
    workspace: Workspace, files: Sequence[Stored], options: ReadOptions
) -> tuple[Items, list[str]]:
    """The items of all `files`, and each file's rows in item order, with a column `item`."""
    first = files[0]
    for file in files:
        _check_joinable(first, file)
    if not first.keys:
        return Items(first.table, first.n_rows, ()), [_by_row(file) for file in files]
    tables = [file for file in files if not file.layout.voter]
    if not options.repeats:
        for file in tables:
            _refuse_repeated_id(workspace, file)
    if len(files) == len(tables) == 1 and not options.repeats:
        return _items(workspace, first, first.table), [_by_row(first)]
    everything = " UNION ALL ".join(
        f"SELECT {first.keys}, rowid + {at << 40} AS place FROM {file.table}"
        for at, file in enumerate(files)
    )
    in_order = f"SELECT {first.keys} FROM ({everything}) GROUP BY ALL ORDER BY min(place)"
    items = _items(workspace, first, workspace.create(in_order))
    if not options.allow_missing and len(files) > 1:
        for file in tables:
            _refuse_lacking_ids(workspace, file, items, files, options)
    return items, [_by_id(workspace, file, items) for file in files]


def join_truth(workspace: Workspace, truth: Stored, items: Items, files: Sequence[Stored]) -> str:
    """The rows of `truth` that are about the items, in item order, with a column `item`."""
    first = files[0]
    one_order = not first.keys or (len(files) == 1 and not first.layout.voter)
    if not (truth.keys and first.keys) and one_order:
        _check_same_length(first, truth)
        return _by_row(truth)
    _check_joinable(first, truth)
    rows = _by_id(workspace, truth, items)
    if not workspace.value(f"SELECT count(*) FROM {rows}"):
        raise _no_shared_id(workspace, truth, first)
    return rows


def _items(workspace: Workspace, like: Stored, table: str) -> Items:
    keys = like.keys.split(", ")
    # Past 15 digits, spreadsheets and JSON readers round a number.
    whole = (f"bool_and(regexp_full_match({key}, '0|-?[1-9][0-9]{{0,14}}'))" for key in keys)
    count, *are_whole = workspace.rows(f"SELECT count(*), {', '.join(whole)} FROM {table}")[0]
    ids = [f"{key}::BIGINT" if flag else key for key, flag in zip(keys, are_whole, strict=True)]
    return Items(table, count, ids)


def _by_row(file: Stored) -> str:
    return f"(SELECT rowid AS item, * FROM {file.table})"


def _by_id(workspace: Workspace, file: Stored, items: Items) -> str:
    return workspace.create(
        f"SELECT items.rowid AS item, file.* EXCLUDE ({file.keys}) FROM {file.table} AS file "
        f"JOIN {items.table} AS items USING ({file.keys}) ORDER BY item, file.rowid"
    )


def _check_joinable(first: Stored, other: Stored) -> None:
    if first.keys != other.keys:
        fewer, more = sorted((first, other), key=lambda file: len(file.layout.ids))
        has = f"only {quote_names(fewer.layout.ids)}" if fewer.keys else "none"
        raise InputError(
            f"{more.name} has ids in {quote_names(more.layout.ids)}, but {fewer.name} has {has}. "
            "Give every file the same ids, and name their columns with --id."
        )
    if not first.keys:
        _check_same_length(first, other)


def _check_same_length(first: Stored, other: Stored) -> None:
    if first.n_rows != other.n_rows:
        longer = max(first, other, key=lambda file: file.n_rows)
        may_be_header = abs(first.n_rows - other.n_rows) == 1 and not longer.layout.table.has_header
        raise InputError(
            f"{first.name} has {first.n_rows:,} rows and {other.name} has {other.n_rows:,}, and "
            "without ids in both they can only be joined by row. Give them a column of ids (--id)."
            + f" If {longer.name} starts with a header, give its columns names."
            * may_be_header
        )


def _refuse_repeated_id(workspace: Workspace, file: Stored) -> None:
    # Hashes take less room than ids, and if they all differ then so do the ids.
    if (
        workspace.value(f"SELECT count(DISTINCT hash({file.keys})) FROM {file.table}")
        == file.n_rows
    ):
        return
    repeated = f"{file.keys} FROM {file.table} GROUP BY ALL HAVING count(*) > 1 ORDER BY min(rowid)"
    if found := _first_id(workspace, repeated):
        raise InputError(
            f"{file.name} repeats the id {found} in {quote_names(file.layout.ids)}. Delete the "
            "extra row, or pass --repeats first or --repeats last. If an id takes several columns, "
            "name them with --id; if there is a row per vote, pass --voter-column."
        )


def _refuse_lacking_ids(
    workspace: Workspace, file: Stored, items: Items, files: Sequence[Stored], options: ReadOptions
) -> None:
    if file.n_rows == items.count and not options.repeats:
        return
    for other in files:
        lacking = f"FROM {other.table} AS other ANTI JOIN {file.table} USING ({file.keys})"
        if found := _first_id(workspace, f"{file.keys} {lacking} ORDER BY other.rowid"):
            count = f"SELECT count(DISTINCT ({file.keys}))"
            n_lacking = workspace.value(f"{count} {lacking}")
            n_ids = workspace.value(f"{count} FROM {other.table}")
            if n_lacking == n_ids > 1:
                raise _no_shared_id(workspace, file, other)
            raise InputError(
                f"{file.name} lacks {n_lacking:,} of the {n_ids:,} ids in {other.name} "
                f"(first: {found}).\nPass --allow-missing to treat them as votes not cast."
            )


def _no_shared_id(workspace: Workspace, file: Stored, other: Stored) -> InputError:
    its, theirs = (_first_id(workspace, f"{f.keys} FROM {f.table}") for f in (file, other))
    return InputError(
        f"No id in {file.name} (such as {its}) is in {other.name} (such as {theirs}). Check that "
        "they are about the same items, write the ids alike, or name their column with --id."
    )


def _first_id(workspace: Workspace, selection: str) -> str | None:
    rows: list[tuple[Any, ...]] = workspace.rows(f"SELECT {selection} LIMIT 1")
    return ", ".join(map(quote, rows[0])) if rows else None
