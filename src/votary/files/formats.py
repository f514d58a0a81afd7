"""Opening a file as a table, whatever its format."""

import codecs
import csv
import gzip
import io
import shutil
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from votary.errors import InputError, quote, quote_some
from votary.files.delimited import read_delimited
from votary.files.json_lines import is_json, json_rows
from votary.files.numpy_files import array_columns
from votary.files.options import PathLike, ReadOptions
from votary.files.parquet import read_parquet
from votary.files.table import Table, sample_table
from votary.files.workspace import Workspace

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_table(workspace: Workspace, given: PathLike, options: ReadOptions) -> Table:
    """Open a file, or standard input for "-". Its first bytes tell the format."""
    name = "standard input" if str(given) == "-" else str(given)
    try:
        path = _regular_file(workspace, given)
        with path.open("rb") as file:
            start = file.read(8)
        if start.startswith(b"PAR1"):
            return read_parquet(workspace, name, path)
        if start.startswith(b"\x93NUMPY") or (start.startswith(_ZIP) and _holds_arrays(path)):
            names, arrays = zip(*array_columns(name, path), strict=True)
            shared = workspace.share({f"c{at}": array for at, array in enumerate(arrays)})
            return replace(sample_table(workspace, name, shared, names), from_arrays=True)
        if start.startswith((_ZIP, _OLD_EXCEL)):
            return _read_workbook(workspace, name, path, options)
        if start.startswith(b"\x80") and start[1:2] in b"\x02\x03\x04\x05":
            raise InputError(f"{name} is a pickle, which could run code. Save it as CSV or .npy.")
        with _open_text(path, start.startswith(_GZIP), options.encoding) as text:
            return _read_text(workspace, name, text, options)
    except UnicodeError:
        raise _wrong_encoding(name, options) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Save it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None


def _regular_file(workspace: Workspace, given: PathLike) -> Path:
    """The file itself or, for a pipe, a copy that can be read twice."""
    if str(given) != "-" and Path(given).is_file():
        return Path(given).resolve()
    copy = workspace.new_path()
    with copy.open("wb") as file:
        if str(given) == "-":
            shutil.copyfileobj(sys.stdin.buffer, file)
        else:
            with Path(given).open("rb") as pipe:
                shutil.copyfileobj(pipe, file)
    return copy


def _open_text(path: Path, zipped: bool, encoding: str | None) -> TextIO:
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        codec = "utf-8-sig" if codec == "utf-8" else codec
        return gzip.open(path, "rt", encoding=codec) if zipped else path.open(encoding=codec)
    except LookupError:
        raise InputError(
            f"--encoding {quote(encoding)} is not known. Try utf-16, cp1252 or gbk."
        ) from None


def _read_text(workspace: Workspace, name: str, text: TextIO, options: ReadOptions) -> Table:
    start = text.read(1 << 12)
    text.seek(0)
    if start.count("\0") > len(start) // 10:
        raise _wrong_encoding(name, options)
    if not is_json(start):
        return read_delimited(workspace, name, text, options.header)
    with workspace.new_path().open("w+", encoding="utf-8") as staged:
        csv.writer(staged).writerows(json_rows(name, text))
        staged.seek(0)
        return read_delimited(workspace, name, staged, has_header=True, separator=",")


def _wrong_encoding(name: str, options: ReadOptions) -> InputError:
    return InputError(
        f"{name} is not {options.encoding or 'UTF-8'} text. Name its encoding with --encoding "
        "(such as utf-16, cp1252 or gbk), or save it as UTF-8."
    )


def _holds_arrays(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return all(member.endswith(".npy") for member in archive.namelist())


def _read_workbook(workspace: Workspace, name: str, path: Path, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{name} is not a whole workbook ({error}). Save it as CSV.") from None
    # Sheets of a single column are notes, unless there is nothing else.
    titles = [title for title, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1]
    titles = [options.sheet] if options.sheet in sheets else titles or list(sheets)[:1]
    if len(titles) > 1 or (len(sheets) > 1 and options.sheet not in (None, *sheets)):
        raise InputError(f"{name} has the sheets {quote_some(sheets)}. Choose one with --sheet.")
    text = io.StringIO(newline=None)
    rows = ([_cell_text(name, cell) for cell in row] for row in sheets[titles[0]].iter_rows())
    csv.writer(text).writerows(rows)
    text.seek(0)
    return read_delimited(workspace, name, text, options.header, separator=",")


def _cell_text(name: str, cell: object) -> str:
    if not isinstance(cell, float) or not cell.is_integer():
        return str(cell)
    if abs(cell) >= 1e15:
        raise InputError(
            f"{name} holds {cell:.0f} as a number, and a workbook keeps only 15 digits of those. "
            "Export it again with that column as text."
        )
    return str(int(cell))
