"""A run holds what was planned, and the raw samples. `analysis` derives the figures from them.

A change that older runs cannot satisfy needs a new FORMAT_VERSION and a migration.
"""

import statistics
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from edgebench.errors import InputError
from edgebench.store.records.algorithms import AlgorithmTimes, Convolution
from edgebench.store.records.annotations import RunNote
from edgebench.store.records.base import (
    CaseError,
    FileName,
    PassCounts,
    PassMs,
    Record,
    RunWarning,
    Sha256,
)
from edgebench.store.records.builds import Build, DeviceCosts
from edgebench.store.records.conditions import (
    Environment,
    LaunchConditions,
    LayerClocks,
    RequestedSettings,
    TelemetrySource,
)
from edgebench.store.records.engines import EngineFacts
from edgebench.store.records.imported import Imported, TickPass
from edgebench.store.records.layers import Layer, LayerInfo, LayerPass
from edgebench.store.records.libraries import Library
from edgebench.store.records.nvidia import KINDS, SYSTEM, NvidiaRef
from edgebench.store.records.output_check import ImageRef, OutputComparison, OutputDigest
from edgebench.store.records.turns import Interleave, Turns
from edgebench.store.records.variables import env_key, flag_key
from edgebench.store.records.workloads import (
    PipelineInput,
    PipelineTimes,
    SoakTrace,
    Workload,
    WorkloadData,
)

FORMAT_VERSION = 1
ID_LENGTH = 8  # People see this many digits of a hash.
UNNAMED_BOARD = "imported"  # An import with no --board gets this board name.
DARKNET_ENGINE = "darknet"
NOT_RUN_CODE = "not-run"  # A skipped case with this error still waits for its turn.

Timer = Literal["auto", "native", "probe"]
RunStatus = Literal["running", "complete", "partial", "failed"]


class Origin(Record):
    """This says where a source or a weights file came from, so that it can be fetched again."""

    kind: Literal["path", "git", "board", "distro"]
    location: str = ""
    revision: str | None = None

    def __str__(self) -> str:
        places = {"board": f"board:{self.location}", "distro": "distro"}
        place = places.get(self.kind, self.location)
        return f"{place}@{self.revision}" if self.revision else place


class SourceRef(Record):
    name: str
    origin: Origin
    sha256: Sha256
    fork: str
    commit: str | None = None
    dirty: bool | None = None  # If true, the folder had changes that were not committed.

    @property
    def id(self) -> str:
        return self.sha256[:ID_LENGTH]

    @property
    def commit_text(self) -> str | None:
        """Describe the commit of a folder. A git source has its commit in its origin."""
        if not self.commit or self.origin.kind == "git":
            return None
        state = {True: " with uncommitted changes", False: "", None: " (changes unknown)"}
        return f"commit {self.commit[:12]}{state[self.dirty]}"


class PatchRef(Record):
    name: str
    file: FileName
    path: str | None = None  # The patch was read from here.


class WeightsRef(Record):
    origin: Origin
    sha256: Sha256


class ModelRef(Record):
    name: str
    file: FileName
    data_files: dict[str, FileName] = {}
    weights: WeightsRef | None = None
    # An early run has none of the next three fields.
    origin: Origin | None = None  # This is set if the cfg was given as a file.
    name_in_source: str | None = None  # This is set if it was given by name.
    source: str | None = None  # The cfg is the copy in this source of the run.


class Recipe(Record):
    """A recipe holds all that is needed to repeat a run. Each `file` is one of its inputs."""

    sources: tuple[SourceRef, ...]
    base_patches: tuple[PatchRef, ...]
    patches: tuple[PatchRef, ...]
    models: tuple[ModelRef, ...]
    sizes: tuple[str, ...]
    base_flags: dict[str, str]
    flags: dict[str, tuple[str, ...]]
    env: dict[str, tuple[str, ...]]
    unstored_env: tuple[str, ...] = ()  # These are the names given to --secret-env.
    launches: int
    passes: int | None
    warmup: int | None
    timer: Timer
    timeout_s: float
    seed: int
    cudnn: tuple[NvidiaRef, ...] = ()
    cuda: tuple[NvidiaRef, ...] = ()
    algorithms: tuple[str, ...] = ()  # If empty, darknet chooses, and no case has the variable.
    own_cfg: bool = False  # If true, a model that was given by name has an entry for each source.
    controls: RequestedSettings = RequestedSettings()
    interleave: Interleave = "launches"
    precision: float | None = None  # Rounds are added until each case reaches this fraction.
    budget_s: float | None = None
    until_decided: bool = False  # If true, rounds are added until each case has a verdict.
    margin: float | None = None  # Only --until-decided has this fraction, and `layer`.
    layer: int | None = None
    sought: Literal["slower", "faster"] | None = None  # A step of a bisection asks only for this.
    image: ImageRef | None = None  # If None, the output check uses a generated image.
    engines: tuple[str, ...] = (DARKNET_ENGINE,)
    engine_python: str | None = None  # If None, the other engines run in the board's python3.
    footage: PipelineInput | None = None  # Only a pipeline has this.
    duration_s: float | None = None  # Only a soak has this.
    workload_data: WorkloadData = {}
    # Each setup has a whole recipe. The fields above then list what any of the setups uses.
    setups: dict[str, "Recipe"] = {}
    exclude: tuple[dict[str, tuple[str, ...]], ...] = ()  # The keys are those of a selector.

    def of_setup(self, name: str | None) -> "Recipe":
        """Return the recipe that gave the cases of a setup, or this one if there is none."""
        return self.setups.get(name or "", self)

    def source_of(self, case: "Case") -> SourceRef | None:
        name = case.source.removesuffix(f"+{case.patch}") if case.patch else case.source
        return next((source for source in self.sources if source.name == name), None)


class Launch(Record):
    passes_ms: tuple[PassMs, ...] = Field(min_length=1)  # The order is cold, warm-up, timed.
    warmup: int
    layer_passes: tuple[LayerPass, ...] = ()  # These passes are all warm.
    cold_layer_pass: LayerPass | None = None  # Only an import has this, and `tick_passes`.
    tick_passes: tuple[TickPass, ...] = ()
    peak_memory_kb: int | None = None
    conditions: LaunchConditions | None = None
    layer_clocks: LayerClocks | None = None  # Only -benchmark_layers has its own process.
    device_costs: DeviceCosts | None = None
    convolutions: tuple[Convolution, ...] = ()  # These are its calls to cuDNN in one pass.
    frames: PipelineTimes | None = None
    turns: Turns | None = None  # They come after all the passes above.

    @property
    def timed_ms(self) -> tuple[float, ...]:
        return self.passes_ms[1 + self.warmup :]

    @property
    def median_ms(self) -> float | None:
        """Return the median of the timed passes, or None if the launch has none."""
        return statistics.median(self.timed_ms) if self.timed_ms else None


class Weights(Record):
    generated: bool
    sha256: Sha256


class Case(Record):
    id: str
    name: str
    engine: str = DARKNET_ENGINE  # Any other engine has no source, fork, flags or build.
    # Source, fork, model, model_id and size are empty where an imported log does not give them.
    source: str
    patch: str | None = None
    fork: str
    model: str
    model_id: str
    size: str
    # With --own-cfg, the source's cfg decides these. They may then differ within a compared pair.
    from_own_cfg: tuple[Literal["model", "size"], ...] = ()
    flags: dict[str, str]
    env: dict[str, str]
    settings: dict[str, str] = {}
    setup: str | None = None
    # These are from --cudnn and --cuda, if the case uses them. `build` has what it loaded.
    cudnn: str | None = None
    cuda: str | None = None
    status: Literal["ok", "failed", "skipped"]
    error: CaseError | None = None
    warnings: tuple[RunWarning, ...] = ()
    weights: Weights | None = None
    build: Build | None = None
    library: Library | None = None  # Another engine has these two in place of a build.
    engine_facts: EngineFacts | None = None
    device: str | None = None
    latency_source: Literal["probe", "darknet"] | None = None
    layer_timer: Literal["probe", "native", "host-ticks", "engine"] | None = None
    counts: PassCounts | None = None
    confidence: float = 0.95  # The latency's t interval has this confidence level.
    until_decided: bool = False  # If true, its verdicts decided how many launches it got.
    launches: tuple[Launch, ...] = ()
    layers: tuple[Layer, ...] = ()  # It is empty for an import; use `table` for any case.
    algorithm_times: tuple[AlgorithmTimes, ...] = ()  # There is one for each convolution.
    answer: OutputDigest | None = None
    agreement: OutputComparison | None = None  # The reference case itself has none.
    trace: SoakTrace | None = None  # Only a soak has this.
    workload_data: WorkloadData = {}
    imported: Imported | None = None

    @property
    def is_darknet(self) -> bool:
        return self.engine == DARKNET_ENGINE

    @property
    def fused_into(self) -> dict[int, int]:
        """Map each layer that has no time of its own to the layer whose time includes it."""
        return self.engine_facts.fused_into if self.engine_facts else {}

    @property
    def table(self) -> tuple[LayerInfo, ...]:
        """Return the layers in order. An import can have gaps, so use each layer's `index`."""
        return self.imported.rows if self.imported else self.layers

    @property
    def variables(self) -> dict[str, str]:
        """Return the case's Makefile flags, environment variables and board settings together."""
        return self.variables_beside(())

    def variables_beside(self, other_flags: Collection[str]) -> dict[str, str]:
        """Return the case variables, with keys that also stay apart from other cases' flags."""
        flags = {flag_key(name): value for name, value in self.flags.items()}
        engine = {} if self.is_darknet else {"engine": self.engine}
        return engine | flags | self.run_time_variables(other_flags)

    def run_time_variables(self, other_flags: Collection[str]) -> dict[str, str]:
        """Return the case variables that are not flags, with the keys of `variables_beside`."""
        flags = {*self.flags, *other_flags}
        env = {env_key(name, flags): value for name, value in self.env.items()}
        return self.nvidia | env | self.settings

    def uses(self, kind: str) -> bool:
        """Return whether darknet is built with `cuda`, or with `cudnn`."""
        has_cuda = self.flags.get("GPU") == "1" and "OPENCL" not in self.flags
        return has_cuda and (kind == "cuda" or self.flags.get("CUDNN") == "1")

    @property
    def nvidia(self) -> dict[str, str]:
        """Return the case's values of --cuda and --cudnn."""
        return {kind: name for kind in KINDS if (name := getattr(self, kind))}

    @property
    def other_versions(self) -> dict[str, str]:
        """Return the versions of CUDA and cuDNN that take the place of the board's in this case."""
        return {kind: name.split("-")[0] for kind, name in self.nvidia.items() if name != SYSTEM}

    @property
    def shown_status(self) -> str:
        """Return the status for people, which tells a waiting case from a skipped one."""
        return "waiting" if self.error and self.error.code == NOT_RUN_CODE else self.status

    @property
    def launch_medians_ms(self) -> list[float]:
        """Return the median of each launch that has timed passes. These are the case's samples."""
        return [ms for launch in self.launches if (ms := launch.median_ms) is not None]


def flag_names(cases: Iterable[Case]) -> set[str]:
    return {name for case in cases for name in case.flags}


class LogRef(Record):
    id: FileName
    name: str  # This is the file's name, without its folder.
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
    warnings: tuple[RunWarning, ...] = ()
    # Some cases use these versions of `cuda` or `cudnn` in place of the environment's.
    other_versions: dict[str, tuple[str, ...]] = {}
    case_counts: dict[str, int] = {}
    launch_count: int = 0  # If cases.json has fewer launches, it is an older copy.
    notes: tuple[RunNote, ...] = ()  # They are read from annotations.json.
    # Only an import has these fields.
    logs: tuple[LogRef, ...] = ()
    fact_origins: dict[str, Literal["log", "set", "inferred"]] = {}

    @property
    def last_change(self) -> datetime:
        return self.stopped_at or self.started_at

    def import_error(self) -> InputError:
        return InputError(
            f"{self.id} was imported from logs, so it cannot be repeated or resumed.",
            "To measure the model on a board, run: edgebench sweep --board NAME --model CFG",
        )


class Run(Record):
    manifest: Manifest
    recipe_if_swept: Recipe | None = Field(alias="recipe")
    cases: tuple[Case, ...]
    # A selector has left these out. One of them may have measured a remedy for a selected case.
    unselected: tuple[Case, ...] = Field(default=(), exclude=True)

    @property
    def recipe(self) -> Recipe:
        if self.recipe_if_swept is None:
            raise self.manifest.import_error()
        return self.recipe_if_swept
