"""Train and test rows from a `cv` argument, with no row, group or later time on both sides."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from votary.arrays import Array
from votary.errors import InputError, check_whole, quote
from votary.estimator.rows import take_rows

Split = tuple[Array, Array]

DEFAULT_FOLDS = 5


def make_splits(
    cv: Any,
    X: Any,
    truth: Array,
    groups: Any = None,
    random_state: Any = None,
    *,
    within: Array | None = None,
) -> list[Split]:
    """The splits of a number of folds, a splitter or a list of splits, `within` some rows or all.

    A number gives stratified folds that keep groups whole, shuffled if there is a `random_state`.
    """
    rows = np.arange(len(truth)) if within is None else within
    groups = None if groups is None else np.asarray(groups)[rows]
    if cv is None or isinstance(cv, int | np.integer):
        cv = _folds(DEFAULT_FOLDS if cv is None else cv, truth[rows], groups, random_state)
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise InputError(f"cv must be a number of folds, a splitter or splits, not {quote(cv)}.")
    if hasattr(cv, "split"):
        parts = _ask(cv, take_rows(X, within), truth[rows], groups)
        splits = [(rows[train], rows[test]) for train, test in parts]
    else:
        every = np.arange(len(truth))
        splits = [(_among(every[train], rows), _among(every[test], rows)) for train, test in cv]
    return _checked(splits)


def _ask(splitter: Any, X: Any, truth: Array, groups: Array | None) -> list[Split]:
    with warnings.catch_warnings():
        # A fold may lack a rare class: the votes are aligned by class afterwards.
        warnings.filterwarnings("ignore", "The least populated class")
        try:
            return list(splitter.split(X, truth, groups))
        except ValueError as error:
            raise InputError(
                f"{quote(splitter)} cannot split these rows: {error} "
                "Change cv or, if it needs groups, pass groups= to fit."
            ) from error


def _folds(wanted: Any, truth: Array, groups: Array | None, random_state: Any) -> Any:
    """As many of the `wanted` folds as the data allows."""
    check_whole("cv", wanted, 2)
    units = len(truth) if groups is None else len(np.unique(groups))
    if units < 2:
        raise InputError(
            "The rule learns from held-out votes, which takes more than 1 sample or group. "
            "Give more rows, or use a rule with nothing to learn."
        )
    largest_class = np.bincount(truth).max()
    stratified = largest_class > 1
    n_splits = min(wanted, units, largest_class if stratified else units)
    if groups is None:
        splitter = StratifiedKFold if stratified else KFold
    else:
        splitter = StratifiedGroupKFold if stratified else GroupKFold
    return splitter(n_splits, shuffle=random_state is not None, random_state=random_state)


def _among(positions: Array, rows: Array) -> Array:
    kept: Array = positions[np.isin(positions, rows)]
    return kept


def _checked(splits: list[Split]) -> list[Split]:
    if any(np.isin(test, train).any() for train, test in splits):
        raise InputError(
            "A split of cv has rows in both its training and its test part, so the votes on them "
            "would flatter the voters. Make the parts disjoint."
        )
    usable = [(train, test) for train, test in splits if len(train) and len(test)]
    if not usable:
        raise InputError("cv gave no splits. A generator can be used only once: pass a list.")
    return usable
