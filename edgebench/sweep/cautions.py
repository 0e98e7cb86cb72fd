"""The warnings on a case that ran."""

import statistics
from collections.abc import Iterator, Sequence

from edgebench.darknet.output import Output
from edgebench.store.records import Case, Caution, Outcome, Problem

# darknet's timer waits for the device and prints after every layer, so it may read somewhat high.
_NATIVE_LEAST = 0.8
_NATIVE_MOST = 1.25
_NATIVE_MS_PER_LAYER = 0.25


def about(
    case: Case,
    build: Outcome,
    outputs: Sequence[Output],
    twin: str | None,
    timer_error: Problem | None,
) -> tuple[Caution, ...]:
    """`twin` names an earlier build of the same program; `timer_error` is -benchmark_layers'."""
    flags = list(_flags(case, build, outputs)) or _same_program(twin)
    found = (*flags, *_method(case, outputs, timer_error), *_timers(case))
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


def _method(
    case: Case, outputs: Sequence[Output], timer_error: Problem | None
) -> Iterator[tuple[str, str]]:
    if case.latency_source == "darknet":
        yield (
            "probe-unavailable",
            "The probe cannot be used with this build, so the latency is the one that `detector "
            "test` prints, and only -benchmark_layers can time layers. `edgebench logs` says why.",
        )
    if not any(launch.timed_ms for launch in case.launches):
        yield "cold-only", "Only cold passes were timed. For a latency, give --passes 1 or more."
    elif timer_error:
        yield (
            "layer-timer-failed",
            f"Under -benchmark_layers: {timer_error.cause} For layer times, use --timer probe.",
        )
    elif case.layer_timer is None and case.latency_source == "probe":
        yield "no-layer-times", "This build gave no layer times. Try the other --timer."
    if not all(output.output_finite for output in outputs):
        yield (
            "output-not-finite",
            "The output is NaN or infinite, which can change the speed. Check the weights.",
        )


def _timers(case: Case) -> Iterator[tuple[str, str]]:
    if (case.layer_timer, case.latency_source) != ("native", "probe"):
        return
    probe = statistics.median(ms for launch in case.launches for ms in launch.timed_ms)
    native = statistics.median(p.total_ms for launch in case.launches for p in launch.layer_passes)
    most = _NATIVE_MOST * probe + _NATIVE_MS_PER_LAYER * len(case.layers)
    if not _NATIVE_LEAST * probe <= native <= most:
        yield (
            "timers-disagree",
            f"A pass took {probe:.1f} ms in the probe and {native:.1f} ms under -benchmark_layers, "
            "so the layer times may not describe the latency. Repeat with --timer probe.",
        )
