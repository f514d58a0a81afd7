"""Signs that rows would go to the wrong items, although each file makes sense by itself."""

from collections.abc import Sequence
from string import ascii_lowercase

from votary.errors import InputError, quote, quote_some
from votary.files.cells import fold, is_number, says_something
from votary.files.layout import Layout
from votary.files.options import ReadOptions
from votary.files.words import MEASURE, ROW_NUMBER


def check_alignment(layouts: Sequence[Layout], options: ReadOptions) -> None:
    """Refuse the `layouts` of the votes and the truth if they leave a row's item in doubt."""
    if options.header is None:
        _check_first_rows(layouts)
    first, *others = layouts
    for other in others:
        if other.votes:
            _check_same_order(first, other)
        if len(first.ids) == len(other.ids) == 1:
            _check_same_ids(first, other)
            _check_same_ids(other, first)


def _check_first_rows(layouts: Sequence[Layout]) -> None:
    """A header that is read as votes adds an item and, without ids, shifts all the others."""
    doubtful = list(filter(_may_have_header, layouts))
    for layout in doubtful:
        # Where files are joined by row, the length of one that is in no doubt settles it.
        if layout.votes and (layout.ids or len(doubtful) == len(layouts)):
            cells = quote_some([column.sample[0] for column in layout.table.columns])
            raise InputError(
                f"{layout.table.name} starts with {cells}, which may be a header or an item. "
                "Pass --header or --no-header."
            )


def _may_have_header(layout: Layout) -> bool:
    """Whether the first labels count 0, 1, 2 or A, B, C, or most are in no other kind of row."""
    if layout.table.has_header or layout.voter or layout.number_columns:
        return False
    if any(character.isdigit() for column in layout.ids for character in column.sample[0]):
        return False
    samples = (map(fold, column.sample) for column in layout.label_columns)
    first, *rest = zip(*samples, strict=True)
    width, numbers = len(first), tuple(map(str, range(len(first) + 1)))
    if first == numbers[:-1] and (width > 2 or not layout.ids):  # as pandas names columns
        return True
    if width > 2 and first in (numbers[1:], tuple(ascii_lowercase[:width])):
        return True
    labels = {cell for row in rest if row != first for cell in row}
    new = {cell for cell in set(first) - labels if says_something(cell) and not is_number(cell)}
    return bool(labels) and len(new) == width - len(set(first) & labels) > max(width / 2, 1)


def _check_same_ids(layout: Layout, other: Layout) -> None:
    """Ids that match only by chance, or that differ only as pandas wrote them."""
    (ours,), (theirs,) = layout.ids, other.ids
    start = ours.sample[0]
    counts_rows = ours.is_called(ROW_NUMBER) and start in ("0", "1")
    counts_rows &= all(cell == str(at + (start == "1")) for at, cell in enumerate(ours.sample))
    differ = any(map(str.__ne__, ours.sample, theirs.sample))
    if counts_rows and differ and not theirs.is_called(ROW_NUMBER):
        raise InputError(
            f"{other.table.name} has ids in {quote(theirs.name)}, but {layout.table.name} only "
            "numbers its rows. Save it with the ids or, if those numbers are the ids, give their "
            "column a name, such as id."
        )
    if all(cell.endswith(".0") for cell in ours.sample) and all(map(str.isdecimal, theirs.sample)):
        raise InputError(
            f"{layout.table.name} has ids such as {quote(start)}, and {other.table.name} such as "
            f"{quote(theirs.sample[0])}. Ids are matched as typed, so write them alike."
        )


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
