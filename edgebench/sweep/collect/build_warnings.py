"""This module finds out what a build really does, and warns where that is not what was asked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from edgebench.darknet.output import Output
from edgebench.store.records.base import RunWarning
from edgebench.store.records.builds import Build
from edgebench.store.records.outcome import Outcome
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

T = TypeVar("T")
# Each switch has the compiler option that it should cause, and advice for when that is missing.
_OPTIONS = {
    "CUDNN": ("-DCUDNN", "Install cuDNN: a hank-ai build leaves it out if CMake cannot find it."),
    "NNPACK": ("-DNNPACK", "Check the source's Makefile."),
    "OPENBLAS": (
        "-DDARKNET_USE_OPENBLAS",
        "Install libopenblas64-dev, then sweep with --rebuild.",
    ),
}
_NEON_OPTION = r"-m(fpu=\S*neon\S*|(arch|cpu)=(native|\S*\+(simd|neon)\S*))"


def with_build_facts(planned: Build, outcome: Outcome | None, outputs: Sequence[Output]) -> Build:
    if not outcome:
        return planned
    facts = outcome.model_dump(include={"cached", "program_sha256"})
    facts["options"] = (outcome.facts and outcome.facts.options) or None
    facts["placed_as_darknet"] = outcome.facts and outcome.facts.placed
    if outcome.facts:
        facts |= outcome.facts.model_dump(include={"rebuilt_because", "dependencies_sha256"})
    if outputs:
        probes = [each.probe for each in outputs]
        loaded, header = _first_known(p.cudnn_versions() or None for p in probes) or (None, None)
        back_end = _back_end(outcome, outputs, facts["options"] or {}) if outcome.probe else None
        half_active = _first_known(each.half_active for each in outputs)
        facts |= {
            "back_end": back_end,
            "threads": back_end and _first_known(probe.threads(back_end) for probe in probes),
            "half_active": _first_known([_ran_half(outputs), planned.half_active, half_active]),
            "cudnn_loaded": loaded,
            "cudnn_header": header,
        }
    return planned.model_copy(update=facts)


def _first_known(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _ran_half(outputs: Sequence[Output]) -> bool | None:
    return _first_known(each.probe.ran_half() for each in outputs)


def _back_end(build: Outcome, outputs: Sequence[Output], options: dict[str, str]) -> str:
    if reported := _first_known(each.probe.back_end for each in outputs):
        return reported
    if any(each.probe.threads("NNPACK") is not None for each in outputs):
        return "NNPACK"
    if build.openmp:
        return "OpenMP"
    return "OpenBLAS" if _has_option(options, _OPTIONS["OPENBLAS"][0]) else "plain CPU"


def _has_option(options: dict[str, str], pattern: str) -> bool:
    return any(re.search(rf"(^|[ \"]){pattern}($|[ =\"])", text) for text in options.values())


def _lacks_option(case: Case, pattern: str) -> bool:
    """Return whether an option is surely missing. Some Makefiles hide their compilers' options."""
    options = (case.build and case.build.options) or {}
    return bool(options.keys() - {"link"}) and not _has_option(options, pattern)


def build_warnings(
    case: Case, build: Outcome, outputs: Sequence[Output], identical_build: str | None
) -> Iterator[RunWarning]:
    """Yield the warnings for a case. `identical_build` is an earlier build of the same program."""
    flag_warnings = [*_flag_warnings(case, build), *_half_warnings(case, outputs)]
    yield from flag_warnings
    if identical_build and not flag_warnings:
        yield WarningCode.SAME_PROGRAM.warning(
            f"This build gave exactly the same program as `{identical_build}`, so any difference "
            "between them is noise. Check that the flag or the patch reaches the compiler."
        )
    facts = case.build
    runs_own_loops = not facts or facts.back_end in (None, "OpenMP", "plain CPU")
    if case.flags.get("NEON") == "0" and runs_own_loops and _lacks_option(case, _NEON_OPTION):
        yield WarningCode.NO_NEON.warning(
            "This build uses no NEON instructions, because gcc on a 32-bit ARM system leaves them "
            "off. To see what they gain, sweep with --flag NEON=0,1."
        )
    if facts and facts.cudnn_loaded != facts.cudnn_header:
        yield WarningCode.CUDNN_MISMATCH.warning(
            f"This case ran with cuDNN {facts.cudnn_loaded}, but it was compiled against "
            f"{facts.cudnn_header}, which darknet's banner shows. If you did not intend that, "
            "check LD_LIBRARY_PATH and `ldconfig -p | grep cudnn` on the board."
        )
    if _first_known(each.probe.device_is_gpu for each in outputs) is False:
        yield WarningCode.DEVICE_NOT_GPU.warning(
            f"OpenCL ran on {case.device}, which is not a GPU. This fork opens the first device "
            "that it finds. Choose the driver with --env OCL_ICD_VENDORS=FILE."
        )
    # The layout of the program's code does not affect a GPU's kernels.
    if facts and facts.placed_as_darknet is False and facts.back_end not in ("CUDA", "OpenCL"):
        yield WarningCode.PLACEMENT_DIFFERS.warning(
            "The probe's code could not be laid out in memory like darknet's own program. This "
            "happens with link-time optimisation or a stripped program, and on some CPUs it "
            "changes the speed a lot. If a result is close, check it with darknet itself."
        )


def _no_effect(flag: str, reason: str) -> RunWarning:
    return WarningCode.FLAG_NO_EFFECT.warning(f"{flag} did nothing: {reason}")


def _flag_warnings(case: Case, build: Outcome) -> Iterator[RunWarning]:
    flags = case.flags
    if flags.get("OPENMP") == "1" and not build.openmp:
        yield _no_effect(
            "OPENMP=1",
            "the program has no OpenMP code. The compiler must get -fopenmp (sowson's Makefile "
            "says -openmp). Fix the Makefile with --base-patch.",
        )
    if flags.get("OPENMP") == "0" and build.openmp:
        yield _no_effect(
            "OPENMP=0",
            "the program still has OpenMP code. Remove -fopenmp from the Makefile or the other "
            "flags, or use --env OMP_NUM_THREADS=1.",
        )
    surely_cpu = case.latency_source == "probe" or _lacks_option(case, "-D(DARKNET_)?GPU")
    if flags.get("GPU") == "1" and not case.device and surely_cpu:
        yield _no_effect(
            "OPENCL=1" if "OPENCL" in flags else "GPU=1",
            "this build opened no GPU and ran on the CPU. Run `edgebench logs` to see the build.",
        )
    for name, (option, remedy) in _OPTIONS.items():
        if flags.get(name) == "1" and _lacks_option(case, option):
            yield _no_effect(f"{name}=1", f"the compiler did not get {option}. {remedy}")
    if flags.get("NEON") == "1" and _lacks_option(case, _NEON_OPTION):
        yield _no_effect("NEON=1", "the compiler did not get -mfpu. Check that it gets CFLAGS.")
    if flags.get("AVX") == "1" and _lacks_option(case, r"-m(avx\w*|arch=\S+)"):
        yield _no_effect("AVX=1", "the compiler did not get -mavx. DEBUG=1 removes that option.")


def _half_warnings(case: Case, outputs: Sequence[Output]) -> Iterator[RunWarning]:
    if case.build and case.build.half_active:
        return
    active = _first_known(each.half_active for each in outputs)
    no_suitable_layer = case.build and case.build.half_active is False and active is not False
    if case.flags.get("CUDNN_HALF") != "1" or (active and not no_suitable_layer):
        return
    if any(float(each.compute_capability or "inf") < 7 for each in outputs):
        reason = "darknet turns half precision off below compute capability 7.0"
        remedy = "Do not use the flag on this board"
    elif no_suitable_layer and _ran_half(outputs) is False:
        reason = "darknet passed none of this network's convolutions to cuDNN in half precision"
        remedy = "Most sources do so only above 1x1, with channels and filters in multiples of 8"
    elif no_suitable_layer:
        reason = (
            "darknet uses half precision only in ungrouped convolutions that are larger than 1x1 "
            "and whose channels and filters are multiples of 8. This network has none after its "
            "first layer"
        )
        remedy = "Do not use the flag with this model"
    elif active is False or _lacks_option(case, "-DCUDNN_HALF"):
        reason, remedy = "half precision was off", "Check that the build passes -DCUDNN_HALF"
    else:
        return
    yield WarningCode.HALF_INACTIVE.warning(
        f"CUDNN_HALF=1 did nothing: {reason}. This case ran in FP32. {remedy}."
    )
