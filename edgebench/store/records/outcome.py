"""This record says how one step of a job ended."""

from typing import Literal

from edgebench.store.records.base import FileName, PassCounts, Record, Sha256
from edgebench.store.records.builds import BuildFacts
from edgebench.store.records.conditions import LaunchObservation, SettingFailure
from edgebench.store.records.job import Step
from edgebench.store.records.nvidia import NvidiaLoaded
from edgebench.store.records.turns import NoTurns, TurnsTaken


class LaunchTimes(Record):
    """This holds one launch's times of the whole pass, or of one layer."""

    passes_ms: tuple[float, ...]
    turns_ms: tuple[float, ...] = ()
    group: str | None = None  # Launches with the same group took turns together.


class Outcome(Record):
    step: FileName
    ok: bool
    seconds: float
    not_run: bool = False  # Its build, or an earlier step of its case, had failed.
    no_timer: bool = False
    os_error: str | None = None
    exit_code: int | None = None
    signal: str | None = None
    stopped: Literal["timeout", "flood", "board-down"] | None = None
    cut_short: bool = False  # A soak was cancelled or its board went down; its data is kept.
    losses: int = 0  # The board went down this many times during the step.
    boot: int | None = None  # This number changes when the board restarts.
    added: tuple[Step, ...] = ()  # The board added this round after the step.
    oom_killed: bool | None = None
    peak_memory_kb: int | None = None
    log_checksums: tuple[int, ...] = ()  # These are of the stored stdout, stderr and telemetry.
    # Only a build has these fields.
    cached: bool = False
    probe: bool = False
    openmp: bool = False
    program_sha256: Sha256 | None = None
    facts: BuildFacts | None = None
    # Only the steps of a case have these fields.
    program: Literal["probe", "darknet"] | None = None
    counts: PassCounts | None = None
    pass_ms: float | None = None
    algorithm_table: str | None = None  # The step `algorithms` gives it, for the probe to read.
    median_ms: float | None = None  # It is set only in a job with a precision goal.
    turns: TurnsTaken | None = None
    no_turns: NoTurns | None = None
    nvidia: NvidiaLoaded | None = None
    # In a job with a decision goal, these are the times that the board judges.
    judged: LaunchTimes | None = None
    refusal: SettingFailure | None = None
    observed: LaunchObservation | None = None
