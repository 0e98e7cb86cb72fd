"""Gives one ratio for each round of two cases, and the rule that turns ratios into a verdict.

The board stops a sweep by this code, and `compare` uses it too, so the two cannot disagree.
A launch is given as its `passes_ms`, and the `turns_ms` and `group` of its turns.
"""

import functools
import math
import statistics
from typing import List, Optional, Sequence, Tuple

from .protocol import Json

DEFAULT_MARGIN = 0.05
# Launch times are not quite log-normal. This level still keeps false alarms under 5%.
CASE_LEVEL = 0.04
MEDIAN_SHARE = 0.25  # The medians get a second test, at this share of the level.
BEST_OF = 3  # benchmarks/launch_summaries.py compares this choice with others.
TICK_MS = 1e-3  # The ratio of a layer that is faster than this is meaningless.
TURNS, MEDIAN = "turns", "median"
_PRIOR_WEIGHT = 0.1  # This makes the sequential interval narrowest at 5 to 20 rounds.
_LARGEST_HALF = 20.0  # It stands for no limit, and exp() of it is still a number.

Rounds = Sequence[Tuple[Json, Json]]


@functools.lru_cache(maxsize=64)
def best_weights(count: int, drawn: int) -> List[float]:
    """Return the chance that each of `count` sorted passes is the fastest of `drawn` of them."""
    weights = [drawn / count]
    for rank in range(1, count):
        weights.append(weights[-1] * max(count - rank - drawn + 1, 0) / (count - rank))
    return weights


def stretches(count: int, length: int) -> List[slice]:
    """Cover `count` passes with stretches of `length`. They overlap if that does not divide."""
    gaps = math.ceil(count / length) - 1
    starts = [index * (count - length) // max(gaps, 1) for index in range(gaps + 1)]
    return [slice(start, start + length) for start in starts]


def log_best(times_ms: Sequence[float], fewest: int, best_of: int = BEST_OF) -> float:
    """Return the log of the fastest of `best_of` passes, averaged over every way to draw them.

    A longer launch has more chances of a quiet moment. So the passes are drawn from stretches of
    `fewest` passes, which is the length of the shortest launch in the comparison.
    """
    weights = best_weights(fewest, min(best_of, fewest))
    logs = [
        sum(weight * _log(ms) for weight, ms in zip(weights, sorted(times_ms[each])))
        for each in stretches(len(times_ms), fewest)
    ]
    return sum(logs) / len(logs)


def best_name(fewest: int) -> str:
    return "best-of-{}".format(min(BEST_OF, fewest))


def took_turns(rounds: Rounds) -> List[int]:
    """Return the indexes of the rounds with shared turns, or none if under half have them."""
    shared = [
        index
        for index, (a, b) in enumerate(rounds)
        if a["group"] == b["group"] and a["turns_ms"] and b["turns_ms"]
    ]
    return shared if len(shared) >= max(len(rounds) / 2, min(len(rounds), 2)) else []


def log_ratios(rounds: Rounds) -> Tuple[str, List[float]]:
    """Return the name of the summary that suits these launches, and each round's log ratio."""
    shared = [rounds[index] for index in took_turns(rounds)]
    if shared:
        cycles = [zip(a["turns_ms"], b["turns_ms"]) for a, b in shared]
        return TURNS, [statistics.median(_log(y) - _log(x) for x, y in each) for each in cycles]
    fewest = min(len(launch["passes_ms"]) for each in rounds for launch in each)
    if fewest == 1 or len(rounds) == 1:
        return MEDIAN, median_log_ratios(rounds)
    logs = [log_best(b["passes_ms"], fewest) - log_best(a["passes_ms"], fewest) for a, b in rounds]
    return best_name(fewest), logs


def median_log_ratios(rounds: Rounds) -> List[float]:
    medians = [[statistics.median(launch["passes_ms"]) for launch in each] for each in rounds]
    return [_log(new) - _log(base) for base, new in medians]


def sequential_half(error: float, count: float, level: float) -> float:
    """Return the half-width of an interval that holds at every number of rounds at once.

    `error` is the standard error of the mean. This is the confidence sequence of the t test with
    a normal mixture (Lai 1976; Wang and Ramdas 2023), so a sweep may stop whenever it likes.
    """
    total = count + _PRIOR_WEIGHT
    root = (level**2 * _PRIOR_WEIGHT / total) ** (1 / count)
    if total * root <= _PRIOR_WEIGHT:
        return _LARGEST_HALF
    factor = math.sqrt((count - 1) * total * (1 - root) / (total * root - _PRIOR_WEIGHT))
    return min(error * factor, _LARGEST_HALF)


def verdict(log_ratio: float, half: float, margin: float) -> str:
    size, edge = abs(log_ratio), math.log1p(margin)
    if size > max(half, edge):
        return "slower" if log_ratio > 0 else "faster"
    return "same" if size + half <= edge else "inconclusive"


def medians_overrule(first: str, of_medians: str) -> bool:
    """Return whether the medians show a change that the fast passes or the turns do not.

    A change may spare the fastest passes, or show only with warm caches. The latency has it still.
    """
    return of_medians in ("slower", "faster") and of_medians != first


def sequential_verdict(
    rounds: Rounds, margin: float, level: float, sought: Optional[str] = None
) -> Optional[str]:
    """Return the verdict that holds however often it was looked for, or None if there is none.

    If only "slower" or only "faster" is sought, it is enough for "same" to rule that one out.
    """

    def judge(logs: Sequence[float], level: float) -> str:
        if len(logs) < 2:
            return "inconclusive"
        mean = math.fsum(logs) / len(logs)
        variance = max(math.fsum((each - mean) ** 2 for each in logs) / (len(logs) - 1), 1e-18)
        half = sequential_half(math.sqrt(variance / len(logs)), len(logs), level)
        if sought and (mean if sought == "slower" else -mean) + half <= math.log1p(margin):
            return "same"
        return verdict(mean, half, margin)

    first = judge(log_ratios(rounds)[1], level)
    of_medians = judge(median_log_ratios(rounds), MEDIAN_SHARE * level)
    result = of_medians if medians_overrule(first, of_medians) else first
    return None if result == "inconclusive" else result


def _log(ms: float) -> float:
    return math.log(max(ms, TICK_MS))
