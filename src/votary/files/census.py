"""Who used which spelling how often, and the classes that follow from that."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from votary.errors import InputError, quote
from votary.files.cells import tidy
from votary.files.labels import Usage, Vocabulary, build_vocabulary, typed
from votary.files.odd_labels import is_telling, odd_labels, refuse_codings, refuse_strangers
from votary.files.options import ReadOptions
from votary.files.scores import both_classes
from votary.files.store import Stored
from votary.files.table import Column
from votary.files.workspace import Workspace

# DuckDB's time to plan a query grows with the cube of the number of aggregates in it.
_COLUMNS_AT_ONCE = 24


def find_classes(
    workspace: Workspace, files: Sequence[Stored], options: ReadOptions, declared: Sequence[Any]
) -> Vocabulary:
    voters, headers, guessed = [], [], []
    truth = Usage("The truth", Counter())
    for file in files:
        layout, used = file.layout, _label_usage(workspace, file)
        voters += used
        guessed += [] if layout.voter or layout.chosen else used
        headers += [Usage(file.name, Counter(v.classes)) for v in layout.votes if v.classes]
        for counts in _count(workspace, file, [layout.truth] if layout.truth else []):
            truth.counts.update(counts)
    vocabulary = build_vocabulary(voters, truth, headers, declared, options.missing)
    if not declared:
        telling = [usage for usage in guessed if is_telling(usage, vocabulary)]
        refuse_strangers(vocabulary, telling + headers, [*voters, *headers, truth])
        refuse_codings(vocabulary, voters, *headers, truth)
    if len(vocabulary.classes) < 2 and any(file.layout.has_scores for file in files):
        pair = typed(both_classes(vocabulary.texts, options.positive))
        vocabulary = build_vocabulary(voters, truth, headers, pair, options.missing)
    classes = vocabulary.classes
    if not declared and classes.dtype.kind == "f" and classes[0] >= 0 and classes[-1] <= 1:
        raise InputError(
            f"Labels such as {quote(classes[classes > 0][0])} look like scores, but the first rows "
            "or the truth have none like them. Move a row with scores to the top or, if they are "
            "labels, list them with --classes."
        )
    if not len(classes):
        raise InputError(f"{files[0].name} holds no vote at all. Check the file, and --missing.")
    if not declared and not any(file.layout.number_columns for file in files):
        vocabulary.notes.extend(odd_labels(vocabulary, voters))
    return vocabulary


def _label_usage(workspace: Workspace, file: Stored) -> list[Usage]:
    """The spellings of each voter in `file` that gives labels."""
    layout = file.layout
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    if layout.voter is None:
        pairs = zip(file.voters, layout.votes, strict=True)
        columns = {name: vote.columns[0] for name, vote in pairs if vote.kind == "label"}
        counts = dict(zip(columns, _count(workspace, file, list(columns.values())), strict=True))
    elif layout.votes[0].kind == "label":
        voter, label = layout.voter.sql, layout.votes[0].columns[0].sql
        names = [tidy(spelling) for spelling in file.spellings]
        query = f"SELECT {voter}, {label}, count(*) FROM {file.table} GROUP BY ALL ORDER BY ALL"
        for voter_code, label_code, n_votes in workspace.rows(query):
            counts[names[voter_code]][file.spellings[label_code]] += n_votes
    return [
        Usage(f"Voter {quote(v)} in {file.name}", counts[v]) for v in file.voters if v in counts
    ]


def _count(workspace: Workspace, file: Stored, columns: Sequence[Column]) -> list[Counter[str]]:
    """How often each of the coded `columns` has each spelling."""
    found: list[dict[int, int]] = []
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        batch = (f"histogram({c.sql})" for c in columns[start : start + _COLUMNS_AT_ONCE])
        found += workspace.rows(f"SELECT {', '.join(batch)} FROM {file.table}")[0]
    return [Counter({file.spellings[code]: n for code, n in own.items()}) for own in found]
