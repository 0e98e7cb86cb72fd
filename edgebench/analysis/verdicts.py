"""Decide whether NEW is slower than BASE, by a t test on the logs of the launch times."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgebench.onboard import round_ratios

Verdict = Literal["slower", "faster", "same", "inconclusive"]
Test = Literal["welch", "paired", "paired-sequential"]
Floats = NDArray[np.float64]

DEFAULT_MARGIN = round_ratios.DEFAULT_MARGIN
CASE_LEVEL = round_ratios.CASE_LEVEL
TICK_MS = round_ratios.TICK_MS
STRONG_FROM_LAUNCHES = 5
UNREPLICATED_RATIO = 2
MAX_LAUNCHES = 1000


@dataclass(frozen=True)
class Design:
    """A design says how two sides were measured, which decides how they are tested."""

    test: Test = "welch"  # The paired tests need launches from the same rounds of one run.
    offset: float = 0  # Each run shifts all of its log times, with this standard deviation.
    known_offset: float = 0  # This much of `offset` was measured or given, and not just assumed.

    @property
    def paired(self) -> bool:
        return self.test != "welch"


UNPAIRED = Design()


@dataclass(frozen=True)
class Contrast:
    """A contrast is a difference of mean logs. If the samples have columns, each gets one."""

    log_ratio: Floats
    error: Floats | None  # This standard error is None if any group has only one launch.
    freedom: Floats
    design: Design = UNPAIRED
    launches: int = 1  # The smallest group has this many.

    def half(self, level: float) -> Floats | None:
        """Return the half-width of the interval, in logs."""
        if self.error is None:
            return None
        if self.design.test == "paired-sequential":
            return np.asarray(round_ratios.sequential_half(float(self.error), self.launches, level))
        from scipy import special  # It loads slowly, and would delay the start of a sweep.

        of_offset = special.ndtri(1 - level / 2) * math.sqrt(2) * self.design.offset
        return np.asarray(
            np.hypot(special.stdtrit(self.freedom, 1 - level / 2) * self.error, of_offset)
        )

    def interval(self, level: float) -> tuple[Floats, Floats] | None:
        if (half := self.half(level)) is None:
            return None
        with np.errstate(over="ignore"):
            return np.exp(self.log_ratio - half), np.minimum(np.exp(self.log_ratio + half), 1e300)

    @property
    def p(self) -> Floats:
        """Return the p value for one look at the data. An offset can only raise it."""
        if self.error is None:
            return np.ones_like(self.log_ratio)
        from scipy import special

        t = -np.abs(self.log_ratio) / self.error
        growth = 1 + 2 * (self.design.offset / self.error) ** 2
        with_offset = special.stdtr(self.freedom * growth**2, t / np.sqrt(growth))
        return np.asarray(2 * np.maximum(special.stdtr(self.freedom, t), with_offset))

    def with_offset(self, offset: float) -> "Contrast":
        return replace(self, design=replace(self.design, offset=offset))


def of_logs(groups: Sequence[ArrayLike], pairs: int, design: Design) -> Contrast:
    """Return the sum of the groups' means, divided by `pairs`. The groups are independent."""
    logs = [np.asarray(group, dtype=float) for group in groups]
    log_ratio = np.asarray(sum(group.mean(axis=0) for group in logs)) / pairs
    if (launches := min(map(len, logs))) < 2:
        return Contrast(log_ratio, None, np.zeros_like(log_ratio), design)
    # The minimum prevents a division by zero when all launches are exactly equal.
    parts = [np.maximum(group.var(axis=0, ddof=1), 1e-18) / len(group) for group in logs]
    total = np.asarray(sum(parts))
    freedom = total**2 / sum(part**2 / (len(g) - 1) for part, g in zip(parts, logs, strict=True))
    return Contrast(log_ratio, np.sqrt(total) / pairs, freedom, design, launches)


def contrast(
    base: Sequence[ArrayLike], new: Sequence[ArrayLike], design: Design = UNPAIRED
) -> Contrast:
    """Return the mean contrast over pairs of groups. A group has one row for each launch.

    A case that misses a round has no later one, so a paired test takes the first rows.
    """
    groups = []
    for before, after in zip(base, new, strict=True):
        a, b = np.log(np.asarray(before, dtype=float)), np.log(np.asarray(after, dtype=float))
        groups += [b[: len(a)] - a[: len(b)]] if design.paired else [-a, b]
    return of_logs(groups, len(base), design)


def paired(base: Sequence[float], new: Sequence[float]) -> Contrast:
    """Return the contrast for paired samples, where each launch gave a value for both sides."""
    return contrast([base], [new], Design("paired"))


@dataclass(frozen=True)
class Change:
    ratio: float
    interval: tuple[float, float] | None  # The verdict is based on this interval.
    verdict: Verdict
    launches_needed: int | None = None  # About this many on each side would give a clear verdict.
    # If no number of launches would give one, this is the reason.
    limited_by: Literal["noise", "offset", "placement"] | None = None
    verdict_without_offset: Verdict | None = None  # It is set only where an offset is allowed for.
    test: Test | None = None  # One launch gives no interval, and so no test.
    launch_summary: str = round_ratios.MEDIAN
    launches_used: int = 1  # The side with fewer launches gave this many to the test.
    # An offset that is only assumed must trip no gate, so this allows only for the known one.
    gate_interval: tuple[float, float] | None = None

    @property
    def unmoved(self) -> bool:
        """Return whether the launches agree, even if an offset between runs could hide more."""
        return "same" in (self.verdict, self.verdict_without_offset)


def judge(
    base: Sequence[float],
    new: Sequence[float],
    margin: float,
    comparisons: int = 1,
    design: Design = UNPAIRED,
) -> Change:
    """Judge one change. It shares the significance level with all `comparisons` made at once."""
    difference, level = contrast([base], [new], design), CASE_LEVEL / comparisons
    return with_launches_needed(
        judge_contrast(difference, margin, level), difference, margin, level
    )


def judge_contrast(difference: Contrast, margin: float, level: float) -> Change:
    def interval(offset: float) -> tuple[float, float] | None:
        bounds = difference.with_offset(offset).interval(level)
        return bounds and (float(bounds[0]), float(bounds[1]))

    design = difference.design
    bounds = interval(design.offset)
    return Change(
        float(np.exp(difference.log_ratio)),
        bounds,
        _verdict(difference, margin, level),
        verdict_without_offset=_verdict(difference.with_offset(0), margin, level)
        if bounds and design.offset
        else None,
        test=design.test if bounds else None,
        launches_used=difference.launches,
        gate_interval=interval(design.known_offset) if design.offset else bounds,
    )


def _verdict(difference: Contrast, margin: float, level: float) -> Verdict:
    half, log_ratio = difference.half(level), float(difference.log_ratio)
    if half is not None:
        return cast(Verdict, round_ratios.verdict(log_ratio, float(half), margin))
    if abs(log_ratio) > math.log(max(UNREPLICATED_RATIO, 1 + margin)) + 1e-12:
        return "slower" if log_ratio > 0 else "faster"
    return "inconclusive"


def with_launches_needed(
    change: Change, difference: Contrast, margin: float, level: float
) -> Change:
    """Add how many launches would give a verdict at this ratio and noise, or why none would."""
    if change.verdict != "inconclusive" or (error := difference.error) is None:
        return change

    def decides(count: int, error: Floats) -> bool:
        freedom = np.asarray(count - 1.0 if difference.design.paired else 2 * count - 2.0)
        later = replace(difference, error=error, freedom=freedom, launches=count)
        return _verdict(later, margin, level) != "inconclusive"

    if difference.design.offset and not decides(MAX_LAUNCHES, 0 * error):
        return replace(change, limited_by="offset")
    counts = range(difference.launches + 1, MAX_LAUNCHES + 1)
    index = bisect.bisect_left(
        counts, True, key=lambda n: decides(n, error * math.sqrt(difference.launches / n))
    )
    if index == len(counts):
        return replace(change, limited_by="noise")
    return replace(change, launches_needed=counts[index])
