"""What the text of a cell means: a number, a label in some spelling, or perhaps nothing."""

import math
import re
import unicodedata
from functools import lru_cache

# A cell that a spreadsheet would run. Both Python and DuckDB read this pattern.
FORMULA = r"(?s:=|[-+@].*(?:\w\s*\(|\||!|://))"

_SPREADSHEET_ERRORS = "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"
# These may mean "no vote", but "None" may as well be a diagnosis, and "NA" a country.
DOUBTFUL = frozenset(
    ["na", "n/a", "none", "null", "nan", "<na>", "\\n", "?", "-", *_SPREADSHEET_ERRORS]
)

# A comma is a decimal mark, except where it may group thousands, as in 1,000.
_NUMBER = re.compile(r"[-+]?(?![1-9]\d*,\d{3}$)(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?%?", re.ASCII)
_INVISIBLE = re.compile(r"[\x00\u200b\ufeff]|\x1b\[[\d;]*m")
_EMPHASIS = re.compile(r"^(\*\*|`)(.+)\1$")
_GUARD = re.compile(f"^'(?={FORMULA})")


def as_number(text: str) -> float:
    """The number in a cell, or NaN.

    >>> as_number("0,25"), as_number("25%"), as_number("cat")
    (0.25, 0.25, nan)
    """
    if not _NUMBER.fullmatch(text := text.strip()):
        return math.nan
    return float(text.rstrip("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


def is_number(text: str) -> bool:
    return math.isfinite(as_number(text))


def tidy(text: str) -> str:
    """`text` without what nobody means: stray spaces, or the apostrophe that guards a formula."""
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return _GUARD.sub("", " ".join(text.split()))


@lru_cache(maxsize=1 << 12)
def fold(text: str) -> str:
    """What all spellings of a label have in common.

    >>> fold(" Cat."), fold("+1.0")
    ('cat', '1')
    """
    if not is_number(text):
        text = unicodedata.normalize("NFKC", tidy(text)).casefold()
        text = text.replace("\u2212", "-").replace("\u2019", "'")
        text = _EMPHASIS.sub(r"\2", text.rstrip(".\u3002") or text)
    if not abs(number := as_number(text)) < 2**53:
        return text.strip()
    return str(int(number) if number.is_integer() else number)


def says_something(text: str) -> bool:
    return bool(folded := fold(text)) and folded not in DOUBTFUL
