"""Choose the test that suits two cases, and the figure that stands for each launch in it."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgebench.analysis import verdicts
from edgebench.analysis.verdicts import Change, Contrast, Design, Floats
from edgebench.onboard import round_ratios
from edgebench.onboard.protocol import Json
from edgebench.store.records.run import Case, Launch

MEDIAN = round_ratios.MEDIAN
Pair = tuple[Case, Case]


def design_within_run(cases: Sequence[Case]) -> Design:
    """Return the design for different cases of one sweep."""
    return Design("paired-sequential" if any(c.until_decided for c in cases) else "paired")


def judge(
    pairs: Sequence[Pair], design: Design, margin: float, level: float, layer: int | None = None
) -> Change:
    """Judge the mean change of the warm passes, or of one layer, over pairs of cases."""
    times = [(launch_times(base, layer), launch_times(new, layer)) for base, new in pairs]
    medians_only = any(case.imported for pair in pairs for case in pair)
    return judge_times(times, design, margin, level, medians_only)


def judge_times(
    pairs: Sequence[tuple[Sequence[Json], Sequence[Json]]],
    design: Design,
    margin: float,
    level: float,
    medians_only: bool = False,
) -> Change:
    """Judge by the steadiest summary of a launch, unless the medians show what that one hides."""
    summary, difference = _contrast(pairs, design, medians_only)
    change = replace(verdicts.judge_contrast(difference, margin, level), launch_summary=summary)
    if summary != MEDIAN:
        _, medians = _contrast(pairs, design, medians_only=True)
        second = verdicts.judge_contrast(medians, margin, round_ratios.MEDIAN_SHARE * level)
        if round_ratios.medians_overrule(change.verdict, second.verdict):
            return second
    return verdicts.with_launches_needed(change, difference, margin, level)


def of_pair(pair: Pair, design: Design, medians_only: bool = False) -> float:
    """Return the ratio of two cases' warm passes as the test sees it, without a verdict."""
    base, new = map(launch_times, pair)
    is_imported = any(case.imported for case in pair)
    return math.exp(_contrast([(base, new)], design, medians_only or is_imported)[1].log_ratio)


def launch_times(case: Case, layer: int | None = None) -> list[Json]:
    """Return each launch's warm times of the pass, or of one layer, in the order of the rounds."""
    launches = list(case.launches)
    if case.imported:  # A log that was given twice is still one launch.
        launches = list({launch.passes_ms: launch for launch in launches}.values())
    times = [_times(launch, layer) for launch in launches]
    return [each for each in times if each["passes_ms"]]


def _times(launch: Launch, layer: int | None) -> Json:
    turns = launch.turns
    passes_ms: Sequence[float] = launch.timed_ms
    turns_ms: Sequence[float] = turns.passes_ms if turns else ()
    if layer is not None:
        passes_ms = [each.layers_ms[layer] for each in launch.layer_passes]
        turns_ms = [each.layers_ms[layer] for each in turns.layer_passes] if turns else ()
    return {"passes_ms": passes_ms, "turns_ms": turns_ms, "group": turns and turns.group}


def _contrast(
    pairs: Sequence[tuple[Sequence[Json], Sequence[Json]]], design: Design, medians_only: bool
) -> tuple[str, Contrast]:
    names: list[str] = []
    groups: list[list[float]] = []
    for base, new in pairs:
        if design.paired:
            rounds = list(zip(base, new, strict=False))
            name, logs = (
                (MEDIAN, round_ratios.median_log_ratios(rounds))
                if medians_only
                else round_ratios.log_ratios(rounds)
            )
            groups.append(logs)
        else:
            name, (before, after) = summaries([base, new], medians_only)
            groups += [[-each for each in before], after]
        names.append(name)
    return " and ".join(sorted(set(names))), verdicts.of_logs(groups, len(pairs), design)


def summaries(
    cases: Sequence[Sequence[Json]], medians_only: bool = False
) -> tuple[str, list[list[float]]]:
    """Return the name of one summary that suits all these cases, and its log for each launch."""
    passes = [[launch["passes_ms"] for launch in case] for case in cases]
    fewest = min(len(each) for case in passes for each in case)
    if medians_only or fewest == 1 or min(map(len, cases)) == 1:
        return MEDIAN, [[math.log(statistics.median(each)) for each in case] for case in passes]
    logs = [[round_ratios.log_best(each, fewest) for each in case] for case in passes]
    return round_ratios.best_name(fewest), logs


class LayerRows(NamedTuple):
    base: ArrayLike
    new: ArrayLike
    took_turns: bool = False


def layer_rows(pair: Pair, design: Design, medians_only: bool) -> LayerRows | None:
    """Return a row of layer times for each launch of two swept cases, summed up like the passes.

    With a paired design, rows with the same index are from one round. None means no such round.
    """
    sides = [[_layer_times(launch) for launch in case.launches] for case in pair]
    if design.paired:
        rounds = [(a, b) for a, b in zip(*sides, strict=False) if a["passes_ms"] and b["passes_ms"]]
        if not medians_only and (shared := round_ratios.took_turns(rounds)):
            logs = [[_logs(launch["turns_ms"]) for launch in rounds[index]] for index in shared]
            usual = np.array([np.median(a, axis=0) for a, _ in logs])
            changes = [np.median(b - a, axis=0) for a, b in logs]
            return LayerRows(np.exp(usual), np.exp(usual + changes), took_turns=True)
        sides = [[a for a, _ in rounds], [b for _, b in rounds]]
    passes = [[each["passes_ms"] for each in side if each["passes_ms"]] for side in sides]
    if not all(passes):
        return None
    fewest = min(len(each) for side in passes for each in side)
    weights = np.array(round_ratios.best_weights(fewest, min(fewest, round_ratios.BEST_OF)))

    def summary(times_ms: Sequence[Sequence[float]]) -> Floats:
        if medians_only:
            return np.asarray(np.median(times_ms, axis=0))
        logs, stretches = _logs(times_ms), round_ratios.stretches(len(times_ms), fewest)
        best = [weights @ np.sort(logs[each], axis=0) for each in stretches]
        return np.asarray(np.exp(np.mean(best, axis=0)))

    base, new = (np.array(list(map(summary, side))) for side in passes)
    return LayerRows(base, new)


def _layer_times(launch: Launch) -> Json:
    turns = launch.turns
    return {
        "passes_ms": [each.layers_ms for each in launch.layer_passes],
        "turns_ms": [each.layers_ms for each in turns.layer_passes] if turns else (),
        "group": turns and turns.group,
    }


def _logs(times_ms: Sequence[Sequence[float]]) -> Floats:
    return np.asarray(np.log(np.maximum(times_ms, verdicts.TICK_MS)))
