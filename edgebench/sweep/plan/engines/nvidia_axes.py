"""--cudnn and --cuda multiply the builds that use them. Some of the combinations cannot work."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from edgebench.darknet.flags import Configuration
from edgebench.darknet.forks import Darknet
from edgebench.errors import InputError
from edgebench.store.records.base import CaseError
from edgebench.store.records.conditions import Environment
from edgebench.store.records.nvidia import KINDS, TITLES, Kind
from edgebench.store.records.run import Case, Recipe
from edgebench.sweep.inputs.nvidia import Choice
from edgebench.sweep.plan.target_board import TargetBoard
from edgebench.sweep.request import SweepRequest

Chosen = dict[Kind, Choice]
Version = tuple[int, ...]
# A GPU with this compute capability, or a higher one, needs at least this CUDA.
_FIRST_CUDA = {(7, 2): (9, 2), (7, 5): (10, 0), (8, 0): (11, 0), (8, 7): (11, 4), (10, 0): (12, 8)}
# This CUDA, or a later one, needs at least this compute capability.
_FIRST_GPU = {(11, 0): (3, 5), (12, 0): (5, 0), (13, 0): (7, 5)}
# NVIDIA has built each major version of cuDNN only for these major versions of CUDA.
_CUDAS_OF_CUDNN = {7: (8, 9, 10), 8: (10, 11, 12)}
_CPP17_CUDA = (11, 0)
NO_CPP17_REMEDY = (
    "JetPack 4 cannot get a newer CUDA, and a newer CMake does not help. For the GPU, use "
    "AlexeyAB's fork. For the CPU, add --flag GPU=0."
)


def combinations(
    axes: Mapping[Kind, Sequence[Choice]], configuration: Configuration
) -> list[Chosen]:
    """Return the choices for one set of flags. A build that uses neither is made only once."""
    uses = {"cuda": configuration.uses_cuda, "cudnn": configuration.flags.get("CUDNN") == "1"}
    kinds = [kind for kind in KINDS if axes.get(kind) and uses[kind] and configuration.uses_cuda]
    products = itertools.product(*(axes[kind] for kind in kinds))
    return [dict(zip(kinds, each, strict=True)) for each in products]


def check_used(
    request: SweepRequest, recipe: Recipe, cases: Sequence[Case], target: TargetBoard
) -> None:
    """Refuse an axis that no case uses. If it comes from a setup or an earlier run, only warn."""
    asked = [(kind, ref.name, ref.spec) for kind in KINDS for ref in getattr(recipe, kind)]
    fastest = [("algorithms", "fastest", "fastest")] if "fastest" in recipe.algorithms else []
    variables = [case.nvidia | case.settings for case in cases]
    for key, name, typed in (*asked, *fastest):
        if any(each.get(key) == name for each in variables):
            continue
        kind: Kind = "cuda" if key == "cuda" else "cudnn"
        cause = f"--{key} {typed} has no effect, because none of its cases uses {TITLES[kind]}."
        if getattr(request, key) and not request.setups and not any(c.uses(kind) for c in cases):
            flags = "--flag GPU=1 --flag CUDNN=1" if kind == "cudnn" else "--flag GPU=1"
            raise InputError(cause, f"Add {flags}, or leave out --{key}.")
        target.dialog.warn(cause)


def other_versions(cases: Sequence[Case]) -> dict[str, tuple[str, ...]]:
    pairs = dict.fromkeys(pair for case in cases for pair in case.other_versions.items())
    return {kind: tuple(version for each, version in pairs if each == kind) for kind, _ in pairs}


def impossible(
    darknet: Darknet, configuration: Configuration, chosen: Chosen, target: TargetBoard
) -> CaseError | None:
    """Return why this tree, GPU, CUDA and cuDNN cannot work together, if that is known."""
    if not configuration.uses_cuda:
        return None
    board = target.facts.environment if target.facts else Environment()
    cuda = _numbers(chosen["cuda"].spec.version if "cuda" in chosen else board.cuda)[:2]
    if cuda and cuda < _CPP17_CUDA and darknet.needs_cuda_cpp17:
        cause = (
            f"This tree needs C++17 in nvcc, which came with CUDA 11. This is CUDA {_text(cuda)}."
        )
        remedy = NO_CPP17_REMEDY if board.l4t else "Choose CUDA 11 or later with --cuda."
        return CaseError(code="cuda-too-old", cause=cause, remedy=remedy)
    gpu = _numbers(board.compute_capability)
    errors = itertools.chain(
        _cuda_errors(chosen, cuda, gpu, board, configuration),
        _cudnn_errors(chosen, cuda, gpu, board, darknet)
        if configuration.flags.get("CUDNN") == "1"
        else (),
    )
    for cause, remedy in errors:
        return CaseError(code="impossible-libraries", cause=cause, remedy=remedy)
    return None


def _cuda_errors(
    chosen: Chosen, cuda: Version, gpu: Version, board: Environment, configuration: Configuration
) -> Iterator[tuple[str, str]]:
    if not (contents := chosen["cuda"].contents if "cuda" in chosen else None):
        return
    if "NVCC" in configuration.variables:
        yield "Both --cuda and the flag NVCC choose the compiler.", "Keep only one."
    no_support = f"CUDA {_text(cuda)} does not support this GPU (compute capability {_text(gpu)})."
    for first_gpu, first_cuda in reversed(_FIRST_CUDA.items()):
        if gpu >= first_gpu and cuda < first_cuda:
            yield no_support, f"Choose CUDA {_text(first_cuda)} or later."
    for first_cuda, first_gpu in _FIRST_GPU.items():
        if gpu and cuda >= first_cuda and gpu < first_gpu:
            yield no_support, f"Choose a CUDA before {first_cuda[0]}."
    # A Jetson's driver is a part of its JetPack, and as new as the CUDA that came with it.
    driver = _numbers(board.cuda)[:2] if board.l4t else ()
    too_new = f"CUDA {_text(cuda)} is too new for the driver of L4T {board.l4t}."
    if driver and cuda > driver and driver < (11, 0):
        yield too_new, f"JetPack 4 cannot get a newer driver. Choose {_text(driver)} or older."
    if driver and cuda[0] > driver[0] and not contents.has("compat/libcuda.so"):
        yield too_new, "Add the toolkit's cuda-compat package, which has a newer driver library."


def _cudnn_errors(
    chosen: Chosen, cuda: Version, gpu: Version, board: Environment, darknet: Darknet
) -> Iterator[tuple[str, str]]:
    if not (contents := chosen["cudnn"].contents if "cudnn" in chosen else None):
        # A JetPack's cuDNN is built for the CUDA that came with it.
        own = _numbers(board.cuda)[:1] if board.l4t and board.cudnn else ()
        if own and own != cuda[:1]:
            yield (
                f"The board's cuDNN is built for CUDA {own[0]}, and the case has CUDA "
                f"{_text(cuda)}.",
                f"Add the cuDNN for CUDA {cuda[0]} with --cudnn, or use --flag CUDNN=0.",
            )
        return
    name, major = f"cuDNN {contents.version}", _numbers(contents.version)[0]
    built_for = contents.cuda_majors or _CUDAS_OF_CUDNN.get(major)
    if cuda and built_for and cuda[0] not in built_for:
        wanted = " or ".join(map(str, built_for))
        yield (
            f"This {name} is built for CUDA {wanted}, and the case has CUDA {_text(cuda)}.",
            f"Get the cuDNN for CUDA {cuda[0]}, or choose CUDA {wanted} with --cuda.",
        )
    if major < 8 and gpu >= (8, 0):
        cause = f"{name} does not support this GPU (compute capability {_text(gpu)})."
        yield cause, "Choose cuDNN 8 or later."
    if major >= 8 and darknet.breaks_with_cudnn8 and not contents.has_old_query:
        yield (
            f"This tree uses an API that {name} no longer has.",
            "Choose cuDNN 7, or a newer tree (AlexeyAB's supports cuDNN 8 from 2020-07-10).",
        )


def _numbers(version: str | None) -> Version:
    return tuple(map(int, re.findall(r"\d+", version or "")))


def _text(version: Version) -> str:
    return ".".join(map(str, version))


def make_lines(chosen: Collection[Kind], uses_cmake: bool) -> list[str]:
    """Return lines for our Makefile that put the chosen folders before those that the tree names.

    The board links each folder into the tree, as edgebench/cudnn and edgebench/cuda.
    """
    kinds = [kind for kind in reversed(KINDS) if kind in chosen]
    if uses_cmake:  # CMake saves paths, so they must still be valid when the tree is gone.
        cudnn, cuda = "$(realpath edgebench/cudnn)", "$(realpath edgebench/cuda)"
        options = {
            "cudnn": f"'-Dcudnn={cudnn}/lib64/libcudnn.so' '-Dcudnn_include={cudnn}/include'",
            "cuda": f"'-DCMAKE_CUDA_COMPILER={cuda}/bin/nvcc' '-DCUDAToolkit_ROOT={cuda}'",
        }
        return [f"EDGEBENCH_OPTIONS += {options[kind]}" for kind in kinds]
    if not kinds:
        return []
    includes = " ".join(f"-Iedgebench/{kind}/include" for kind in kinds)
    libraries = " ".join(f"-Ledgebench/{kind}/lib64" for kind in kinds)
    lines = [
        f"override COMMON := {includes} {libraries} $(COMMON)",
        f"override LDFLAGS := {libraries} $(LDFLAGS)",
    ]
    if "cuda" in kinds:
        lines.append("override NVCC := $(patsubst %nvcc,edgebench/cuda/bin/nvcc,$(NVCC))")
    return lines
