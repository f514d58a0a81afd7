"""Which columns name an item."""

from collections import Counter
from collections.abc import Sequence
from string import digits

from votary.errors import InputError
from votary.files.table import Column, Table, quote_names
from votary.files.words import ASIDE, IDS, LABEL, PREDICTION, ROW_NUMBER, TRUTH


def find_ids(
    table: Table,
    free: Sequence[Column],
    votes: Sequence[Column],
    given: Sequence[str],
    like: Sequence[Column],
    *,
    is_long: bool = False,
) -> Sequence[Column]:
    """The columns `given`, or those `like` another file's ids, or the likeliest `free` one."""
    if given:
        return [table.pick(name, "--id") for name in given]
    same = [column for other in like if (column := table.find(other.name))]
    if same and len(same) == len(like):
        return same
    surest = [column for column in free if column.is_called(IDS[0])]
    if len(surest) == 1 or len(table.columns) == 1:
        return surest
    whole = [column for column in free if column.labels and not column.has_fractions]
    everything = [*free, *votes]
    for name in (*IDS, ROW_NUMBER):
        named = [column for column in whole if column.is_called(name)]
        if name is IDS[-1]:  # "image" may as well be a voter
            named = [c for c in named if c.variety == 1 or c.overlap(everything) < 0.5]
        if len(named) > 1 and not is_long:
            named = [column for column in named if column.variety == 1][:1] or named
        if len(named) > 1:
            raise InputError(
                f"In {table.name}, any of {quote_names(named)} could be the id, or several "
                "together. Name them with --id, with commas between them."
                + " If there is a row per vote, pass --voter-column too."
                * (not is_long)
            )
        if named:
            return named
    whole = [column for column in whole if not column.is_called(LABEL, PREDICTION, TRUTH)]
    if is_long:
        whole = [column for column in whole if not column.is_called(ASIDE)]
        if not table.has_header or len(whole) == 1 or len(free) + len(votes) == 2:
            return whole[:1]
        raise InputError(f"{table.name} has a row per vote. Name the column of items with --id.")
    stems = Counter(column.name.rstrip(digits) for column in everything if table.has_header)
    whole = [column for column in whole if stems[column.name.rstrip(digits)] < 2]  # not m1, m2
    return [column for column in whole if _looks_like_id(column, everything)][:1]


def _looks_like_id(column: Column, others: Sequence[Column]) -> bool:
    if column.position or column.is_called(ASIDE):
        return column.variety == 1 and len(column.labels) > 4 and column.overlap(others) < 0.1
    # Ids may repeat by mistake, and small numbers may be labels too.
    unique = len(set(column.sample)) == len(column.sample)
    most = max((len(other.labels) for other in others if other is not column), default=0)
    counts_up = unique and column.is_numeric and len(column.labels) > max(most, 4)
    return counts_up or (column.overlap(others) < 0.5 and (unique or len(column.labels) > most))
