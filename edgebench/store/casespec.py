"""A case as the board's runner takes it."""

from edgebench.store.base import Counts, FileName, Record


class CaseSpec(Record):
    id: FileName
    name: str
    build: FileName
    kit: FileName
    weights: FileName
    env: dict[str, str]
    counts: Counts | None  # None until a trial has fitted them
    warmup: int | None
    timeout_s: float
    native_layers: bool
    detector_test: tuple[str, ...]  # darknet's arguments; empty where it cannot time the model
    outputs_line: str
    wrong_network_signs: tuple[str, ...]
    device_error_signs: tuple[str, ...]
    setting: int | None = None  # an index into the job's settings
    cpus: tuple[int, ...] = ()
    files: dict[str, FileName] = {}  # further uploads, by their name in the working folder
    checks_output: bool = False
    duration_s: float | None = None  # of a soak

    @property
    def blobs(self) -> tuple[str, ...]:
        return self.kit, self.weights, *self.files.values()
