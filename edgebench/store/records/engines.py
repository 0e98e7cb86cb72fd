"""These records say how an engine other than darknet is run, and what its launches reported."""

from edgebench.store.records.base import FileName, Record
from edgebench.store.records.libraries import Library


class EngineSpec(Record):
    name: str
    library: Library
    image_library: Library | None = None  # This OpenCV prepares the frames of a pipeline.
    cache_key: FileName | None = None  # The board keeps TensorRT's built engine under this key.
    rebuild: bool = False  # If true, an engine that an earlier run built is not used.

    @property
    def blobs(self) -> list[str]:
        libraries = filter(None, (self.library, self.image_library))
        return [blob for library in libraries for blob in library.wheels.values()]


class EngineFacts(Record):
    back_end: str  # The work was verified to run on this: CPU, CUDA, OpenCL or TensorRT.
    threads: int | None = None  # Only the CPU has this.
    half_active: bool | None = None
    build_s: float | None = None  # TensorRT took this long to build its engine, before any pass.
    build_cached: bool | None = None  # If true, an earlier run made that build.
    # This maps each layer that the engine fused to the layer whose time includes it.
    fused_into: dict[int, int] = {}
