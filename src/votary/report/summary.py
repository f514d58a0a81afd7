"""The findings as plain values, for JSON."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from votary.analysis.diversity import Diversity
from votary.analysis.findings import Findings
from votary.analysis.trial import Gain

_TABLES = "disagreement", "double_fault", "q", "correlation"
_MOST_TABULATED = 100


def summarise(findings: Findings) -> dict[str, Any]:
    votes, verdict, trial = findings.forms.labels, findings.verdict, findings.trial
    summary = {
        "verdict": {
            "outcome": verdict.outcome,
            "gain": verdict.gain,
            "interval": verdict.interval,
            **_fields(verdict),
            "sentence": str(verdict),
        },
        "items": len(votes) if trial is None else len(trial.items),
        "scored": 0 if trial is None else trial.n_items,
        "classes": votes.classes,
        "metric": trial and trial.metric.name,
        "folds": trial and len(trial.folds),
        "scores": findings.scores,
        "best_voters": [{"voter": name, "folds": count} for name, count in findings.best_voters],
        "voters": findings.voters,
        "diversity": _diversity(findings.diversity),
        "panel": findings.panel,
        "reliability": findings.reliability,
        "disputes": findings.disputes,
    }
    return {key: _plain(value) for key, value in summary.items()}


def _diversity(diversity: Diversity) -> dict[str, Any]:
    """The means over all pairs, and the tables of the voters with most votes."""
    busiest = np.sort(np.argsort(-np.diag(diversity.shared), kind="stable")[:_MOST_TABULATED])
    whole = _fields(diversity)
    tables = {name: whole[name][np.ix_(busiest, busiest)] for name in ("shared", *_TABLES)}
    means = {name: diversity.mean(whole[name]) for name in _TABLES}
    return {"means": means, **whole, **tables, "voters": diversity.voters[busiest]}


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Gain):
        value = value._asdict()
    if is_dataclass(value):
        value = _fields(value)
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
