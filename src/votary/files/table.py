"""A file of any format as named columns, with a sample of their cells to judge them by."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote, quote_some
from votary.files.cells import as_number, fold, says_something, tidy
from votary.files.words import words
from votary.files.workspace import Workspace, first_line

MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 2_000_000
_SAMPLE_ROWS = 1_000
_SAMPLE_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    name: str
    sample: Sequence[str]  # its first cells, as text

    @property
    def sql(self) -> str:
        return f"c{self.position}"

    def is_called(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(words(self.name)) for pattern in patterns)

    @cached_property
    def labels(self) -> Counter[str]:
        """How often the sample has each label, whatever its spelling."""
        return Counter(fold(cell) for cell in self.sample if says_something(cell))

    @cached_property
    def numbers(self) -> Array:
        """The sample as numbers, with NaN for anything else."""
        return np.array([as_number(cell) for cell in self.sample])

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is mostly numbers. One damaged cell must not turn scores into labels."""
        n_numbers = int(np.isfinite(self.numbers).sum())
        return 2 * n_numbers > len(self.sample) or 2 * n_numbers > self.labels.total()

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds measures. A rare 2.5 among larger whole numbers is just an answer."""
        numbers = self.numbers[np.isfinite(self.numbers)]
        if not self.is_numeric:
            return False
        return bool(np.mean(numbers % 1 != 0) > (0 if np.abs(numbers).max() <= 1 else 0.2))

    @property
    def variety(self) -> float:
        """Different labels per cell: 1 for ids, and near 0 for votes."""
        return len(self.labels) / max(self.labels.total(), 1)

    def overlap(self, others: Iterable["Column"], known: Iterable[str] = ()) -> float:
        """The share of its labels that are `known`, or that another column has too."""
        unshared = self.labels.keys() - set(known)
        for other in others:
            if unshared and other is not self and not other.has_fractions:
                unshared -= other.labels.keys()
        return 1 - sum(self.labels[label] for label in unshared) / max(self.labels.total(), 1)


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # the file, as the user knows it
    sql: str  # its rows, in the columns c0, c1, ...
    columns: list[Column]
    has_header: bool
    notes: Sequence[str]  # what was left out
    from_arrays: bool = False  # so a column's number is its place, and no name

    def find(self, name: str) -> Column | None:
        """The column of this name or, if there is only one, of a name spelled much like it."""
        exact = [column for column in self.columns if column.name == tidy(name)]
        found = exact or [c for c in self.columns if words(c.name) == words(name) != ""]
        if len(exact) > 1:
            raise InputError(f"{self.name} has {len(exact)} columns {quote(name)}. Rename them.")
        return found[0] if len(found) == 1 else None

    def locate(self, name: str) -> Column | None:
        """The column that `name` names, or counts to from 1."""
        counted = name.isdecimal() and 1 <= int(name) <= len(self.columns)
        return self.find(name) or (self.columns[int(name) - 1] if counted else None)

    def pick(self, name: str, option: str) -> Column:
        """The column that an `option` asks for."""
        if column := self.locate(name):
            return column
        raise InputError(
            f"{option} names {quote(name)}, but {self.name} has the columns "
            f"{quote_names(self.columns, 12)}. Give one of those, or its number from 1."
        )


def quote_names(columns: Iterable[Column], most: int = 5) -> str:
    return quote_some([column.name for column in columns], most)


def sample_table(
    workspace: Workspace,
    name: str,
    sql: str,
    header: Sequence[str] | int,
    notes: Sequence[str] = (),
) -> Table:
    """Make a table of the rows in `sql`. `header` names its columns, or only counts them."""
    names = [f"column {n + 1}" for n in range(header)] if isinstance(header, int) else header
    check_width(name, len(names))
    workspace.make_room(len(names))
    n_rows = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(names), 20))
    with reading(name):
        rows = workspace.rows(f"SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {sql} LIMIT {n_rows}")
    if not rows:
        raise no_rows(name)
    samples = zip(names, zip(*rows, strict=True), strict=True)
    columns = [Column(at, tidy(title), cells) for at, (title, cells) in enumerate(samples)]
    return Table(name, sql, columns, not isinstance(header, int), notes)


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Items go in rows. For a large crowd, write a row per vote: item,voter,label."
        )


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data. Check that it was saved whole.")


def line_too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line of over {MAX_LINE_BYTES:,} bytes, which is the limit. "
        "Look for a quote that is never closed, or drop the column of long text."
    )


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn what DuckDB has to say about a file into what its owner needs to know."""
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        text = str(error)
        line = re.search(r"on Line: (\d+)\s+Original Line:\s*(.*)", text)
        where = f"{name}, line {line[1]} ({quote(line[2])})" if line else name
        if "Maximum line size" in text:
            raise line_too_long(name) from None
        if counts := re.search(r"Columns: (\d+) Found: (\d+)", text):
            short = int(counts[2]) < int(counts[1])
            cause = (
                f"only {counts[2]} of {counts[1]} cells. Is the file cut short? Mend or delete it."
                if short
                else f"more than {counts[1]} cells. Put quotes around text that has a separator."
            )
        elif "unterminated quote" in text:
            cause = "a quote is not closed. Close it, and double any quote inside a quoted cell."
        else:
            cause = first_line(error)
        raise InputError(f"{where}: {cause}") from None
