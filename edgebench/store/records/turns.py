"""These records describe the turns that cases take with `--interleave passes`."""

from typing import Literal

from edgebench.store.records.base import PassMs, Record
from edgebench.store.records.layers import LayerPass

Interleave = Literal["launches", "passes"]

_FEWER_CASES = "Sweep fewer cases at a time."
_CAUSES = {
    "memory": "The board does not say how much memory is available.",
    "failed-together": "A case failed beside the others but works alone, so they probably do not "
    f"fit in the memory of the board or its GPU. {_FEWER_CASES}",
    "board-down": "The board went down during a round, and only whole launches show which case "
    "caused it.",
    "driver": "The program that times this case cannot take turns.",
    "alone": "No other case was left to take turns with.",
}


class TurnPlan(Record):
    """This tells the board's runner to let the cases of each round take turns."""

    count: int | None  # Each case takes this many turns in a round. If None, their speed decides.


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

    @property
    def cause(self) -> str:
        """Return the reason and its remedy as sentences."""
        if self.needed_mb is None or self.available_mb is None:
            return _CAUSES[self.reason]
        return (
            f"The cases do not fit in memory together: {self.needed_mb:.0f} MB were needed, and "
            f"{self.available_mb:.0f} MB could be used. {_FEWER_CASES}"
        )
