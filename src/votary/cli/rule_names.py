"""The rules by the names that the command line knows them by."""

from collections.abc import Callable
from functools import partial

import votary
from votary import Majority, Plurality, Rule, Soft, Weighted
from votary.errors import check_choice

RULES: dict[str, Callable[..., Rule]] = {
    "auto": lambda: getattr(votary, "Auto")(),  # noqa: B009
    "majority": Majority,
    "plurality": Plurality,
    "weighted": Weighted,
    "soft": Soft,
    "soft-log-odds": partial(Soft, weights="log_odds"),
    "least-squares": partial(Soft, weights="least_squares"),
    "log-loss": partial(Soft, weights="log_loss"),
    "greedy": partial(Soft, weights="greedy"),
    "local": lambda: getattr(votary, "Local")(),  # noqa: B009
    "dawid-skene": lambda: getattr(votary, "DawidSkene")(),  # noqa: B009
}


def named_rule(name: str) -> Rule:
    """A new rule, such as `Plurality()` for "plurality"."""
    key = name.lower().replace("_", "-")
    check_choice("--rule", key, RULES)
    return RULES[key]()
