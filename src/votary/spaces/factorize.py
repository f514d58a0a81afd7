"""A column of answers as codes into its distinct values, made by the column's own library."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from votary.arrays import Array, as_objects, code_type, recode
from votary.errors import InputError
from votary.names import as_python_times, is_null, plain
from votary.numerics.blocks import BLOCK_CELLS, block_slices
from votary.numerics.hashing import scramble

_WIDEST_RANGE = 1 << 20
_CHUNK = 1 << 16


class Factors(NamedTuple):
    """`distinct[codes]` are the values, in which -1 stands for None, NaN and their like."""

    codes: Array
    distinct: Array


# A list, a NumPy array of any shape, a pandas or polars Series, an Arrow array, or `Factors`.
Column: TypeAlias = Any


def is_native(values: object) -> bool:
    """Whether `values` are a column of a library that can factorize it."""
    engines = "factorize", "to_physical", "dictionary_encode"
    return isinstance(values, Factors) or any(hasattr(type(values), name) for name in engines)


def cells_of(values: Column) -> Array:
    """A column as an array of Python objects, in its own shape. A cell may be a list or a dict."""
    if isinstance(values, Factors):
        return as_objects([*values.distinct.tolist(), None])[values.codes]
    if isinstance(values, np.ndarray):
        return values.astype(object, copy=False)
    for method in "to_list", "to_pylist":
        values = getattr(values, method)() if hasattr(type(values), method) else values
    return as_objects(values)


def _refuse_list(value: object) -> Hashable:
    raise InputError(
        "A label is a dict, a list or an array. Give one label per item and voter, in rows of "
        "equal length. For sets of labels pass kind='tags', for spans kind='spans', for a dict a "
        "kind= for each of its fields, and for probabilities use Votes.from_probabilities."
    )


def factorize(values: Column, freeze: Callable[[Any], Hashable] = _refuse_list) -> Factors:
    """The distinct values come in no set order. `freeze` makes a list or set hashable.

    >>> factorize(np.array(["b", None, "a", "b"], dtype=object))
    Factors(codes=array([ 0, -1,  1,  0], dtype=int8), distinct=array(['b', 'a'], dtype=object))
    """
    if isinstance(values, Factors):
        return values
    if isinstance(values, list):
        return _by_python(values, (len(values),), freeze)
    if hasattr(values, "to_physical"):
        return _by_polars(values, freeze)
    if hasattr(values, "dictionary_encode"):
        return _by_arrow(values, freeze)
    is_numpy = isinstance(values.dtype, np.dtype)
    if is_numpy and values.dtype.kind in "biuf":
        return _by_numpy(np.asarray(values))
    if not is_numpy or (values.dtype == object and "pandas" in sys.modules):
        return _by_pandas(values, freeze)
    values = as_python_times(np.asarray(values))
    if values.dtype.kind == "U" and values.size > _CHUNK and (found := _by_search(values)):
        return found
    return _by_python(values.ravel().tolist(), values.shape, freeze)


def factorize_each(
    columns: Sequence[Column], freeze: Callable[[Any], Hashable] = _refuse_list
) -> list[Factors]:
    """Long columns side by side, as the frame libraries work without Python's lock."""
    if len(columns) < 2 or isinstance(columns[0], np.ndarray) or len(columns[0]) < BLOCK_CELLS:
        return [factorize(column, freeze) for column in columns]
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(factorize, columns, [freeze] * len(columns)))


def factorize_runs(values: Column) -> Factors:
    """For ids, which often come in runs: in a frame's text, only the first of a run is hashed."""
    if not is_native(values) or len(values) <= _CHUNK:
        return factorize(values)
    import narwhals as nw

    column = nw.from_native(values, series_only=True, pass_through=True)

    def run_starts(texts: nw.Series[Any]) -> Array:
        return np.flatnonzero((texts != texts.shift(1)).fill_null(True).to_numpy())

    is_text = isinstance(column, nw.Series) and column.dtype == nw.String
    if not is_text or 3 * len(run_starts(column[:_CHUNK])) > 2 * _CHUNK:
        return factorize(values)
    starts = run_starts(column)
    codes, distinct = factorize(column[starts].to_native())
    return Factors(np.repeat(codes, np.diff(starts, append=len(column))), distinct)


def _by_pandas(values: Column, freeze: Callable[[Any], Hashable]) -> Factors:
    flat = values.ravel() if isinstance(values, np.ndarray) else values
    try:
        codes, distinct = sys.modules["pandas"].factorize(flat)
    except (TypeError, NotImplementedError):  # lists
        return _by_python(flat.tolist(), values.shape, freeze)
    codes = codes.astype(code_type(len(distinct))).reshape(values.shape)
    return Factors(codes, np.asarray(distinct, dtype=object))


def _by_polars(values: Column, freeze: Callable[[Any], Hashable]) -> Factors:
    polars = sys.modules["polars"]
    if values.dtype.is_nested() or values.dtype == polars.Object:
        return _by_python(values.to_list(), values.shape, freeze)
    if values.dtype not in (polars.String, polars.Categorical, polars.Enum):
        exact = values.has_nulls() and values.dtype.is_integer()  # floats would lose digits
        return factorize(as_objects(values.to_list()) if exact else values.to_numpy(), freeze)
    if values.dtype == polars.String:
        values = values.cast(polars.Categorical)
    codes, physical = _by_numpy(values.to_physical().cast(polars.Int32).fill_null(-1).to_numpy())
    rows = first_rows(codes, len(physical))
    return _without_nulls(codes, values.gather(rows).cast(polars.String).to_list())


def _by_arrow(values: Column, freeze: Callable[[Any], Hashable]) -> Factors:
    if values.type.num_fields:  # lists
        return _by_python(values.to_pylist(), (len(values),), freeze)
    whole = values.combine_chunks() if hasattr(values, "chunks") else values
    encoded = whole.dictionary_encode()
    codes, positions = _by_numpy(encoded.indices.cast("int64").fill_null(-1).to_numpy())
    return _without_nulls(codes, as_objects([*encoded.dictionary.to_pylist(), None])[positions])


def _by_python(
    listed: list[Any], shape: tuple[int, ...], freeze: Callable[[Any], Hashable]
) -> Factors:
    try:
        codes, distinct = _by_dict(listed)
    except TypeError:
        codes, distinct = _by_dict([freeze(it) if it.__hash__ is None else it for it in listed])
    return _without_nulls(codes.astype(code_type(len(distinct))).reshape(shape), distinct)


def _by_dict(listed: list[Any]) -> tuple[Array, Collection[object]]:
    """One pass. A bytearray is the quickest to fill, while the codes fit in it."""
    code_of: dict[object, int] = defaultdict(count().__next__)
    try:
        return np.frombuffer(bytearray(map(code_of.__getitem__, listed)), np.uint8), code_of
    except ValueError:
        return np.fromiter(map(code_of.__getitem__, listed), np.intp, len(listed)), code_of


def _by_search(texts: Array) -> Factors | None:
    """Text of a fixed width, if some rows show every value and a checksum tells them apart."""
    flat = np.ascontiguousarray(texts).ravel()
    distinct = np.unique(flat[:: len(flat) // _CHUNK | 1])
    letters, known = (array.view(np.uint32).reshape(len(array), -1) for array in (flat, distinct))
    factors = scramble(np.arange(letters.shape[1])).astype(np.uint32)
    order = np.argsort(sums := known @ factors)
    codes = np.empty(len(flat), code_type(len(distinct)))
    for rows in block_slices(len(flat), letters.shape[1]):
        codes[rows] = order.take(sums[order].searchsorted(letters[rows] @ factors), mode="clip")
        if not np.array_equal(known.take(codes[rows], axis=0), letters[rows]):
            return None
    return Factors(codes.reshape(texts.shape), distinct.astype(object))


def _without_nulls(codes: Array, distinct: Iterable[object]) -> Factors:
    """Plain text and tuples, of which there may be many, need no closer look."""
    values = as_objects(distinct)
    others = np.flatnonzero([type(value) not in (str, tuple) for value in values])
    values[others], kept = as_objects(map(plain, values[others])), np.ones(len(values), bool)
    kept[others] = [not is_null(value) for value in values[others]]
    return Factors(
        recode(codes, np.where(kept, np.cumsum(kept) - 1, -1), len(values)), values[kept]
    )


def first_rows(codes: Array, n_distinct: int) -> Array:
    """The row in which each of the codes 0, 1, 2, ... first appears. All of them do."""
    first = np.full(n_distinct, len(codes))
    for start in range(0, len(codes), _CHUNK):
        chunk = codes[start : start + _CHUNK]
        np.minimum.at(first, chunk, np.arange(start, start + len(chunk)))
        if n_distinct < _CHUNK and first.max() < len(codes):
            break
    return first


def _by_numpy(values: Array) -> Factors:
    if values.dtype.kind in "iu" and values.size:
        narrow, low, high = _narrowed(values)
        if high - low < max(min(16 * values.size, _WIDEST_RANGE), values.size) and high < 2**63:
            return _by_range(narrow, low, high)
    distinct = np.unique(values) if values.size else values.ravel()  # its first call is slow
    codes = np.searchsorted(distinct, values).astype(code_type(len(distinct)))
    if len(distinct) and np.isnan(distinct[-1]):
        codes[codes == len(distinct) - 1] = -1
        distinct = distinct[:-1]
    return Factors(codes, distinct)


def _narrowed(values: Array) -> tuple[Array, int, int]:
    """The integers, copied into single bytes if they fit, and the least and the greatest.

    Each block is read from memory once, and is in the cache for the other two looks at it.
    """
    narrow = np.empty(values.shape, dtype=np.int8)
    low = high = int(values.flat[0])
    for rows in block_slices(len(values), 2 * values[0].size):
        narrow[rows] = block = values[rows]
        low, high = min(low, int(block.min())), max(high, int(block.max()))
    return narrow if -128 <= low <= high <= 127 else values, low, high


def _by_range(values: Array, low: int, high: int) -> Factors:
    """Integers in a narrow range need no sorting, and most often show every class at once."""
    span = high - low + 1
    if low:
        offsets = np.empty_like(values, dtype=code_type(span))
        np.subtract(values, low, out=offsets, dtype=np.int64, casting="unsafe")
    else:
        offsets = values.astype(code_type(span), copy=values.dtype != np.int8)  # never the user's
    seen = np.zeros(span, dtype=bool)
    flat = offsets.ravel(order="K")
    for start in range(0, flat.size, _CHUNK):
        seen[flat[start : start + _CHUNK]] = True
        if seen.all():
            break
    distinct = np.flatnonzero(seen) + low
    return Factors(recode(offsets, np.cumsum(seen) - 1, len(distinct)), distinct)
