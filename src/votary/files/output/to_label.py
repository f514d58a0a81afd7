"""Sheets for a person to label: a random sample of the items, and a queue of doubtful ones."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from votary.arrays import Array, as_objects
from votary.errors import InputError, quote
from votary.files.formats.opening import open_table
from votary.files.read_options import ReadOptions
from votary.files.roles.label_files import find_marker
from votary.files.storage.file_votes import FileVotes
from votary.files.storage.side_columns import side_columns, side_keys
from votary.files.workspace import Workspace
from votary.numerics.hashing import scramble, shuffle_keys
from votary.rules.review_queue import RANDOM_SAMPLE, SELECTED_BY, TRUTH, side_by_side, truth_columns
from votary.spaces.factorize import factorize
from votary.votes import Votes


def sample_columns(
    source: FileVotes, size: int, seed: int, clusters: Sequence[str] | None = None
) -> dict[str, Array]:
    """The ids, the side columns, and any truth from an earlier sample.

    The votes are left out, so that they cannot sway the labels. An item's place in the order
    depends on its id and the seed alone. With the columns that name `clusters`, it depends on its
    cluster, and the last cluster is drawn whole.
    """
    ids, *truths = map(np.concatenate, zip(*source.map(_ids_and_truths), strict=True))
    names = as_objects(side_keys(source, clusters)) if clusters else ids
    if clusters and None in names:
        raise InputError(
            f"Item {quote(ids[names.tolist().index(None)])} has no cluster. Give every item one."
        )
    # Scrambled once more, so that the draw has nothing to do with how rules split labelled items.
    keys = scramble(shuffle_keys(names, seed))
    rows = np.argsort(keys, kind="stable")
    rows = rows[keys[rows] <= keys[rows[:size][-1]]]
    own = {SELECTED_BY: np.full(len(rows), RANDOM_SAMPLE, dtype=object)}
    for (title, space), truth in zip(truth_columns(source.space).items(), truths, strict=True):
        own[title] = as_objects(None if it is None else space.format(it) for it in truth[rows])
    return side_by_side(describe_items(source, rows), own)


def find_sampled_clusters(source: FileVotes, votes: Votes, groups: Sequence[str]) -> str | None:
    """The column, other than those of the `groups`, whose values were labelled whole, if any."""
    labelled = votes.without_reviewed().has_truth
    if labelled.all() or not labelled.any():
        return None
    for name, cells in describe_items(source, np.flatnonzero(labelled)):
        if name not in groups and 1 < len(set(cells)) <= len(cells) / 2:
            cluster = factorize(side_keys(source, [name])).codes
            sizes, n_labels = (np.bincount(cluster + 1, it) for it in (None, labelled))
            # The last cluster may be unfinished.
            if not sizes[0] and n_labels[n_labels < sizes].sum() <= labelled.sum() / 4:
                return name
    return None


def describe_items(source: FileVotes, rows: Array) -> list[tuple[str, Array]]:
    """The ids and the side columns of the items at these positions."""
    schema, items, workspace = source.files[0].stored.schema, source.items, source.workspace
    names = [column.name or "item" for column in schema.ids]
    if len(names) < 2 and not (names and schema.table.has_header):
        names = ["item"]
    ids = [rows]
    if items.ids:
        wanted = workspace.share({"wanted": rows, "place": np.arange(len(rows))})
        cells = ", ".join(f"{sql} AS id{at}" for at, sql in enumerate(items.ids))
        joined = f"{items.table} AS items JOIN {wanted} ON items.rowid = wanted"
        ids = list(workspace.arrays(f"SELECT {cells} FROM {joined} ORDER BY place").values())
    return [*zip(names, ids, strict=True), *side_columns(source, rows=rows).items()]


def refuse_to_overwrite_labels(source: FileVotes, path: Path | None) -> None:
    """Running a command again must not wipe out a sheet that someone has filled in."""
    if path is not None and path.is_file() and _count_labels(source.workspace, path):
        raise InputError(
            f"{path} holds labels, which would be lost. Write to another file, or delete that one."
        )


def _count_labels(workspace: Workspace, path: Path) -> int:
    """How many labels are filled in, if the file is a sheet to label."""
    with suppress(InputError):  # it is no table, and so no such sheet
        # The first rows show what it is, so an earlier run's large output is not read through.
        if find_marker(open_table(workspace, path, ReadOptions(), in_place=True)):
            table = open_table(workspace, path, ReadOptions())
            truths = [it for it in table.columns if it.name.lower().partition(".")[0] == TRUTH]
            return sum(table.count(f"{truth.text} <> ''") for truth in truths)
    return 0


def _ids_and_truths(part: Votes) -> list[Array]:
    # Reviewed items would be labelled all the way down a sheet that the user stops early.
    questions = part.questions.values() or [part]
    return [part.items, *(own.without_reviewed().truth for own in questions)]
