"""These sentences say how verdicts were reached, and what it would take to settle an open one."""

import math
from collections.abc import Iterator, Sequence

from edgebench.analysis.comparison import Comparison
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
    yield from how_tested([case.change for case in cases])
    fewer = [c for c in cases if c.design.paired and c.change.launches_used < max(c.launches)]
    if fewer:
        counts = format_list(
            [str(n) for n in sorted({c.change.launches_used for c in fewer})], 5, ", "
        )
        yield f"A ratio uses only the rounds that both cases share ({counts}). A latency uses all."
    offsets = [case.offset for case in cases if case.offset and case.change.interval]
    for origin in dict.fromkeys(each.origin for each in offsets):
        yield _offset_sentence([each for each in offsets if each.origin == origin], len(offsets))
    if any(case.change.limited_by == "offset" for case in cases):
        yield f"Launches do not reduce that offset. To avoid it, {_ONE_RUN}."


def _offset_sentence(offsets: Sequence[RunOffset], total: int) -> str:
    spreads = [each.spread for each in offsets]
    size = " to ".join(dict.fromkeys(f"{100 * each:.2g}%" for each in (min(spreads), max(spreads))))
    origins = {
        "given": "as given with --offset",
        "history": f"estimated from up to {max(each.runs for each in offsets)} earlier runs",
        "default": f"which is the default. An estimate needs {FEWEST_RUNS} earlier runs of the "
        "same case on the same board. If you know the offset, give it with --offset",
    }
    where = f"In {format_count(len(offsets), 'case')}, the" if len(offsets) < total else "The"
    origin = origins[offsets[0].origin]
    return f"{where} intervals allow for an offset of {size} in each run, {origin}."


def gate_warning(comparison: Comparison) -> str | None:
    """Say which regressions the data does not rule out, although it shows none."""
    if comparison.regressed or not (open_changes := comparison.possibly_slower):
        return None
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
    if any(change.limited_by == "offset" for change in changes):
        return (
            f"{text} To decide it, {_ONE_RUN}, or give a larger --margin or the board's --offset."
        )
    return f"{text} To decide it, make more launches, or {_ONE_RUN}."
