"""A rule's answers for a Dask DataFrame, as another one that is computed when it is asked for."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import dask
import dask.dataframe as dd
import pandas as pd

from votary.votes import Votes
from votary.votes.dask_votes import DaskVotes

if TYPE_CHECKING:
    from votary.rules.base import Rule


def decide_partitions(rule: "Rule", votes: DaskVotes, allow_missing: bool) -> Any:
    return _map_partitions(partial(_decisions, rule, allow_missing), votes)


def support_partitions(rule: "Rule", votes: DaskVotes, allow_missing: bool) -> Any:
    return _map_partitions(partial(_support, rule, allow_missing), votes)


def _map_partitions(answer: Callable[[Votes], Any], votes: DaskVotes) -> Any:
    index = dd.utils.make_meta(votes.frame).index
    # Deciding no items finds the columns' types, and any mismatch with the rule, right away.
    meta = _indexed(answer, index, Votes.empty(votes.voters, votes.classes))
    parts = map(dask.delayed(partial(_indexed, answer, index)), votes.parts())
    return dd.from_delayed(list(parts), meta, votes.frame.divisions, verify_meta=False)


def _indexed(answer: Callable[[Votes], Any], like: Any, part: Votes) -> Any:
    return answer(part).set_axis(pd.Index(part.items, dtype=like.dtype, name=like.name))


def _decisions(rule: "Rule", allow_missing: bool, part: Votes) -> Any:
    decision = rule.decide(part, allow_missing=allow_missing)
    # Every partition needs the same types, whether or not it has a rejected item.
    types = {"label": pd.array(decision.classes.tolist()).dtype, "reason": "string"}
    return decision.to_frame().drop(columns="item").astype(types)


def _support(rule: "Rule", allow_missing: bool, part: Votes) -> Any:
    classes = rule.classes_ if rule.is_fitted else part.classes
    return pd.DataFrame(rule.support(part, allow_missing=allow_missing), columns=classes.tolist())
