"""Decisions, collected part by part, and the tables in which they go out."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from votary.arrays import Array, as_objects
from votary.errors import InputError, counted, quote, quote_some
from votary.files.column_names import undecorated
from votary.files.formats.opening import open_table
from votary.files.formats.table import FORMULA, Column, Table, quote_names
from votary.files.output.writer import Output, Sheet
from votary.files.roles.keys import find_row_ids
from votary.files.roles.question_layouts import split_title
from votary.files.storage.file_votes import FileVotes
from votary.files.storage.store import id_sql
from votary.files.workspace import literal
from votary.names import locate
from votary.rules.decision import REASON_TEXTS, Decision, Reason
from votary.spaces.spelling import fold

_NONE_OF_THESE = "(none of these)"
_LABEL_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE"}
_REASONS = ", ".join(map(literal, REASON_TEXTS))
_REASON = Output(
    "reason",
    f"[{_REASONS}][reason + 1]".replace("''", "NULL", 1),
    f"[{_REASONS}][reason + 1]",
    coded=f"([{_REASONS}]::ENUM({_REASONS})[])[reason + 1]",
)
_SIX_DECIMALS = "round({} * 1e6) / 1e6"  # quicker than round(x, 6), which finds 10^6 for each row
_CONFIDENCE = Output("confidence", _SIX_DECIMALS.format("confidence"), "confidence")
_ACCEPTED = Output("accepted", "accepted", "accepted")


class Wanted(NamedTuple):
    """What is kept of the decisions on one question."""

    prefix: str  # of its columns in the table of results
    labels: Array
    texts: Sequence[str]  # each label as it is written out
    with_support: bool
    with_truth: bool
    top: int | None
    as_labels: bool  # whether a submission has the winners, even of probabilities

    @classmethod
    def of(
        cls, source: FileVotes, prefix: str, with_support: bool, top: int | None, as_labels: bool
    ) -> Self:
        with_support &= bool(len(source.classes))
        return cls(prefix, *source.labels, with_support, source.has_truth, top, as_labels)


def verdict_columns(decision: Decision) -> dict[str, Array]:
    outcome = decision.outcome
    return {
        "confidence": outcome.confidence,
        "accepted": outcome.accepted,
        "reason": outcome.reason,
    }


def answer_columns(decision: Decision, support: Array | None, wanted: Wanted) -> dict[str, Array]:
    """A part's decisions on one question as flat arrays, with classes as positions in `labels`."""
    votes, outcome = decision.votes.without_reviewed(), decision.outcome
    space, is_coded = votes.space, votes.space.cell_type == "label"
    winner = outcome.winner.astype(np.int32) if is_coded else decision.winners
    if winner.dtype == object:
        winner = _as_text(winner, space.format_winner, "")
    if decision.known is not None:
        known = decision.known[rows := decision.is_known]
        if is_coded:
            winner[rows] = locate(known, wanted.labels)
        if support is not None:
            support[rows] = space.exact_support(known)
    columns = {"winner": winner, **decision.details, **verdict_columns(decision)}
    columns |= _as_lists(decision, wanted.top, wanted.labels, wanted.texts)
    if wanted.with_truth:
        is_text = space.cell_type in ("text", "list")
        truth = _as_text(votes.truth, space.format, None) if is_text else votes.truth_codes
        columns |= {
            "known": votes.has_truth,
            "truth": truth.astype(np.int32) if is_coded else truth,
        }
    if support is not None:
        columns |= {f"p{at}": column for at, column in enumerate(support.T)}
    return {wanted.prefix + name: np.ascontiguousarray(own) for name, own in columns.items()}


def _as_lists(
    decision: Decision, top: int | None, labels: Array, texts: Sequence[str]
) -> dict[str, Array]:
    """As text: any conformal sets joined by |, and the `top` answers in a column each."""
    spelled = dict(zip(labels.tolist(), texts, strict=True))
    place = {label: at for at, label in enumerate(spelled)}

    def text(answer: object) -> str:
        return spelled.get(answer) or decision.votes.space.format(answer)

    def joined(answers: frozenset[object]) -> str:
        given = sorted(answers - {None}, key=lambda it: (place.get(it, 0), text(it)))
        return "|".join([*map(text, given), *[_NONE_OF_THESE] * (None in answers)])

    columns = {}
    if decision.outcome.sets is not None:
        cells = {answers: joined(answers) for answers in set(decision.sets)}
        columns["answer_set"] = as_objects(map(cells.__getitem__, decision.sets))
    for at, answers in enumerate(decision.top(top).T.tolist() if top else (), 1):
        columns[f"top_{at}"] = as_objects("" if it is None else text(it) for it in answers)
    return columns


def answers_per_cell(source: FileVotes, sample: Path) -> int | None:
    """How many classes a sample submission lists in a cell, with spaces between, if several."""
    cells = filter(None, _open_sample(source, sample).columns[-1].sample)
    return source.space.answer_sets().count_listed(cells, source.vocabulary.texts)


def _open_sample(source: FileVotes, path: Path) -> Table:
    return open_table(source.workspace, path, replace(source.options, header=True, sheet=None))


class Results:
    """The decisions on the items of a `source`, kept in its workspace."""

    def __init__(self, source: FileVotes, wanted: Mapping[str, Wanted]) -> None:
        """`wanted` is by question. If an item has only one, its name is empty."""
        self._source, self._table = source, ""
        self._schema, self._n_rows = source.files[0].stored.schema, 0
        self._kept: list[str] = []
        self._answers = [
            _Answers(
                name, source.questions.get(name, source), own.prefix, self._kept, own.as_labels
            )
            for name, own in wanted.items()
        ]
        self.notes: list[str] = []

    def add(self, columns: dict[str, Array]) -> None:
        """Append the next part, as `answer_columns` made it, beside its ids."""
        workspace, items = self._source.workspace, self._source.items
        start, self._n_rows = self._n_rows, self._n_rows + len(columns["reason"])
        workspace.make_room(len(columns))
        self._kept[:] = columns
        cells = (
            f"{name}{'::VARCHAR' * (own.dtype == object)} AS {name}"
            for name, own in columns.items()
        )
        part = f"SELECT {', '.join(cells)} FROM {workspace.share(columns, 'part')}"
        if items.ids:  # joined here, since a join would keep the writing to one thread
            ids = f"SELECT {self._source.files[0].stored.keys} {items.between(start, self._n_rows)}"
            part = f"FROM ({ids}) POSITIONAL JOIN ({part})"
        self._table = self._table or workspace.create(f"{part} LIMIT 0")
        workspace.run(f"INSERT INTO {self._table} {part}")

    def decisions(self) -> Sheet:
        """A row for each item. A label is empty where it is rejected."""
        labels = [own.answer(own.name or "label") for own in self._answers]
        support = [field for own in self._answers for field in own.supports()]
        fields = [
            it
            for label, own in zip(labels, self._answers, strict=True)
            for it in (label, *own.extras())
        ]
        truths = [
            it.answer(it.title("truth"), "known", "truth")
            for it in self._answers
            if it.source.has_truth
        ]
        fields += [_CONFIDENCE, _ACCEPTED, _REASON, *support, *truths]
        name, count = Counter(field.name for field in fields).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"Two columns would be called {quote(name)}. Rename that question with --query, "
                "or pass --format submission."
            )
        return Sheet(self._with_ids(fields), self._rows, support or labels)

    def submission(self) -> Sheet:
        """The id and the vote of the first file, under the same names and in the same order."""
        schema = self._schema
        blend = [field for own in self._answers for field in own.like_votes()]
        fields = [*self._ids(), *blend] if schema.ids else blend
        if not self._source.questions:
            places = [column.position for column in (*schema.ids, *schema.votes[0].columns)]
            fields = [field for _, field in sorted(zip(places, fields, strict=False))]
        return Sheet(fields, self._rows, blend, verbatim=True, has_header=schema.table.has_header)

    def like(self, path: Path) -> Sheet:
        """A submission with the header and the rows of a sample."""
        source = self._source
        table = _open_sample(source, path)
        ids = [column for own in self._schema.ids if (column := table.find(own.name))]
        ids = ids or list(find_row_ids(table, table.columns[:-1], table.columns[-1:], "label"))
        ids = ids or table.columns[: min(len(table.columns) - 1, 1)]
        blend = self._filling([c for c in table.columns if c not in ids], path)
        keys = "".join(f", {id_sql(column)} AS k{at}" for at, column in enumerate(ids))
        filled = f"WHERE concat({', '.join(column.sql for column in ids)}) <> ''" * bool(ids)
        sample = source.workspace.new_name()
        table.rows(f"CREATE TABLE {sample} AS SELECT 0 AS _{keys} FROM {table.sql} {filled}")
        n_rows = source.workspace.value(f"SELECT count(*) FROM {sample}")
        if ids and len(ids) == len(source.items.ids):
            own = source.files[0].stored.keys
            rows = f"{sample} LEFT JOIN (FROM {self._rows}) USING ({own})"
            for lacking in source.workspace.rows(
                f"SELECT {own} FROM {rows} WHERE item IS NULL LIMIT 1"
            ):
                raise InputError(
                    f"{path} has the id {quote_some(lacking)}, on which there are no votes. Give "
                    "the files of the same items, with their ids written alike."
                )
            if n_others := len(source) - n_rows:
                self.notes.append(f"Left out {counted(n_others, 'item')} that {path} lacks.")
        elif n_rows == len(source) and not (ids and source.items.ids):
            rows = f"{sample} JOIN (FROM {self._rows}) ON item = {sample}.rowid"
            self.notes.append(f"Matched the items to {path} by row.")
        else:
            raise InputError(
                f"{path} has {n_rows:,} rows for {len(source):,} items, and they do not have the "
                "same ids. Give the votes the ids of that file."
            )
        blend |= {
            c: Output(c.name, f"{sample}.k{at}", f"{sample}.k{at}") for at, c in enumerate(ids)
        }
        fields = [blend[column] for column in table.columns]
        answers = [blend[column] for column in table.columns if column not in ids]
        return Sheet(fields, f"{rows} ORDER BY {sample}.rowid", answers, verbatim=True)

    def _filling(self, columns: Sequence[Column], path: Path) -> dict[Column, Output]:
        """What goes into each of a sample's columns, other than its ids."""
        if not (names := list(self._source.questions)):
            fields = self._answers[0].filling(columns, path)
            return dict(zip(columns, fields, strict=True))
        split = {column: split_title(column.name, names) for column in columns}
        if unknown := [column for column in columns if split[column][0] is None]:
            raise InputError(
                f"{path} has {quote_names(unknown)}, but the questions are {quote_some(names)}. "
                "Name a question for each of its columns in --kind."
            )
        filled: dict[Column, Output] = {}
        for answers in self._answers:
            if own := [column for column in columns if split[column][0] == answers.name]:
                bare = [replace(column, name=split[column][1]) for column in own]
                pairs = zip(own, answers.filling(bare, path), strict=True)
                filled |= {column: field._replace(name=column.name) for column, field in pairs}
        return filled

    @property
    def _rows(self) -> str:
        return f"(SELECT rowid AS item, * FROM {self._table})"

    def _ids(self) -> list[Output]:
        names = [column.name for column in self._schema.ids]
        if len(names) == 1 and not self._schema.table.has_header:
            names = ["item"]
        typed = enumerate(zip(names, self._source.items.ids, strict=True))
        fields = [Output(name, f"k{at}", sql, sql != f"k{at}") for at, (name, sql) in typed]
        return fields or [Output("item", "item", "item")]

    def _with_ids(self, fields: Sequence[Output]) -> list[Output]:
        ids, taken = self._ids(), {field.name.lower() for field in fields}
        for at, field in enumerate(ids):
            if field.name.lower() in taken:
                ids[at] = field._replace(name=f"item_{field.name}")
                self.notes.append(
                    f"The ids in {quote(field.name)} go out as {quote(ids[at].name)}."
                )
        return [*ids, *fields]


@dataclass(frozen=True)
class _Answers:
    """The fields that can be written for one question."""

    name: str
    source: FileVotes
    prefix: str  # of its columns in the table of results
    kept: Sequence[str]  # all the columns there
    as_labels: bool

    def title(self, field: str) -> str:
        return f"{self.name}_{field}" if self.name else field

    def answer(self, name: str, shown: str = "accepted", cell: str = "winner") -> Output:
        source, form = self.source, self.source.space.cell_type
        shown, cell = self.prefix + shown, self.prefix + cell
        if form != "label":
            sql = f"if({shown}, {cell}, NULL)"
            if form == "number":
                return Output(name, _rounded(sql), sql)
            is_json = f"prefix({cell}, '[') AND json_valid({cell})"
            nested = f"if({is_json}, ({sql})::JSON, to_json({sql}))" if form == "list" else ""
            return Output(name, sql, sql, is_safe=False, nested=nested)
        classes, texts = source.labels
        place = f"[if({shown}, {cell} + 1, NULL)]"
        listed = f"[{', '.join(map(literal, texts))}]"
        is_safe = not any(re.match(FORMULA, label) for label in texts)
        if kind := _LABEL_TYPES.get(classes.dtype.kind):
            values = ", ".join(map(literal, classes.tolist()))
            return Output(name, listed + place, f"([{values}]::{kind}[]){place}", is_safe)
        coded = f"({listed}::{source.workspace.enum(texts)}[]){place}"
        return Output(name, listed + place, listed + place, is_safe, coded)

    def extras(self) -> Iterator[Output]:
        """Its sets, best answers and details and, beside other questions, its own confidence."""
        if f"{self.prefix}answer_set" in self.kept:
            yield self._text(self.title("set"), f"{self.prefix}answer_set")
        yield from (self._text(self.title(it.removeprefix(self.prefix)), it) for it in self._top)
        for name in self.source.space.detail_names:
            cell = self.prefix + name
            sql = f"if({self._has_votes} AND isfinite({cell}), {cell}, NULL)"
            yield Output(self.title(name), _rounded(sql), sql)
        if self.name:
            cell = f"{self.prefix}confidence"
            yield Output(self.title("confidence"), _SIX_DECIMALS.format(cell), cell)

    def supports(self) -> list[Output]:
        texts = self.source.vocabulary.texts * (f"{self.prefix}p0" in self.kept)
        return [self._support(self.title(f"p_{it}"), at, "true") for at, it in enumerate(texts)]

    def like_votes(self) -> list[Output]:
        """Under the names that the first file has for its vote."""
        source, schema = self.source, self.source.files[0].stored.schema
        vote = schema.votes[0]
        names = [column.name for column in vote.columns]
        if len(schema.votes) > 1:  # no one voter's name fits the blend
            names = list(vote.classes) or ["score" if vote.form == "score" else "label"]
        if self.as_labels or vote.form not in ("score", "classes"):
            keeps_name = len(names) == 1 and (len(schema.votes) == 1 or vote.form != "score")
            return [self._submitted(self.name or (names[0] if keeps_name else "label"))]
        if vote.form == "score":
            return [self._support(self.name or names[0], source.scored[vote.columns[0]])]
        classes = source.vocabulary.encode(vote.classes).tolist()
        return list(map(self._support, map(self.title, names), classes))

    def filling(self, columns: Sequence[Column], path: Path) -> list[Output]:
        """For a sample's columns: the winner, one score, or each class's support."""
        source = self.source
        position = {fold(text): at for at, text in enumerate(source.vocabulary.texts)}
        if len(columns) == 1:
            (column,), scored = columns, set(source.scored.values())
            is_score = column.has_fractions or (source.has_probabilities and column.is_numeric)
            if self.as_labels or not is_score or len(position) != 2:
                return [self._submitted(column.name)]
            named = position.get(fold(undecorated(column.name)), 1)
            at = scored.pop() if len(scored) == 1 else named
            return [self._support(column.name, at)]
        if self._top:
            raise InputError(
                f"{path} has the columns {quote_names(columns)} beside its ids, and the best "
                "answers go into one. Drop --top."
            )
        found = [
            position.get(fold(c.name), position.get(fold(undecorated(c.name)))) for c in columns
        ]
        if not columns or None in found:
            raise InputError(
                f"{path} has the columns {quote_names(columns)} beside its ids. It needs one "
                f"column for the answer, or one for each of {quote(source.vocabulary.texts)}."
            )
        return [self._support(c.name, at or 0) for c, at in zip(columns, found, strict=True)]

    @property
    def _top(self) -> list[str]:
        return [name for name in self.kept if name.startswith(f"{self.prefix}top_")]

    @property
    def _has_votes(self) -> str:
        return f"{self.prefix}reason <> {Reason.NO_VOTES:d}"

    def _submitted(self, name: str) -> Output:
        """The winner or, with spaces between them, the best answers."""
        if not self._top:
            return self.answer(name)
        best = f"trim(concat_ws(' ', {', '.join(self._top)}))"
        return self._text(name, f"if({self.prefix}accepted, {best}, '')")

    def _support(self, name: str, position: int, shown: str = "") -> Output:
        sql = f"if({shown or self.prefix + 'accepted'}, {self.prefix}p{position}, NULL)"
        return Output(name, _rounded(sql), sql)

    def _text(self, name: str, cell: str) -> Output:
        sql = f"nullif(if({self._has_votes}, {cell}, ''), '')"
        return Output(name, sql, sql, is_safe=False)


def _rounded(sql: str) -> str:
    """Rounding drops the noise in 0.30000000000000004, but must not make tiny scores tie."""
    return f"if(abs({sql}) BETWEEN 1e-4 AND 10, round({sql}, 14), {sql})"


def _as_text(answers: Array, format: Callable[[object], str], blank: str | None) -> Array:
    return as_objects(blank if answer is None else format(answer) for answer in answers)
