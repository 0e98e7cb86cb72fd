"""Is NEW slower than BASE? Welch's t on the logs of the launches, and what it allows one to say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Verdict = Literal["slower", "faster", "same", "inconclusive"]
Floats = NDArray[np.float64]

DEFAULT_MARGIN = 0.05
STRONG_FROM_LAUNCHES = 5
# Launch times are not quite log-normal. These levels keep false alarms under 5% all the same.
CASE_LEVEL = 0.04
_LAYER_RATE, _LAYER_RATE_WEAK = 0.05, 0.01
_LEAST_LAYER_SHARE = 0.005
_UNREPLICATED_RATIO = 2
_MOST_LAUNCHES = 1000
_TICK_MS = 1e-3  # a layer quicker than this has no ratio worth the name


@dataclass(frozen=True)
class Contrast:
    """A difference of mean logs; one for each column, where the samples have columns."""

    log_ratio: Floats
    error: Floats | None  # none with a single launch anywhere
    freedom: Floats

    def interval(self, level: float) -> tuple[Floats, Floats] | None:
        if self.error is None:
            return None
        from scipy import special  # slow to load, and a sweep needs this module before it starts

        half = special.stdtrit(self.freedom, 1 - level / 2) * self.error
        with np.errstate(over="ignore"):
            return np.exp(self.log_ratio - half), np.minimum(np.exp(self.log_ratio + half), 1e300)

    @property
    def p(self) -> Floats:
        if self.error is None:
            return np.ones_like(self.log_ratio)
        from scipy import special

        return np.asarray(2 * special.stdtr(self.freedom, -np.abs(self.log_ratio) / self.error))


def contrast(base: Sequence[ArrayLike], new: Sequence[ArrayLike]) -> Contrast:
    """The mean over pairs of groups. Each group has a row for each launch."""
    logs = [np.log(np.asarray(group, dtype=float)) for group in (*base, *new)]
    means = [group.mean(axis=0) for group in logs]
    log_ratio = np.asarray(sum(means[len(base) :]) - sum(means[: len(base)])) / len(base)
    if min(map(len, logs)) < 2:
        return Contrast(log_ratio, None, np.zeros_like(log_ratio))
    # The floor keeps launches that agree to the last digit from dividing by zero.
    parts = [np.maximum(group.var(axis=0, ddof=1), 1e-18) / len(group) for group in logs]
    total = np.asarray(sum(parts))
    freedom = total**2 / sum(part**2 / (len(g) - 1) for part, g in zip(parts, logs, strict=True))
    return Contrast(log_ratio, np.sqrt(total) / len(base), freedom)


def paired(base: Sequence[float], new: Sequence[float]) -> Contrast:
    """Where each launch gave a figure for both sides."""
    logs = np.log(new) - np.log(base)
    freedom = np.asarray(len(logs) - 1.0)
    error = np.sqrt(max(logs.var(ddof=1), 1e-18) / len(logs)) if freedom else None
    return Contrast(np.asarray(logs.mean()), error, freedom)


@dataclass(frozen=True)
class Change:
    ratio: float
    interval: tuple[float, float] | None  # the one that the verdict used
    verdict: Verdict
    launches_needed: int | None = None  # about how many on each side would settle it


def judge(
    base: Sequence[float], new: Sequence[float], margin: float, comparisons: int = 1
) -> Change:
    """`comparisons` is how many are made at once: the level is shared among them."""
    level = CASE_LEVEL / comparisons
    change = judge_contrast(contrast([base], [new]), margin, level)
    if change.verdict != "inconclusive" or change.interval is None:
        return change
    needed = _launches_needed(base, new, margin, level)
    return Change(change.ratio, change.interval, change.verdict, needed)


def judge_contrast(found: Contrast, margin: float, level: float) -> Change:
    ratio, bounds = float(np.exp(found.log_ratio)), found.interval(level)
    if bounds is None:
        return Change(ratio, None, _unreplicated(ratio, margin))
    low, high = float(bounds[0]), float(bounds[1])
    verdict: Verdict = "inconclusive"
    if low > 1 and ratio > 1 + margin:
        verdict = "slower"
    elif high < 1 and ratio < 1 / (1 + margin):
        verdict = "faster"
    elif 1 / (1 + margin) <= low and high <= 1 + margin:
        verdict = "same"
    return Change(ratio, (low, high), verdict)


def _unreplicated(ratio: float, margin: float) -> Verdict:
    beyond = max(_UNREPLICATED_RATIO, 1 + margin)
    return "slower" if ratio > beyond else "faster" if ratio < 1 / beyond else "inconclusive"


def _launches_needed(
    base: Sequence[float], new: Sequence[float], margin: float, level: float
) -> int | None:
    """If the ratio and the noise stayed as they are. None where no sweep is long enough."""
    from scipy import special

    distance, edge = abs(float(contrast([base], [new]).log_ratio)), math.log1p(margin)
    room = distance if distance > edge else edge - distance
    variance = np.log(base).var(ddof=1) + np.log(new).var(ddof=1)
    # From the normal approximation, which falls short by only a few.
    about = min(special.ndtri(1 - level / 2) ** 2 * variance / max(room, 1e-9) ** 2, _MOST_LAUNCHES)
    first = max(int(about), min(len(base), len(new)) + 1)
    counts = np.arange(first, min(first + 20, _MOST_LAUNCHES))
    enough = counts[
        special.stdtrit(2 * counts - 2, 1 - level / 2) ** 2 * variance / counts < room**2
    ]
    return int(enough[0]) if len(enough) else None


@dataclass(frozen=True)
class LayerChanges:
    base_ms: Floats
    new_ms: Floats
    verdicts: list[Verdict]


def judge_layers(cases: Sequence[tuple[ArrayLike, ArrayLike]], margin: float) -> list[LayerChanges]:
    """Each side of a case has a row for each launch and a column for each layer.

    Benjamini-Hochberg runs over the layers of all cases at once. Run case by case, it would blame
    an innocent layer more often the larger the matrix is.
    """
    sides = [
        [np.maximum(np.asarray(side, dtype=float), _TICK_MS) for side in case] for case in cases
    ]
    contrasts = [contrast([base], [new]) for base, new in sides]
    replicated = [case for case in sides if min(map(len, case)) > 1]
    strong = all(len(side) >= STRONG_FROM_LAUNCHES for case in replicated for side in case)
    tested = [found.p for found in contrasts if found.error is not None]
    threshold = _discovery_threshold(tested, _LAYER_RATE if strong else _LAYER_RATE_WEAK)
    return [
        _layers_of(base, new, found, threshold, margin)
        for (base, new), found in zip(sides, contrasts, strict=True)
    ]


def _discovery_threshold(tested: Sequence[Floats], rate: float) -> float:
    ps = np.sort(np.concatenate([*tested, []]))
    passing = ps[ps <= rate * np.arange(1, len(ps) + 1) / max(1, len(ps))]
    return float(passing[-1]) if len(passing) else -1


def _layers_of(
    base: Floats, new: Floats, found: Contrast, threshold: float, margin: float
) -> LayerChanges:
    base_ms, new_ms = (np.exp(np.log(side).mean(axis=0)) for side in (base, new))
    least_ms = _LEAST_LAYER_SHARE * base_ms.sum()
    if bounds := found.interval(CASE_LEVEL):
        real = found.p <= threshold
        farthest = np.maximum(bounds[1] - 1, 1 - bounds[0])
        same = (farthest <= margin) | (farthest * base_ms < least_ms)
    else:
        real = np.abs(found.log_ratio) > math.log(_UNREPLICATED_RATIO)
        same = np.zeros_like(real)
    moved = real & (np.abs(new_ms - base_ms) >= least_ms)
    direction = np.where(new_ms > base_ms, "slower", "faster")
    verdicts = np.where(moved, direction, np.where(same, "same", "inconclusive"))
    return LayerChanges(base_ms, new_ms, verdicts.tolist())
