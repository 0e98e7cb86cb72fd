"""Whether a build is what was asked for."""

from collections.abc import Iterator, Sequence

from edgebench.darknet.output import Output
from edgebench.store.base import Caution
from edgebench.store.builds import Build
from edgebench.store.outcome import Outcome
from edgebench.store.records import Case


def completed(planned: Build, outcome: Outcome | None, outputs: Sequence[Output]) -> Build:
    built = outcome.model_dump(include={"cached", "program_sha256"}) if outcome else {}
    return planned.model_copy(update=built)


def about(
    case: Case, build: Outcome, outputs: Sequence[Output], twin: str | None
) -> tuple[Caution, ...]:
    """`twin` names an earlier build of the same program."""
    found = list(_flags(case, build, outputs)) or _same_program(twin)
    return tuple(Caution(code=code, message=message) for code, message in found)


def _flags(case: Case, build: Outcome, outputs: Sequence[Output]) -> Iterator[tuple[str, str]]:
    if case.flags.get("OPENMP") == "1" and not build.openmp:
        yield (
            "flag-no-effect",
            "OPENMP=1 did nothing: the program has no OpenMP code. The "
            "Makefile must pass -fopenmp (sowson's says -openmp); mend it with --base-patch.",
        )
    if case.flags.get("GPU") == "1" and case.latency_source == "probe" and not case.device:
        yield (
            "flag-no-effect",
            "GPU=1 did nothing: this build opened no GPU, and ran on the CPU. Check its Makefile.",
        )
    if case.flags.get("CUDNN_HALF") == "1" and any(map(_half_is_off, outputs)):
        yield (
            "half-inactive",
            "CUDNN_HALF=1 did nothing: darknet turns half precision off below compute capability "
            "7.0. This case ran in FP32; leave the flag out on this board.",
        )


def _same_program(twin: str | None) -> list[tuple[str, str]]:
    message = (
        f"The timed program is byte for byte that of `{twin}`, so any difference between them is "
        "noise. Check that the flag or the patch reaches the compiler."
    )
    return [("same-program", message)] if twin else []


def _half_is_off(output: Output) -> bool:
    if output.half_active is not None:
        return not output.half_active
    return output.compute_capability is not None and float(output.compute_capability) < 7
