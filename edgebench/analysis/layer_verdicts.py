"""Decide which layers moved, beyond any shift that the whole pass shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from edgebench.analysis import verdicts
from edgebench.analysis.verdicts import CASE_LEVEL, TICK_MS, Change, Contrast, Design, Floats

_RATE, _RATE_WEAK = 0.05, 0.01
_MIN_SHARE = 0.005
_MIN_TIMED_MS = 5 * TICK_MS  # Shorter layers say nothing about the shift of the pass.
_MIN_TIMED_LAYERS = 4
_SHIFT_QUANTILE, _SHIFT_Z = 0.2, 0.84  # Noise alone puts that quantile this far from the median.
_OWN_OFFSET_SHARE = 0.5  # Layers do not all follow a run's offset alike.


@dataclass(frozen=True)
class LayerVerdict:
    change: Change
    follows_pass: bool  # It changed, but no more than the rest of the pass did.


@dataclass(frozen=True)
class _Evidence:
    base_ms: Floats
    difference: Contrast
    shift: float
    p: Floats


def judge_layers(
    cases: Sequence[tuple[ArrayLike, ArrayLike]], margin: float, designs: Sequence[Design] = ()
) -> list[list[LayerVerdict]]:
    """Judge each layer. A side of a case has a row for each launch and a column for each layer.

    Benjamini-Hochberg runs over the layers of all cases at once. If it ran case by case, a larger
    matrix would name more layers that did not change.
    """
    evidence = [
        _weigh(np.maximum(base, TICK_MS), np.maximum(new, TICK_MS), design)
        for (base, new), design in zip(cases, designs or [Design()] * len(cases), strict=True)
    ]
    tested = [each for each in evidence if each.difference.error is not None]
    strong = all(each.difference.launches >= verdicts.STRONG_FROM_LAUNCHES for each in tested)
    p_values = np.sort(np.concatenate([*(each.p for each in tested), []]))
    limits = np.arange(1, len(p_values) + 1) / max(1, len(p_values))
    threshold = p_values[p_values <= (_RATE if strong else _RATE_WEAK) * limits].max(initial=-1)
    return [_verdicts(each, threshold, margin) for each in evidence]


def _weigh(base: Floats, new: Floats, design: Design) -> _Evidence:
    """Test each layer in two ways: by its own time, and by its time beside the other layers."""
    if design.paired:  # A sweep stops by its verdict for the case, and not by these tests.
        base, new, design = base[: len(new)], new[: len(base)], Design("paired")
    base_ms, own = np.exp(np.log(base).mean(axis=0)), verdicts.contrast([base], [new], design)
    timed = np.minimum(base_ms, base_ms * np.exp(own.log_ratio)) >= _MIN_TIMED_MS
    if timed.sum() < _MIN_TIMED_LAYERS:
        return _Evidence(base_ms, own, 0, own.p)

    # Dividing by the typical layer of each launch removes the noise that all its layers share.
    usual = base if design.paired else base_ms
    before, after = (
        side / np.exp(np.median(np.log(side / usual)[:, timed], axis=1, keepdims=True))
        for side in (base, new)
    )
    relative = verdicts.contrast([before], [after], design)
    noise = 0 if relative.error is None else float(np.median(relative.error[timed]))
    # The cases of one run met the same board, so there a shift of all layers is a real change.
    shift = 0 if design.paired else _common_shift(own.log_ratio[timed], noise)
    excess = replace(own, log_ratio=own.log_ratio - shift)
    p_own = np.where(excess.log_ratio * own.log_ratio > 0, excess.p, 1)
    # If most layers change, the others differ from them without having moved.
    has_moved = 2 * own.log_ratio * relative.log_ratio > relative.log_ratio**2
    p_relative = np.where(has_moved, relative.with_offset(_OWN_OFFSET_SHARE * design.offset).p, 1)
    return _Evidence(base_ms, own, shift, 2 * np.minimum(p_own, p_relative))


def _common_shift(log_ratios: Floats, noise: float) -> float:
    """Return the shift that four layers in five share.

    The median would not do: most layers are convolutions, and a change of those is not the board's.
    """
    ordered = np.sort(log_ratios)
    rank, median = int(_SHIFT_QUANTILE * (len(ordered) - 1)), float(np.median(ordered))
    low = min(ordered[rank] + _SHIFT_Z * noise, median)
    high = max(ordered[-1 - rank] - _SHIFT_Z * noise, median)
    return float(np.clip(0, low, high))


def _verdicts(evidence: _Evidence, threshold: float, margin: float) -> list[LayerVerdict]:
    base_ms, difference = evidence.base_ms, evidence.difference
    logs, min_ms = difference.log_ratio, _MIN_SHARE * base_ms.sum()
    intervals: Sequence[tuple[float, float] | None] = [None] * len(logs)
    if bounds := difference.interval(CASE_LEVEL):
        intervals = list(zip(bounds[0].tolist(), bounds[1].tolist(), strict=True))
        changed, significant = (bounds[0] > 1) | (bounds[1] < 1), evidence.p <= threshold
        farthest = np.maximum(bounds[1] - 1, 1 - bounds[0])
        same = (farthest <= margin) | (farthest * base_ms < min_ms)
    else:
        limit = math.log(verdicts.UNREPLICATED_RATIO)
        changed, same = np.abs(logs) > limit, np.zeros(len(logs), dtype=bool)
        significant = changed & (np.sign(logs) * (logs - evidence.shift) > limit / 2)
    moved = significant & (np.abs(np.expm1(logs)) * base_ms >= min_ms)
    follows = changed & ~moved & ~same & (np.abs(logs - evidence.shift) < np.abs(logs) / 2)
    direction = np.where(logs > 0, "slower", "faster")
    words = np.where(moved, direction, np.where(same, "same", "inconclusive"))
    columns = np.exp(logs).tolist(), intervals, words.tolist(), follows.tolist()
    return [
        LayerVerdict(Change(ratio, interval, word), follows_pass)
        for ratio, interval, word, follows_pass in zip(*columns, strict=True)
    ]
