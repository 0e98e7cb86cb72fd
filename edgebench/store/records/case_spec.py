"""These records tell the board's runner how to run one case."""

from edgebench.store.records.base import FileName, PassCounts, Record
from edgebench.store.records.engines import EngineSpec
from edgebench.store.records.nvidia import Kind, NvidiaSpec
from edgebench.store.records.output_check import CheckSpec
from edgebench.store.records.workloads import Feed, WorkloadData


class FramesSpec(Record):
    feeds: tuple[Feed, ...]
    shape: tuple[int, int, int]  # The network's input has this width, height and channels.
    letterbox: bool
    boxes: bool


class CaseSpec(Record):
    id: FileName
    name: str
    build: FileName | None  # Only darknet has a build, and only another engine has `engine`.
    engine: EngineSpec | None = None
    kit: FileName  # This upload holds the cfg and the other files of the working folder.
    weights: FileName  # For ONNX Runtime, this is the converted model.
    env: dict[str, str]
    counts: PassCounts | None  # If None, a trial launch chooses the counts.
    warmup: int | None
    timeout_s: float
    native_layers: bool
    detector_test: tuple[str, ...]  # It is empty if `detector test` cannot time the model.
    outputs_line: str
    wrong_network_signs: tuple[str, ...]
    device_error_signs: tuple[str, ...]
    setting: int | None = None  # This is an index into the job's settings.
    cpus: tuple[int, ...] = ()
    files: dict[str, FileName] = {}  # This maps a name in the working folder to an upload.
    nvidia: dict[Kind, NvidiaSpec] = {}
    algorithms: str | None = None  # If set, cuDNN's algorithms are timed. `fastest` also uses them.
    check: CheckSpec | None = None
    frames: FramesSpec | None = None  # Only a pipeline has this.
    duration_s: float | None = None  # If set, the launch runs for this long.
    workload_data: WorkloadData = {}
    # Only a self-test sets these. onboard/probe/plant.h describes the faults that can be planted.
    plant: tuple[str, ...] = ()
    timed_by_darknet: bool = False

    @property
    def checks_output(self) -> bool:
        return self.check is not None

    @property
    def blobs(self) -> tuple[str, ...]:
        wheels = self.engine.blobs if self.engine else ()
        return (
            self.kit,
            self.weights,
            *wheels,
            *self.files.values(),
            *(each.blob for each in self.nvidia.values() if each.blob),
        )
