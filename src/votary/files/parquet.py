"""A Parquet file as a table, with the ids that pandas keeps outside its columns."""

import glob
import json
from contextlib import suppress
from pathlib import Path

from votary.files.table import Table, reading, sample_table
from votary.files.workspace import Workspace, literal


def read_parquet(workspace: Workspace, name: str, path: Path) -> Table:
    pattern = literal(glob.escape(str(path)))
    file = f"read_parquet({pattern}, hive_partitioning = false)"
    with reading(f"{name} is damaged or cut short"):
        names, types, *_ = zip(*workspace.rows(f"DESCRIBE FROM {file}"), strict=True)
        index = _range_index(workspace, pattern)
    # As text, a list is refused like any other cell that holds several values.
    cells = [
        f"#{at + 1}::VARCHAR" if kind.endswith("]") else f"#{at + 1}"
        for at, kind in enumerate(types)
    ]
    if index and index[0] not in names:
        title, start, step = index
        names, cells = (title, *names), [f"{start} + {step} * file_row_number", *cells]
    columns = ", ".join(f"{cell} AS c{at}" for at, cell in enumerate(cells))
    return sample_table(workspace, name, f"(SELECT {columns} FROM {file})", names)


def _range_index(workspace: Workspace, pattern: str) -> tuple[str, int, int] | None:
    """The name, start and step of evenly spaced ids, unless they only number the rows."""
    for (text,) in workspace.rows(
        f"SELECT value FROM parquet_kv_metadata({pattern}) WHERE key = 'pandas'"
    ):
        with suppress(ValueError, LookupError, TypeError):  # another kind of index, or none
            (index,) = json.loads(text)["index_columns"]
            found = str(index["name"] or ""), int(index["start"]), int(index["step"])
            return None if found == ("", 0, 1) else found
    return None
