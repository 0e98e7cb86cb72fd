"""These records hold what a run ran on: the firmware, the settings and the sensors' readings."""

from contextlib import suppress
from typing import Literal

from pydantic import Field, ValidationError

from edgebench.store.records.base import Record

TelemetrySource = Literal["jtop", "sysfs", "vcgencmd"]
TelemetryChoice = Literal["auto", "jtop", "sysfs"]
# Power is read at the input, or summed over the rails with a sensor, which omits part of the board.
PowerBasis = Literal["input", "rails"]


class BoardState(Record):
    """These facts can change while a board is running."""

    cores: int | None = None
    online_cpus: str | None = None
    isolated_cpus: str | None = None  # It is `none` if the board is known to have none.
    governors: str | None = None
    power_mode: str | None = None
    power_mode_id: int | None = None
    clocks_locked: bool | None = None


class Environment(BoardState):
    """This describes a board. In a run, a state field is null if the launches differ in it."""

    model: str | None = None
    soc: str | None = None
    jetpack: str | None = None
    l4t: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    tensorrt: str | None = None
    gpu: str | None = None
    compute_capability: str | None = None
    opencl_device: str | None = None
    opencl_driver: str | None = None
    opencv: str | None = None
    pi_firmware: str | None = None
    os: str | None = None
    kernel: str | None = None
    machine: str | None = None
    userland_bits: int | None = None
    compiler: str | None = None
    libc: str | None = None
    cpu: str | None = None
    memory_mb: int | None = None
    swap_mb: int | None = None


class RequestedSettings(Record):
    power_modes: tuple[str, ...] = ()
    cpus: tuple[str, ...] = ()
    max_clocks: bool = False
    cool_to_c: float | None = None
    cool_above_idle_c: float | None = None  # This is set in place of `cool_to_c`.
    cool_timeout_s: int = 300
    telemetry: TelemetryChoice = "auto"

    @property
    def cool_to(self) -> str | None:
        """Return the value of --cool-to as a user types it."""
        if self.cool_above_idle_c is not None:
            return f"idle+{self.cool_above_idle_c:g}"
        return None if self.cool_to_c is None else f"{self.cool_to_c:g}"


class SettingFailure(Record):
    code: Literal["needs-reboot", "cpus-offline", "setting-failed"]
    detail: str


class LaunchObservation(Record):
    """The runner records this about the board during one process."""

    state: BoardState
    started_s: float  # Times use the board's monotonic clock, as telemetry samples do.
    ended_s: float
    throttling: tuple[str, ...] = ()  # This lists each cause that lowered the clocks.
    under_voltage: bool = False
    swapped_mb: float | None = None
    others_cpu_s: float | None = None
    waiting_memory_mb: float = 0  # Other cases held this much while they waited for their turns.
    start_temp_c: float | None = None  # It is read after the wait of --cool-to.
    cooling_s: float = 0
    cool_to_c: float | None = None
    idle_temp_c: float | None = None  # It is measured only for --cool-to idle+N.
    idle_is_steady: bool | None = None


class TelemetrySample(Record):
    """This is one line of a launch's telemetry file."""

    t_s: float
    source: TelemetrySource
    temps_c: dict[str, float] = Field(default_factory=dict)
    cpu_mhz: dict[str, float] = Field(default_factory=dict)  # A key lists the cores of a cluster.
    gpu_mhz: float | None = None
    gpu_load_pct: float | None = None
    memory_used_mb: float | None = None
    power_mw: float | None = None
    power_basis: PowerBasis | None = None
    rails_mw: dict[str, float] = Field(default_factory=dict)
    throttling: tuple[str, ...] = ()
    under_voltage: bool = False
    jtop_missing: bool = False  # jtop was in use, but it gave no reading for this sample.
    sampler_cpu_pct: float | None = None  # This is the share of one core since the last sample.
    jtop_cpu_pct: float | None = None  # This is the same for jtop's service.


class LaunchConditions(Record):
    """This summarises telemetry. Means cover the timed passes, and peaks the whole launch."""

    state: BoardState
    source: TelemetrySource | None = None
    power_mw: float | None = None
    power_basis: PowerBasis | None = None
    cpu_mhz: float | None = None
    gpu_mhz: float | None = None
    gpu_load_pct: float | None = None
    peak_temp_c: float | None = None
    peak_memory_used_mb: float | None = None
    throttling: tuple[str, ...] = ()
    under_voltage: bool = False
    start_temp_c: float | None = None  # This is known only with --cool-to.
    idle_temp_c: float | None = None
    jtop_missing_samples: int | None = None  # It is null if jtop was not in use.
    sampler_cpu_pct: float | None = None
    jtop_cpu_pct: float | None = None


class LayerClocks(Record):
    """These are the mean clocks during the warm passes of -benchmark_layers."""

    locked: bool | None = None
    cpu_mhz: float | None = None
    gpu_mhz: float | None = None


def read_samples(text: str) -> list[TelemetrySample]:
    """Parse a telemetry file, and skip any line that a power cut left incomplete."""
    samples = []
    for line in text.splitlines():
        with suppress(ValidationError):
            samples.append(TelemetrySample.model_validate_json(line))
    return samples
