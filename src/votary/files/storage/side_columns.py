"""The columns of stored files that describe the items, such as a prompt or a group."""

from collections.abc import Sequence

import numpy as np

from votary.arrays import Array, as_objects
from votary.errors import InputError, quote
from votary.files.roles.label_files import find_marker
from votary.files.storage.file_votes import FileVotes
from votary.files.storage.store import id_sql


def side_columns(source: FileVotes, *names: str, rows: Array | None = None) -> dict[str, Array]:
    """Columns of the files by item, as text, with None for an empty cell.

    With no `names`, it gives the columns that were left out and have one value for each item.
    `rows` picks some of the items, by position.
    """
    found: dict[str, Array] = {}
    rows = np.arange(len(source)) if rows is None else rows
    for schema in (file.stored.schema for file in source.files):
        table = schema.table
        # A sheet to label repeats the votes, and ids that the votes lack place no row.
        is_placed = bool(source.items.ids) or not schema.ids
        if not (names or schema.votes) and (find_marker(table) or not is_placed):
            continue
        own = {name: table.locate(name) for name in names} or {c.name: c for c in schema.side}
        for name, column in own.items():
            if name in found or not column:
                continue
            cell = f"nullif(trim({column.sql}::VARCHAR), '')"
            wanted = source.workspace.share({"item": rows, "place": np.arange(len(rows))})
            numbered = f"row_number() OVER () - 1 AS item, {cell} AS cell FROM {table.sql}"
            joined = f"LEFT JOIN (SELECT {numbered}) USING (item)"
            if schema.ids and source.items.ids:
                keys = ", ".join(f"{id_sql(c)} AS k{at}" for at, c in enumerate(schema.ids))
                joined = (
                    f"JOIN {source.items.table} items ON items.rowid = item "
                    f"LEFT JOIN (SELECT {keys}, {cell} AS cell FROM {table.sql}) "
                    f"USING ({source.files[0].stored.keys})"
                )
            values = table.rows(
                f"SELECT min(cell), min(cell) <> max(cell) FROM {wanted} {joined} "
                "GROUP BY place ORDER BY place"
            )
            if not any(differs for _, differs in values):
                found[name] = as_objects(value for value, _ in values)
            elif names:
                raise InputError(
                    f"{quote(name)} differs between the rows of one item in {table.name}. "
                    "Name a column that describes the items."
                )
    return found


def side_keys(source: FileVotes, names: Sequence[str]) -> list[str | None]:
    """Each item's cells in these columns, as "gpt / fluency", or None if one is empty."""
    if voting := set(names).intersection(source.voters.tolist()):
        raise InputError(f"{quote(min(voting))} was read as a voter. Name it in --side too.")
    columns = side_columns(source, *names)
    rows = zip(*(columns[name] for name in dict.fromkeys(names)), strict=True)
    return [None if None in cells else " / ".join(cells) for cells in rows]
