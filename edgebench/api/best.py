"""`Recommendation` is the API's view of what to run on which board."""

import json
from typing import Any

import pandas

from edgebench.analysis.best import recommendation
from edgebench.api.conversions import Figures
from edgebench.report import plots
from edgebench.report.render.terminal import as_text
from edgebench.report.render.text import strip_control_chars
from edgebench.report.sections import best


class Recommendation:
    """`Store.best` returns this. `print(recommendation)` prints what `edgebench best` does."""

    def __init__(self, result: recommendation.Recommendation) -> None:
        self._result = result

    @property
    def summary(self) -> str:
        return best.headline(self._result)

    @property
    def choices(self) -> list[dict[str, Any]]:
        """Return the choices that no other beats, each as in the JSON."""
        return list(self.to_dict()["choices"])

    @property
    def recommended(self) -> dict[str, Any] | None:
        """Return the recommended choice, or None if no choice meets the limits."""
        choice: dict[str, Any] | None = self.to_dict()["recommended"]
        return choice

    def frame(self) -> pandas.DataFrame:
        """Return a table with a row for each choice."""
        return pandas.DataFrame(self.choices)

    def figures(self) -> Figures:
        """Draw the plot `choices`. Each call draws it again."""
        return Figures(plots.of_choices(self._result, plots.Page()))

    def to_dict(self) -> dict[str, Any]:
        """Return what `edgebench best --json` prints."""
        return dict(json.loads(json.dumps(best.as_json(self._result))))

    def __str__(self) -> str:
        return strip_control_chars("\n".join(as_text(best.sections(self._result))))

    def __repr__(self) -> str:
        return f"<Recommendation: {strip_control_chars(self.summary)}>"
