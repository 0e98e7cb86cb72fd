"""This module makes the warnings about how a case was timed."""

import statistics
from collections.abc import Iterator

from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.collect.telemetry import mean

# darknet's timer waits for the device and prints after every layer, so it may read somewhat high.
# It also idles between passes, so clocks that are not locked can fall.
_NATIVE_RATIOS = 0.8, 1.25
_NATIVE_RATIOS_LOCKED = 0.9, 1.1
_FALLEN_CLOCK_RATIO = 0.9
_NATIVE_MS_PER_LAYER = 0.25


def timing_warnings(case: Case, layer_timer_error: CaseError | None) -> Iterator[RunWarning]:
    if case.latency_source == "darknet":
        yield WarningCode.PROBE_UNAVAILABLE.warning(
            "The probe cannot be used with this build. So the latency is the one that `detector "
            "test` prints, only -benchmark_layers can time layers, and the output is not checked. "
            "Run `edgebench logs` to see why."
        )
    if not any(launch.timed_ms for launch in case.launches):
        yield WarningCode.COLD_ONLY.warning(
            "Only cold passes were timed. To get a latency, use --passes 1 or more."
        )
    elif layer_timer_error:
        yield WarningCode.LAYER_TIMER_FAILED.warning(
            f"darknet failed with -benchmark_layers. {layer_timer_error.cause} To get layer "
            "times, use --timer probe."
        )
    elif case.layer_timer is None and case.latency_source == "probe" and case.is_darknet:
        yield WarningCode.NO_LAYER_TIMES.warning(
            "This build gave no layer times. Try the other --timer."
        )
    if (case.layer_timer, case.latency_source) != ("native", "probe"):
        return
    probe = statistics.median(ms for launch in case.launches for ms in launch.timed_ms)
    native = statistics.median(p.total_ms for launch in case.launches for p in launch.layer_passes)
    low, high = _NATIVE_RATIOS_LOCKED if _all_locked(case) else _NATIVE_RATIOS
    if not low * probe <= native <= high * probe + _NATIVE_MS_PER_LAYER * len(case.layers):
        yield WarningCode.TIMERS_DISAGREE.warning(
            f"A pass took {probe:.1f} ms in the probe but {native:.1f} ms with -benchmark_layers, "
            f"so the layer times may not explain the latency. {_clock_advice(case)}"
        )


def _all_locked(case: Case) -> bool:
    """Return whether the clocks were locked in both processes of each round."""
    return all(
        launch.conditions
        and launch.conditions.state.clocks_locked
        and launch.layer_clocks
        and launch.layer_clocks.locked
        for launch in case.launches
        if launch.layer_passes
    )


def _clock_advice(case: Case) -> str:
    probe_mhz = mean(each.conditions.gpu_mhz for each in case.launches if each.conditions)
    native_mhz = mean(each.layer_clocks.gpu_mhz for each in case.launches if each.layer_clocks)
    if not (probe_mhz and native_mhz and native_mhz < _FALLEN_CLOCK_RATIO * probe_mhz):
        return "Repeat with --timer probe."
    clocks = f"The GPU ran at {probe_mhz:.0f} MHz in the probe and {native_mhz:.0f} MHz in darknet"
    if _all_locked(case):
        return f"{clocks}. Repeat with --timer probe."
    return f"{clocks}, which idles between passes. Repeat with --max-clocks or --timer probe."
