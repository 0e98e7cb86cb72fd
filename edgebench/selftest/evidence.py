"""These records hold all that a self-test measured. The checks read nothing else."""

from typing import Any, Literal

from pydantic import Field

from edgebench.boards.facts import parse_survey
from edgebench.store.records.base import CaseError, Record
from edgebench.store.records.conditions import BoardState, Environment, TelemetrySample
from edgebench.store.records.run import Case

PLANTED_LAYER = 1
# `twin` is the same as `plain`. `darknet` is timed by darknet itself, and not by the probe.
Role = Literal[
    "plain",
    "twin",
    "delay",
    "device-delay",
    "wrong-value",
    "darknet",
    "idle",
    "algorithms",
    "wrong-library",
]


class SensorTrace(Record):
    idle: tuple[TelemetrySample, ...]
    loaded: tuple[TelemetrySample, ...]
    clocks_locked: bool | None


class BackEndEvidence(Record):
    name: str  # This is cpu, cuda, opencl or nnpack.
    unavailable: CaseError | None = None  # This says why the back end was not tried.
    output_cases: dict[Role, Case] = Field(default_factory=dict)
    timed_cases: dict[Role, Case] = Field(default_factory=dict)
    algorithm_cases: dict[str, Case] = Field(default_factory=dict)  # The keys are of --algorithms.
    nvidia_cases: dict[Role, Case] = Field(default_factory=dict)  # These use --cudnn and --cuda.
    nvidia_untested: dict[str, str] = Field(default_factory=dict)  # This says why not.
    delay_ms: float = 0
    sensors: SensorTrace | None = None
    failed_logs: dict[str, str] = Field(default_factory=dict)  # Each is the end of a step's log.

    @property
    def on_gpu(self) -> bool:
        return self.name in ("cuda", "opencl")


class ClockEvidence(Record):
    """This describes one run that asked for locked clocks."""

    before: BoardState
    during: tuple[BoardState, ...]
    after: BoardState
    unrestored: bool
    error: CaseError | None


class Evidence(Record):
    survey: dict[str, Any]  # These are the board's raw facts.
    sensor_files: dict[str, str | None]  # The text is None for a file that cannot be read.
    back_ends: tuple[BackEndEvidence, ...]  # The first is the CPU, which is the reference.
    max_clocks: bool
    clocks: tuple[ClockEvidence, ...] = ()

    @property
    def environment(self) -> Environment:
        return parse_survey(self.survey).environment
