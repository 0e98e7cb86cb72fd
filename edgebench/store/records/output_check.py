"""These records hold the output check: what each case computed from one fixed image."""

from typing import Literal

from edgebench.store.records.base import FileName, Record, Sha256

Device = Literal["cpu", "cuda", "opencl"]
Arithmetic = Literal["fp32", "cudnn", "tf32", "fp16"]


class ImageRef(Record):
    name: str
    file: FileName  # This PNG is one of the run's inputs. The original's metadata is removed.
    class_names: tuple[str, ...] = ()
    path: str | None = None  # The image was read from here, and the names from `names_path`.
    names_path: str | None = None


class CheckSpec(Record):
    question: Sha256  # Cases with the same hash of network, weights and image must agree.
    plainness: int  # The case with the lowest number is the reference for the others.
    fork: str
    device: Device
    guard: str | None = None  # This names batch norm's epsilon, if every device uses the same one.
    cudnn: bool
    half: bool
    # If true, a GPU with tensor cores may compute in FP16 even without `half`.
    converts_to_half: bool = False
    half_on_any_gpu: bool = False  # The tree does not test the compute capability.
    trained: bool  # This is false for generated weights.
    detects: bool


class LayerDigest(Record):
    """This summarises one layer's output. onboard/probe/digest.h defines the sums."""

    values: int  # The count is 0 if the output could not be read.
    not_finite: int
    follows_input: bool
    least: float
    most: float
    squares: float
    sums: tuple[float, ...]


class Detection(Record):
    label: int
    score: float
    x: float  # The box's centre and size are fractions of the image's size.
    y: float
    w: float
    h: float


class OutputDigest(Record):
    question: Sha256
    fork: str
    device: Device
    guard: str | None = None
    arithmetic: Arithmetic
    trained: bool
    layers: tuple[LayerDigest, ...]
    detections: tuple[Detection, ...] | None = None


class DetectionMatches(Record):
    """This compares detections with the reference's. It ignores differences due to rounding."""

    matched: int
    missing: int
    extra: int


class OutputComparison(Record):
    reference: str  # This is the name of the reference case.
    layer: int  # This is the first layer beyond its tolerance, or else the one nearest to it.
    distance: float  # It is measured in that layer, relative to the reference's output.
    tolerance: float
    detections: DetectionMatches | None = None

    @property
    def layers_agree(self) -> bool:
        return self.distance <= self.tolerance

    @property
    def agrees(self) -> bool:
        boxes = self.detections
        return self.layers_agree and not (boxes and (boxes.missing or boxes.extra))
