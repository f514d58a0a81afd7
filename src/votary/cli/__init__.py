"""The command line: a thin file per command."""

from votary.cli.app import main

__all__ = ["main"]
