"""This is the part of a workload that adds to the comparison of two cases."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from edgebench.analysis.pair_changes import StageChange
from edgebench.analysis.verdicts import Design
from edgebench.store.records.run import Case, Run
from edgebench.workloads import WorkloadPart

if TYPE_CHECKING:
    from edgebench.analysis.comparison import CaseComparison
    from edgebench.analysis.findings import Finding


class WorkloadAnalysis(WorkloadPart):
    """A plain sweep adds nothing. In every method, one side may be of another workload."""

    module = "analysis"

    def stage_changes(
        self,
        base: tuple[Run, Case],
        new: tuple[Run, Case],
        margin: float,
        comparisons: int,
        design: Design,
    ) -> tuple[StageChange, ...]:
        """Return a verdict for each stage. The gates count the stage `WHOLE_FRAME`."""
        return ()

    def began_to_drift(self, base: Case, new: Case) -> bool:
        """Return whether NEW slows down as it runs, and BASE did not. That is a regression."""
        return False

    def input_findings(self, case: "CaseComparison") -> Iterable["Finding"]:
        """Return findings about differences in the input that the two sides were given."""
        return ()

    def method_findings(self, case: "CaseComparison") -> Iterable["Finding"]:
        """Return findings about differences in how the two sides were measured."""
        return ()
