"""`Auto`, and the models that it chooses between."""

from votary.rules.auto.rule import Auto

__all__ = ["Auto"]
