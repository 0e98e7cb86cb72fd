"""This is the part of a workload that adds to the comparison of two cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from edgebench.analysis.pair_changes import StageChange
from edgebench.analysis.stats import Estimate
from edgebench.analysis.verdicts import UNREPLICATED_RATIO, Design
from edgebench.store.records.run import Case, Run
from edgebench.workloads import WorkloadPart

if TYPE_CHECKING:
    from edgebench.analysis.comparison import CaseComparison
    from edgebench.analysis.findings import Finding

RateBasis = Literal["inference", "frame", "sustained"]


@dataclass(frozen=True, slots=True)
class Rate:
    """This is the frame rate that a workload measured for a case."""

    fps: float
    low_fps: float | None
    high_fps: float | None
    inference_fps: float  # This is for a pass alone. In a soak, it is the rate at the start.
    duration_s: float | None = None  # Only a soak has this.

    @classmethod
    def of_times(cls, ms: Estimate, inference_ms: float | None = None) -> "Rate":
        low, high = ms.high and 1000 / ms.high, ms.low and 1000 / ms.low
        return cls(1000 / ms.value, low, high, 1000 / (inference_ms or ms.value))

    @property
    def slow_fps(self) -> float:
        """Return the slow end. With no interval, allow the same ratio that a verdict does."""
        return self.low_fps or self.fps / UNREPLICATED_RATIO

    @property
    def other_ms(self) -> float:
        """Return the time of a frame that is not inference."""
        return 1000 / self.fps - 1000 / self.inference_fps


class WorkloadAnalysis(WorkloadPart):
    """A plain sweep adds nothing. In every method, one side may be of another workload."""

    module = "analysis"
    rate_basis: RateBasis = "inference"

    def rate(self, run: Run, case: Case, inference: Rate | None) -> Rate | None:
        """Return the frame rate of an ok case that `best` judges, given that of its passes."""
        return inference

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
