"""These sentences say how verdicts were reached, and what it would take to settle an open one."""

import math
from collections.abc import Iterator, Sequence

from edgebench.analysis.comparison import CaseComparison, Comparison
from edgebench.analysis.run_offset import FEWEST_RUNS, RunOffset
from edgebench.analysis.verdicts import MAX_LAUNCHES, Change
from edgebench.report.labels import format_ratio
from edgebench.report.render.text import format_count, format_list

_VISIBLE_GAP = 0.02
_LIMITS = {
    "noise": f"settling it would take over {MAX_LAUNCHES} launches",
    "offset": "at this ratio, no number of launches would settle it",
    "placement": "more launches would not tell it from placement",
}
_ONE_RUN = "measure both sides in one run, with `edgebench sweep --until-decided`"


def outlook(change: Change) -> str:
    """Return what would settle an inconclusive verdict, or nothing if there is nothing to say."""
    if change.launches_needed:
        return f"about {change.launches_needed} launches would settle it"
    return _LIMITS[change.limited_by] if change.limited_by else ""


def differs_visibly(ratio: float, base_ms: float, new_ms: float) -> bool:
    """Return whether a tested ratio differs from that of the two times shown beside it."""
    return abs(math.log(ratio * base_ms / new_ms)) > _VISIBLE_GAP


def how_tested(changes: Sequence[Change]) -> Iterator[str]:
    """Yield a sentence if the ratios are not simply those of the latencies."""
    names = {name for change in changes for name in change.launch_summary.split(" and ")}
    sources = ["the passes taken in turns"] if "turns" in names else []
    if any(name.startswith("best-of") for name in names):
        sources.append("each launch's fastest passes")
    tests = {change.test for change in changes}
    ways = ["round by round"] if tests & {"paired", "paired-sequential"} else []
    if sources:
        ways.append(f"from {' or '.join(sources)}, so they can differ from those of the latencies")
    if ways:
        yield f"Ratios are taken {', '.join(ways)}."
    if "paired-sequential" in tests:
        yield "--until-decided looks after every round. The intervals are wider to allow for that."


def of_comparison(comparison: Comparison) -> Iterator[str]:
    cases = comparison.cases
    with_layers = [case for case in cases if case.layers]
    yield from how_tested([case.change for case in cases])
    if any(c.change.launch_summary == "turns" and not c.layers_took_turns for c in with_layers):
        yield (
            "ONNX Runtime cannot time layers in a turn. Where a side has no such times, layers are "
            "compared by their passes back to back, which is noisier."
        )
    fewer = [c for c in cases if c.design.paired and c.change.launches_used < max(c.launches)]
    if fewer:
        counts = format_list(
            [str(n) for n in sorted({c.change.launches_used for c in fewer})], 5, ", "
        )
        yield f"A ratio uses only the rounds that both cases share ({counts}). A latency uses all."
    offsets = [case.offset for case in cases if case.offset and case.change.interval]
    for origin in dict.fromkeys(each.origin for each in offsets):
        yield _offset_sentence([each for each in offsets if each.origin == origin], len(offsets))
    if limited := [case for case in cases if case.change.limited_by == "offset"]:
        yield f"More launches do not reduce that offset. To get a verdict, {_past_offset(limited)}."


def _past_offset(cases: Sequence[CaseComparison]) -> str:
    """Return the ways to a verdict that an offset prevents. Two firmwares never share a run."""
    ends = [end for case in cases for each in case.gated for end in each.interval or ()]
    margin_percent = math.ceil(100 * (max(max(ends), 1 / min(ends)) - 1))
    ways = [f"accept a wider margin with --margin {margin_percent}"]
    if any(case.offset and case.offset.origin == "default" for case in cases):
        ways.append("give the board's --offset if you know it")
        if not any(case.new.imported or case.base.imported for case in cases):
            ways.append("repeat NEW a few times with `edgebench sweep --like` and compare the last")
    return "; or ".join([_ONE_RUN, *ways])


def _offset_sentence(offsets: Sequence[RunOffset], total: int) -> str:
    spreads = [each.spread for each in offsets]
    size = " to ".join(dict.fromkeys(f"{100 * each:.2g}%" for each in (min(spreads), max(spreads))))
    origins = {
        "given": "as given with --offset",
        "history": f"estimated from up to {max(each.runs for each in offsets)} earlier runs",
        "default": f"which is the default. An estimate needs {FEWEST_RUNS} earlier runs of the "
        "same case and code on the same board",
    }
    where = f"In {format_count(len(offsets), 'case')}, the" if len(offsets) < total else "The"
    origin = origins[offsets[0].origin]
    return f"{where} intervals allow for an offset of {size} in each run, {origin}."


def gate_warning(comparison: Comparison) -> str | None:
    """Say which regressions the data does not rule out, although it shows none."""
    if comparison.regressed:
        return None
    if not (open_changes := comparison.possibly_slower):
        return _assumed_offset_warning(comparison)
    names = format_list(list(dict.fromkeys(case.name for case, _ in open_changes)), 3, "; ")
    changes = [change for _, change in open_changes]
    text = f"A slowdown of more than {100 * comparison.margin:g}% is not ruled out for: {names}."
    if hidden := [each.ratio for each in changes if each.verdict_without_offset == "slower"]:
        text += (
            f" NEW takes up to {format_ratio(max(hidden))} as long, and only a possible offset "
            "between the runs keeps that from being a regression."
        )
    if all(case.design.paired for case, _ in open_changes):
        return f"{text} To decide it, sweep with more rounds, and with --interleave passes."
    if limited := [case for case, change in open_changes if change.limited_by == "offset"]:
        return f"{text} To decide it, {_past_offset(limited)}."
    return f"{text} To decide it, make more launches, or {_ONE_RUN}."


def _assumed_offset_warning(comparison: Comparison) -> str | None:
    changes = [each for case in comparison.cases for each in case.gated]
    slowest = max((each.interval[1] for each in changes if each.interval), default=1)
    if slowest <= 1 + comparison.margin:
        return None
    return (
        f"The gate passes, as the measurements show no slowdown of more than "
        f"{100 * comparison.margin:g}%. An offset between the runs, which is only assumed, could "
        f"hide one of up to {format_ratio(slowest)}. To make --fail-on-inconclusive allow for it, "
        f"give --offset. To avoid it, {_ONE_RUN}."
    )
