"""Lists the darknet forks. To add one, write a module here and put its Fork in FORKS."""

import re
from dataclasses import dataclass
from functools import cached_property

from edgebench.darknet.forks.alexeyab import ALEXEYAB
from edgebench.darknet.forks.fork import Fork
from edgebench.darknet.forks.hank_ai import HANK_AI
from edgebench.darknet.forks.nnpack import ALEXEYAB_NNPACK, PJREDDIE_NNPACK
from edgebench.darknet.forks.pjreddie import PJREDDIE
from edgebench.darknet.forks.sowson import SOWSON
from edgebench.darknet.makefile import Makefile
from edgebench.darknet.tree import Tree
from edgebench.errors import InputError

__all__ = ["FORKS", "Darknet", "Fork", "identify"]

# The first match wins. Put each fork before its ancestors, which would recognise it too.
FORKS = (HANK_AI, SOWSON, ALEXEYAB_NNPACK, ALEXEYAB, PJREDDIE_NNPACK, PJREDDIE)

CONVOLUTION_CALL = re.compile(rb"(?<!define )\bcudnnConvolutionForward(?=\s*\()")
_REMOVED_IN_CUDNN8 = re.compile(
    rb"cudnnGetConvolutionForwardAlgorithm\s*\(|CUDNN_CONVOLUTION_FWD_(PREFER_FASTEST|SPECIFY_)"
)
_BATCHNORM_EPSILON = re.compile(
    rb"void fuse_conv_batchnorm\([^;]*\{.*?rolling_variance\[\w+\](\)?) *\+ *([\d.]+(?:e-\d+)?)",
    re.S,
)
_HALF_SHAPE_TEST = re.compile(rb"cudnn_half &&[^{]*l\.groups <= 1 && l\.size > 1")
# The limit is 0, and the fix added an alternative to this test.
_NO_WORKSPACE = re.compile(rb"fwd_results\[i\]\.memory <= workspace_size_specify\s*&&")
_CONVERSION = re.compile(rb"^[^/\n]*cudnnSetConvolutionMathType\([^;]*_ALLOW_CONVERSION", re.M)
_CUDA_CPP17 = re.compile(rb"^\s*set\s*\(\s*CMAKE_CUDA_STANDARD\s+(17|2\d)", re.M | re.I)
_CUDNN8_GUARD = re.compile(rb"CUDNN_(MAJOR\s*((>=|<)\s*8|(>|<=)\s*7)|VERSION\s*(>=|<)\s*8000)")


@dataclass(frozen=True, eq=False)
class Darknet:
    """Pairs a source tree with its fork, and reads facts from the tree's code."""

    tree: Tree
    fork: Fork

    @cached_property
    def makefile(self) -> Makefile:
        ours = self.fork.build_files.get("Makefile", b"").decode()
        return Makefile(ours or self.tree.text("Makefile"))

    @cached_property
    def has_benchmark_layers(self) -> bool:
        code = self.tree.code.files.values()
        return self.fork.prints_times and any(b"-benchmark_layers" in data for data in code)

    @cached_property
    def calls_cudnn(self) -> bool:
        return any(map(CONVOLUTION_CALL.search, self.tree.code.files.values()))

    @cached_property
    def batchnorm_epsilon(self) -> str | None:
        """Describe the epsilon used to fold batch norm into the weights. It varies in a fork."""
        for code in self.tree.code.files.values():
            if match := _BATCHNORM_EPSILON.search(code):
                return f"{match[2].decode()} {'outside' if match[1] else 'inside'} the root"
        return None

    @cached_property
    def half_needs_tensor_shapes(self) -> bool:
        """Return whether half precision is used only where `Network.suits_tensor_cores`."""
        return any(map(_HALF_SHAPE_TEST.search, self.tree.code.files.values()))

    @cached_property
    def allows_cudnn8_workspace(self) -> bool:
        """Return False for AlexeyAB's trees from 2020-07-11 to 2020-09-06."""
        return not any(map(_NO_WORKSPACE.search, self._code_with(b"workspace_size_specify")))

    @cached_property
    def converts_to_half(self) -> bool:
        """Return whether cuDNN may convert FP32 to FP16, as in AlexeyAB's trees of 2019."""
        return any(map(_CONVERSION.search, self._code_with(b"_ALLOW_CONVERSION")))

    @cached_property
    def half_on_any_gpu(self) -> bool:
        """Return whether CUDNN_HALF=1 runs FP16 without a test of the compute capability."""
        has_half = bool(self._code_with(b"CUDNN_DATA_HALF"))
        return has_half and not self._code_with(b"compute_capability")

    @cached_property
    def has_cuda_graph(self) -> bool:
        return bool(self._code_with(b"cuda_graph_ready"))

    @cached_property
    def needs_cuda_cpp17(self) -> bool:
        code = self._code_with(b"CMAKE_CUDA_STANDARD") if self.fork.build_files else []
        return any(map(_CUDA_CPP17.search, code))

    def _code_with(self, text: bytes) -> list[bytes]:
        return [data for data in self.tree.code.files.values() if text in data]

    @cached_property
    def breaks_with_cudnn8(self) -> bool:
        return any(
            _REMOVED_IN_CUDNN8.search(data) and not _CUDNN8_GUARD.search(data)
            for data in self.tree.code.files.values()
        )


def identify(tree: Tree, name: str) -> Darknet:
    if fork := next((fork for fork in FORKS if fork.recognises(tree)), None):
        return Darknet(tree, fork)
    missing = "darknet.c or darknet.h" if "Makefile" in tree.files else "Makefile at its top"
    raise InputError(
        f"{name} is not a darknet tree: it has no {missing}.",
        "Give the top folder of a darknet tree. The only CMake-only fork that works is hank-ai's, "
        "version 3 or later.",
    )
