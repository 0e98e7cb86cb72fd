"""Convert the tables of a report to pandas frames, and its plots to a dict of figures."""

from collections.abc import Iterable
from typing import Literal, NoReturn

import pandas
from matplotlib.figure import Figure

from edgebench.report.plots import Plot
from edgebench.report.tables.runs import Table

TableName = Literal[
    "cases", "layers", "passes", "telemetry", "stages", "windows", "detections", "algorithms"
]


def as_frame(table: Table) -> pandas.DataFrame:
    return pandas.DataFrame(table.rows, columns=table.names).astype(table.dtypes)


class Figures(dict[str, Figure]):
    """This is a dict of matplotlib figures. The keys are the file names of `edgebench plot`."""

    left_out: dict[str, str]
    """This says, for each plot that was not drawn, why it has no data."""

    def __init__(self, plots: Iterable[Plot]) -> None:
        self.left_out = {}
        for plot in plots:
            if plot.figure is None:
                self.left_out[plot.name] = plot.reason or ""
            else:
                self[plot.name] = plot.figure

    def __missing__(self, name: str) -> NoReturn:
        reason = self.left_out.get(name) or f"the plots are {', '.join(self) or 'none'}"
        raise KeyError(f"There is no {name} plot: {reason}.")
