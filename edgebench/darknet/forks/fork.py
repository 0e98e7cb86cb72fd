"""What edgebench has to know about a family of darknet trees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from edgebench.darknet.tree import Tree

COMMON_SWITCHES = ("GPU", "OPENMP", "OPENCV", "DEBUG")


@dataclass(frozen=True)
class Fork:
    name: str
    recognises: Callable[[Tree], bool]
    switches: tuple[str, ...]  # always passed to make, where the Makefile has them
    probe_defines: Callable[[Tree], list[str]]
    quiet_arguments: tuple[str, ...] = ()  # keep `detector test` from opening a window
    gpu_is_opencl: bool = False
    prints_times: bool = True  # a latency from `detector test`, and layers' if it has the option
    tests_classifiers: bool = True  # else `detector test` times them without running them
    letterboxes: bool = False  # else `detector test` stretches a frame, unless the cfg says not to
    has_yolo4_section: bool = False
    sums_many_shortcuts: bool = False  # else all but the first of `from` are dropped in silence
    batchnorm_has_bias: bool = False
    weights_trailer_bytes: int = 0
    always_on: tuple[str, ...] = ()  # switches that it cannot be built without
    wrapped_calls: tuple[str, ...] = ()  # the linker sends these through a GPU build's probe
    # For a fork that builds with CMake: our own Makefile, and what else that reads.
    build_files: Mapping[str, bytes] = field(default_factory=dict, hash=False)
