"""The darknet families. Each has a module here, and an entry in FORKS."""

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

__all__ = ["ALEXEYAB", "FORKS", "HANK_AI", "PJREDDIE", "SOWSON", "Darknet", "Fork", "identify"]

# Each before those that it descends from, which would recognise it too.
FORKS = (HANK_AI, SOWSON, ALEXEYAB_NNPACK, ALEXEYAB, PJREDDIE_NNPACK, PJREDDIE)

_REMOVED_IN_CUDNN8 = re.compile(
    rb"cudnnGetConvolutionForwardAlgorithm\s*\(|CUDNN_CONVOLUTION_FWD_(PREFER_FASTEST|SPECIFY_)"
)
_FUSED_GUARD = re.compile(
    rb"void fuse_conv_batchnorm\([^;]*\{.*?rolling_variance\[\w+\](\)?) *\+ *([\d.]+(?:e-\d+)?)",
    re.S,
)
_CHOOSY_HALF = re.compile(rb"cudnn_half &&[^{]*l\.groups <= 1 && l\.size > 1")
_CUDNN8_GUARD = re.compile(rb"CUDNN_(MAJOR\s*((>=|<)\s*8|(>|<=)\s*7)|VERSION\s*(>=|<)\s*8000)")


@dataclass(frozen=True, eq=False)
class Darknet:
    """A tree whose fork is known."""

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
    def fused_guard(self) -> str | None:
        """What keeps batch normalisation from dividing by 0, where that is folded into the weights
        for every device alike. It has changed within forks."""
        found = next(filter(None, map(_FUSED_GUARD.search, self.tree.code.files.values())), None)
        return found and f"{found[2].decode()} {'outside' if found[1] else 'inside'} the root"

    @cached_property
    def has_choosy_half(self) -> bool:
        """Whether it keeps half precision for the layers of `Network.suits_tensor_cores`."""
        return any(map(_CHOOSY_HALF.search, self.tree.code.files.values()))

    @cached_property
    def breaks_with_cudnn8(self) -> bool:
        return any(
            _REMOVED_IN_CUDNN8.search(data) and not _CUDNN8_GUARD.search(data)
            for data in self.tree.code.files.values()
        )


def identify(tree: Tree, name: str) -> Darknet:
    if fork := next((fork for fork in FORKS if fork.recognises(tree)), None):
        return Darknet(tree, fork)
    if "Makefile" in tree.files:
        raise InputError(f"{name} is not a darknet tree: it has no darknet.c or darknet.h.")
    raise InputError(
        f"{name} has no Makefile at its top.",
        "Give the top folder of a darknet tree. Of those that build with CMake alone, only "
        "hank-ai's work, from its version 3 on.",
    )
