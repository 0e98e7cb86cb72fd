"""Plans rounds of launches, and adds rounds for --precision or --until-decided.

For --precision, only the width of a case's own interval decides when it stops. No other case is
looked at, so a sweep cannot stop just because a difference looks significant.
"""

import math
import random
from typing import Callable, Dict, List, Sequence

from . import decision
from .protocol import Json

# A case tends to stop when its launches happen to agree, which makes its interval too narrow. These
# two values correct for that. benchmarks/precision_simulation.py measures the remaining error.
FEWEST_LAUNCHES = 10
CONFIDENCE = 0.99
_Z = 2.5758293035489004
_T_FOR_FEW = (63.657, 9.9248, 5.8409, 4.6041, 4.0321, 3.7074, 3.4995, 3.3554)


def t_quantile(freedom: int) -> float:
    """Return Student's t for CONFIDENCE. It uses Fisher's series, as the board has no scipy."""
    if freedom <= len(_T_FOR_FEW):
        return _T_FOR_FEW[freedom - 1]
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))


def reach(medians_ms: Sequence[float]) -> float:
    """Return how far the interval extends above the latency (its wider side), as a fraction."""
    count = len(medians_ms)
    if count < 2:
        return math.inf
    logs = [math.log(each) for each in medians_ms]
    mean = sum(logs) / count
    variance = sum((each - mean) ** 2 for each in logs) / (count - 1)
    return math.expm1(t_quantile(count - 1) * math.sqrt(variance / count))


def is_settled(medians_ms: Sequence[float], precision: float) -> bool:
    return len(medians_ms) >= FEWEST_LAUNCHES and reach(medians_ms) <= precision


def steps_of_round(number: int, cases: Sequence[Json], order: random.Random) -> List[Json]:
    """Return one round's steps. The cases are shuffled, so that heat affects them all equally."""
    steps = []
    for case in sorted(cases, key=lambda _: order.random()):
        for kind in ("launch", "layers") if case["native_layers"] else ("launch",):
            name = "{}-{}{}".format(case["id"], kind, number)
            steps.append({"id": name, "kind": kind, "target": case["id"], "round": number})
    return steps


class Rounds:
    def __init__(self, job: Json) -> None:
        self._goal, self._cases = job.get("goal"), job["cases"]
        self._medians_ms: Dict[str, List[float]] = {name: [] for name in self._cases}
        self._decision = job.get("decision")
        self._judged: Dict[str, List[Json]] = {name: [] for name in self._cases}
        self._costs_s = dict.fromkeys(self._cases, 0.0)  # the total time of each case's rounds
        self._elapsed_s = 0.0

    def learn(self, step: Json, outcome: Json) -> None:
        if step["kind"] != "build":
            self._elapsed_s += outcome["seconds"]
        if step["round"]:
            self._costs_s[step["target"]] += outcome["seconds"]
        if outcome.get("judged"):
            self._judged[step["target"]].append(outcome["judged"])
        if outcome.get("median_ms"):
            self._medians_ms[step["target"]].append(outcome["median_ms"])

    def after(self, number: int, can_run: Callable[[str], bool]) -> List[Json]:
        """Return the steps of the round after round `number`. A case that skips one is finished."""
        goal = self._goal or self._decision
        if not goal or not 0 < number < goal["most_launches"]:
            return []
        left_s = (goal["budget_s"] or math.inf) - self._elapsed_s
        if self._decision:
            names = decision.undecided(goal, self._judged, number, can_run)
            if sum(self._costs_s[name] for name in names) / number > left_s:
                return []
        else:
            names = self._imprecise(goal["precision"], number, can_run, left_s)
        order = random.Random("{}-{}".format(goal["seed"], number))
        return steps_of_round(number + 1, [self._cases[name] for name in sorted(names)], order)

    def _imprecise(
        self, precision: float, number: int, can_run: Callable[[str], bool], left_s: float
    ) -> List[str]:
        """Return the cases that need another launch. The least precise are served first."""
        unsettled = [
            name
            for name, medians in self._medians_ms.items()
            if len(medians) == number and can_run(name)
            if not is_settled(medians, precision)
        ]
        chosen = []
        for name in sorted(unsettled, key=lambda name: -reach(self._medians_ms[name])):
            if self._costs_s[name] / number <= left_s:
                left_s -= self._costs_s[name] / number
                chosen.append(name)
        return chosen
