"""Which columns hold votes, and of what kind: labels, a score, or a probability per class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np

from votary.errors import InputError, quote
from votary.files.cells import fold
from votary.files.table import Column, Table, quote_names
from votary.files.words import ASIDE, LABEL, MEASURE, PREDICTION, ROW_NUMBER, TRUTH, undecorated

_TIMESTAMP = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d|1\d{9}(\d{3})?$"
)


@dataclass(frozen=True, eq=False)
class Ballot:
    """The columns that hold one vote in each row."""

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


def chosen_ballots(columns: Sequence[Column], clues: Clues) -> list[Ballot]:
    """The ballots in columns that all hold votes."""
    return _class_ballots(columns, clues) or [_single(column, clues) for column in columns]


def find_ballots(table: Table, columns: Sequence[Column], clues: Clues) -> list[Ballot]:
    """The ballots among `columns`, some of which may hold remarks, timings or the truth."""
    if len(columns) < 2:
        return chosen_ballots(columns, clues)
    likely = _without_asides(columns, clues) or columns
    for pool in (columns, likely, [column for column in likely if not _may_be_truth(column)]):
        if ballots := _class_ballots([column for column in pool if column.is_numeric], clues):
            used = {column for ballot in ballots for column in ballot.columns}
            rest = [c for c in columns if c not in used and not _is_winner(c, ballots[0])]
            _refuse_truth(table, rest, TRUTH, LABEL)
            return ballots
    if len(likely) > 1:
        _refuse_truth(table, likely, TRUTH)
    likely = _named_vote(likely, clues) or likely
    if len(likely) > 1 and any(len(column.name) > 1 for column in likely):  # x, y, z are voters
        _refuse_truth(table, likely, LABEL)
    return _of_one_kind(table, [_single(column, clues) for column in likely])


def _single(column: Column, clues: Clues) -> Ballot:
    listed = clues.declared and column.labels.keys() <= clues.classes
    is_score = column.is_numeric if clues.logits else column.has_fractions and not listed
    return Ballot("score" if is_score else "label", [column], column.name)


def could_be_score(ballot: Ballot) -> bool:
    """Whether a voter's labels are all 0 or 1, as are the probabilities of a decision tree."""
    return ballot.kind == "label" and ballot.columns[0].labels.keys() <= {"0", "1"}


def _without_asides(columns: Sequence[Column], clues: Clues) -> list[Column]:
    usual = median(len(column.labels) for column in columns)
    least = min((len(column.labels) for column in columns if len(column.labels) > 1), default=1)

    def is_aside(column: Column) -> bool:
        if column.is_numeric and column.is_called(MEASURE):
            return True
        if not column.labels:  # a voter may be silent, but then it has a name of its own
            shared = clues.is_long or column.name in (clues.names_elsewhere or ())
            return shared or column.is_called(ASIDE, TRUTH, ROW_NUMBER)
        if column.has_fractions:
            return False
        overlap, typical = column.overlap(columns, clues.classes), max(column.labels, key=len)
        if _TIMESTAMP.match(typical) and typical not in clues.classes:
            return True
        if overlap >= 0.5:
            return False
        is_prose = median(len(label.split()) for label in column.labels) > 2
        many = len(column.labels) > max(3 * (least if overlap < 0.1 else usual), 8)
        return many or column.is_called(ASIDE) or (is_prose and overlap < 0.1)

    return [column for column in columns if not is_aside(column)]


def _named_vote(columns: Sequence[Column], clues: Clues) -> list[Column]:
    """The one column that is named as the vote, in a file of one voter or of a row per vote."""
    named = [column for column in columns if column.is_called(PREDICTION, LABEL)]
    if len(named) != 1 or not clues.expect_one_voter:
        return []
    (vote,), others = named, [column for column in columns if column not in named]
    if vote.has_fractions:
        return []
    beside_score = vote.is_called(LABEL) and any(column.has_fractions for column in others)
    has_rival = not clues.is_long and any(column.overlap([vote]) >= 0.5 for column in others)
    return [] if beside_score or has_rival else named


def _of_one_kind(table: Table, ballots: list[Ballot]) -> list[Ballot]:
    """Labels or scores. Either may be a stranger among the others, or the truth."""
    scores = [ballot for ballot in ballots if ballot.kind == "score"]
    labels = [b for b in ballots if b.kind == "label" and b.columns[0].labels]
    if not (scores and labels):
        return ballots
    if all(could_be_score(b) and "." in "".join(b.columns[0].sample) for b in labels):
        return ballots
    in_range = all(np.nanmax(np.abs(ballot.columns[0].numbers)) <= 1 for ballot in scores)
    if len(labels) > len(scores) and not (in_range and all(map(could_be_score, labels))):
        return [ballot for ballot in ballots if ballot.kind == "label"]
    raise InputError(
        f"{table.name} has labels in {quote_names(b.columns[0] for b in labels)} and scores in "
        f"{quote_names(b.columns[0] for b in scores)}. Name the columns that hold votes with "
        "--voters, and any column of known labels with --truth-column."
    )


def _may_be_truth(column: Column) -> bool:
    return not column.has_fractions and column.is_called(TRUTH, LABEL, PREDICTION)


def _refuse_truth(table: Table, columns: Sequence[Column], *names: re.Pattern[str]) -> None:
    for column in columns:
        if column.is_called(*names) and column.labels:
            raise InputError(
                f"{table.name} has a column {quote(column.name)}, which may be the truth, and the "
                f"truth must not vote. If it is, pass --truth-column {quote(column.name)}. If "
                "not, name the columns that hold votes with --voters or --label-column."
            )


def _is_winner(column: Column, ballot: Ballot) -> bool:
    """Whether a `column` of labels only repeats the most probable class."""
    winners = np.nan_to_num([each.numbers for each in ballot.columns]).argmax(axis=0)
    pairs = zip(column.sample, winners, strict=True)
    return not column.is_called(TRUTH) and all(fold(a) == fold(ballot.classes[b]) for a, b in pairs)


def _class_ballots(columns: Sequence[Column], clues: Clues) -> list[Ballot]:
    """`columns` as a probability per class, of one voter or several, if that is what they are."""
    if len(columns) < 2 or not all(column.is_numeric or not column.labels for column in columns):
        return []
    has_fractions = any(column.has_fractions for column in columns)
    for grid in _grids(columns):
        named = ":" in columns[0].name or _count_known(grid[0].classes, clues) > 1
        if (named and has_fractions) or all(_sum_to_one(ballot.columns) for ballot in grid):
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
    return [Ballot("classes", columns, "", classes)] if fits else []


def _sum_to_one(columns: Sequence[Column], share: float = 0.6) -> bool:
    """Whether most rows sum to 1, or to 100. The rest are refused later, by item."""
    table = np.array([column.numbers for column in columns])
    sums = np.nansum(table, axis=0)[np.isfinite(table).any(axis=0)]
    slack = min(0.005 * len(columns) + 1e-3, 0.5)
    near = np.minimum(np.abs(sums - 1), np.abs(sums / 100 - 1)) <= slack
    return len(sums) > 0 and bool(near.mean() >= share)


def _grids(columns: Sequence[Column]) -> Iterator[list[Ballot]]:
    """The ways to read names such as xgb_cat, xgb_dog, knn_cat, knn_dog as voters x classes."""
    named, first = {column.name: column for column in columns}, columns[0].name
    for cut in reversed([found.start() for found in re.finditer(r"[ _.:]", first)]):
        endings = [name[cut:] for name in named if name.startswith(first[: cut + 1])]
        starts = [name.removesuffix(endings[0]) for name in named if name.endswith(endings[0])]
        starts = [start for start in starts if all(start + end in named for end in endings)]
        if min(len(starts), len(endings)) > 1 and len(starts) * len(endings) == len(columns):
            classes = [undecorated(ending[1:]) for ending in endings]
            yield [
                Ballot(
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
