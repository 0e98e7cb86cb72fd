"""Within one run: each axis's own effect, and whether one case is the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.analysis import verdicts
from edgebench.analysis.comparison import samples
from edgebench.analysis.verdicts import CASE_LEVEL, DEFAULT_MARGIN, Change, Contrast
from edgebench.store.records import Case, Run


@dataclass(frozen=True)
class Effect:
    """Going from one value to another, with all else held, averaged over the matrix."""

    axis: str
    before: str
    after: str
    change: Change
    ratios: tuple[float, ...]  # of each pair of cases


def _coordinates(run: Run, case: Case) -> dict[str, str]:
    chosen = {name: case.flags[name] for name in run.recipe.flags}
    return {**chosen, **case.env, **case.settings, "source": case.source}


def effects(run: Run, cases: Sequence[Case]) -> list[Effect]:
    """`cases` are of one model and size. Each value is set against its axis's first."""
    if run.manifest.kind != "sweep":
        return []
    order = {case.id: number for number, case in enumerate(run.cases)}
    timed = sorted((case for case in cases if samples(case, "warm")), key=lambda c: order[c.id])
    points = [(_coordinates(run, case), samples(case, "warm")) for case in timed]
    found: list[tuple[str, str, str, Contrast, tuple[float, ...]]] = []
    for axis in points[0][0] if points else ():
        first, *others = dict.fromkeys(at[axis] for at, _ in points)
        for value in others:
            pairs = [
                (before, after)
                for here, before in points
                for there, after in points
                if here[axis] == first and there == here | {axis: value}
            ]
            if pairs:
                ratios = tuple(math.exp(verdicts.contrast([a], [b]).log_ratio) for a, b in pairs)
                whole = verdicts.contrast([a for a, _ in pairs], [b for _, b in pairs])
                found.append((axis, first, value, whole, ratios))
    level = CASE_LEVEL / max(1, len(found))
    return [
        Effect(axis, first, value, verdicts.judge_contrast(whole, DEFAULT_MARGIN, level), ratios)
        for axis, first, value, whole, ratios in found
    ]


def contenders(ranked: Sequence[Case]) -> list[Case]:
    """The fastest case, and those that it has not been shown to beat.

    It was picked for being the fastest, so the level is shared among all the pairs of cases.
    """
    timed = [case for case in ranked if samples(case, "warm")]
    pairs = math.comb(len(timed), 2)
    return timed[:1] + [
        case
        for case in timed[1:]
        if verdicts.judge(samples(timed[0], "warm"), samples(case, "warm"), 0, pairs).verdict
        != "slower"
    ]
