"""How to read files of votes: the options that `read_votes` and the command line share."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_LISTS = ("id", "voters", "classes", "missing")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the files do not say themselves. `read_votes` documents each option."""

    id: Any = ()
    voters: Any = ()
    voter_column: str | None = None
    label_column: str | None = None
    truth: PathLike | None = None
    truth_column: str | None = None
    classes: Any = ()
    positive: Any = None
    missing: Any = ()
    repeats: str | None = None
    allow_missing: bool = False
    logits: bool = False
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            object.__setattr__(self, name, as_texts(getattr(self, name)))


def as_texts(given: Any) -> tuple[str, ...]:
    """A list as it is, or text with commas between the values, as a tuple of text."""
    if given is None:
        return ()
    if isinstance(given, str):
        return tuple(value.strip() for value in given.split(","))
    return tuple(map(str, given if isinstance(given, Iterable) else [given]))
