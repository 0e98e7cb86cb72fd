"""Find the steps in a case's times over many runs.

Seeded binary segmentation (Kovács, Bühlmann, Li and Munk, 2023) proposes the steps, and a t test
confirms each one. benchmarks/step_simulation.py measures how often a step is false or missed.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgebench.analysis.verdicts import DEFAULT_MARGIN

MIN_RUNS = 4  # A level must last for this many runs. A shorter one is an outlier.
_PENALTY = 3  # A step must explain this many times log(runs) variances.
_LEVEL = 0.001  # All places in all histories of a board share this significance level.
_MIN_NOISE = 1e-3
_MAD_TO_SIGMA = 1.4826
Logs = NDArray[np.float64]


@dataclass(frozen=True)
class ChangePoint:
    at: int  # This is the index of the first time at the new level.
    ratio: float  # This is the median of the new level, divided by that of the old level.


def find(times_ms: Sequence[float], histories: int = 1) -> list[ChangePoint]:
    """Return the steps that exceed the margin. `histories` counts those searched together."""
    if len(times_ms) < 2 * MIN_RUNS:
        return []

    from changeforest import Control, changeforest
    from scipy import ndimage

    logs = np.log(times_ms)
    # The differences between neighbours show the noise, and a few steps do not change their median.
    noise = max(_MAD_TO_SIGMA * float(np.median(abs(np.diff(logs)))) / math.sqrt(2), _MIN_NOISE)
    local = ndimage.median_filter(logs, 2 * MIN_RUNS - 1, mode="mirror")
    clipped = np.clip(logs, local - 3 * noise, local + 3 * noise)
    control = Control(
        # The library rounds this length up, and leaves one more run than that after a step.
        minimal_relative_segment_length=(MIN_RUNS - 1.5) / len(logs),
        minimal_gain_to_split=_PENALTY * math.log(len(logs)),
    )
    scaled = (clipped - clipped.mean()) / noise
    search = changeforest(scaled[:, np.newaxis], "change_in_mean", "sbs", control)
    edges = [0, *search.split_points(), len(logs)]
    while True:
        # A false split beside a step shortens its levels, so the weakest goes before the next test.
        pairs = list(itertools.pairwise(slice(*each) for each in itertools.pairwise(edges)))
        p_values = [_p_value(clipped[old], clipped[new]) for old, new in pairs]
        if max(p_values, default=0) < _LEVEL / (len(logs) * histories):
            break
        del edges[1 + int(np.argmax(p_values))]
    steps = []
    for old, new in pairs:
        ratio = math.exp(np.median(logs[new]) - np.median(logs[old]))
        if max(ratio, 1 / ratio) > 1 + DEFAULT_MARGIN and _lasts(logs[old], logs[new]):
            steps.append(ChangePoint(new.start, ratio))
    return steps


def _lasts(before: Logs, after: Logs) -> bool:
    """Return whether three quarters of each level lie clearly beyond the other level's median."""
    low, high = sorted((before, after), key=lambda level: float(np.median(level)))
    above = np.quantile(high, 0.25, method="lower") - np.median(low)
    below = np.median(high) - np.quantile(low, 0.75, method="higher")
    return bool(min(above, below) > math.log1p(DEFAULT_MARGIN / 2))


def _p_value(before: Logs, after: Logs) -> float:
    """Return the p-value of a t test. Runs that resemble their neighbours count for less."""
    from scipy.special import stdtr

    if min(len(before), len(after)) < MIN_RUNS:
        return 1
    residuals = np.concatenate([before - before.mean(), after - after.mean()])
    freedom = len(residuals) - 2
    squares = max(float(residuals @ residuals), freedom * _MIN_NOISE**2)
    correlation = max(float(residuals[1:] @ residuals[:-1]) / squares, 0)
    variance = squares / freedom * (1 + correlation) / (1 - correlation)
    error = math.sqrt(variance * (1 / len(before) + 1 / len(after)))
    return 2 * float(stdtr(freedom, -abs(after.mean() - before.mean()) / error))
