"""Numbers as people type them, with decimal commas, grouped digits and percent signs."""

from collections.abc import Collection

from votary.errors import quote
from votary.files.schema import Schema
from votary.files.table import Column
from votary.files.workspace import literal
from votary.spaces.numbers import DECIMAL_COMMA, DOT_IN_DOUBT, refuse_dotted_thousands
from votary.spaces.spelling import NO_VOTE_WORDS


def number_or_error(schema: Schema, missing: Collection[str], column: Column) -> str:
    """A number, which may have a decimal comma or a percent sign, or NaN for a gap."""
    text = f"trim(concat({column.sql}))"
    gaps = ", ".join(literal(gap.lower()) for gap in ("", "[]", *NO_VOTE_WORDS, *missing))
    plain = f"trim(replace({text}, '\u2212', '-'), '[]')"
    is_amount = column in schema.columns("number")
    plain = f"replace({_ungrouped(plain) if is_amount else plain}, ',', '.')"
    number = f"try_cast(rtrim({plain}, '%') AS DOUBLE) / if(suffix({text}, '%'), 100, 1)"
    where = f" || ' on item ' || concat({schema.ids[0].sql})" if schema.ids else ""
    complaint = (
        f"{literal(f'column {quote(column.name)} has ')} || '''' || left({text}, 60) || ''''{where}"
        " || ', which is not plainly a number. Correct it, or pass --missing if it means no vote.'"
    )
    tokens = ", ".join(f"try_cast({literal(token)} AS DOUBLE)" for token in missing) or "NULL"
    is_gap = f"lower({text}) IN ({gaps}) OR {number} IN ({tokens})"
    return f"if({is_gap}, 'NaN'::DOUBLE, coalesce({number}, error({complaint})))"


def _ungrouped(text: str) -> str:
    """A number without the marks that group its digits, or NULL for 1,000, which may be 1."""
    cases = (
        f"WHEN regexp_full_match({text}, '[-+]?[1-9]\\d{{0,2}}{shape}') THEN {result}"
        for shape, result in [
            (r",\d{3}", "NULL"),
            (r"(,\d{3})+(\.\d+)?", f"replace({text}, ',', '')"),
            (r"(\.\d{3})+(\.\d{3}|,\d+)", f"replace({text}, '.', '')"),
            (r"(\pZ\d{3})+([.,]\d+)?", f"regexp_replace({text}, '\\pZ', '', 'g')"),
        ]
    )
    return f"CASE {' '.join(cases)} ELSE {text} END"


def check_decimal_marks(schema: Schema, *, is_plain: bool) -> None:
    """Refuse amounts such as 1.200, where the first rows or any commas put the dot in doubt."""
    if not (columns := schema.columns("number")):
        return
    examples: list[str] = []
    if not is_plain:  # so there may be a comma anywhere
        cells = ", ".join(f"trim({column.sql}::VARCHAR)" for column in columns)
        one_of_each = ", ".join(
            f"min(cell) FILTER (regexp_full_match(cell, {literal(shape.pattern)}))"
            for shape in (DOT_IN_DOUBT, DECIMAL_COMMA)
        )
        rows = f"(SELECT unnest([{cells}]) AS cell FROM {schema.table.sql})"
        examples += filter(None, schema.table.rows(f"SELECT {one_of_each} FROM {rows}")[0])
    for texts in (examples, *(column.sample for column in columns)):
        refuse_dotted_thousands(texts, f"A number in {schema.table.name}")
