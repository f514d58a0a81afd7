"""Several questions per item. Each is cut out of the tables, and then read as if it were alone."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from votary.errors import InputError, quote, quote_some
from votary.files.column_names import METADATA, TRUTH
from votary.files.formats.json_fields import unfold
from votary.files.formats.table import Column, Field, Table, quote_names, reading
from votary.files.read_options import ReadOptions, as_option_value, as_texts
from votary.files.refusal import Ambiguous, as_kind, option
from votary.files.roles.label_files import find_marker, holds_decisions
from votary.files.roles.schema import Schema
from votary.files.workspace import identifier, literal
from votary.rules import review_queue as sheet

MAX_QUESTIONS = 200  # in a column of questions, since each takes a pass over the file
_SEPARATOR = "[ _.:]"
_FENCE = r"```\w*\s*"


def with_questions(tables: Sequence[Table], options: ReadOptions) -> ReadOptions:
    """The options with the name of any column of questions, and a kind for each one in it."""
    kinds = dict(options.kinds)
    for table in tables:
        given = table.roles.get("question_column", options.question_column)
        if not (given and (column := table.locate(given))):
            continue
        options = replace(options, question_column=column.name)
        first_rows = table.rows(
            f"SELECT question, min(row) FROM (SELECT {column.text} AS question, row_number() "
            f"OVER () AS row FROM {table.sql} WHERE trim(concat(*COLUMNS(*))) <> '') "
            f"GROUP BY 1 ORDER BY 2 LIMIT {MAX_QUESTIONS + 1}"
        )
        for name in (name for name, _ in first_rows if name not in kinds):
            if options.kinds or not name:
                _refuse_question(table, column, name, kinds)
            kinds[name] = str(options.kind or "classes")
        if len(first_rows) > MAX_QUESTIONS:
            raise InputError(
                f"{quote(column.name)} in {table.name} has more questions than the limit of "
                f"{MAX_QUESTIONS}. If it helps to name the item, add it to --id instead."
            )
    return replace(options, kind=kinds) if kinds else options


def with_fields(table: Table, names: Collection[str], options: ReadOptions) -> Table:
    """With a column for each field, where cells of text hold a dict of answers."""
    table = table.surveyed([column for column in table.columns if not column.labels])
    rows, fields, side = table.sql, list[Field](), set(map(table.locate, options.side))
    keys = "|".join(map(re.escape, names))
    answer = re.compile(rf"""(?is)\s*(?:{_FENCE})?\{{.*["'](?:{keys})["']""")
    for field, column in zip(table.fields, table.columns, strict=True):
        if column in side or not any(map(answer.match, column.drawn or column.sample)):
            fields.append(field)
            continue
        as_json = Field(column.name, _as_json(column, names, options.missing))
        with reading(f"{table.name}, column {quote(column.name)}"):
            rows, inner = unfold(table.workspace, table.name, rows, as_json)
        fields += inner
    return table if rows == table.sql else table.reshaped(rows, fields, has_nulls=True)


def _as_json(column: Column, names: Collection[str], missing: Sequence[str]) -> str:
    """SQL for a cell's dict, which may be JSON, a Markdown block of JSON, or printed by Python."""
    text = column.text
    bare = rf"regexp_replace({text}, '(?s)^{_FENCE}(.*?)\s*```$', '\1')"
    # Python prints a dict as DuckDB does a struct, but for None.
    printed = rf"regexp_replace({bare}, ': (None|nan)([,}}])', ': NULL\2', 'g')"
    struct = f"STRUCT({', '.join(f'{identifier(name)} VARCHAR' for name in names)})"
    complaint = (
        f"' is not a whole dict with only the fields {quote_some(names)}. Mend or empty that "
        "cell, list it in --missing, or leave the column out with --side."
    )
    cell = rf"regexp_replace(left({text}, 80), '\s+', ' ', 'g')"
    return (
        f"CASE WHEN {text} IN ({', '.join(map(literal, ('', *missing)))}) THEN NULL "
        f"WHEN prefix({text}, '{{') AND json_valid({text}) THEN {text} "
        f"WHEN prefix({bare}, '{{') AND json_valid({bare}) THEN {bare} "
        f"ELSE coalesce(to_json(try_cast({printed} AS {struct})), "
        f"error('''' || {cell} || {literal(complaint)})) END"
    )


def select_question(
    table: Table, name: str, options: ReadOptions, saved: Mapping[str, Any], *, has_votes: bool
) -> Table | None:
    """The table without the rows or columns of the other questions, or None if it lacks this one.

    A column such as "ann.tone" or "tone_ann" becomes "ann". `saved` has a fitted rule's options.
    """
    names, was_truth = options.kinds, name in as_texts(saved.get("truth_column"))
    pairs = zip(table.columns, table.fields, strict=True)
    numbered = {column: field._replace(place=column.number) for column, field in pairs}
    if options.question_column and (asked := table.find(options.question_column)):
        if not table.count(is_own := f"{asked.text} = {literal(name)}"):
            return None
        fields = [field for column, field in numbered.items() if column is not asked]
        return table.reshaped(f"{table.sql} WHERE {is_own}", fields, question=name)

    fields, answers, exact = [], [], table.find(name)
    if exact and has_votes and (voters := _voters_beside(table, exact, names, options)):
        if options.truth_column and set(as_texts(options.truth_column)) <= set(names):
            fields.append(numbered[exact]._replace(name=options.truth_column))
        elif not (was_truth or exact in map(table.locate, options.side)):
            raise _two_sets_of_votes(table, exact, voters, names)
        del numbered[exact]
        exact = None
    for column, field in numbered.items():
        question, rest = split_title(column.name, names)
        if question == name and rest and not table.find(rest):
            field = field._replace(name=rest, parent="", depth=0)
        if column is exact or question in (name, None):
            fields.append(field)
        is_left_blank = rest == sheet.TRUTH and not table.count(f"{column.text} <> ''")
        if question == name and not exact and not is_left_blank:
            answers.append(field.name)
    is_unlabelled = find_marker(table) and not (table.find(sheet.TRUTH) or sheet.TRUTH in answers)
    if is_unlabelled or not (exact or answers):
        return None
    roles = {key: value for key, value in table.roles.items() if key != "label_column"}
    if exact:
        roles["label_column"] = answers = [exact.name]
    return table.reshaped(table.sql, fields, question=name, answers=answers, roles=roles)


def _voters_beside(
    table: Table, plain: Column, names: Collection[str], options: ReadOptions
) -> list[str]:
    """Such as "ann" and "bob", if "tone_ann" and "tone_bob" stand beside a `plain` "tone"."""
    question, voters = split_title(plain.name, names)[0], {}
    for column in table.columns:
        own, voter = split_title(column.name, names)
        if own == question and voter and voter not in options.side:
            voters[voter] = replace(column, name=voter)
    voters = {name: c for name, c in voters.items() if not c.is_called(METADATA, TRUTH)}
    if len(voters) < 2 or holds_decisions(replace(table, question=plain.name), plain):
        return []
    pairs = combinations(list(voters.values())[:10], 2)
    are_alike = any(a.overlap([b]) >= 0.5 or a.follows([b], "number") for a, b in pairs)
    return list(voters) if are_alike else []


def _two_sets_of_votes(
    table: Table, plain: Column, voters: Sequence[str], names: Collection[str]
) -> Ambiguous:
    columns = [*filter(None, map(table.find, names))]
    return Ambiguous(
        f"{table.name} has {quote(plain.name)} both alone and for each of {quote_some(voters)}.",
        {
            f"{quote_names(columns)} are the truth": {"truth_column": as_option_value(names)},
            "they should be left out": option("side", columns),
            "they are the only votes": option("side", voters),
        },
        table,
    )


def refuse_unknown_fields(schema: Schema, voters: Sequence[str], options: ReadOptions) -> None:
    """An answer's object may hold only the questions that the kind names."""
    table = schema.table
    owners = {
        vote.columns[0].name: f"Voter {quote(name)}"
        for name, vote in zip(voters or [""], schema.votes, strict=False)
    }
    owners |= {schema.truth.columns[0].name: "The truth"} if schema.truth else {}
    for column in schema.side:
        if column.parent not in owners or column.name in options.side:
            continue
        cells = "".join(f", {it.text}" for it in (*filter(None, [schema.voter]), *schema.ids))
        rows = f"SELECT row_number() OVER () - 1 AS row, * FROM {table.sql}"
        first = f"SELECT row{cells} FROM ({rows}) WHERE {column.text} <> '' LIMIT 1"
        for row, *keys in table.rows(first):
            owner = f"Voter {quote(keys.pop(0))}" if schema.voter else owners[column.parent]
            field = column.name.removeprefix(f"{column.parent}.")
            raise Ambiguous(
                f"{owner} on item {quote_some(keys or [row])} in {table.name} has the field "
                f"{quote(field)}, which --kind does not name.",
                {
                    f"{quote(field)} is a question": as_kind({**options.kinds, field: "classes"}),
                    f"{quote(field)} should be left out": option(
                        "side", [c for c in schema.side if c.name == f"{c.parent}.{field}"]
                    ),
                },
            )


def split_title(title: str, names: Collection[str]) -> tuple[str | None, str]:
    """The longest of the questions' `names` that is part of a column's `title`, and the rest.

    >>> split_title("ann.severe_toxic", ["toxic", "severe_toxic"]), split_title("id", ["toxic"])
    (('severe_toxic', 'ann'), (None, 'id'))
    """
    for name in sorted(names, key=len, reverse=True):
        own = re.escape(name)
        pattern = f"(?i)^{own}({_SEPARATOR}|$)|{_SEPARATOR}{own}(?={_SEPARATOR}|$)"
        rest, n_found = re.subn(pattern, "", title, count=1)
        if n_found:
            return name, rest
    return None, title


def _refuse_question(table: Table, column: Column, name: str, kinds: Mapping[str, str]) -> None:
    """Shows the first row of this question, which has its item and voter."""
    is_own = f"{column.text} = {literal(name)} AND trim(concat(*COLUMNS(*))) <> ''"
    row = quote_some([own.sample[0] for own in table.where(is_own).columns], 8)
    if not name:
        raise InputError(f"{table.name} has a row with no question: {row}. Fill in or delete it.")
    raise Ambiguous(
        f"{table.name} has the question {quote(name)}, which --kind does not name, in the row "
        f"{row}. To leave it out, select the other rows with --query.",
        {"it is a question too": as_kind({**kinds, name: "classes"})},
    )
