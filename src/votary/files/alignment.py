"""Signs that a join would pair the wrong rows."""

from votary.errors import InputError, quote
from votary.files.layout import Layout
from votary.files.words import MEASURE, ROW_NUMBER


def check_alignment(first: Layout, second: Layout) -> None:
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
