"""Labels that are likely not classes: slips, other codings, or another kind of column."""

from collections import Counter
from collections.abc import Iterator, Sequence

from votary.errors import InputError, quote_some
from votary.files.cells import fold
from votary.files.labels import Usage, Vocabulary

# With fewer votes, a voter may stand alone by chance.
_TELLING_VOTES = 3
_STRANGER_REMEDY = (
    "Write its labels as the others do, leave it out by naming the voters with --voters, or list "
    "every class with --classes."
)


def odd_labels(vocabulary: Vocabulary, voters: Sequence[Usage]) -> Iterator[str]:
    """A slip of the pen makes a class of its own, so point out the classes that look like one."""
    votes = [0] * len(vocabulary.classes)
    for usage in voters:
        for spelling in usage.counts.keys() & vocabulary.codes.keys():
            votes[vocabulary.codes[spelling]] += usage.counts[spelling]
    most = 1 if sum(votes) >= 15 * len(votes) else 0
    rare = [text for text, n_votes in zip(vocabulary.texts, votes, strict=True) if n_votes <= most]
    if rare:
        yield f"Hardly any vote is for {quote_some(rare)}. Check the spelling, or pass --missing."


def is_telling(usage: Usage, vocabulary: Vocabulary) -> bool:
    """Whether it would be odd for this voter to share no label with the others."""
    abstains = any(text and text not in vocabulary.codes for text in usage.counts)
    if abstains and len(vocabulary.used_by(usage)) == 1:  # as a labelling function does
        return False
    return sum(n for text, n in usage.counts.items() if text in vocabulary.codes) >= _TELLING_VOTES


def refuse_strangers(
    vocabulary: Vocabulary, suspects: Sequence[Usage], everyone: Sequence[Usage]
) -> None:
    """Columns that share no label with the rest hold something else, or another coding."""
    users = Counter(code for usage in everyone for code in vocabulary.used_by(usage))
    for usage in suspects:
        codes = vocabulary.used_by(usage)
        labels = [vocabulary.texts[code] for code in sorted(codes)]
        if len(codes) < len(users) and all(users[code] == 1 for code in codes):
            raise InputError(
                f"{usage.owner} has {quote_some(labels)}, and no other voter has any of them. "
                + _STRANGER_REMEDY
            )
    varied = [usage for usage in suspects if len(vocabulary.used_by(usage)) > 1]
    used = [vocabulary.used_by(usage) for usage in everyone] if varied else []
    shared = _linked_classes(vocabulary.used_by(*varied[:1]), used)
    for usage in varied:
        if not (codes := vocabulary.used_by(usage)) & shared:
            ours, theirs = ([vocabulary.texts[c] for c in sorted(it)] for it in (codes, shared))
            raise InputError(
                f"{usage.owner} has {quote_some(ours)}, but other voters have only "
                f"{quote_some(theirs)}. {_STRANGER_REMEDY}"
            )


def _linked_classes(start: set[int], used: Sequence[set[int]]) -> set[int]:
    """The classes that a chain of voters, each with a class of the one before, leads to."""
    while len(wider := start.union(*(codes for codes in used if codes & start))) > len(start):
        start = wider
    return start


def refuse_codings(vocabulary: Vocabulary, voters: Sequence[Usage], *vouching: Usage) -> None:
    """Classes that may be one class in two codings, or the -1 that often stands for no vote."""
    voted, vouched = (
        {fold(vocabulary.texts[code]) for code in vocabulary.used_by(*usages)}
        for usages in (voters, vouching)
    )
    if voted <= {"true", "false", "0", "1"} and (voted >= {"true", "1"} or voted >= {"false", "0"}):
        raise InputError(
            f"The votes are {quote_some(vocabulary.texts)}, which may be two classes in two "
            "codings. Write them all one way, or list every class with --classes."
        )
    if {"-1", "0"} <= voted and "-1" not in vouched and all(map(str.isdecimal, voted - {"-1"})):
        raise InputError(
            f"The votes are {quote_some(vocabulary.classes)}, and -1 may be a class or no vote. "
            "Pass --missing -1 if it is no vote, or list every class with --classes."
        )
