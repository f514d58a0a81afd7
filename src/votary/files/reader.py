"""From files to votes, in stages.

tables -> questions -> schemas -> stored rows -> items and voters -> classes -> parts of `Votes`
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from votary.errors import InputError, quote, quote_some
from votary.files.formats.opening import open_table
from votary.files.formats.query import run_query
from votary.files.formats.table import Table, quote_names
from votary.files.notes import describe_answers, describe_layout
from votary.files.question import Question
from votary.files.read_options import PathLike, ReadOptions
from votary.files.refusal import Ambiguous, Options
from votary.files.roles.inference import Expected
from votary.files.roles.question_layouts import select_question, with_fields, with_questions
from votary.files.roles.reshaping import reshaped
from votary.files.storage.file_records import RecordFileVotes
from votary.files.storage.file_votes import FileVotes
from votary.files.storage.join import join_votes
from votary.files.storage.vocabulary import typed
from votary.files.storage.voter_names import check_paths, choose_panel, split_name
from votary.files.workspace import Workspace, open_workspace
from votary.rules import Rule
from votary.rules.voter_matching import crowd_of
from votary.spaces import Space, kind_of, space_like
from votary.spaces.spelling import tidy
from votary.votes import Votes

# The readings of a refusal are tried on the whole of files up to this size.
_MAX_TRIAL_BYTES = 5_000_000


def read_votes(*paths: PathLike, **options: Any) -> Votes:
    """Read votes from files: one with a column per voter or a row per vote, or one per voter.

    The formats are CSV and TSV, Parquet, JSON, xlsx, .npy and .npz. Files are joined by id and
    classes by name. "NAME=FILE" names a file's voter, and "-" is standard input. A file that can
    be read in two ways is refused, with a call for each.

    Parameters
    ----------
    kind : "classes", "grades", "open", "numbers", "tags" or "spans", or a dict of those
        What a vote is. A dict has the kind of each of several questions, and then `classes` and
        `missing` may be dicts too. `normalize` says when two open answers are equal.
    question_column : column, optional
        Where a row has its question. Unless `kind` is a dict, all questions are of one kind.
    truth, truth_column : path or paths, and column, optional
        Files of known labels, and their column there or beside the votes. The truth travels with
        the votes, so `rule.fit(votes)` needs no `y`. Any column goes by name, or number from 1.
        A review file is read as by `Votes.with_reviewed`, and any other as a random sample.
    corrections : path or paths, optional
        Files of labels, as for `Votes.with_corrections`.
    trust_truth : bool
        As `Votes.trusted`.
    id, voters : columns, optional
        The column or columns that name an item, and the voters to use.
    voter_column, label_column : columns, optional
        Where a row has its voter and its vote.
    score_column : column, optional
        Where a row has its vote's score, such as a stated confidence or a reward.
    explode : columns, optional
        Columns of lists, each element of which is a vote.
    side : columns, optional
        Columns that describe the items, and hold no votes. They may still be part of the id.
    query : str, optional
        One DuckDB SELECT over `input` (the rows of all files) or `raw` (their JSON documents, in
        `json`). Both have a column `file`. The result is read in place of the files.
    transpose : bool, optional
        Whether there is a row per voter and a column per item.
    classes, positive, missing : optional
        Every class; the one that a single score is the probability of; what stands for no vote.
    decimal : "." or ",", optional
        The decimal mark, where a number such as 1,200 can be read in two ways.
    logits : bool
        Whether scores are logits or margins.
    repeats : "first", "last", "all" or, for tags and spans, "union", optional
        Which of a voter's votes on one item count.
    allow_missing : bool
        Whether an id that a file lacks is a vote not cast.
    header, encoding, sheet : optional
        Whether there is a header, the encoding of text, and the sheet of a workbook.
    rule : Rule, optional
        A fitted rule. It gives the voters, the classes, and the options that it was fitted with.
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

        def reader(changes: Options) -> _Reader:
            return _Reader(workspace, paths, ReadOptions(**options | changes), fitted)

        try:
            source = reader({}).read()
        except Ambiguous as refusal:
            refusal.call = paths, options | {"rule": rule}
            refusal.try_readings(lambda changes: reader(changes).check())
            raise
        yield source


class _Reader:
    def __init__(
        self,
        workspace: Workspace,
        arguments: Sequence[PathLike],
        options: ReadOptions,
        rule: Rule | None,
    ) -> None:
        self.workspace = workspace
        self.saved: dict[str, Any] = getattr(rule, "reading_", None) or {}
        voters = {str(voter): voter for voter in rule.voters_.tolist()} if rule else {}
        self.expected = Expected(voters, rule is not None and bool(len(crowd_of(rule))), self.saved)
        self.fitted = rule.space_ if rule else None
        self.questions: list[Question] = []
        # These must exist. The columns that a saved rule's options name need not.
        self.named = [*options.side, *filter(None, [options.score_column, options.question_column])]
        self.given_names, self.paths = zip(*map(split_name, arguments), strict=True)
        self.label_paths = [*options.truth, *options.corrections]
        self.options = options.completed(self.saved)
        if self.fitted and not (options.kinds or (options.kind and not self.fitted.questions)):
            self.options = replace(self.options, kind=kind_of(self.fitted))
        if not self.options.question_column:  # a slip shows before a large file is read
            self._find_space(self.options)

    def read(self) -> FileVotes:
        """A large file is first judged by its first rows, and by all of them if that fails."""
        check_paths(self.paths, self.given_names, self.label_paths)
        if self.saved.get("query") and self.options.query is None:
            raise Ambiguous(
                "The rule was fitted on the result of a query, which runs only if you give it.",
                {
                    "these files need it, and you have read it": {"query": self.saved["query"]},
                    "they need none": {"query": ""},
                },
            )
        tables = self._open(in_place=True)
        if any(table.read_in_place or table.is_sampled for table in tables):
            with suppress(InputError):
                return self._read(tables)
            tables = self._open(in_place=False) if any(t.read_in_place for t in tables) else tables
            tables = [table.surveyed(table.columns) for table in tables]
        return self._read(tables)

    def check(self) -> list[dict[str, str]]:
        """The roles in each table. Raises as `read` would, but tries large files only in part."""
        files = [self.workspace.copies.get(path, Path(path)) for path in self.paths]
        if sum(file.stat().st_size for file in files) <= _MAX_TRIAL_BYTES:
            self.read()
        else:
            self._find_roles(self._open(in_place=True))
        return [schema.describe_roles() for own in self.questions for schema in own.schemas]

    def _open(self, in_place: bool) -> list[Table]:
        """The tables of votes, and then those of the truth and of the corrections."""
        options = self.options
        if options.query:
            named = zip(self.given_names, self.paths, strict=True)
            tables = [run_query(self.workspace, {n or str(it): it for n, it in named}, options)]
        else:
            tables = [
                open_table(self.workspace, it, options, in_place=in_place) for it in self.paths
            ]
        as_they_are = replace(options, header=None, query=None)
        return tables + [open_table(self.workspace, it, as_they_are) for it in self.label_paths]

    def _find_space(self, options: ReadOptions) -> Space:
        own = {name: options.for_question(name) for name in options.kinds or [""]}
        classes = {name: typed(list(map(tidy, it.classes))) or None for name, it in own.items()}
        normalize = {name: it.normalize for name, it in own.items()}
        stated = (classes, normalize) if options.kinds else (classes[""], normalize[""])
        space = space_like(self.fitted, options.kind or "classes", *stated)
        if self.fitted is None:
            return space
        space_like(self.fitted, options.kind or "classes", None, stated[1]).locate_in(self.fitted)
        return self.fitted.with_closed(True)

    def _find_roles(self, tables: Sequence[Table]) -> ReadOptions:
        """Set the `questions`, each with its schemas. Give the options as they were completed."""
        options = self.options.completed(self.saved, tables[0].find)
        given_names = (None,) if options.query else self.given_names
        n_votes, n_truths = len(given_names), len(options.truth)
        tables = [*(reshaped(table, options) for table in tables[:n_votes]), *tables[n_votes:]]
        options = with_questions(tables[:n_votes], options)
        if kinds := options.kinds:
            tables = [with_fields(table, kinds, options) for table in tables]
        space = self._find_space(options)
        selected: dict[str, Sequence[Table | None]] = {
            name: [
                select_question(table, name, options, self.saved, has_votes=at < n_votes)
                for at, table in enumerate(tables)
            ]
            for name in kinds
        } or {"": tables}
        self._check_names(tables, selected, n_votes)
        self.questions = []
        for name, own in selected.items():
            question = Question(name, space.questions.get(name, space), options, self.expected)
            self.questions.append(question)
            votes = [(given, it) for given, it in zip(given_names, own, strict=False) if it]
            labels = own[n_votes : n_votes + n_truths], own[n_votes + n_truths :]
            with question.named_in_errors():
                question.find_roles(votes, *([*filter(None, it)] for it in labels))
        return options

    def _check_names(
        self, tables: Sequence[Table], selected: dict[str, Sequence[Table | None]], n_votes: int
    ) -> None:
        """Refuse a column or a question that no file has, and a file that has no question."""
        columns = quote_names(tables[0].columns, 12)
        everything = [*tables, *(table for own in selected.values() for table in own if table)]
        for name in self.named:
            if not any(table.locate(name) for table in everything):
                raise InputError(f"No file has a column {quote(name)}. Name one of {columns}.")
        for name in (name for name, own in selected.items() if not any(own[:n_votes])):
            raise InputError(
                f"No file has votes on the question {quote(name)}. {tables[0].name} has the "
                f"columns {columns}. If one of them names the questions, pass --question-column, "
                "and if one lists the votes, --explode."
            )
        for table, *own in zip(tables, *selected.values(), strict=True):
            if not any(own):
                raise InputError(
                    f"{table.name} has no answer to any of the questions {quote_some(selected)}. "
                    "Give it a column or a field for each."
                )

    def _read(self, tables: Sequence[Table]) -> FileVotes:
        options, questions = self._find_roles(tables), self.questions
        for question in questions:
            with question.named_in_errors():
                question.store_votes()
        files = [file for question in questions for file in question.files]
        schemas = [schema for question in questions for schema in question.schemas]
        panel = choose_panel(files, schemas, options, self.expected)
        for question in questions:
            question.files = [it for it in question.files if panel.positions.keys() & it.voters]
            if not question.files:
                raise InputError(f"None of the --voters answered {quote(question.name)}. Add one.")
        items, rows = join_votes([file for it in questions for file in it.files], options)

        sources = {}
        for question in questions:
            with question.named_in_errors():
                own = question.as_source(items, [rows[file] for file in question.files], panel)
                own.read += [f"{own.space}."] * bool(question.name and len(own.classes))
                own.read += describe_answers(own)
                sources[question.name] = own
        source = RecordFileVotes.of(sources, options) if options.kinds else sources[""]
        source.read[:0] = describe_layout(source)
        return source
