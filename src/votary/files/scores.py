"""Which class a column of numbers is the probability of."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from votary.arrays import Array
from votary.errors import InputError, quote, quote_some
from votary.files.cells import fold, is_number
from votary.files.labels import Vocabulary
from votary.files.table import Table
from votary.files.vote_columns import VoteColumns
from votary.files.words import undecorated, words

# Pairs of classes in which the second is plainly the positive one.
_PLAIN = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive"))


def with_named_classes(table: Table, vote: VoteColumns, classes: Sequence[str]) -> VoteColumns:
    """Columns of probabilities that are only numbered are `classes`, in order, or 0, 1, 2, ..."""
    numbers = [str(number) for number in range(len(vote.classes))]
    could_be_names = not table.from_arrays and set(numbers) <= set(map(fold, classes))
    numbered = list(vote.classes) == numbers and not could_be_names
    as_in_r = [f"V{number + 1}" for number in range(len(numbers))]
    numbered |= list(vote.classes) == as_in_r and bool(classes) and "V1" not in classes
    if vote.kind != "classes" or (table.has_header and not numbered):
        return vote
    if classes and len(classes) != len(numbers):
        raise InputError(
            f"{table.name} has {len(numbers)} columns of probabilities, but --classes lists "
            f"{len(classes)}. Name each column's class, in order."
        )
    return replace(vote, classes=classes or numbers)


def both_classes(found: Sequence[str], positive: str | None) -> Sequence[str]:
    """The two classes that scores lie between, when fewer were `found` in labels and truth."""
    named = {fold(text): text for text in (*([positive] if positive else []), *found)}
    for pair in _PLAIN:
        if named.keys() <= set(pair):
            return [named.get(label, label) for label in pair]
    first, *rest = named.values()
    return [first, *(rest or [f"not {first}"])]


def column_classes(
    table: Table, vote: VoteColumns, vocabulary: Vocabulary, positive: str | None
) -> Array:
    """The position of the class that each of a vote's columns of numbers stands for."""
    if vote.kind == "score":
        return np.array([_positive_class(table, vote, vocabulary.texts, positive)])
    codes = vocabulary.encode(vote.classes)
    if len(set(codes.tolist()) - {-1}) < len(codes):
        raise InputError(
            f"The columns {quote_some(vote.classes)} of {table.name} are not one for each of "
            f"{quote_some(vocabulary.texts)}. Rename them, or list the classes with --classes."
        )
    return codes


def _positive_class(
    table: Table, vote: VoteColumns, classes: Sequence[str], given: str | None
) -> int:
    """The position among two `classes` of the one that a single score is the probability of."""
    folded, name = [fold(text) for text in classes], vote.columns[0].name
    where = f"{table.name} has one score per item, in {quote(name)}"
    if len(classes) != 2:
        raise InputError(
            f"{where}, but there are {len(classes):,} classes ({quote_some(classes)}). Give a "
            "column for each class or, if the numbers are labels, list them with --classes."
        )
    if given and fold(given) not in folded:
        raise InputError(f"--positive {quote(given)} is not one of {quote_some(classes)}.")
    named = [at for at, text in enumerate(folded) if _names_class(name, text)]
    if given and len(named) == 1 and folded[named[0]] != fold(given):
        raise InputError(f"{where}, which --positive {quote(given)} contradicts. Change one.")
    if given or len(named) == 1:
        return folded.index(fold(given)) if given else named[0]
    for pair in _PLAIN:
        if set(pair) == set(folded):
            return folded.index(pair[1])
    raise InputError(
        f"{where}, which may be the probability of {quote(classes[0])} or of {quote(classes[1])}. "
        "Say which with --positive."
    )


def spread_score(scores: Array, positive: int, logits: bool) -> Array:
    """Items x 2, from the probability or the logit of the class at `positive`."""
    if logits:
        scores = (1 + np.tanh(scores / 2)) / 2
    return np.stack([1 - scores, scores][:: 1 if positive else -1], axis=1)


def _names_class(header: str, label: str) -> bool:
    """A number names a class only as in "p_1", since "model_1" is a voter."""
    if is_number(label):
        return undecorated(header) != header and fold(undecorated(header)) == label
    return bool(
        re.fullmatch(rf"((?!not? |non )\w+ )*{re.escape(words(label))}( prob\w*)?", words(header))
    )
