"""CSV and its kin. The first lines settle the dialect, and DuckDB parses the rest strictly."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import TextIO

from votary.errors import InputError, quote
from votary.files.cells import is_number
from votary.files.header import Row, find_top, has_stacked_header, is_footer
from votary.files.table import (
    MAX_LINE_BYTES,
    Table,
    check_width,
    line_too_long,
    no_rows,
    sample_table,
)
from votary.files.workspace import Workspace, literal

_CHUNK = 1 << 20
_HEAD_ROWS = 200
# In order of preference: a comma may be a decimal mark, and a space part of a label.
_SEPARATORS = "\t;|, "


def read_delimited(
    workspace: Workspace, name: str, text: TextIO, has_header: bool | None, separator: str = ""
) -> Table:
    """Stage `text` for DuckDB, line for line, so that its line numbers stay true."""
    chunks = _chunks(text, name)
    head = next(chunks, "")
    separator = separator or _find_separator(head)
    head = _clean(head, separator)
    parsed = list(islice(_parse(head, separator), _HEAD_ROWS))
    if not parsed:
        raise no_rows(name)
    starts, rows = zip(*parsed, strict=True)
    check_width(name, max(map(len, rows)))
    if has_stacked_header(rows):
        raise InputError(f"{name} has two rows of column names. Join them into one, as in xgb_cat.")
    top = find_top(rows, has_header)
    if top.first == len(rows):
        raise no_rows(name)
    left_out = [at for at in range(top.first) if at != top.header]
    notes = [_left_out(name, starts[at], rows[at], separator) for at in left_out[:3]]

    skipped = starts[top.first] if top.first else 0
    *above, body = head.split("\n", skipped)
    header_line = f"\n{above[starts[top.header or 0]]}\n" if top.may_repeat else ""
    path, n_lines = workspace.new_path(), skipped
    with path.open("w", encoding="utf-8", newline="") as staged:
        staged.write("#\n" * skipped)
        cleaned = (_clean(chunk, separator) for chunk in chunks)
        for chunk, following in pairwise(chain([body], cleaned, [""])):
            if not following:
                chunk, footers = _trim_end(name, chunk, separator, n_lines)
                notes += footers
            staged.write(f"\n{chunk}".replace(header_line, "\n\n")[1:] if header_line else chunk)
            n_lines += chunk.count("\n")

    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(top.width))
    sql = (
        f"read_csv({literal(path)}, auto_detect = false, header = false, skip = {skipped}, "
        f"delim = {literal(separator)}, quote = '\"', escape = '\"', new_line = '\\n', "
        f"max_line_size = {MAX_LINE_BYTES}, buffer_size = {4 * MAX_LINE_BYTES}, "
        f"hive_partitioning = false, columns = {{{columns}}})"
    )
    header = top.width if top.header is None else rows[top.header][: top.width]
    return sample_table(workspace, name, sql, header, notes)


def _chunks(text: TextIO, name: str) -> Iterator[str]:
    """Runs of whole lines."""
    while chunk := text.read(_CHUNK):
        rest = text.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES:
            raise line_too_long(name)
        yield chunk + rest


def _find_separator(head: str) -> str:
    """The separator that gives most lines the same number of cells."""
    if declared := re.match(r'"?sep=(.)"?\s', head):
        return declared[1]
    if re.fullmatch(r"[^,\n]*\n(0,\d+\n|[01]\n)++\s*|(0,\d\d+\n){2,}+\s*", head + "\n"):
        return ";"  # one column of scores, with decimal commas

    def evenness(separator: str) -> float:
        text = _clean(head[:100_000] + head[100_000:].partition("\n")[0], separator)
        widths = [len(row) for _, row in islice(_parse(text, separator), _HEAD_ROWS)]
        counts = Counter(width for width in widths if width > 1)
        share = max(counts.values(), default=0) / max(len(widths), 1)
        if separator == " ":
            return 0.3 * ((share > 0.8 or '" "' in text) and widths[0] > 1)
        return share if 2 * counts.total() >= len(widths) or share > 0.3 else 0

    best = max(_SEPARATORS, key=evenness)
    return best if evenness(best) else ","


def _clean(chunk: str, separator: str) -> str:
    """Empty the lines that hold only spaces, a Markdown fence or Excel's sep= hint."""
    if separator == " ":
        chunk = re.sub(r"(?m)^ +| +$| +(?= )", "", chunk)
    spaces = " " if separator == "\t" else " \t"
    blank = rf'\n(?:[{spaces}\x1a]+|```\w*|"?sep=."?)(?![^\n])'
    # Files that were concatenated keep their byte order marks.
    return re.sub(blank, "\n", f"\n{chunk}".replace("\n\ufeff", "\n"))[1:]


def _parse(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row that is not blank, after the number of lines above it."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_BYTES))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != " ")
    start = 0
    for row in reader:
        if any(cell.strip() for cell in row):
            yield start, row
        start = reader.line_num


def _trim_end(name: str, text: str, separator: str, n_lines: int) -> tuple[str, list[str]]:
    """The last lines of a file without totals or a footer, and a note on each row left out."""
    notes: list[str] = []
    while True:
        above, _, _ = text.rstrip(f'\n "{separator}').rpartition("\n")
        _, row = next(_parse(text[len(above) :], separator), (0, []))
        line = n_lines + above.count("\n") + bool(above)
        if not is_footer(row, above):
            break
        notes.append(_left_out(name, line, row, separator))
        text = f"{above}\n"
    if row and not text.endswith("\n") and _is_cut_short(row[-1], above, separator):
        raise InputError(
            f"{name}, line {line + 1}: the file ends in {quote(row[-1])}, which looks cut short. "
            "Save it again or, if that is the whole label, end the line with a line break."
        )
    return text.rstrip("\n") + "\n", notes


def _is_cut_short(cell: str, above: str, separator: str) -> bool:
    """Whether the last `cell` is new, and only the start of a label that several cells have."""
    if not cell or is_number(cell):
        return False
    start, mark = re.escape(separator + cell), re.escape(separator)
    longer = Counter(re.findall(rf"(?m){start}[^\W\d][^{mark}\n]*(?={mark}|$)", above))
    is_new = not re.search(rf"(?m){start}({mark}|$)", above)
    return is_new and max(longer.values(), default=0) > 1


def _left_out(name: str, lines_above: int, row: Row, separator: str) -> str:
    text = quote(separator.join(row).rstrip(separator))
    return f"Left out line {lines_above + 1} of {name}, which is not an item: {text}."
