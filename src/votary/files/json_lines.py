"""JSON Lines, or one JSON list of objects, as rows of text."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from votary.errors import InputError
from votary.files.table import check_width

# Numbers stay as they were typed, so that long ids keep their digits.
_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda word: None if word == "NaN" else word
).decode
# A blank line, a comment or a Markdown fence.
_FILLER = re.compile(r"[ \t]*(?:(?:#|//|```).*)?(?:\n|\Z)")


def is_json(start: str) -> bool:
    """Whether text that has this `start` holds objects."""
    return bool(re.match(rf"(?:{_FILLER.pattern})*+\s*\[?\s*\{{", start))


def json_rows(name: str, text: TextIO) -> Iterator[list[Any]]:
    """A header with every key in the file, and then a row for each object."""
    keys: dict[str, None] = {}
    n_records = 0
    for record in _records(name, text):
        n_records += 1
        keys |= dict.fromkeys(record)
        check_width(name, len(keys))
    if n_records == 1 and all("." in key for key in keys):
        raise InputError(
            f"{name} is a single object that holds whole columns. Write an object per row, as "
            'pandas does with to_json(orient="records", lines=True).'
        )
    yield list(keys)
    text.seek(0)
    for record in _records(name, text):
        yield [record.get(key) for key in keys]


def _records(name: str, text: TextIO) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text, start=1):
        if _FILLER.fullmatch(line):
            continue
        is_list = line.lstrip().startswith("[")
        try:
            records = _decode(line + text.read()) if is_list else [_decode(line)]
            yield from (dict(_flatten("", record.items())) for record in records)
        except (ValueError, AttributeError, RecursionError) as error:
            if isinstance(error, UnicodeError):
                raise
            at = number + getattr(error, "lineno", 1) - 1 if is_list else number
            raise InputError(
                f"{name}, line {at}: not a whole JSON object ({getattr(error, 'msg', 'no keys')}). "
                'Write one object per line, such as {"item": 1, "voter": "ann", "label": "cat"}.'
            ) from None


def _flatten(prefix: str, fields: Any) -> Iterator[tuple[str, Any]]:
    """The values in nested objects and lists, under keys such as "proba.cat" and "proba.0"."""
    for key, value in fields:
        if isinstance(value, dict | list):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _flatten(f"{prefix}{key}.", inner)
        elif value is not None or not prefix:
            yield f"{prefix}{key}", str(value).lower() if isinstance(value, bool) else value
