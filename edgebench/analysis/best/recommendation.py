"""Find the choices that no other beats, and recommend one for the user's limits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from edgebench.analysis.best.choices import Choice, LeftOut
from edgebench.analysis.verdicts import DEFAULT_MARGIN

_SAME_BFLOPS = 0.005  # A log's total is a sum of rounded figures.


@dataclass(frozen=True)
class Miss:
    limit: Literal["fps", "power", "memory"]
    factor: float | None  # The choice is this many times beyond the limit. None is not measured.


@dataclass(frozen=True)
class Limits:
    target_fps: float | None = None
    max_power_w: float | None = None
    max_memory_mb: float | None = None

    def misses(self, choice: Choice) -> list[Miss]:
        return [miss for miss in self._factors(choice) if miss.factor is None or miss.factor > 1]

    def _factors(self, choice: Choice) -> Iterator[Miss]:
        if self.target_fps:
            yield Miss("fps", self.target_fps / choice.rate.slow_fps)
        if self.max_power_w:
            yield Miss("power", choice.power_w and choice.power_w / self.max_power_w)
        if self.max_memory_mb:
            yield Miss("memory", choice.memory_mb and choice.memory_mb / self.max_memory_mb)


@dataclass(frozen=True)
class Recommendation:
    limits: Limits
    choices: Sequence[Choice]  # No other choice beats these. The heaviest network comes first.
    beaten: Sequence[Choice]
    recommended: Choice | None
    nearest: Choice | None  # This is set only if no choice meets the limits.
    left_out: Sequence[LeftOut]

    @property
    def every_choice(self) -> list[Choice]:
        return [*self.choices, *self.beaten]


def recommend(
    choices: Sequence[Choice], limits: Limits, left_out: Sequence[LeftOut]
) -> Recommendation:
    fastest_first = sorted(
        choices, key=lambda c: (-c.rate.fps, -c.bflops, c.power_w or 0, c.memory_mb or 0)
    )
    meeting = [choice for choice in fastest_first if not limits.misses(choice)]
    heaviest = max((choice.bflops for choice in meeting), default=0)
    recommended = next((c for c in meeting if c.bflops >= (1 - _SAME_BFLOPS) * heaviest), None)
    nearest = None
    if not recommended:
        nearest = min(fastest_first, key=lambda choice: _distance(choice, limits), default=None)
    unbeaten: list[Choice] = []
    beaten: list[Choice] = []
    for choice in fastest_first:
        is_beaten = any(_is_as_good(faster, choice, limits) for faster in unbeaten)
        (beaten if is_beaten and choice not in (recommended, nearest) else unbeaten).append(choice)
    unbeaten.sort(key=lambda choice: -choice.bflops)
    return Recommendation(limits, unbeaten, beaten, recommended, nearest, left_out)


def _distance(choice: Choice, limits: Limits) -> tuple[int, float, float]:
    factors = [miss.factor for miss in limits.misses(choice)]
    return factors.count(None), math.prod(filter(None, factors)), -choice.bflops


def _is_as_good(faster: Choice, other: Choice, limits: Limits) -> bool:
    """Return whether a choice that is at least as fast leaves no reason to take the other."""
    return (
        faster.bflops >= (1 - _SAME_BFLOPS) * other.bflops
        and faster.power_basis == other.power_basis
        and _uses_no_more(faster.power_w, other.power_w)
        and _uses_no_more(faster.memory_mb, other.memory_mb)
        and (not limits.misses(faster) or bool(limits.misses(other)))
    )


def _uses_no_more(ours: float | None, theirs: float | None) -> bool:
    """Ignore a change within the margin. If only one side was measured, neither is better."""
    if ours is None or theirs is None:
        return ours is theirs
    return ours <= (1 + DEFAULT_MARGIN) * theirs
