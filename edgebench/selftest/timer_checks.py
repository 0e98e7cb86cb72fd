"""These checks show whether the timers are right.

Noise only adds time. So the checks compare fastest passes, and a time that is too short always
fails. Any other difference fails only if the launches were steady, and is a warning otherwise.
"""

import math
import statistics
from collections.abc import Iterator, Sequence

from scipy import special

from edgebench.analysis import stats, verdicts
from edgebench.analysis.layer_verdicts import judge_layers
from edgebench.boards.doctor import Check
from edgebench.report.render.text import format_number
from edgebench.selftest.evidence import PLANTED_LAYER, BackEndEvidence
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.request import DEFAULT_LAUNCHES

REPORT_IT = "Do not trust these numbers. Run again with --out FILE.zip, and report a bug with it."
_QUIET_IT = "Stop other programs, let the board cool, and run again with --max-clocks."
_NOISE = (
    *(WarningCode.BUSY_BOARD, WarningCode.THROTTLED, WarningCode.UNDER_VOLTAGE),
    *(WarningCode.SWAPPING, WarningCode.NOISY, WarningCode.CLOCKS_UNLOCKED),
)
_STEADY_SPREAD = 1.1
_SHORTEST_DELAY, _LONGEST_DELAY, _LARGEST_SPILL = 0.95, 1.1, 0.25  # These are shares of the delay.
_CLOSE_RATIO = 1.25
_WAIT_MS = 0.25  # A wait for the device may cost this much.
_FAR_RATIO, _FAR_MS = 1.75, 1  # darknet's work between passes can explain anything less.
_COPIES_MS = 1
_LEAST_COVERAGE, _LEAST_GPU_COVERAGE = 0.95, 0.25  # A GPU's copies belong to no layer.
_STRICTER = 1000  # Chance calls identical cases different at the usual level, but not at this one.
_POWER = 0.8


def run(back_end: BackEndEvidence) -> Iterator[Check]:
    cases, plain = back_end.timed_cases, back_end.timed_cases["plain"]
    yield delay("layer-delay", plain, cases["delay"], back_end.delay_ms)
    if back_end.on_gpu:
        yield delay("device-delay", plain, cases["device-delay"], back_end.delay_ms)
    yield layer_sum(plain, back_end.on_gpu)
    yield darknet_timers(plain, cases.get("darknet"))
    yield repeatability(plain, cases["twin"])


def failure_of(name: str, *cases: Case) -> Check | None:
    """Return a failed check if one of the cases did not run."""
    error = next((case.error for case in cases if case.error), None)
    return Check(name, "failed", error.cause, error.remedy) if error else None


def delay(name: str, plain: Case, delayed: Case, delay_ms: float) -> Check:
    if failure := failure_of(name, plain, delayed) or _without_layers(name, plain, delayed):
        return failure
    before, after = _fastest_layers_ms(plain), _fastest_layers_ms(delayed)
    growth = [new - old for old, new in zip(before, after, strict=True)]
    in_layer = growth.pop(PLANTED_LAYER)
    in_pass = _fastest_ms(delayed) - _fastest_ms(plain)
    detail = (
        f"{delay_ms:g} ms in layer {PLANTED_LAYER} added {_ms(in_layer)} there, "
        f"and {_ms(in_pass)} to the pass"
    )
    if min(after[PLANTED_LAYER], _fastest_ms(delayed)) < _SHORTEST_DELAY * delay_ms:
        return Check(name, "failed", detail, REPORT_IT)
    if in_layer > _LONGEST_DELAY * delay_ms + _WAIT_MS or in_pass > (1 + _LARGEST_SPILL) * delay_ms:
        return _mismatch(name, detail, plain, delayed)
    if max(growth) > _LARGEST_SPILL * delay_ms:
        return _mismatch(name, f"{detail}, but {_ms(max(growth))} to another layer", plain, delayed)
    sides = _layer_medians_ms(plain), _layer_medians_ms(delayed)
    (judged,) = judge_layers([sides], verdicts.DEFAULT_MARGIN)
    if judged[PLANTED_LAYER].change.verdict != "slower":
        return _mismatch(name, f"{detail}, but `compare` would not name the layer", plain, delayed)
    return Check(name, "ok", detail)


def layer_sum(case: Case, on_gpu: bool) -> Check:
    name = "layer-sum"
    if failure := failure_of(name, case) or _without_layers(name, case):
        return failure
    passes = [each for launch in case.launches for each in launch.layer_passes]
    coverage = statistics.median(sum(each.layers_ms) / each.total_ms for each in passes)
    with_timers_ms, latency_ms = min(each.total_ms for each in passes), _fastest_ms(case)
    detail = (
        f"the layers are {coverage:.1%} of a pass of {_ms(with_timers_ms)}"
        f"{' that includes copies' if on_gpu else ''}; without their timers, {_ms(latency_ms)}"
    )
    if coverage > 1.001:
        return Check(name, "failed", detail, REPORT_IT)
    is_covered = coverage >= (_LEAST_GPU_COVERAGE if on_gpu else _LEAST_COVERAGE)
    if on_gpu and (1 - coverage) * with_timers_ms <= _COPIES_MS:
        is_covered = True  # A large GPU runs this network faster than it copies the input.
    if is_covered and _are_close(latency_ms, with_timers_ms, len(case.layers) if on_gpu else 0):
        return Check(name, "ok", detail)
    return _mismatch(name, detail, case)


def darknet_timers(plain: Case, native: Case | None) -> Check:
    name = "darknet-timers"
    if native is None:
        return Check(name, "skipped", "This fork prints no times of its own.")
    if failure := failure_of(name, plain, native):
        return failure
    ours, theirs = _fastest_ms(plain), _fastest_ms(native)
    detail = f"a pass takes {_ms(ours)} in the probe, and {_ms(theirs)} in `detector test`"
    pairs = [(ours, theirs)]
    for warning in native.warnings:
        if warning.code == WarningCode.LAYER_TIMER_FAILED:
            return Check(name, "warning", detail, warning.message)
    if native.layer_timer == "native" and plain.layer_timer:
        layers = list(zip(_fastest_layers_ms(plain), _fastest_layers_ms(native), strict=True))
        ours, theirs = (sum(side) for side in zip(*layers, strict=True))
        detail += f"; the layers take {_ms(ours)}, and {_ms(theirs)} with -benchmark_layers"
        pairs += layers
    if all(_are_close(*pair, waits=1) for pair in pairs):
        return Check(name, "ok", detail)
    if all(max(pair) <= _FAR_RATIO * min(pair) + _FAR_MS for pair in pairs):
        remedy = (
            "darknet draws an image between passes, which cools caches and clocks. " + _QUIET_IT
        )
        return Check(name, "warning", detail, remedy)
    return _mismatch(name, detail, plain, native)


def repeatability(plain: Case, twin: Case) -> Check:
    name, margin = "repeatability", verdicts.DEFAULT_MARGIN
    if failure := failure_of(name, plain, twin):
        return failure
    first, second = plain.launch_medians_ms, twin.launch_medians_ms
    variances = [statistics.variance(map(math.log, each)) for each in (first, second)]
    noise = math.sqrt(statistics.fmean(variances))
    needed = launches_needed(noise, margin)
    detail = (
        f"launches vary by {noise:.1%}, so a {margin:.0%} change needs "
        f"{needed or 'over 1000'} launches"
    )
    change = verdicts.judge(first, second, margin)
    if change.verdict in ("slower", "faster"):
        detail = f"two identical cases were called different ({change.ratio:.2f}x); {detail}"
        if verdicts.judge(first, second, margin, _STRICTER).verdict == change.verdict:
            return Check(name, "failed", detail, REPORT_IT)
        return Check(name, "warning", detail, "Chance does this up to 1 time in 25. Run again.")
    detail = f"two identical cases were not called different; {detail}"
    if needed and needed <= DEFAULT_LAUNCHES:
        return Check(name, "ok", detail)
    more = f"Sweep with --launches {needed}, or lower" if needed else "Lower"
    return Check(
        name, "warning", detail, f"{more} the noise: stop other programs, and lock clocks."
    )


def launches_needed(noise: float, change: float) -> int | None:
    """Return the launches on each side that tell this change from none, four times out of five."""
    for count in range(2, 1001):
        quantiles = special.stdtrit(2 * count - 2, [1 - verdicts.CASE_LEVEL / 2, _POWER])
        if sum(quantiles) * noise * math.sqrt(2 / count) <= math.log1p(change):
            return count
    return None


def _mismatch(name: str, detail: str, *cases: Case) -> Check:
    if all(map(_is_steady, cases)):
        return Check(name, "failed", detail, REPORT_IT)
    return Check(name, "warning", f"{detail}; noise may be the cause", _QUIET_IT)


def _is_steady(case: Case) -> bool:
    """Return whether the case's passes agree, and the board gave no sign of noise."""
    medians_ms = case.launch_medians_ms
    layer_passes_ms = [p.total_ms for launch in case.launches for p in launch.layer_passes]
    return (
        max(medians_ms) <= _STEADY_SPREAD * _fastest_ms(case)
        and max(layer_passes_ms, default=0) <= _CLOSE_RATIO * min(layer_passes_ms, default=0)
        and not any(warning.code in _NOISE for warning in case.warnings)
    )


def _without_layers(name: str, *cases: Case) -> Check | None:
    if all(launch.layer_passes for case in cases for launch in case.launches):
        return None
    return Check(name, "failed", "The probe gave no layer times.", REPORT_IT)


def _are_close(first_ms: float, second_ms: float, waits: int) -> bool:
    return max(first_ms, second_ms) <= _CLOSE_RATIO * min(first_ms, second_ms) + waits * _WAIT_MS


def _fastest_ms(case: Case) -> float:
    return min(ms for launch in case.launches for ms in launch.timed_ms)


def _fastest_layers_ms(case: Case) -> list[float]:
    passes = [each.layers_ms for launch in case.launches for each in launch.layer_passes]
    return list(map(min, zip(*passes, strict=True)))


def _layer_medians_ms(case: Case) -> Sequence[list[float]]:
    return [
        stats.column_medians([p.layers_ms for p in each.layer_passes]) for each in case.launches
    ]


def _ms(value: float) -> str:
    return f"{value:.1f} ms" if value < 0.001 else f"{format_number(value)} ms"
