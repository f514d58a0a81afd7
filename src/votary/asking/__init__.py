"""Asking voters one after another, and stopping once the answer cannot change."""
