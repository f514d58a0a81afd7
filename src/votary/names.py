"""Names of items, voters and classes, and how to find one list of them in another."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from votary.arrays import Array, is_masked_array
from votary.errors import InputError, quote, quote_some

# Item ids, voters' names or classes: a list, an array, a Series or an index.
Names: TypeAlias = Iterable[Hashable]


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it stands for."""
    if not isinstance(value, np.generic):
        return value
    return (as_python_times(np.asarray(value)) if value.dtype.kind in "mM" else value).item()


def as_python_times(values: Array) -> Array:
    """Nanoseconds, which NumPy hands out as integers, as microseconds if that loses nothing."""
    if values.dtype.kind not in "mM" or np.datetime_data(values.dtype)[0] != "ns":
        return values
    coarse = values.astype(f"{values.dtype.kind}8[us]")
    return coarse if np.array_equal(coarse, values, equal_nan=True) else values


def is_null(value: object) -> bool:
    """Whether `value` is None, NaN or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or value != value


def is_blank(value: object) -> bool:
    """Whether `value` is one of the ways to say "nothing": a null, or ""."""
    return is_null(value) or value == ""


def as_vector(values: Any, what: str) -> Array:
    """`values` as a 1-D array. Unlike `np.asarray`, it never turns 1 into "1"."""
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list or an array, not {quote(values)}.")
    if isinstance(values, range):
        return np.arange(values.start, values.stop, values.step)
    if is_masked_array(values):
        values = values.tolist()
    if not hasattr(values, "__array__"):
        return np.fromiter(map(plain, values), dtype=object)
    vector = as_python_times(np.asarray(values))
    if vector.ndim == 2 and vector.shape[1] == 1:
        return vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{what} must be one column of values, not of shape {vector.shape}.")
    return vector


def as_names(values: Any, kind: str) -> Array:
    """The distinct names of some items, voters or classes (`kind` says which)."""
    names = as_vector(values, f"The {kind} names")
    if names.dtype.kind in "iu" and (names[1:] > names[:-1]).all():
        return names.copy()
    listed = names.tolist()
    if len(distinct := set(listed)) < len(listed):
        name, count = Counter(listed).most_common(1)[0]
        raise InputError(
            f"The {kind} {quote(name)} appears {count:,} times. Give each {kind} its own name."
        )
    all_text = set(map(type, listed)) == {str}
    if "" in distinct or (not all_text and any(map(is_null, listed))):
        raise InputError(f"One {kind} has no name (None, NaN or ''). Name it, or drop it.")
    if names.dtype.kind == "O" and all(type(name) is int and abs(name) < 2**63 for name in listed):
        return names.astype(np.int64)
    return names.astype(object) if names.dtype.kind == "U" else names.copy()


def ranking(names: Array, merit: Array | None = None) -> Array:
    """Positions by falling `merit` and then by name, so that the order given plays no part."""
    texts = np.array(list(map(str, names.tolist())), dtype=str)  # `astype` refuses tuples
    return np.lexsort((texts,) if merit is None else (texts, -merit))


def is_numbering(names: Array) -> bool:
    """Whether the names are 0, 1, 2, ...: what a frame has when nobody named anything."""
    return names.dtype.kind in "iu" and np.array_equal(names, np.arange(len(names)))


def same_names(first: Array, second: Array) -> bool:
    if first is second or len(first) != len(second):
        return first is second
    if first.dtype.kind == second.dtype.kind == "i":
        return np.array_equal(first, second)
    return bool(first.tolist() == second.tolist())


def locate(names: Array, among: Array | Mapping[Any, int]) -> Array:
    """The position of each of `names` in `among`, or -1 where it is absent."""
    if not isinstance(among, Mapping):
        among = dict(zip(among.tolist(), range(len(among)), strict=True))
    return np.fromiter(map(among.get, names.tolist(), repeat(-1)), np.intp, len(names))


def match(names: Array, among: Array, *, owner: str, kind: str, remedy: str) -> Array:
    """The position of each of `names` in `among`, which is `owner`'s and holds the same names."""
    found = locate(names, among)
    if (found < 0).any():
        lacking = names[found < 0]
        raise InputError(
            f"{owner}: nothing for {len(lacking):,} of the {len(names):,} {kind} "
            f"({quote_some(lacking, 3)}). {remedy}"
        )
    if len(among) > len(names):
        surplus = np.delete(among, found)
        raise InputError(f"{owner}: unknown {kind} ({quote_some(surplus, 3)}). {remedy}")
    return found
