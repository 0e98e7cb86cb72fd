"""The run record: what was planned and the raw samples. Figures are derived in `analysis`.

These classes are the stored format. A change that old runs cannot satisfy needs a new
FORMAT_VERSION and a migration.
"""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from edgebench.errors import InputError
from edgebench.store.answers import Agreement, Answer, ImageRef
from edgebench.store.base import Caution, Counts, FileName, PassMs, Problem, Record, Sha256
from edgebench.store.builds import Build, DeviceCosts
from edgebench.store.conditions import (
    Controls,
    Environment,
    LaunchConditions,
    TelemetrySource,
)
from edgebench.store.imported import Imported, Row, Shape, TickPass
from edgebench.store.workloads import Footage, Frames, Trace, Workload

FORMAT_VERSION = 1
UNNAMED_BOARD = "imported"  # of an import that was given no --board

Timer = Literal["auto", "native", "probe"]
RunStatus = Literal["running", "complete", "partial", "failed"]


class Origin(Record):
    """Where content came from, and can be had again."""

    kind: Literal["path", "git", "board", "distro"]
    location: str = ""
    revision: str | None = None

    def __str__(self) -> str:
        place = {"board": f"board:{self.location}", "distro": "distro"}.get(
            self.kind, self.location
        )
        return f"{place}@{self.revision}" if self.revision else place


class SourceRef(Record):
    name: str
    origin: Origin
    sha256: Sha256
    fork: str


class PatchRef(Record):
    name: str
    file: FileName


class WeightsRef(Record):
    origin: Origin
    sha256: Sha256


class ModelRef(Record):
    name: str
    file: FileName
    data_files: dict[str, FileName] = {}
    weights: WeightsRef | None = None


class Recipe(Record):
    """All that it takes to repeat a sweep. Each `file` names one of the run's inputs."""

    sources: tuple[SourceRef, ...]
    base_patches: tuple[PatchRef, ...]
    patches: tuple[PatchRef, ...]
    models: tuple[ModelRef, ...]
    sizes: tuple[str, ...]
    base_flags: dict[str, str]
    flags: dict[str, tuple[str, ...]]
    env: dict[str, tuple[str, ...]]
    launches: int
    passes: int | None
    warmup: int | None
    timer: Timer
    timeout_s: float
    seed: int
    controls: Controls = Controls()
    precision: float | None = None  # as a fraction; rounds are added until each case has it
    budget_s: float | None = None
    image: ImageRef | None = None  # for the output check, which otherwise takes a generated one
    footage: Footage | None = None  # of a pipeline
    duration_s: float | None = None  # of a soak

    @property
    def workload(self) -> Workload:
        return "soak" if self.duration_s else "pipeline" if self.footage else "sweep"


class Layer(Row):
    """A layer that was worked out from its cfg."""

    type: str
    output: Shape


class LayerPass(Record):
    """One pass with a timer on every layer."""

    total_ms: PassMs
    layers_ms: tuple[float, ...]


class Launch(Record):
    passes_ms: tuple[PassMs, ...] = Field(min_length=1)  # the cold one, warm-up, the timed ones
    warmup: int
    layer_passes: tuple[LayerPass, ...] = ()  # warm ones
    cold_layer_pass: LayerPass | None = None  # of an import, as are the ticks
    tick_passes: tuple[TickPass, ...] = ()
    peak_memory_kb: int | None = None
    conditions: LaunchConditions | None = None
    device_costs: DeviceCosts | None = None
    frames: Frames | None = None

    @property
    def timed_ms(self) -> tuple[float, ...]:
        return self.passes_ms[1 + self.warmup :]


class Weights(Record):
    generated: bool
    sha256: Sha256


class Case(Record):
    id: str
    name: str
    # Source, fork, model, model_id and size are empty where an imported log does not give them.
    source: str
    patch: str | None = None
    fork: str
    model: str
    model_id: str
    size: str
    flags: dict[str, str]
    env: dict[str, str]
    settings: dict[str, str] = {}
    status: Literal["ok", "failed", "skipped"]
    error: Problem | None = None
    warnings: tuple[Caution, ...] = ()
    weights: Weights | None = None
    build: Build | None = None
    device: str | None = None
    latency_source: Literal["probe", "darknet"] | None = None
    layer_timer: Literal["probe", "native", "host-ticks"] | None = None
    counts: Counts | None = None
    confidence: float = 0.95  # of the t interval that is shown for its latency
    launches: tuple[Launch, ...] = ()
    layers: tuple[Layer, ...] = ()  # of a sweep; `table` serves imports too
    answer: Answer | None = None
    agreement: Agreement | None = None  # with the plainest case; that one has none
    trace: Trace | None = None  # of a soak
    imported: Imported | None = None

    @property
    def table(self) -> tuple[Row, ...]:
        """The layers in order. An import's may have gaps, so go by each one's `index`."""
        return self.imported.rows if self.imported else self.layers


class LogRef(Record):
    """An imported log."""

    id: FileName
    name: str  # without its folder
    sha256: Sha256


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    edgebench_version: str
    id: FileName
    label: str | None
    board: str
    kind: Literal["sweep", "import"] = "sweep"
    workload: Workload = "sweep"
    profile: str | None
    status: RunStatus
    started_at: AwareDatetime
    stopped_at: AwareDatetime | None = None
    environment: Environment
    telemetry_source: TelemetrySource | None = None
    warnings: tuple[Caution, ...] = ()
    case_counts: dict[str, int] = {}
    # Of an import.
    logs: tuple[LogRef, ...] = ()
    fact_origins: dict[str, Literal["log", "set", "inferred"]] = {}

    @property
    def last_change(self) -> datetime:
        return self.stopped_at or self.started_at

    def import_error(self) -> InputError:
        return InputError(
            f"{self.id} was imported from logs, so it has no plan to repeat or resume.",
            "To measure it on a board: edgebench sweep --board NAME --model CFG",
        )


class Run(Record):
    manifest: Manifest
    recipe_if_swept: Recipe | None = Field(alias="recipe")
    cases: tuple[Case, ...]

    @property
    def recipe(self) -> Recipe:
        if self.recipe_if_swept is None:
            raise self.manifest.import_error()
        return self.recipe_if_swept
