"""These records describe the turns that cases take with `--interleave passes`."""

from typing import Literal

from edgebench.store.records.base import PassMs, Record
from edgebench.store.records.layers import LayerPass

Interleave = Literal["launches", "passes"]


class TurnPlan(Record):
    """This tells the board's runner to let the cases of each round take turns."""

    count: int | None  # Each case takes this many turns in a round. If None, their speed decides.
    seed: int


class TurnsTaken(Record):
    """The runner records this about the turns of one launch."""

    group: str  # Launches took turns together if they have the same group.
    passes_ms: tuple[PassMs, ...]  # In a group, passes with the same index are from one cycle.
    waiting_cpu_ms: float | None = None  # The process used this much CPU time between its turns.
    threads_stopped: bool | None = None  # If true, /proc showed each thread stopped in each wait.


class Turns(TurnsTaken):
    """Turns give ratios between cases. They start with cooled caches, so they give no latency."""

    layer_passes: tuple[LayerPass, ...] = ()  # There is one for each turn, or none at all.


class NoTurns(Record):
    """This says why a launch took no turns, although the job asked for them."""

    reason: Literal["memory", "failed-together", "board-down", "driver", "alone"]
    needed_mb: float | None = None  # Only the reason `memory` has these two.
    available_mb: float | None = None
