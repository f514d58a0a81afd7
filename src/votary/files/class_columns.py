"""Columns that hold a probability per class, of one voter or of several."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from votary.files.cells import fold
from votary.files.table import Column
from votary.files.vote_columns import Clues, VoteColumns
from votary.files.words import undecorated


def per_class_votes(columns: Sequence[Column], clues: Clues) -> list[VoteColumns]:
    """`columns` as a probability per class, of one voter or several, if that is what they are."""
    if len(columns) < 2 or not all(column.is_numeric or not column.labels for column in columns):
        return []
    has_fractions = any(column.has_fractions for column in columns)
    for grid in _grids(columns):
        named = ":" in columns[0].name or _count_known(grid[0].classes, clues) > 1
        if (named and has_fractions) or all(_sum_to_one(vote.columns) for vote in grid):
            return grid
    classes = _class_names(columns, clues)
    elsewhere = all(column.name in (clues.names_elsewhere or ()) for column in columns)
    if has_fractions or clues.logits:
        if all(column.name.isdecimal() for column in columns):
            by_name = clues.expect_one_voter
        else:
            by_name = _count_known(classes, clues) == len(columns) and not classes[0].isdecimal()
        all_scores = clues.logits or all(column.has_fractions for column in columns)
        fits = _sum_to_one(columns) or (all_scores and (by_name or elsewhere or clues.is_long))
    else:
        fits = clues.expect_one_voter and _sum_to_one(columns, share=1)
    return [VoteColumns("classes", columns, "", classes)] if fits else []


def _sum_to_one(columns: Sequence[Column], share: float = 0.6) -> bool:
    """Whether most rows sum to 1, or to 100. The rest are refused later, by item."""
    table = np.array([column.numbers for column in columns])
    sums = np.nansum(table, axis=0)[np.isfinite(table).any(axis=0)]
    slack = min(0.005 * len(columns) + 1e-3, 0.5)
    near = np.minimum(np.abs(sums - 1), np.abs(sums / 100 - 1)) <= slack
    return len(sums) > 0 and bool(near.mean() >= share)


def _grids(columns: Sequence[Column]) -> Iterator[list[VoteColumns]]:
    """The ways to read names such as xgb_cat, xgb_dog, knn_cat, knn_dog as voters x classes."""
    named, first = {column.name: column for column in columns}, columns[0].name
    for cut in reversed([found.start() for found in re.finditer(r"[ _.:]", first)]):
        endings = [name[cut:] for name in named if name.startswith(first[: cut + 1])]
        starts = [name.removesuffix(endings[0]) for name in named if name.endswith(endings[0])]
        starts = [start for start in starts if all(start + end in named for end in endings)]
        if min(len(starts), len(endings)) > 1 and len(starts) * len(endings) == len(columns):
            classes = [undecorated(ending[1:]) for ending in endings]
            yield [
                VoteColumns(
                    "classes", [named[start + end] for end in endings], undecorated(start), classes
                )
                for start in starts
            ]


def _class_names(columns: Sequence[Column], clues: Clues) -> list[str]:
    """The reading of one voter's column names that best fits the classes known from elsewhere."""
    names = [column.name for column in columns]
    prefix = re.match(r"(.*[ _.:])?", names[0])[0]  # type: ignore[index]
    while not all(name.startswith(prefix) for name in names):
        prefix = re.sub(r"[^ _.:]*.$", "", prefix)
    bare = [undecorated(name.removeprefix(prefix)) for name in names]
    plain = [undecorated(name) for name in names]
    own_prefix = clues.names_elsewhere is not None and names[0] not in clues.names_elsewhere
    readings = [bare if own_prefix else plain, plain, names, bare]
    distinct = [reading for reading in readings if len(set(reading)) == len(names)] or [names]
    return max(distinct, key=lambda reading: _count_known(reading, clues))


def _count_known(names: Sequence[str], clues: Clues) -> int:
    return sum(fold(name) in clues.classes for name in names)
