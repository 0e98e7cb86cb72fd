"""Plots by name."""

from collections.abc import Iterable
from typing import NoReturn

from matplotlib.figure import Figure

from edgebench.report.plots import Plot


class Figures(dict[str, Figure]):
    """matplotlib figures, by the names that `edgebench plot` gives its files."""

    left_out: dict[str, str]
    """Why each other plot has no data."""

    def __init__(self, plots: Iterable[Plot]) -> None:
        self.left_out = {}
        for plot in plots:
            if plot.figure is None:
                self.left_out[plot.name] = plot.reason or ""
            else:
                self[plot.name] = plot.figure

    def __missing__(self, name: str) -> NoReturn:
        why = self.left_out.get(name) or f"the plots are {', '.join(self) or 'none'}"
        raise KeyError(f"There is no {name} plot: {why}.")
