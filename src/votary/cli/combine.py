"""`votary combine`: prediction files in, one decision per item out."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from votary.cli.cluster import Scheduler, connected, spread
from votary.cli.deciding import Format, Out, Outputs, Probabilities, Review, decide_and_write
from votary.cli.options import AsJson, Files, check_outputs, reads_files
from votary.cli.rule_names import RULES, named_rule, parse_weights
from votary.cli.terminal import progress
from votary.errors import InputError
from votary.rules import Certified, Rule
from votary.rules.certified import NothingCertified
from votary.votes import VoteSource


def _text(text: str, metavar: str = "NAME") -> Any:
    return Option(metavar=metavar, help=text, show_default=False)


@reads_files
def combine(
    files: Files,
    output: Out = None,
    rule: Annotated[str | None, _text(f"{', '.join(RULES)}. [default: auto]")] = None,
    save: Annotated[Path | None, _text("Save the fitted rule, for apply.", "RULE.json")] = None,
    max_error: Annotated[
        float | None, _text("Accept only what can be certified to this error rate.", "E")
    ] = None,
    confidence: Annotated[
        float | None, _text("How sure --max-error must be. [default: 0.95]", "C")
    ] = None,
    metric: Annotated[
        str | None,
        _text("auto, greedy: aim for accuracy, balanced_accuracy, f1, roc_auc or log_loss."),
    ] = None,
    weights: Annotated[
        str | None,
        _text("weighted, soft: xgb=2,knn=1 or 2,1, or a way to learn, as log-odds.", "WEIGHTS"),
    ] = None,
    ties: Annotated[str | None, _text("plurality: first, random or reject.")] = None,
    threshold: Annotated[float | None, _text("majority: the share to exceed.", "SHARE")] = None,
    quorum: Annotated[int | None, _text("majority: the fewest votes an item needs.", "N")] = None,
    pool: Annotated[str | None, _text("soft: mean, geometric, median, min, max or rank.")] = None,
    calibration: Annotated[str | None, _text("soft: temperature, sigmoid or isotonic.")] = None,
    format: Format = None,
    probabilities: Probabilities = False,
    review: Review = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Combine the votes in prediction files into one decision per item.

    \b
    Examples:
      votary combine votes.csv -o decisions.csv
      votary combine votes.csv --rule majority --quorum 3 --review doubtful.csv
      votary combine votes.csv --truth truth.csv --max-error 0.05 -o decisions.xlsx
      votary combine oof_*.csv --truth-column target --save blend.json -o oof.csv
    """
    from votary.files.reader import open_votes

    outputs = Outputs(output, format, probabilities, review, as_json, save)
    check_outputs(outputs.paths, [*files, reading["truth"]])
    settings = {
        "metric": metric and metric.replace("-", "_"),
        "weights": None if weights is None else parse_weights(weights),
        "ties": ties,
        "threshold": threshold,
        "quorum": quorum,
        "pool": pool,
        "calibration": calibration,
    }
    if confidence is not None and max_error is None:
        raise InputError("--confidence says how sure --max-error must be. Pass --max-error too.")
    if rule or weights is None:
        named_rule(rule or "auto", **settings)  # a slip shows before a large file is read
    with ExitStack() as stack:
        client = stack.enter_context(connected(scheduler))
        with progress("Reading"):
            source = stack.enter_context(open_votes(*files, **reading))
        chosen = _rule_for(source, rule, settings)
        if max_error is not None:
            chosen = Certified(chosen, max_error, 0.95 if confidence is None else confidence)
        _check_truth(chosen, source)
        with progress("Fitting"), warnings.catch_warnings():
            warnings.simplefilter("ignore", NothingCertified)  # the summary says so
            chosen.fit(spread(source, client))
        source.options.note_on(chosen)
        decide_and_write(chosen, source, outputs, client, learned_here=True)


def _check_truth(rule: Rule, source: VoteSource) -> None:
    if rule.needs_truth and not source.n_labelled:
        raise InputError(
            f"{'--max-error' if isinstance(rule, Certified) else 'This rule'} needs known labels, "
            "and no item has any. Give them with --truth or --truth-column."
        )


def _rule_for(source: VoteSource, name: str | None, settings: dict[str, Any]) -> Rule:
    """Weights alone ask for the weighted vote that suits the votes."""
    weights = settings["weights"]
    if name is None and weights is not None:
        name = "soft" if source.has_probabilities else "weighted"
    if isinstance(weights, dict):
        voters = {str(voter): voter for voter in source.voters.tolist()}
        weights = {voters.get(voter, voter): weight for voter, weight in weights.items()}
    return named_rule(name or "auto", **settings | {"weights": weights})
