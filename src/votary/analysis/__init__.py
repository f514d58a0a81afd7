"""Comparison, verdict and diversity: numbers only."""
