"""`Bisection` is the API's view of the search for a commit."""

import json
from pathlib import Path
from typing import Any

from edgebench.api.comparison import Comparison
from edgebench.bisection import result, sections
from edgebench.report.render.terminal import as_text
from edgebench.report.render.text import strip_control_chars


class Bisection:
    """`Store.bisect` returns this. `print(bisection)` prints what `edgebench bisect` does."""

    def __init__(self, bisection: result.Bisection) -> None:
        self._result = bisection

    @property
    def first_bad(self) -> str | None:
        """Return the commit's full hash, or None if none was found. `summary` then says why."""
        return self._result.first_bad.id if self._result.first_bad else None

    @property
    def summary(self) -> str:
        return sections.headline(self._result)

    @property
    def steps(self) -> list[dict[str, Any]]:
        """Return the steps, each as in the JSON."""
        return list(self.to_dict()["steps"])

    @property
    def comparison(self) -> Comparison | None:
        """Return the comparison of the first bad commit with its parent."""
        step = self._result.confirmation
        return Comparison(step.comparison) if self.first_bad and step and step.comparison else None

    @property
    def path(self) -> Path:
        """Return the folder with the run of each step. `open_store` can open it."""
        return self._result.folder

    def to_dict(self) -> dict[str, Any]:
        """Return what `edgebench bisect --json` prints."""
        return dict(json.loads(json.dumps(sections.as_json(self._result))))

    def __str__(self) -> str:
        return strip_control_chars("\n".join(as_text(sections.sections(self._result))))

    def __repr__(self) -> str:
        return f"<Bisection: {strip_control_chars(self.summary)}>"
