"""One pass over a file, which leaves its ids, its labels as small codes, and its numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from votary.errors import InputError, quote
from votary.files.cells import DOUBTFUL, FORMULA
from votary.files.labels import MAX_LABEL_LENGTH, label_too_long, too_many_labels
from votary.files.layout import Layout
from votary.files.table import Column, no_rows, reading
from votary.files.workspace import Workspace, literal
from votary.votes.classes import MAX_CLASSES

MAX_VOTERS = 100_000


@dataclass(frozen=True, eq=False)
class Stored:
    """A file's rows in a table: ids in k0, k1, ..., and each other column under its `sql` name."""

    layout: Layout
    table: str
    n_rows: int
    spellings: Sequence[str]  # what each code stands for
    voters: Sequence[str] = ()  # one for each ballot or, with a row per vote, all that count

    @property
    def name(self) -> str:
        return self.layout.table.name

    @property
    def keys(self) -> str:
        return ", ".join(f"k{at}" for at in range(len(self.layout.ids)))

    def place(self, row: int) -> str:
        """Where a stored row is, for a message."""
        return f"{self.name}, line {row + 1 + self.layout.table.has_header} of the table"


def store(workspace: Workspace, layout: Layout, missing: Collection[str]) -> Stored:
    """The sample most often shows every spelling, which spares a pass to collect them."""
    columns = layout.label_columns
    spellings = sorted({"", *(cell for column in columns for cell in column.sample)})
    with reading(layout.table.name):
        table = _encode(workspace, layout, spellings, missing)
        unseen = [c for c, n in zip(columns, _nulls(workspace, table, columns), strict=True) if n]
        if unseen:
            workspace.run(f"DROP TABLE {table}")
            spellings = sorted({*spellings, *_all_spellings(workspace, layout, unseen)})
            table = _encode(workspace, layout, spellings, missing)
    stored = Stored(layout, table, workspace.value(f"SELECT count(*) FROM {table}"), spellings)
    if not stored.n_rows:
        raise no_rows(stored.name)
    _check_ids(workspace, stored)
    return stored


def number_sql(text: str) -> str:
    """The number in `text`, which may have a decimal comma or a percent sign, or NULL."""
    plain = f"replace(replace(trim({text}), ',', '.'), '\u2212', '-')"
    scale = f"if(suffix({plain}, '%'), 100, 1)"
    return f"try_cast(rtrim({plain}, '%') AS DOUBLE) / {scale}"


def _encode(
    workspace: Workspace, layout: Layout, spellings: Sequence[str], missing: Collection[str]
) -> str:
    """Store the rows that are not blank. A label that is not among the `spellings` is NULL."""
    known, listed = workspace.new_name(), workspace.share({"text": np.array(spellings, object)})
    workspace.run(f"CREATE TYPE {known} AS ENUM (SELECT text::VARCHAR FROM {listed})")
    ids = [_id_sql(column) for column in layout.ids]
    gaps = ", ".join(literal(text.lower()) for text in ("", *DOUBTFUL, *missing))
    fields = [
        *(f"{sql} AS k{at}" for at, sql in enumerate(ids)),
        *(
            f"enum_code(try_cast(coalesce({c.sql}::VARCHAR, '') AS {known})) AS {c.sql}"
            for c in layout.label_columns
        ),
        *(f"{_score_sql(c, ids, gaps, missing)} AS {c.sql}" for c in layout.number_columns),
    ]
    query = f"SELECT {', '.join(fields)} FROM {layout.table.sql}"
    table = workspace.create(query)
    if not ids or not workspace.value(f"SELECT bool_or(k0 = '') FROM {table}"):
        return table
    workspace.run(f"DROP TABLE {table}")
    cells = ", ".join(c.sql for c in (*layout.ids, *layout.label_columns, *layout.number_columns))
    return workspace.create(f"{query} WHERE trim(concat({cells})) <> ''")


def _id_sql(column: Column) -> str:
    """An id as it was typed, without spaces around it or the apostrophe that guards a formula."""
    text = f"trim(coalesce({column.sql}::VARCHAR, ''))"
    guarded = f"prefix({text}, '''') AND regexp_matches({text}, {literal(f'^.{FORMULA}')})"
    return f"if({guarded}, {text}[2:], {text})"


def _score_sql(column: Column, ids: Sequence[str], gaps: str, missing: Collection[str]) -> str:
    """A number, or NaN for a gap. Only a cell that is not a plain number takes the slow way."""
    text = f"coalesce({column.sql}::VARCHAR, '')"
    where = f" || ' on item ' || {ids[0]}" if ids else ""
    complaint = (
        f"{literal(f'column {quote(column.name)} has ')} || '''' || left({text}, 60) || ''''{where}"
        " || ', which is not a number. Correct it, or pass --missing if it means no vote.'"
    )
    gap = f"if(lower(trim({text})) IN ({gaps}), 'NaN'::DOUBLE, NULL)"
    ways = [f"try_cast({column.sql} AS DOUBLE)", gap][:: -1 if missing else 1]
    return f"coalesce({', '.join(ways)}, {number_sql(text)}, error({complaint}))"


def _nulls(workspace: Workspace, table: str, columns: Sequence[Column]) -> Sequence[int]:
    counts = ", ".join(["count(*)", *(f"count({column.sql})" for column in columns)])
    n_rows, *filled = workspace.rows(f"SELECT {counts} FROM {table}")[0]
    return [n_rows - n for n in filled]


def _all_spellings(workspace: Workspace, layout: Layout, columns: Sequence[Column]) -> list[str]:
    """Every spelling in `columns`, unless there are so many that they cannot be labels."""
    cells = ", ".join(f"{column.sql}::VARCHAR" for column in columns)
    most = MAX_CLASSES + (MAX_VOTERS if layout.voter else 0)
    found = workspace.create(
        f"SELECT DISTINCT text FROM (SELECT unnest([{cells}]) AS text FROM {layout.table.sql}) "
        f"WHERE text <> '' LIMIT {most + 1}"
    )
    n_found, longest = workspace.rows(f"SELECT count(*), max(length(text)) FROM {found}")[0]
    varied = max(columns, key=lambda column: len(column.labels))
    if n_found > most:
        raise too_many_labels(f"Column {quote(varied.name)} of {layout.table.name}")
    if (longest or 0) > MAX_LABEL_LENGTH:
        raise label_too_long(layout.table.name)
    return [text for (text,) in workspace.rows(f"FROM {found}")]


def _check_ids(workspace: Workspace, stored: Stored) -> None:
    if not stored.keys:
        return
    row = workspace.value(f"SELECT min(rowid) FROM {stored.table} WHERE concat({stored.keys}) = ''")
    if row is not None:
        raise InputError(
            f"{stored.place(row)}: {quote(stored.layout.ids[0].name)} is empty. "
            "Give the item an id, or delete the row."
        )
