"""Prediction files as `Votes`."""

import csv
import gzip
from pathlib import Path
from typing import Any

from votary.files.options import PathLike
from votary.votes import Votes


def read_votes(*paths: PathLike, **options: Any) -> Votes:
    """Read one clean CSV file of labels, wide or long, and perhaps a file of `truth`."""
    header, *rows = _rows(paths[0])
    ids, *columns = zip(*rows, strict=True)
    if header[1:] == ["voter", "label"]:
        votes = Votes.from_long(ids, *columns)
    else:
        votes = Votes.from_labels(dict(zip(header[1:], columns, strict=True)), items=ids)
    if options.get("truth") is None:
        return votes
    return votes.with_truth({row[0]: row[1] for row in _rows(options["truth"])[1:]})


def _rows(path: PathLike) -> list[list[str]]:
    content = Path(path).read_bytes()
    content = gzip.decompress(content) if str(path).endswith(".gz") else content
    return list(csv.reader(content.decode().splitlines()))
