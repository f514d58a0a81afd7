"""From files to votes, in stages.

tables -> layouts -> stored rows -> items and voters -> classes -> parts of `Votes`
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from votary.errors import InputError
from votary.files.alignment import check_alignment
from votary.files.cells import tidy
from votary.files.census import find_classes
from votary.files.describe import describe
from votary.files.formats import open_table
from votary.files.join import join_truth, join_votes
from votary.files.labels import typed
from votary.files.layout import lay_out, truth_layout
from votary.files.naming import name_voters, split_name
from votary.files.options import PathLike, ReadOptions
from votary.files.panel import listed_voters, select_voters, typed_voters, voter_order
from votary.files.source import FileVotes, Joined
from votary.files.store import store
from votary.files.words import TRUTH, words
from votary.files.workspace import Workspace, open_workspace
from votary.rules import Rule
from votary.votes import Votes


def read_votes(*paths: PathLike, **options: Any) -> Votes:
    """Read votes from files: one with a column per voter or a row per vote, or one per voter.

    The formats are CSV and TSV (gzip too), Parquet, JSON Lines, xlsx, .npy and .npz. Files are
    joined by id and classes by name. "NAME=FILE" names a file's voter, and "-" is standard input.

    The options are those of the command line. A column is given by name, or by number from 1.

    - `truth`: a file of known labels. `truth_column`: their column, there or beside the votes.
      The truth travels with the votes, so `rule.fit(votes)` needs no `y`.
    - `id`: the column or columns that name an item. `voters`: the voters to use.
    - `voter_column`, `label_column`: where a row has its voter and its vote.
    - `classes`: every class. `positive`: the class that a single score is the probability of.
    - `missing`: what stands for no vote. `logits`: the scores are logits or margins.
    - `repeats`: "first" or "last", where a vote or an id is repeated.
    - `allow_missing`: an id that a file lacks is a vote not cast.
    - `header`, `encoding`, `sheet`: whether there is a header, the encoding, the sheet to read.
    - `rule`: a fitted rule, whose voters and classes the files are matched to.
    """
    with open_votes(*paths, **options) as source:
        return source.gather()


@contextmanager
def open_votes(*paths: PathLike, rule: Rule | None = None, **options: Any) -> Iterator[FileVotes]:
    """As `read_votes`, but the votes stay on disk and are read part by part."""
    if len(paths) == 1 and isinstance(paths[0], list | tuple):
        paths = tuple(paths[0])
    if not paths:
        raise InputError("No file was given. Name at least one file of votes.")
    with open_workspace() as workspace:
        fitted = rule if rule is not None and rule.is_fitted else None
        yield _read(workspace, paths, ReadOptions(**options), fitted)


def _read(
    workspace: Workspace, arguments: Sequence[PathLike], options: ReadOptions, rule: Rule | None
) -> FileVotes:
    options = options.completed_by(rule) if rule else options
    given_names, paths = zip(*map(split_name, arguments), strict=True)
    _check_paths(paths, given_names, options)
    fitted_voters = rule.voters_.tolist() if rule else []
    expected = list(map(str, fitted_voters))
    declared = rule.classes_.tolist() if rule else typed(list(map(tidy, options.classes)))

    tables = [open_table(workspace, path, options) for path in paths]
    truth = None
    if options.truth:
        truth = open_table(workspace, options.truth, replace(options, header=None))
    layouts = lay_out(tables, truth, options, expected, list(map(str, declared)))
    truth_layouts = [truth_layout(truth, options, layouts[0])] if truth else []
    check_alignment(layouts + truth_layouts, options)

    files = []
    for layout, names in zip(layouts, name_voters(layouts, given_names, expected), strict=True):
        file = store(workspace, layout, options)
        files.append(replace(file, voters=names or listed_voters(workspace, file)))
    files = select_voters(files, options)
    order = voter_order(files, options)
    voters = typed_voters(order, fitted_voters, options.allow_missing)

    items, rows = join_votes(workspace, files, options)
    for layout in truth_layouts:
        known = store(workspace, layout, options)
        rows.append(join_truth(workspace, known, items, files))
        files.append(known)

    vocabulary = find_classes(workspace, files, options, declared)
    joined = [
        Joined.of(*each, order, vocabulary, options) for each in zip(files, rows, strict=True)
    ]
    source = FileVotes(workspace, items, joined, voters, vocabulary, options, [])
    source.notes += describe(source)
    return source


def _check_paths(
    paths: Sequence[PathLike], names: Sequence[str | None], options: ReadOptions
) -> None:
    """A pattern such as *.csv easily catches a file twice, or the truth."""
    seen: set[Path] = set()
    for path, name in zip(paths, names, strict=True):
        if (file := Path(path).resolve()) in seen:
            raise InputError(f"{path} is given twice, so it would vote twice. Give it once.")
        seen.add(file)
        is_truth = options.truth and file == Path(options.truth).resolve()
        named_so = len(paths) > 1 and not name and TRUTH.fullmatch(words(file.name.split(".")[0]))
        if is_truth or named_so:
            raise InputError(
                f"{path} is among the votes, and the truth must not vote. Give it only as "
                "--truth, or name a column of known labels with --truth-column alone. If it is "
                f"a voter, give it as NAME={path}."
            )
