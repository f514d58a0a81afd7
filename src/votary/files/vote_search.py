"""Which columns hold votes, among remarks, timings and perhaps the truth."""

import re
from collections.abc import Sequence
from statistics import median

import numpy as np

from votary.errors import InputError, quote
from votary.files.cells import fold
from votary.files.class_columns import per_class_votes
from votary.files.table import Column, Table, quote_names
from votary.files.vote_columns import Clues, VoteColumns
from votary.files.words import ASIDE, LABEL, MEASURE, PREDICTION, ROW_NUMBER, TRUTH

_TIMESTAMP = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d|1\d{9}(\d{3})?$"
)


def chosen_votes(columns: Sequence[Column], clues: Clues) -> list[VoteColumns]:
    """The votes in columns that all hold votes."""
    return per_class_votes(columns, clues) or [_single(column, clues) for column in columns]


def find_votes(table: Table, columns: Sequence[Column], clues: Clues) -> list[VoteColumns]:
    """The votes among `columns`, some of which may hold remarks, timings or the truth."""
    if len(columns) < 2:
        return chosen_votes(columns, clues)
    likely = _without_asides(columns, clues) or columns
    for pool in (columns, likely, [column for column in likely if not _may_be_truth(column)]):
        if votes := per_class_votes([column for column in pool if column.is_numeric], clues):
            used = {column for vote in votes for column in vote.columns}
            rest = [c for c in columns if c not in used and not _is_winner(c, votes[0])]
            _refuse_truth(table, rest, TRUTH, LABEL)
            return votes
    if len(likely) > 1:
        _refuse_truth(table, likely, TRUTH)
    likely = _named_vote(likely, clues) or likely
    if len(likely) > 1 and not {"x", "z"} & {c.name.lower() for c in likely}:  # then y is a voter
        _refuse_truth(table, likely, LABEL)
    return _of_one_kind(table, [_single(column, clues) for column in likely])


def _single(column: Column, clues: Clues) -> VoteColumns:
    listed = clues.declared and column.labels.keys() <= clues.classes
    is_score = column.is_numeric if clues.logits else column.has_fractions and not listed
    return VoteColumns("score" if is_score else "label", [column], column.name)


def could_be_score(vote: VoteColumns) -> bool:
    """Whether a voter's labels are all 0 or 1, as are the probabilities of a decision tree."""
    return vote.kind == "label" and vote.columns[0].labels.keys() <= {"0", "1"}


def _without_asides(columns: Sequence[Column], clues: Clues) -> list[Column]:
    usual = median(len(column.labels) for column in columns)
    least = min((len(column.labels) for column in columns if len(column.labels) > 1), default=1)

    def is_aside(column: Column) -> bool:
        if column.is_numeric and column.is_called(MEASURE):
            return True
        if not column.labels:  # a voter may be silent, but then it has a name of its own
            shared = clues.is_long or column.name in (clues.names_elsewhere or ())
            return shared or column.is_called(ASIDE, TRUTH, LABEL, ROW_NUMBER)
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


def _of_one_kind(table: Table, votes: list[VoteColumns]) -> list[VoteColumns]:
    """Labels or scores. Either may be a stranger among the others, or the truth."""
    scores = [vote for vote in votes if vote.kind == "score"]
    labels = [v for v in votes if v.kind == "label" and v.columns[0].labels]
    if not (scores and labels):
        return votes
    if all(could_be_score(v) and "." in "".join(v.columns[0].sample) for v in labels):
        return votes
    in_range = all(np.nanmax(np.abs(vote.columns[0].numbers)) <= 1 for vote in scores)
    if len(labels) > len(scores) and not (in_range and all(map(could_be_score, labels))):
        return [vote for vote in votes if vote.kind == "label"]
    raise InputError(
        f"{table.name} has labels in {quote_names(v.columns[0] for v in labels)} and scores in "
        f"{quote_names(v.columns[0] for v in scores)}. Name the columns that hold votes with "
        "--voters, and any column of known labels with --truth-column."
    )


def _may_be_truth(column: Column) -> bool:
    return not column.has_fractions and column.is_called(TRUTH, LABEL, PREDICTION)


def _refuse_truth(table: Table, columns: Sequence[Column], *names: re.Pattern[str]) -> None:
    if found := [column for column in columns if column.is_called(*names) and column.labels]:
        which = "NAME" if found[1:] else quote(found[0].name)
        raise InputError(
            f"{table.name} has a column {' or '.join(quote(c.name) for c in found[:5])}, which "
            f"may be the truth, and the truth must not vote. If it is, pass --truth-column {which}."
            " If not, name the columns that hold votes with --voters or --label-column."
        )


def _is_winner(column: Column, vote: VoteColumns) -> bool:
    """Whether a `column` of labels only repeats the most probable class."""
    winners = np.nan_to_num([each.numbers for each in vote.columns]).argmax(axis=0)
    pairs = zip(column.sample, winners, strict=True)
    return not column.is_called(TRUTH) and all(fold(a) == fold(vote.classes[b]) for a, b in pairs)
