"""`votary audit`: how well do the voters agree, and which of them are bad?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from click import command

from votary.cli import comparing
from votary.cli.options import files_argument, json_option, reading_options
from votary.cli.terminal import progress, say


@command
@files_argument
@comparing.report_option
@json_option
@reading_options
def audit(
    files: Sequence[str], report: Path | None, as_json: bool, reading: dict[str, Any]
) -> None:
    """Measure agreement, and flag voters that are constant, random, inverted or copies.

    It needs no truth.
    """
    from votary.files.reader import open_votes
    from votary.studies import audit as study

    comparing.check_report(report, [*files, reading["truth"]])
    with progress("Reading"), open_votes(*files, **reading) as source:
        votes = source.gather()
    say(*source.notes, "")
    with progress("Auditing"):
        found = study.audit(votes)
    comparing.show(found, report, as_json)
