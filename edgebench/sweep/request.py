"""A request is a run as the user asks for it. `--help` loads this module, so it stays light."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgebench.errors import InputError

if TYPE_CHECKING:
    from edgebench.store.folder import RunFolder
    from edgebench.store.records.conditions import TelemetryChoice
    from edgebench.store.records.run import Timer
    from edgebench.store.records.turns import Interleave
    from edgebench.sweep.plan.workload import WorkloadPlanner

DEFAULT_MODEL = "yolov3-tiny"
DEFAULT_LAUNCHES = 5
DEFAULT_LAUNCHES_WITH_TURNS = 6
DEFAULT_TIMEOUT_S = 600.0
DEFAULT_DECISION_BUDGET_S = 600.0
MAX_CASES = 2000

Exclusion = dict[str, tuple[str, ...]]  # A case is left out if it has a listed value for each key.
# Each is a library, and after a colon the target that it runs on. No target means the CPU.
ENGINE_NAMES = (
    "darknet",
    "opencv",
    "opencv:cuda",
    "opencv:cuda-fp16",
    "opencv:opencl",
    "onnxruntime",
    "onnxruntime:cuda",
    "onnxruntime:tensorrt",
    "onnxruntime:tensorrt-fp16",
)


def check_case_count(count: int) -> None:
    if count > MAX_CASES:
        amount = f"at least {count:,}" if count < 10**9 else "over a billion"
        raise InputError(
            f"These options make {amount} cases, and the limit is {MAX_CASES:,}.",
            "Give fewer values, or split the sweep.",
        )


@dataclass(frozen=True)
class SweepRequest:
    """A field that is empty gets its value from the run in `like`, or else its default."""

    engines: tuple[str, ...] = ()
    engine_python: str | None = None
    sources: tuple[str, ...] = ()
    base_patches: tuple[Path, ...] = ()
    patches: tuple[Path, ...] = ()
    models: tuple[str, ...] = ()
    own_cfg: bool | None = None
    sizes: tuple[str, ...] = ()
    flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    env: dict[str, tuple[str, ...]] = field(default_factory=dict)
    cudnn: tuple[str, ...] = ()
    cuda: tuple[str, ...] = ()
    secret_env: tuple[str, ...] = ()
    algorithms: tuple[str, ...] = ()
    power_modes: tuple[str, ...] = ()
    cpus: tuple[str, ...] = ()
    max_clocks: bool | None = None
    cool_to: tuple[int | None, int | None] | None = None  # It is fixed, or else above idle.
    cool_timeout_s: int | None = None
    telemetry: "TelemetryChoice | None" = None
    launches: int | None = None
    passes: int | None = None
    warmup: int | None = None
    timer: "Timer | None" = None
    timeout_s: float | None = None
    seed: int | None = None
    interleave: "Interleave | None" = None
    precision: float | None = None
    budget_s: float | None = None
    until_decided: bool | None = None
    margin: float | None = None
    layer: int | None = None
    image: Path | None = None
    names: Path | None = None
    workload: str | None = None
    # The options that only one workload has are stored here by their keywords.
    workload_options: dict[str, Any] = field(default_factory=dict)
    # Each setup is a whole request. If there are any, only they give cases.
    setups: "dict[str, SweepRequest]" = field(default_factory=dict)
    only_setups: tuple[str, ...] = ()
    exclude: tuple[Exclusion, ...] | None = None
    label: str | None = None
    like: "RunFolder | None" = None
    rebuild: bool = False
    dry_run: bool = False
    planner: "WorkloadPlanner | None" = None  # A self-test uses this in place of the workload's.
