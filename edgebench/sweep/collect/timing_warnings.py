"""This module makes the warnings about how a case was timed."""

import statistics
from collections.abc import Iterator

from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

# darknet's timer waits for the device and prints after every layer, so it may read somewhat high.
_NATIVE_MIN_RATIO = 0.8
_NATIVE_MAX_RATIO = 1.25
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
    highest = _NATIVE_MAX_RATIO * probe + _NATIVE_MS_PER_LAYER * len(case.layers)
    if not _NATIVE_MIN_RATIO * probe <= native <= highest:
        yield WarningCode.TIMERS_DISAGREE.warning(
            f"A pass took {probe:.1f} ms in the probe but {native:.1f} ms with -benchmark_layers, "
            "so the layer times may not explain the latency. Repeat with --timer probe."
        )
