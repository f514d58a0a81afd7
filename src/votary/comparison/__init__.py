"""`compare`: from votes or estimators to a `Comparison` that can show itself."""

from votary.comparison.comparing import compare
from votary.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
