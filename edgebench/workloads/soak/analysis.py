"""Summarize a soak: whether its speed lasted, and what changed together with a drift."""

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from edgebench.analysis import drift
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.drift import Drift, Shape
from edgebench.analysis.findings import Finding
from edgebench.analysis.verdicts import DEFAULT_MARGIN
from edgebench.analysis.workload import Rate, WorkloadAnalysis
from edgebench.store.records.base import RunWarning
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import WarningCode
from edgebench.store.records.workloads import SoakTrace
from edgebench.workloads.soak import drift_correlates
from edgebench.workloads.soak.drift_correlates import Correlate

_START_S = 30
_START_SHARE = 0.1
_SUSTAINED_SHARE = 0.25
_MIN_GROWTH_MB = 1


@dataclass(frozen=True)
class DriftSummary:
    shape: Shape
    onset_s: float
    ratio: float  # This is the fitted time of a pass at the end, divided by that at the start.
    moved_with: tuple[Correlate, ...]


@dataclass(frozen=True)
class Growth:
    from_mb: float
    to_mb: float
    mb_per_hour: float

    def __str__(self) -> str:
        return f"grew from {self.from_mb:,.1f} to {self.to_mb:,.1f} MB"


@dataclass(frozen=True)
class Soak:
    duration_s: float
    passes: int
    starting_fps: float
    starting_until_s: float
    sustained_fps: float
    sustained_from_s: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    judged: bool  # This is false if there are too few windows to tell drift from noise.
    drift: DriftSummary | None
    memory_growth: Growth | None


class SoakAnalysis(WorkloadAnalysis):
    rate_basis = "sustained"

    def rate(self, run: Run, case: Case, inference: Rate | None) -> Rate | None:
        """A soak is one launch, so its interval is the range of 90% of its sustained windows."""
        if not case.trace or not (soak := summarize(case)):
            return None
        rates = sorted(1000 / case.trace.mean_ms[n] for n in sustained_windows(case.trace))
        fps, tail = soak.sustained_fps, len(rates) // 20
        low = min(rates[tail], fps) if rates[1:] else None
        high = max(rates[-1 - tail], fps) if rates[1:] else None
        return Rate(fps, low, high, soak.starting_fps, soak.duration_s)

    def began_to_drift(self, base: Case, new: Case) -> bool:
        before, after = summarize(base), summarize(new)
        lasted = before and before.judged and not (before.drift and before.drift.ratio > 1)
        return bool(lasted and after and after.drift and after.drift.ratio > 1)

    def method_findings(self, case: CaseComparison) -> Iterator[Finding]:
        if bool(case.base.trace) != bool(case.new.trace):
            yield Finding(
                "method-differs",
                f"Only {'BASE' if case.base.trace else 'NEW'} is a soak. Its time was measured "
                "after a long load, and the other side's in short launches. Compare two soaks.",
            )


def summarize(case: Case) -> Soak | None:
    """Summarize a soak, even a failed one: its trace shows what led to the failure."""
    trace = case.trace
    if trace is None:
        return None
    fit = find_drift(trace.mean_ms)
    start, sustained = _starting_windows(trace, fit), sustained_windows(trace)
    growth = _growth(trace)
    change = None
    if fit:
        moved = drift_correlates.find(trace, case.table, fit, sustained)
        if growth:
            moved.append(Correlate("memory", f"the process's memory {growth}"))
        change = DriftSummary(fit.shape, window_start_s(trace, fit.onset), fit.ratio, tuple(moved))
    return Soak(
        duration_s=trace.ends_s[-1],
        passes=sum(trace.passes),
        starting_fps=_fps(trace, start),
        starting_until_s=trace.ends_s[start[-1]],
        sustained_fps=_fps(trace, sustained),
        sustained_from_s=window_start_s(trace, sustained[0]),
        p50_ms=trace.p50_ms,
        p95_ms=trace.p95_ms,
        p99_ms=trace.p99_ms,
        judged=len(trace.mean_ms) >= drift.MIN_WINDOWS,
        drift=change,
        memory_growth=growth,
    )


@lru_cache(maxsize=8)
def find_drift(means_ms: tuple[float, ...]) -> Drift | None:
    return drift.find(means_ms, DEFAULT_MARGIN)


def sustained_windows(trace: SoakTrace) -> range:
    """Return the windows of the last quarter, without those before the onset of a drift."""
    first = bisect.bisect_right(trace.ends_s, (1 - _SUSTAINED_SHARE) * trace.ends_s[-1])
    fit, count = find_drift(trace.mean_ms), len(trace.ends_s)
    return range(min(max(first, fit.onset if fit else 0), count - 1), count)


def _starting_windows(trace: SoakTrace, fit: Drift | None) -> range:
    until_s = min(_START_S, _START_SHARE * trace.ends_s[-1])
    count = bisect.bisect_right(trace.ends_s, until_s)
    return range(max(1, min(count, fit.onset) if fit and fit.onset else count))


def window_start_s(trace: SoakTrace, window: int) -> float:
    return trace.ends_s[window - 1] if window else 0


def _fps(trace: SoakTrace, windows: range) -> float:
    total_ms = sum(trace.passes[n] * trace.mean_ms[n] for n in windows)
    return 1000 * sum(trace.passes[n] for n in windows) / total_ms


def _growth(trace: SoakTrace) -> Growth | None:
    """Detect a leak. Memory must rise in two of three parts, as one allocation is no leak."""
    points = [(s, mb) for s, mb in zip(trace.ends_s, trace.memory_mb, strict=True) if mb]
    points = points[len(points) // 10 :]
    if len(points) < 4:
        return None
    marks = [points[(len(points) - 1) * third // 3] for third in range(4)]
    (first_s, first_mb), (last_s, last_mb) = marks[0], marks[-1]
    grown_mb = last_mb - first_mb
    rises = sum(b - a > grown_mb / 10 for (_, a), (_, b) in itertools.pairwise(marks))
    if grown_mb < _MIN_GROWTH_MB or rises < 2:
        return None
    return Growth(first_mb, last_mb, 3600 * grown_mb / (last_s - first_s))


def clock_time(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {second:02} s" if minutes else f"{second} s"


def describe(change: DriftSummary) -> str:
    when = f"at {clock_time(change.onset_s)}" if change.onset_s else "at the start"
    opening = f"A step came {when}" if change.shape == "step" else f"A trend began {when}"
    return f"{opening}: by the end, a pass takes {change.ratio:.2f}x as long."


def warnings(soak: Soak) -> Iterator[RunWarning]:
    if change := soak.drift:
        explanation = drift_correlates.explain(change.moved_with, change.ratio)
        yield WarningCode.DRIFT.warning(f"{describe(change)} {explanation}")
    if growth := soak.memory_growth:
        yield WarningCode.MEMORY_GROWTH.warning(
            f"The process's memory {growth} ({growth.mb_per_hour:,.0f} MB an hour). "
            "Every pass does the same work, so look for a leak in darknet or in a driver."
        )
    if not soak.judged:
        yield WarningCode.SOAK_TOO_SHORT.warning(
            "The soak was too short to tell drift from noise: that needs "
            f"{drift.MIN_WINDOWS} windows of passes. Use a longer --duration."
        )
