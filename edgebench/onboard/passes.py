"""Chooses how many passes a launch makes, from the time that one pass takes."""

import math
from typing import Dict, Optional, Sequence

_TIMED_MS = 2000
_WARMUP_MS = 500
# With turns, a launch spends less on passes back to back, to leave time for the turns.
_TIMED_MS_BEFORE_TURNS = 500
_WARMUP_MS_BEFORE_TURNS = 200
_TURNS_MS = 1400  # with short passes, six such rounds take as long as five of whole launches
_MOST_TURNS = 200


def fit(pass_ms: float, warmup: Optional[int] = None) -> Dict[str, int]:
    """Aim for two seconds of timed passes, which also gives telemetry time to take samples.

    The launch is the statistical sample, so more passes add little. A slow board makes very few.
    """
    pass_ms = max(pass_ms, 1e-3)
    fewest = 3 if pass_ms < 3000 else 2 if pass_ms < 10000 else 1
    passes = max(fewest, min(1000, round(_TIMED_MS / pass_ms)))
    if warmup is None:  # after a first pass of several seconds, no more warm-up is needed
        warmup = 0 if pass_ms > _TIMED_MS else min(10, math.ceil(_WARMUP_MS / pass_ms))
    return counts(passes, warmup)


def fit_before_turns(pass_ms: float, warmup: Optional[int] = None) -> Dict[str, int]:
    """Return the counts for a launch that takes turns afterwards."""
    pass_ms, usual = max(pass_ms, 1e-3), fit(pass_ms, warmup)
    if warmup is None:
        warmup = min(usual["warmup"], math.ceil(_WARMUP_MS_BEFORE_TURNS / pass_ms))
    passes = min(usual["passes"], max(2, math.ceil(_TIMED_MS_BEFORE_TURNS / pass_ms)))
    layer_passes = min(usual["layer_passes"], 2 if pass_ms < 100 else 1)
    return {"warmup": warmup, "passes": passes, "layer_passes": layer_passes}


def turns(passes_ms: Sequence[float]) -> int:
    """Return how many turns each case of a round takes, given one pass time for each."""
    mean_ms = sum(passes_ms) / len(passes_ms)
    return max(4 if mean_ms < _TIMED_MS else 2, min(_MOST_TURNS, round(_TURNS_MS / mean_ms)))


def counts(passes: int, warmup: int) -> Dict[str, int]:
    return {"warmup": warmup, "passes": passes, "layer_passes": min(10, math.ceil(passes / 2))}
