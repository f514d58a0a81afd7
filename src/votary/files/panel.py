"""The voters in a set of files: who they are, which of them are wanted, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote, quote_some
from votary.files.cells import tidy
from votary.files.options import ReadOptions
from votary.files.store import MAX_VOTERS, Stored
from votary.files.workspace import Workspace


def listed_voters(workspace: Workspace, file: Stored) -> list[str]:
    """The voters of a file with a row per vote, in order of first appearance."""
    if (column := file.layout.voter) is None:
        return []
    query = f"SELECT {column.sql}, min(rowid) AS row FROM {file.table} GROUP BY 1 ORDER BY row"
    first_rows = {tidy(file.spellings[code]): row for code, row in workspace.rows(query)}
    if "" in first_rows:
        raise InputError(
            f"{file.place(first_rows[''])}: {quote(column.name)} is empty. "
            "Name the voter, or delete the row."
        )
    return list(first_rows)


def select_voters(files: Sequence[Stored], options: ReadOptions) -> list[Stored]:
    """The files with only the voters that --voters names: by their columns, or by their names."""
    if not options.voters:
        return list(files)
    found = dict.fromkeys(voter for file in files for voter in file.voters)
    by_column = [file for file in files if file.layout.chosen and not options.label_column]
    is_column = (n for n in options.voters for file in by_column if file.layout.table.locate(n))
    if absent := sorted(set(options.voters) - found.keys() - set(is_column)):
        raise InputError(
            f"--voters names {quote_some(absent)}, but the files have {quote_some(found, 12)}. "
            "It picks voters by name. To name a file's voter, give it as NAME=FILE."
        )
    kept = (file if file in by_column else _only(file, set(options.voters)) for file in files)
    return [file for file in kept if file.voters]


def voter_order(files: Sequence[Stored], options: ReadOptions) -> list[str]:
    """As --voters lists them, or else as they appear."""
    names = dict.fromkeys(voter for file in files for voter in file.voters)
    if len(names) > MAX_VOTERS:
        raise InputError(
            f"There are {len(names):,} voters, and the limit is {MAX_VOTERS:,}. "
            "Check that --voter-column and --id name the right columns."
        )
    return list(dict.fromkeys(options.voters) if set(options.voters) == set(names) else names)


def typed_voters(names: Sequence[str], fitted: Sequence[Any], allow_missing: bool) -> Array:
    """The names as a `fitted` rule has them, or else as numbers if they all are."""
    if not fitted:
        whole = all(re.fullmatch(r"0|[1-9]\d{0,14}", name) for name in names)
        return np.array(list(map(int, names))) if whole else np.array(names, dtype=object)
    by_text, present = {str(voter): voter for voter in fitted}, set(names)
    if strangers := [name for name in names if name not in by_text]:
        raise InputError(
            f"The rule was fitted on the voters {quote_some(fitted)}, and does not know "
            f"{quote_some(strangers)}. Rename them, leave them out with --voters, or fit it again."
        )
    if (absent := [name for name in by_text if name not in present]) and not allow_missing:
        raise InputError(
            f"The rule was fitted on voters that are absent here: {quote_some(absent)}. "
            "Give their votes too, or pass --allow-missing to treat them as votes not cast."
        )
    return np.array([by_text[name] for name in names], dtype=object)


def _only(file: Stored, wanted: set[str]) -> Stored:
    layout, voters = file.layout, [voter for voter in file.voters if voter in wanted]
    if layout.voter:
        return replace(file, voters=voters)
    votes = [v for v, voter in zip(layout.votes, file.voters, strict=True) if voter in wanted]
    return replace(file, voters=voters, layout=replace(layout, votes=votes))
