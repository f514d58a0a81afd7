"""What was read from the files, and what was left out, in words."""

from collections.abc import Iterator

from votary.errors import counted, quote, quote_some
from votary.files.source import FileVotes, Joined
from votary.files.table import quote_names


def describe(source: FileVotes) -> Iterator[str]:
    voting = [file for file in source.files if file.stored.layout.votes]
    first = voting[0].stored
    what = first.name if len(voting) == 1 else f"{len(voting)} files"
    kind = "probabilities" if source.has_probabilities else "labels"
    yield f"Read {counted(len(source), 'item')} from {what}: {kind}, {_arrangement(voting)}."
    yield f"{counted(len(source.voters), 'voter')}: {quote_some(source.voters, 8)}."
    yield f"{counted(len(source.classes), 'class')}: {quote_some(source.classes, 10)}."
    positives = {
        int(classes[0])
        for file in voting
        for vote, classes in zip(file.stored.layout.votes, file.classes, strict=True)
        if vote.kind == "score"
    }
    if len(positives) == 1:
        yield f"A score is the probability of {quote(source.classes[positives.pop()])}."
    yield from source.vocabulary.notes
    left_out: dict[str, list[str]] = {}
    for file in source.files:
        layout = file.stored.layout
        yield from layout.table.notes
        if not layout.votes:
            yield _truth_file(source, file)
        elif layout.left_out:
            left_out.setdefault(quote_names(layout.left_out, 12), []).append(layout.table.name)
    for columns, names in left_out.items():
        where = names[0] if len(names) == 1 else f"{len(names)} files"
        yield f"Left out of {where}, as not votes: {columns}. To choose voters, pass --voters."


def _arrangement(files: list[Joined]) -> str:
    layout = files[0].stored.layout
    if layout.voter:
        rows = f"a row per vote with the voter in {quote(layout.voter.name)}"
    else:
        rows = "a row per item"
    if layout.ids:
        return f"{rows}, {'joined by' if files[1:] else 'ids in'} {quote_names(layout.ids)}"
    return f"{rows}, with no ids{', joined by row' if files[1:] else ''}"


def _truth_file(source: FileVotes, file: Joined) -> str:
    layout = file.stored.layout
    n_others = file.stored.n_rows - source.workspace.value(f"SELECT count(*) FROM {file.rows}")
    joined = quote_names(layout.ids) if layout.ids and source.items.ids else "row"
    others = f" Left out {counted(n_others, 'row')} whose id has no votes." if n_others else ""
    column = quote_names(filter(None, [layout.truth]))
    return f"Truth from {column} in {layout.table.name}, joined by {joined}.{others}"
