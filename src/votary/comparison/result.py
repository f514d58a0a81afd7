"""The result of `compare`, in each of the forms that it can take."""

from __future__ import annotations

import html
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from votary.analysis.findings import Findings
from votary.atomic import replacing
from votary.errors import InputError
from votary.frames import make_frame
from votary.report.summary import summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison(Findings):
    """Voters and rules scored on held-out items. Print it, save it, or read its parts.

    The parts are `verdict`, `scores`, `voters`, `diversity`, `reliability`, `disputes` and
    `panel`. Each is worked out when it is first asked for.
    """

    def to_frame(self, library: str = "pandas") -> Any:
        """A "pandas" or "polars" frame with a row per rule, baseline and voter."""
        fields = "name", "kind", "score", "spread", "coverage"
        columns = {field: [getattr(row, field) for row in self.scores] for field in fields}
        return make_frame(columns, library)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values that JSON can hold. What is not known is None."""
        return summarise(self)

    def to_html(self) -> str:
        """The report: one page that needs no network and no script."""
        from votary.report.page import render_page

        return render_page(self)

    def plot(self, kind: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw "scores", "weights", "correlation", "reliability" or "coverage".

        The default is the first of these that there is enough truth for.
        """
        from votary.report.plots import plot

        return plot(self, kind, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .html, or the summary as .json."""
        check_report_name(path)
        is_json = Path(path).suffix.lower() == ".json"
        text = json.dumps(self.to_dict(), indent=2) + "\n" if is_json else self.to_html()
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")

    def __str__(self) -> str:
        from votary.report.text import render_text

        return render_text(self)

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe sandbox title="votary report" srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 48rem; border: 0; resize: vertical"></iframe>'
        )


def check_report_name(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ".json"):
        raise InputError(f"Cannot tell what to write to {path}. End its name in .html or .json.")
