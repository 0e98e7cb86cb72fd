"""Compare the cases within one run: the effect of each axis, and which case is the best."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from edgebench.analysis import output_check, pairing, ratios, run_offset, stats, verdicts
from edgebench.analysis.comparison import samples
from edgebench.analysis.verdicts import CASE_LEVEL, DEFAULT_MARGIN, Change, Design
from edgebench.store.records.run import Case, Run, flag_names
from edgebench.store.records.variables import flag_key

_FAR_RATIO = 1.5  # A case that takes this many times as long as the fastest is no contender.
_TIE = 0.01  # Paired rounds can show a smaller difference, but luck in linking gives as much.


@dataclass(frozen=True)
class Effect:
    """An effect is the change between two values of one axis, averaged over the matrix."""

    axis: str
    before: str
    after: str
    change: Change
    ratios: tuple[float, ...]  # There is one for each pair of cases that differ only in this axis.
    along: tuple[str, ...]  # These flags had to change together with the axis.


def axis_values(run: Run, cases: Sequence[Case]) -> list[tuple[dict[str, str], Case]]:
    """Return each case with its place in the matrix. Only darknet has flags and a source."""
    flags, points = flag_names(run.cases), []
    for case in cases:
        chosen = {flag_key(name): case.flags.get(name, "unset") for name in run.recipe.flags}
        at = case.run_time_variables(flags)
        at = {**chosen, **at, "source": case.source} if case.is_darknet else at
        points.append((at | {"engine": case.engine}, case))
    if run.recipe.setups:
        return _within_setups(points)
    # Some axes, such as --algorithms, skip some cases. Those count as having the first value.
    first = {key: value for at, _ in reversed(points) for key, value in at.items()}
    return [
        (at | {k: v for k, v in first.items() if k not in at and case.is_darknet}, case)
        for at, case in points
    ]


def _within_setups(
    points: Sequence[tuple[dict[str, str], Case]],
) -> list[tuple[dict[str, str], Case]]:
    """Make the setup an axis. It stands for all that is constant within each of the setups."""
    first = {case.setup: at for at, case in points}
    keys = dict.fromkeys(key for at, _ in points for key in at)
    axes = [k for k in keys if any(at.get(k) != first[case.setup].get(k) for at, case in points)]
    return [
        ({"setup": case.setup or "", **{key: at.get(key, "unset") for key in axes}}, case)
        for at, case in points
    ]


def eligible(cases: Sequence[Case]) -> list[Case]:
    """Return the cases that can be ranked: they have warm passes, and no wrong output."""
    return [case for case in cases if samples(case, "warm") and not output_check.is_wrong(case)]


def effects(run: Run, cases: Sequence[Case]) -> list[Effect]:
    """Compare each value of an axis with its first value. The cases share a model and size."""
    if run.manifest.kind != "sweep":
        return []
    order = {case.id: number for number, case in enumerate(run.cases)}
    timed = sorted(eligible(cases), key=lambda c: order[c.id])
    points = axis_values(run, timed)
    steps: dict[tuple[str, str, str], list[tuple[Case, Case]]] = {}
    for axis, first in points[0][0].items() if points else ():
        own = _one_for_each_engine(points) if axis == "engine" else points
        for (here, before), (there, after) in itertools.permutations(own, 2):
            if axis not in here or axis not in there:
                continue
            if here[axis] == first != there[axis] and there == here | {axis: there[axis]}:
                steps.setdefault((axis, first, there[axis]), []).append((before, after))
    return [_effect(*step, pairs, CASE_LEVEL / len(steps)) for step, pairs in steps.items()]


def _one_for_each_engine(
    points: Sequence[tuple[dict[str, str], Case]],
) -> list[tuple[dict[str, str], Case]]:
    """Leave out the axes that only darknet has. Its fastest case stands for the others."""
    axes = dict.fromkeys(
        key for at, case in points if not case.is_darknet for key in at if at[key] != "unset"
    )
    fastest = {}
    for at, case in sorted(points, key=lambda point: -stats.typical(samples(point[1], "warm"))):
        fastest[tuple(at.get(key, "unset") for key in axes)] = case
    places = sorted(fastest.items(), key=lambda item: [c.id for _, c in points].index(item[1].id))
    return [(dict(zip(axes, values, strict=True)), case) for values, case in places]


def _effect(
    axis: str, before: str, after: str, pairs: Sequence[tuple[Case, Case]], level: float
) -> Effect:
    design = ratios.design_within_run([case for pair in pairs for case in pair])
    change = ratios.judge(pairs, design, DEFAULT_MARGIN, level)
    medians_only = change.launch_summary == ratios.MEDIAN
    each = tuple(ratios.of_pair(pair, design, medians_only) for pair in pairs)
    along = {key for pair in pairs for key in pairing.differences(*pair)} - {axis}
    return Effect(axis, before, after, change, each, tuple(sorted(along)))


@dataclass(frozen=True)
class Standing:
    """This sorts the cases that the t test does not show to be slower than the fastest one."""

    contenders: list[Case]  # The fastest case is the first, and the others are close to it.
    slower_on_every_launch: list[Case]  # These are more than twice as slow, which settles it.
    needs_more_launches: list[Case]  # These look far slower, but that is not shown.

    @property
    def best(self) -> Case | None:
        is_settled = len(self.contenders) == 1 and not self.needs_more_launches
        return self.contenders[0] if is_settled else None


def standing(ranked: Sequence[Case], from_one_run: bool = True) -> Standing:
    """Compare the fastest case with each of the others.

    It was chosen because it is the fastest, so all pairs of cases share the significance level.
    """
    timed = eligible(ranked)
    design = Design(offset=run_offset.DEFAULT_SPREAD)
    if from_one_run and not any(case.imported for case in timed):
        design = ratios.design_within_run(timed)

    def judge(fastest: Case, case: Case) -> Change:
        level = CASE_LEVEL / math.comb(len(timed), 2)
        return ratios.judge([(fastest, case)], design, _TIE, level)

    # The lowest latency can be luck, if the test shows that another case is faster.
    leader = timed[:1]
    for case in timed[1:]:
        if judge(leader[0], case).verdict == "faster":
            leader = [case]
    result = Standing(list(leader), [], [])
    for case in (each for each in timed if each is not leader[0]):
        fastest_ms, case_ms = samples(leader[0], "warm"), samples(case, "warm")
        change = judge(leader[0], case)
        if change.verdict == "slower":
            continue
        if change.ratio <= _FAR_RATIO:
            result.contenders.append(case)
        elif change.ratio > verdicts.UNREPLICATED_RATIO and min(case_ms) > max(fastest_ms):
            result.slower_on_every_launch.append(case)
        else:
            result.needs_more_launches.append(case)
    return result
