"""Chooses the cases of the next round for --until-decided: those that have no verdict yet."""

from typing import Callable, Dict, List, Optional, Set

from . import probe_lines, round_ratios
from .protocol import Json


def judged_times(goal: Json, outcome: Json, text: str) -> Json:
    """Return the times of a launch that the goal is about. `text` is the launch's output."""
    counts, turns = outcome["counts"], outcome.get("turns") or {}
    if goal["layer"] is None:
        passes_ms = probe_lines.pass_times_ms(text)[1 + counts["warmup"] :]
        turns_ms = turns.get("passes_ms", [])
    else:
        passes_ms = probe_lines.layer_times_ms(text, "layers", goal["layer"])
        passes_ms = passes_ms[max(0, len(passes_ms) - counts["layer_passes"]) :]
        turns_ms = probe_lines.layer_times_ms(text, "turn_layers", goal["layer"])
        if len(turns_ms) != len(turns.get("passes_ms", ())):
            turns_ms = []
    return {"passes_ms": passes_ms, "turns_ms": turns_ms, "group": turns.get("group")}


def verdict(goal: Json, launches: Dict[str, List[Json]], name: str) -> Optional[str]:
    """Return the verdict for a case against its base, or None if it has none yet."""
    rounds = zip(launches[goal["bases"][name]], launches[name])
    timed = [(a, b) for a, b in rounds if a["passes_ms"] and b["passes_ms"]]
    level = round_ratios.CASE_LEVEL / len(goal["bases"])
    sought = goal.get("sought")
    return round_ratios.sequential_verdict(timed, goal["margin"], level, sought) if timed else None


def undecided(
    goal: Json, launches: Dict[str, List[Json]], number: int, can_run: Callable[[str], bool]
) -> List[str]:
    """Return the cases that need another round after round `number`, with their bases."""

    def goes_on(name: str) -> bool:
        own = launches[name]
        return len(own) == number and can_run(name) and bool(own[-1]["passes_ms"])

    names: Set[str] = set()
    for name, base in goal["bases"].items():
        if goes_on(name) and goes_on(base) and not verdict(goal, launches, name):
            names.update((name, base))
    return sorted(names)
