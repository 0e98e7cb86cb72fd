"""The darknet families: how each is recognised, switched, probed and run."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from edgebench.darknet.makefile import Makefile
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError


@dataclass(frozen=True)
class Fork:
    name: str
    recognises: Callable[[Tree], bool]
    switches: tuple[str, ...]  # always passed to make, where the Makefile has them
    probe_defines: Callable[[Tree], list[str]]
    quiet_arguments: tuple[str, ...]  # keep `detector test` from opening a window
    gpu_is_opencl: bool = False
    tests_classifiers: bool = True  # else `detector test` times them without running them
    has_yolo4_section: bool = False
    sums_many_shortcuts: bool = False  # else all but the first of `from` are dropped in silence
    batchnorm_has_bias: bool = False
    weights_trailer_bytes: int = 0


def _alexeyab_defines(tree: Tree) -> list[str]:
    headers = "".join(map(tree.text, ("include/darknet.h", "src/network.h", "src/parser.h")))
    parse = re.search(r"parse_network_cfg_custom\((.*?)\)", headers)
    main, detector = tree.text("src/darknet.c"), tree.text("src/detector.c")
    steps = {
        "EB_INIT_CPU": "init_cpu(" in main,
        "EB_BLOCKING_SYNC": "cudaDeviceScheduleBlockingSync" in main,
        "EB_FUSE_BATCHNORM": "fuse_conv_batchnorm(" in detector,
        "EB_BINARY_WEIGHTS": "calculate_binary_weights(" in detector,
    }
    arguments = parse[1].count(",") + 1 if parse else 3
    used = [define for define, present in steps.items() if present]
    return ["EB_NETWORK_BY_VALUE", f"EB_PARSE_ARGUMENTS={arguments}", *used]


def _sowson_defines(tree: Tree) -> list[str]:
    return ["EB_OPENCL", *(["EB_YOLO4"] * ("network_predict_y4" in tree.text("include/darknet.h")))]


_COMMON = ("GPU", "OPENMP", "OPENCV", "DEBUG")
SOWSON = Fork(
    name="sowson",
    recognises=lambda tree: "src/opencl.c" in tree.files or "GPU_FAST" in tree.text("Makefile"),
    switches=(
        *_COMMON,
        *("GPU_FAST", "GPU_SAFE", "GPU_MULTI", "NVIDIA", "AMD", "ARM", "RPI"),
        *("BENCHMARK", "LOSS_ONLY"),
    ),
    probe_defines=_sowson_defines,
    quiet_arguments=("-out", "predictions"),
    gpu_is_opencl=True,
    tests_classifiers=False,
    has_yolo4_section=True,
    weights_trailer_bytes=8,
)
ALEXEYAB = Fork(
    name="AlexeyAB",
    recognises=lambda tree: (
        "parse_network_cfg_custom" in tree.text("src/parser.h")
        or "CUDNN_HALF" in tree.text("Makefile")
    ),
    switches=(
        *_COMMON,
        *("CUDNN", "CUDNN_HALF", "AVX", "NNPACK", "LIBSO", "USE_CPP"),
        *("ZED_CAMERA", "ZED_CAMERA_v2_8"),
    ),
    probe_defines=_alexeyab_defines,
    quiet_arguments=("-dont_show",),
    sums_many_shortcuts=True,
    batchnorm_has_bias=True,
)
PJREDDIE = Fork(
    name="pjreddie",
    recognises=lambda tree: any(path.endswith(("darknet.c", "darknet.h")) for path in tree.files),
    switches=(*_COMMON, "CUDNN", "NNPACK"),
    probe_defines=lambda _: [],
    quiet_arguments=("-out", "predictions"),
)
FORKS = (SOWSON, ALEXEYAB, PJREDDIE)  # the others descend from the last

_REMOVED_IN_CUDNN8 = re.compile(
    rb"cudnnGetConvolutionForwardAlgorithm\s*\(|CUDNN_CONVOLUTION_FWD_(PREFER_FASTEST|SPECIFY_)"
)
_CUDNN8_GUARD = re.compile(rb"CUDNN_(MAJOR\s*((>=|<)\s*8|(>|<=)\s*7)|VERSION\s*(>=|<)\s*8000)")


@dataclass(frozen=True, eq=False)
class Darknet:
    """A tree whose fork is known."""

    tree: Tree
    fork: Fork

    @cached_property
    def makefile(self) -> Makefile:
        return Makefile(self.tree.text("Makefile"))

    @cached_property
    def has_benchmark_layers(self) -> bool:
        return any(b"-benchmark_layers" in data for data in self.tree.code.files.values())

    @cached_property
    def breaks_with_cudnn8(self) -> bool:
        return any(
            _REMOVED_IN_CUDNN8.search(data) and not _CUDNN8_GUARD.search(data)
            for data in self.tree.code.files.values()
        )


def identify(tree: Tree, name: str) -> Darknet:
    if "Makefile" not in tree.files:
        raise InputError(
            f"{name} has no Makefile at its top.",
            "Give the top folder of a pjreddie, AlexeyAB or sowson tree. "
            "Trees that build with CMake alone are not supported.",
        )
    fork = next((fork for fork in FORKS if fork.recognises(tree)), None)
    if fork is None:
        raise InputError(f"{name} is not a darknet tree: it has no darknet.c or darknet.h.")
    return Darknet(tree, fork)
