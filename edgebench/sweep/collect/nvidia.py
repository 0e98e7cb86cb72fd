"""This module records which cuDNN and CUDA a case loaded, and warns about how darknet used them."""

from collections.abc import Iterable, Iterator

from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.builds import Build
from edgebench.store.records.nvidia import KINDS, TITLES
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode


def wrong_library(case: Case, outcome: Outcome) -> CaseError | None:
    """Return an error if a step's process loaded other libraries than the case asked for."""
    if not (outcome.nvidia and outcome.nvidia.error):
        return None
    asked = " and ".join(f"{TITLES[k]} {case.nvidia[k]}" for k in KINDS if k in case.nvidia)
    return CaseError(
        code="wrong-library",
        cause=f"This case asked for {asked}, but {outcome.nvidia.error}.",
        remedy="Give all the files of that version: a missing one is taken from the system. Also "
        "check LD_PRELOAD and LD_LIBRARY_PATH. An OpenCV that was built with CUDA loads the "
        "system's libraries, so use OPENCV=0.",
    )


def with_loaded(build: Build, outcomes: Iterable[Outcome]) -> Build:
    """Add the libraries that the case's processes loaded."""
    if not (reports := [outcome.nvidia for outcome in outcomes if outcome.nvidia]):
        return build
    files = tuple(sorted({name for each in reports for name in each.files}))
    cuda = next((each.cuda for each in reports if each.cuda), None)
    return build.model_copy(update={"nvidia_loaded": files, "cuda_loaded": cuda})


def warnings(case: Case) -> Iterator[RunWarning]:
    if not (build := case.build):
        return
    # The header decides which of darknet's code is compiled.
    if build.allows_workspace is False and int((build.cudnn_header or "0").split(".")[0]) >= 8:
        yield WarningCode.CUDNN_NO_WORKSPACE.warning(
            "This darknet has a bug: it allows cuDNN 8 and later no workspace, which rules "
            "out the fast algorithms. A newer cuDNN does not help. Update the tree to "
            "AlexeyAB's commit eb0272f2 (2020-09-06) or later, or give that commit as a --patch."
        )
    if build.cuda_graph:
        yield WarningCode.CUDA_GRAPH.warning(
            "The cfg has use_cuda_graph=1. The latency is that of the graph, and the cold pass "
            "only captures it. The layers are timed, and the output is checked, without the graph."
        )
