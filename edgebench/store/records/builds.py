"""These records say how a build is made, and what it turned out to contain."""

from edgebench.store.records.base import FileName, Record, Sha256
from edgebench.store.records.nvidia import Kind, NvidiaSpec


class BuildSpec(Record):
    key: FileName
    name: str
    source: FileName  # The source and the overlay are uploads, named by their content.
    overlay: FileName
    make: tuple[str, ...]
    probe: bool = True
    darknet: bool = True  # If true, darknet itself is built even when the probe links.
    compilers: dict[str, str | None]  # This maps each compiler to its version.
    nvidia: dict[Kind, NvidiaSpec] = {}
    rebuild: bool = False  # If true, the board's cached build is not used.


class Kernel(Record):
    """These digests describe the CPU functions that run one type of layer."""

    code: str  # This covers their machine code, and no address.
    placement: str  # This covers where each of them starts in a cache line.


class Build(Record):
    key: str
    source_sha256: Sha256  # This is the hash of the compiled code, after patches.
    version: str | None = None  # Some forks compile the output of `git describe` in.
    compiler: str | None = None
    cached: bool | None = None
    rebuilt_because: str | None = None  # This says why the board's cached build was not used.
    # This is the hash of the headers and libraries outside the source that the build read.
    dependencies_sha256: Sha256 | None = None
    program_sha256: Sha256 | None = None  # This is the hash of the timed program.
    options: dict[str, str] | None = None  # The keys are c, c++, cuda and link.
    placed_as_darknet: bool | None = None  # See Placement in docs/method.md.
    allows_workspace: bool | None = None  # If false, the tree gives cuDNN 8 and later none.
    cuda_graph: bool | None = None  # If true, the timed passes replay a CUDA graph.
    kernels: dict[str, Kernel] | None = None  # The keys are the types of the case's layers.
    # The case's launches report the rest.
    back_end: str | None = None  # CUDA, OpenCL, NNPACK, OpenMP, OpenBLAS or plain CPU
    threads: int | None = None  # This counts NNPACK's or OpenMP's threads.
    half_active: bool | None = None
    cudnn_loaded: str | None = None
    cudnn_header: str | None = None
    # These two are read only with --cudnn or --cuda.
    cuda_loaded: str | None = None
    nvidia_loaded: tuple[str, ...] | None = None


class BuildFacts(Record):
    frames: bool = False  # If true, the program that uses darknet's image routines linked.
    options: dict[str, str] = {}
    placed: bool | None = None
    kernels: dict[str, Kernel] = {}
    rebuilt_because: str | None = None
    dependencies_sha256: Sha256 | None = None


class Copies(Record):
    """This times one pass's copies to the device and back. Each starts on an empty queue."""

    pass_ms: float
    upload_ms: float
    upload_bytes: int
    readback_ms: float
    readback_bytes: int


class DeviceCosts(Record):
    """This is the time that one launch spent on its GPU outside the kernels."""

    startup_compile_ms: float
    first_pass_compile_ms: float
    copies: tuple[Copies, ...] = ()  # Only warm passes are counted.
