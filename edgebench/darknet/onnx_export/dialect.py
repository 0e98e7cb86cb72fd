"""Describes where darknet trees compute different results from the same cfg and weights."""

import re
from dataclasses import dataclass
from typing import Self

from edgebench.darknet.forks import Darknet

_INTERLEAVED_REGION = re.compile(rb"flatten\(l\.output, l\.w *\* *l\.h, size")


@dataclass(frozen=True)
class Dialect:
    """The defaults describe the original darknet."""

    epsilon: float = 1e-6  # Batch normalisation adds this to the variance, or to its root.
    epsilon_inside_root: bool = False
    # A region layer puts the values of each box together, and does not activate x and y.
    interleaves_region: bool = False
    reorg_is_3d: bool = False  # [reorg] does what later trees call [reorg3d].

    @classmethod
    def of(cls, darknet: Darknet) -> Self:
        """Read the tree's code, because each of these has changed within a fork."""
        files = darknet.tree.code.files.values()
        epsilon, place, *_ = (darknet.batchnorm_epsilon or "1e-6 outside").split()
        return cls(
            epsilon=float(epsilon),
            epsilon_inside_root=place == "inside",
            interleaves_region=any(map(_INTERLEAVED_REGION.search, files)),
            reorg_is_3d=any(b'"[reorg_old]"' in code for code in files),
        )
