"""These types hold the steps and the result of a bisection."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edgebench.analysis.comparison import Comparison
from edgebench.analysis.verdicts import Change
from edgebench.bisection.options import BisectRequest
from edgebench.bisection.search import Verdict
from edgebench.darknet.git_history import Commit

Role = Literal["ends", "search", "confirm"]
Status = Literal["found", "end-failed", "ends-same", "ends-undecided", "range", "unconfirmed"]


def short(commit_id: str) -> str:
    return commit_id[:8]


@dataclass(frozen=True)
class BisectStep:
    """A step judges one commit against another, by one run that has both."""

    role: Role
    commit: Commit
    against: str
    verdict: Verdict
    reason: str | None = None  # This says why there is no measured verdict.
    run: str | None = None
    change: Change | None = None  # It is of the pass, or of the layer that is bisected.
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Bisection:
    request: BisectRequest
    folder: Path  # It holds the run of each step.
    status: Status
    steps: tuple[BisectStep, ...]  # The first is of the ends.
    suspects: tuple[Commit, ...] = ()
    confirmation: BisectStep | None = None

    @property
    def first_bad(self) -> Commit | None:
        return self.suspects[0] if self.status == "found" else None
