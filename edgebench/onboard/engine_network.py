"""Defines what the driver needs from an engine's library: load a network, and run a pass.

The libraries and numpy are imported only in the driver's process, never in the runner's.
"""

import abc
import ctypes
import importlib
import os
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Set, Tuple

from .protocol import NO_USAGE_REPORTS_VARIABLE, Json

Array = Any  # a numpy array
# This has the time of a pass, and that of each darknet layer that ran on its own, in ms.
LayerPass = Tuple[float, Dict[int, float]]


class EngineError(Exception):
    """The arguments are the code, the cause and the remedy of the case's error."""


class Device(NamedTuple):
    name: str
    compute_capability: Optional[float]


def numpy() -> Any:
    return importlib.import_module("numpy")


def import_library(module: str) -> Any:
    """Import an engine's library with its usage reports turned off."""
    os.environ.setdefault(NO_USAGE_REPORTS_VARIABLE, "1")
    return importlib.import_module(module)


def wrong_target(engine: str, reason: str) -> EngineError:
    library = engine.partition(":")[0]
    return EngineError(
        "engine-target-unavailable",
        "{} cannot run here: {}.".format(engine, reason.rstrip(".")),
        "`edgebench logs` has the library's own messages. To use another build of the library, "
        "give --engine-python. To time the CPU, give --engine {}.".format(library),
    )


def cuda_device(engine: str) -> Device:
    """Ask NVIDIA's driver for the first GPU, which both libraries use."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise wrong_target(engine, "the board has no CUDA driver (libcuda.so.1)") from None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), device)
    )
    if status:
        raise wrong_target(engine, "the CUDA driver opens no GPU (error {})".format(status))
    gpu = Device(name.value.decode(errors="replace"), major.value + minor.value / 10)
    version = major.value, minor.value
    if engine.endswith("-fp16") and (version < (5, 3) or version == (6, 1)):
        raise wrong_target(engine, "the {} has no fast FP16".format(gpu.name))
    return gpu


def thread_ids() -> Set[int]:
    return {int(name) for name in os.listdir("/proc/self/task")}


def wanted_threads() -> Optional[int]:
    """Return OMP_NUM_THREADS, or the number of usable cores if that is not all of them.

    A library can count the board's cores, and would then crowd its threads onto those of --cpus.
    """
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    usable = len(os.sched_getaffinity(0))
    return usable if usable < (os.cpu_count() or 0) else None


class Network(abc.ABC):
    """A network is loaded when it is made. `description` is the controller's network.json."""

    module = ""  # This names the library's Python module.
    # If this is true, timing the layers loads the network again, which a soak must not do.
    reloads_for_layers = False

    def __init__(self, engine: str, description: Json, cfg: str, weights: str) -> None:
        self.library: Any = import_library(self.module)
        self.engine, self.target = engine, engine.partition(":")[2]
        self.description, self.cfg, self.weights = description, cfg, weights
        self.device: Optional[Device] = None
        self.threads: Optional[int] = None
        self.no_layers_because: Optional[str] = None
        self.load()

    @abc.abstractmethod
    def load(self) -> None:
        """Load the network for the target, or raise EngineError."""

    @abc.abstractmethod
    def run(self, image: Array) -> List[Array]:
        """Make one pass, and return the last layers' outputs in the host's memory."""

    @abc.abstractmethod
    def verify_target(self) -> Iterable[int]:
        """After the first pass on a GPU target, raise EngineError if it ran somewhere else.

        Return the indexes of any lighter layers that the library left to the CPU.
        """

    @abc.abstractmethod
    def layer_passes(self, image: Array, count: int) -> List[LayerPass]:
        """Make warm passes with the library's own timers."""

    @abc.abstractmethod
    def layer_outputs(self, image: Array) -> Dict[int, Array]:
        """Return the outputs of the layers that can be read, in darknet's order of values."""

    @abc.abstractmethod
    def candidates(self, outputs: List[Array], threshold: float) -> Array:
        """Return a row for each box whose objectness is above the threshold.

        A row has the centre and the size as fractions of the input, then each class's score.
        """
