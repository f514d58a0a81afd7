"""The arrays of a .npy or .npz file as named columns. Pickled objects are never loaded."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote
from votary.files.table import check_width, no_rows


def array_columns(name: str, path: Path) -> list[tuple[str, Array]]:
    """In an archive, the arrays "voters" and "classes" name the axes of the others."""
    arrays = _load(name, path)
    axes: dict[str, Array] = {
        key: arrays.pop(key).astype(str) for key in ("voters", "classes") if key in arrays
    }
    for key, array in arrays.items():
        if not 1 <= array.ndim <= 3 or array.dtype.kind not in "biufUS":
            raise InputError(
                f"{name} has an array of {array.dtype} in the shape {array.shape}. Save numbers "
                "or text, with a row per item."
            )
        if len(array) != len(first := next(iter(arrays.values()))):
            raise InputError(
                f"{name} has arrays of {len(first):,} and of {len(array):,} rows ({quote(key)}). "
                "Save the votes on each set of items in a file of their own."
            )
    if not arrays or not all(array.size for array in arrays.values()):
        raise no_rows(name)
    check_width(name, sum(array[0].size for array in arrays.values()))
    several = sum(array.ndim > 1 for array in arrays.values()) > 1
    return [
        (f"{key}:{title}" if several and title != key else title, _for_duckdb(column))
        for key, array in arrays.items()
        for title, column in _split(name, key, array, axes)
    ]


def _load(name: str, path: Path) -> dict[str, Array]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"prediction": np.asarray(loaded)}
        with loaded:
            return dict(loaded)
    except ValueError as error:
        raise InputError(
            f"{name} is cut short, or holds pickled objects, which could run code ({error}). "
            "Save it again as numbers or text, such as array.astype(str)."
        ) from None


def _split(
    name: str, key: str, array: Array, axes: dict[str, Array]
) -> Iterator[tuple[str, Array]]:
    if array[0].size == 1:
        yield key, array.ravel()
        return
    floats = array.dtype.kind == "f" and ("classes" in axes or "voters" not in axes)
    kinds = ("voters", "classes") if array.ndim == 3 else ("classes" if floats else "voters",)
    shape = array.shape[1:]
    titles = [axes.get(kind, np.arange(size)) for kind, size in zip(kinds, shape, strict=True)]
    if tuple(title.size for title in titles) != shape:
        raise InputError(f"{name}: {' and '.join(kinds)} do not fit the shape {array.shape}.")
    for index in np.ndindex(shape):
        title = ":".join(str(axis.flat[at]) for axis, at in zip(titles, index, strict=True))
        yield title, array[:, *index]


def _for_duckdb(column: Array) -> Array:
    if column.dtype.kind in "US":
        return column.astype(str).astype(object)
    half = column.dtype == np.float16
    return np.ascontiguousarray(column, np.float32 if half else column.dtype.newbyteorder("="))
