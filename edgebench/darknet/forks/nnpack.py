"""darknet-nnpack: AlexeyAB's tree or the original, with NNPACK's convolutions."""

import re
from dataclasses import replace

from edgebench.darknet.forks.alexeyab import ALEXEYAB
from edgebench.darknet.forks.fork import Fork
from edgebench.darknet.forks.pjreddie import PJREDDIE
from edgebench.darknet.tree import Tree


def _threads(tree: Tree) -> int:
    """As many as its `detector test` starts. Where no number is written, 0: one for each core."""
    detector = tree.text("src/detector.c") + tree.text("examples/detector.c")
    return max(map(int, re.findall(r"pthreadpool_create\(\s*(\d+)\s*\)", detector)), default=0)


def _on(base: Fork) -> Fork:
    return replace(
        base,
        name=f"{base.name}-nnpack",
        recognises=lambda tree: base.recognises(tree) and "NNPACK" in tree.text("Makefile"),
        switches=(*base.switches, "NNPACK", "NNPACK_FAST", "ARM_NEON", "QPU_GEMM"),
        probe_defines=lambda tree: [
            *base.probe_defines(tree),
            f"EB_NNPACK_THREADS={_threads(tree)}",
        ],
    )


ALEXEYAB_NNPACK = _on(ALEXEYAB)
PJREDDIE_NNPACK = _on(PJREDDIE)
