"""`votary estimate`: what is the rate, or the mean, and how sure is it?"""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from votary.cli import comparing
from votary.cli.help import command
from votary.cli.options import (
    confidence_option,
    files_argument,
    find_class,
    json_option,
    label_files,
    list_option,
    reading_options,
)
from votary.cli.terminal import progress, say
from votary.errors import InputError, quote
from votary.files.read_options import as_texts, values_for
from votary.spaces.spelling import tidy
from votary.votes import Votes


@command
@files_argument
@list_option("--by", metavar="COLUMN", help="Also estimate for each group, such as a system.")
@list_option(
    "--clusters", metavar="COLUMN", help="The column of prompts or documents that items share."
)
@confidence_option
@comparing.report_option
@json_option
@reading_options
def estimate(
    files: Sequence[str],
    by: list[str] | None,
    clusters: list[str] | None,
    confidence: float,
    report: Path | None,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Estimate a rate or a mean, with a confidence interval.

    It uses all the votes, and the truth of a random sample of the items.

    \b
    Examples:
      votary sample votes.csv -n 100 -o to_label.csv
      votary estimate votes.csv --truth to_label.csv --positive pass --by system
      votary estimate grades.csv --kind grades --truth t.csv --positive 4,5 --clusters prompt
      votary estimate rubric.csv --kind tone=classes,stars=grades --truth t.csv --positive tone=warm
    """
    from votary.files.output.to_label import find_sampled_clusters
    from votary.files.reader import open_votes
    from votary.files.storage.side_columns import side_keys
    from votary.studies import estimate as study

    comparing.check_report(report, [*files, *label_files(reading)])
    positive = reading["positive"]
    # The reader needs only the class of a column of single scores, which is never a list.
    if len(as_texts(positive)) > 1 and "=" not in positive:
        reading["positive"] = None
    if by is not None:
        reading["side"] = [*(reading["side"] or ()), *by]
    with progress("Reading"), open_votes(*files, **reading) as source:
        votes = source.gather()
        notes = source.notes
        if clusters is None and (column := find_sampled_clusters(source, votes, by or ())):
            clusters = [column]
            notes.append(f"Clusters: {quote(column)}, as the truth covers whole values of it.")
        groups, shared = (names and side_keys(source, names) for names in (by, clusters))
    say(*notes, "")
    asked = {
        name: _find_classes(own, values_for(name, votes.questions, as_texts(positive)))
        for name, own in votes.questions.items()
    } or _find_classes(votes, _split(votes, positive))
    found = study.estimate(votes, positive=asked, by=groups, clusters=shared, confidence=confidence)
    comparing.show(found, report, as_json)


def _split(votes: Votes, given: str | None) -> Sequence[str]:
    """The names in --positive. A class may itself have a comma in its name."""
    known = [str(label).casefold() for label in votes.classes]
    return [given] if given and tidy(given).casefold() in known else as_texts(given)


def _find_classes(votes: Votes, names: Sequence[str]) -> list[Hashable] | None:
    from votary.files.storage.vocabulary import typed

    classes = []
    for name in names:
        try:
            classes.append(find_class(votes, name))
        except InputError:  # it may be a class so rare that nobody gave it
            classes.append(typed([*map(str, votes.classes), name])[-1])
    return classes or None
