"""Combine classifiers, LLM judges and crowd workers by voting.

estimators, arrays or files  ->  Votes  ->  Rule  ->  Decision  ->  comparison, report
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from votary import theory
from votary.errors import InputError
from votary.rules import (
    Auto,
    Certified,
    DawidSkene,
    Decision,
    Local,
    Majority,
    Plurality,
    Rule,
    Soft,
    Weighted,
    load_rule,
)
from votary.votes import Votes

if TYPE_CHECKING:
    from votary.asking.poll import poll
    from votary.estimator.classifier import VotingClassifier
    from votary.files.reader import read_votes

__version__ = "0.1.0"

__all__ = [
    "Auto",
    "Certified",
    "DawidSkene",
    "Decision",
    "InputError",
    "Local",
    "Majority",
    "Plurality",
    "Rule",
    "Soft",
    "Votes",
    "VotingClassifier",
    "Weighted",
    "load_rule",
    "poll",
    "read_votes",
    "theory",
]

# scikit-learn and DuckDB take far longer to import than all the rest.
_LOADED_ON_USE: dict[str, str] = {
    "VotingClassifier": "votary.estimator.classifier",
    "poll": "votary.asking.poll",
    "read_votes": "votary.files.reader",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'votary' has no attribute {name!r}")
    return getattr(import_module(_LOADED_ON_USE[name]), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_LOADED_ON_USE})
