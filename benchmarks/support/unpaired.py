"""This is the baseline of the benchmarks: Welch's t test on the launches' medians, and no more.

It does not pair rounds, use turns, or allow for an offset between runs.
"""

import numpy as np

from edgebench.analysis import verdicts


def judge(base, new, margin=verdicts.DEFAULT_MARGIN, comparisons=1):
    """Judge a case. Each side has the median of each of its launches."""
    level = verdicts.CASE_LEVEL / comparisons
    return verdicts.judge_contrast(verdicts.contrast([base], [new]), margin, level)


def judge_layers(cases, margin=verdicts.DEFAULT_MARGIN):
    """Return each case's layer verdicts. A side has a row of layer medians for each launch."""
    sides = [[np.maximum(side, verdicts.TICK_MS) for side in case] for case in cases]
    contrasts = [verdicts.contrast([base], [new]) for base, new in sides]
    rate = 0.05 if all(len(side) >= 5 for case in sides for side in case) else 0.01
    p_values = np.sort(np.concatenate([each.p for each in contrasts]))
    passing = p_values[p_values <= rate * np.arange(1, len(p_values) + 1) / len(p_values)]
    judged = []
    for (base, _), each in zip(sides, contrasts, strict=True):
        base_ms = np.exp(np.log(base).mean(axis=0))
        least_ms = 0.005 * base_ms.sum()
        low, high = each.interval(verdicts.CASE_LEVEL)
        farthest = np.maximum(high - 1, 1 - low)
        same = (farthest <= margin) | (farthest * base_ms < least_ms)
        significant = each.p <= passing.max(initial=-1)
        moved = significant & (np.abs(np.expm1(each.log_ratio)) * base_ms >= least_ms)
        direction = np.where(each.log_ratio > 0, "slower", "faster")
        judged.append(np.where(moved, direction, np.where(same, "same", "inconclusive")).tolist())
    return judged


def verdicts_of(base, new, margin=verdicts.DEFAULT_MARGIN):
    """Return the change between two cases with several launches, and their layers' verdicts."""
    rows = [
        [np.median([each.layers_ms for each in one.layer_passes], axis=0) for one in case.launches]
        for case in (base, new)
    ]
    (layers,) = judge_layers([rows], margin)
    return judge(base.launch_medians_ms, new.launch_medians_ms, margin), layers
