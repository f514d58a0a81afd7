"""A file of any format as plain typed columns, for a table of features."""

import numpy as np

from votary.arrays import Array
from votary.files.cells import DOUBTFUL
from votary.files.formats import open_table
from votary.files.options import PathLike, ReadOptions
from votary.files.store import number_sql
from votary.files.table import Column, Table, reading
from votary.files.workspace import Workspace, literal, open_workspace


def read_columns(
    path: PathLike, encoding: str | None = None, sheet: str | None = None, *, as_text: bool = False
) -> dict[str, Array]:
    """Each named column: as numbers if it holds nothing else, with NaN for a gap, or as text.

    Whole numbers with no gap are integers. In text, an empty cell is None. `as_text` keeps
    every column as it was typed.
    """
    with open_workspace() as workspace:
        table = open_table(workspace, path, ReadOptions(encoding=encoding, sheet=sheet))
        with reading(table.name):
            rows = workspace.create(f"FROM {table.sql} WHERE trim(concat(*COLUMNS(*))) <> ''")
        named = (column for column in table.columns if column.name)
        return {column.name: _typed(workspace, table, rows, column, as_text) for column in named}


def _typed(workspace: Workspace, table: Table, rows: str, column: Column, as_text: bool) -> Array:
    table.find(column.name)  # refuses a name that two columns have
    text = f"nullif(trim({column.sql}::VARCHAR), '')"
    is_gap = f"coalesce(lower({text}) IN ({', '.join(map(literal, DOUBTFUL))}), true)"
    number = number_sql(text)
    if as_text or workspace.value(f"SELECT bool_or({number} IS NULL AND NOT {is_gap}) FROM {rows}"):
        return np.array([cell for (cell,) in workspace.rows(f"SELECT {text} FROM {rows}")], object)
    numbers: Array = workspace.arrays(f"SELECT coalesce({number}, 'NaN') AS x FROM {rows}")["x"]
    whole = (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
    return numbers.astype(np.int64) if whole else numbers
