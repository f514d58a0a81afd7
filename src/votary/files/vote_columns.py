"""The columns that hold one voter's vote, and the clues by which they are found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from votary.files.table import Column


@dataclass(frozen=True, eq=False)
class VoteColumns:
    """The columns that hold one voter's vote in each row."""

    kind: Literal["label", "score", "classes"]
    columns: Sequence[Column]
    title: str  # what the header calls the voter, if anything
    classes: Sequence[str] = ()  # the class of each column, for the kind "classes"


@dataclass(frozen=True)
class Clues:
    """What the options and the other files say about a table."""

    classes: frozenset[str]  # those known so far, folded
    declared: bool  # whether they were stated, as opposed to seen in the truth
    logits: bool
    names_elsewhere: frozenset[str] | None  # the other files' columns, if there are other files
    is_long: bool = False

    @property
    def expect_one_voter(self) -> bool:
        return self.is_long or self.names_elsewhere is not None
