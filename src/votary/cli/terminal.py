"""What a command tells its user: summaries, JSON and progress."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a label cannot steer the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found.group())[1:-1], text)


def say(*lines: str) -> None:
    """Write to standard error, which leaves standard output to the results."""
    print(printable("\n".join(lines)), file=sys.stderr)


def print_json(summary: Any, file: TextIO | None = None) -> None:
    """Write a summary, which may hold NumPy values, as JSON: to standard output by default."""
    print(json.dumps(summary, indent=2, default=lambda value: value.tolist()), file=file)


@contextmanager
def progress(task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show on a terminal that `task` is under way. Gives a function to call with the steps done."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as display:
        bar = display.add_task(task, total=total)
        yield lambda steps: display.advance(bar, steps)
