"""These sections rank the cases of one model and size, and show how each axis changes the time."""

from collections.abc import Iterator, Sequence

from edgebench.analysis import effects, stats
from edgebench.analysis.output_check import is_wrong
from edgebench.analysis.summary import Summary
from edgebench.analysis.verdicts import STRONG_FROM_LAUNCHES
from edgebench.report import privacy
from edgebench.report.labels import (
    format_interval,
    format_ratio,
    interval_of,
    network_name,
    short_name,
)
from edgebench.report.render.document import Cell, Row, Section, Table
from edgebench.report.render.text import BLANK, format_count, format_list, format_number
from edgebench.report.sections import verdict_notes
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import WarningCode

_MAX_NAMES = 3


def section(group: Sequence[Summary]) -> Section:
    first = group[0]
    timed = [each.case for each in group if each.latency_ms]
    standing = effects.standing(timed if len(timed) > 1 else [])
    contenders, highlight = standing.contenders, "best" if standing.best else "may be the best"
    best_ms = next((each.latency_ms for each in group if each.case in contenders[:1]), None)
    rows = []
    for each in group:
        case, latency = each.case, each.latency_ms
        ratio = format_ratio(latency.value / best_ms.value) if latency and best_ms else BLANK
        cells: list[Cell | str] = [
            short_name(case),
            latency_cell(each),
            interval_of(latency),
            Cell("wrong output", tone="failed") if is_wrong(case) else ratio,
            *map(format_number, (each.fps, each.demo_fps, each.cold_ms, each.peak_memory_mb)),
            str(len(case.launches)),
        ]
        rows.append(Row(cells, highlight=highlight if case in contenders else ""))
    header = ["case", "latency ms", "95% interval", "vs best", "FPS", "demo FPS", "cold ms"]
    work = f", {format_number(first.bflops)} BFLOPs" if first.bflops else ""
    return Section(
        network_name(first.case) + work,
        Table([*header, "peak MB", "launches"], "<>>>>>>>>", rows),
        footnotes=[*_verdict(standing, timed), *_limits(group), *_import_details(group)],
    )


def effects_section(run: Run, ranked: Sequence[Case], unredacted: Run | None = None) -> Section:
    """Return the table of effects. If `run` is redacted, give the stored run as `unredacted`.

    Redaction can make two values of an axis equal. So the effects are computed from the stored
    run, and their values are redacted afterwards.
    """
    stored = unredacted or run
    case_ids = {case.id for case in ranked}
    rows = []
    all_effects = effects.effects(stored, [case for case in stored.cases if case.id in case_ids])
    for effect in all_effects:
        values = {"axis": effect.axis, "from": effect.before, "to": effect.after}
        if unredacted:
            values = privacy.public(values, privacy.board_names([stored.manifest.board]), [stored])
        axis, before, after = values.values()
        change, ratios = effect.change, effect.ratios
        spread = f"{format_ratio(min(ratios))} to {format_ratio(max(ratios))}"
        along = f"and {', '.join(effect.along)}" if effect.along else ""
        cells: list[Cell | str] = [
            Cell(f"{axis} {before} -> {after}", along),
            format_ratio(change.ratio),
            format_interval(change.interval),
            spread if len(ratios) > 1 else BLANK,
            Cell(change.verdict, tone=change.verdict),
        ]
        rows.append(Row(cells))
    header = ["change", "time", "interval", "across the matrix", "verdict"]
    notes = list(verdict_notes.how_tested([effect.change for effect in all_effects]))
    if any(effect.before == "darknet" and effect.axis == "engine" for effect in all_effects):
        notes.append("Another engine is compared with the fastest darknet case.")
    title = "Effect of each change, with all else equal"
    return Section(title, Table(header, "<>>><", rows), footnotes=notes)


def latency_cell(summary: Summary) -> Cell:
    """Return the latency together with the case's warnings, so that the reader sees both."""
    warnings = summary.case.warnings
    if summary.latency_ms:
        return Cell(format_number(summary.latency_ms.value), warnings=warnings)
    is_explained = any(each.code == WarningCode.COLD_ONLY for each in warnings)
    return Cell(BLANK, "cold pass only" if summary.cold_ms and not is_explained else "", warnings)


def _verdict(standing: effects.Standing, timed: Sequence[Case]) -> Iterator[str]:
    def names(cases: Sequence[Case]) -> str:
        return format_list(list(map(short_name, cases)), _MAX_NAMES, "; ")

    if standing.best:
        launches = [len(case.launch_medians_ms) for case in effects.eligible(timed)]
        verdict = f"Best: {short_name(standing.best)}."
        if len(launches) > 1 and min(launches) < STRONG_FROM_LAUNCHES:
            verdict += f" With only {format_count(min(launches), 'launch')}, this verdict is weak."
        yield verdict
    elif len(tied := standing.contenders) > 1:
        yield f"There is no clear best case. These cannot be told apart: {names(tied)}."
    elif tied:
        yield f"Fastest so far: {names(tied)}."
    if standing.contenders and standing.contenders[0] is not (lowest := effects.eligible(timed)[0]):
        yield f"{short_name(lowest)} has the lowest latency, but round by round it is slower."
    if slower := standing.slower_on_every_launch:
        yield f"Slower on every launch, although the interval is wide: {names(slower)}."
    if unsettled := standing.needs_more_launches:
        yield f"Far slower so far, but it needs more launches to be sure: {names(unsettled)}."


def _limits(group: Sequence[Summary]) -> Iterator[str]:
    """Yield what the reader must know to read the order and the intervals correctly."""
    first = group[0]
    cold_only = [each for each in group if each.cold_ms and not each.latency_ms]
    if cold_only:
        yield "A case with only cold passes has no latency, because a cold pass includes set-up."
    if cold_only and first.latency_ms:
        yield "Such cases come last, but they may be faster than those above them."
    elif len(cold_only) > 1:
        yield "This order is of cold passes. They vary widely, so the order may be chance."
    if first.case.confidence > stats.CONFIDENCE:
        yield (
            "--precision stops when an interval looks narrow. To make up for that, the intervals "
            f"are widened to Student's {first.case.confidence:.0%} intervals."
        )


def _import_details(group: Sequence[Summary]) -> Iterator[str]:
    """Yield a line for each imported case, with its build and what its log measured."""
    for summary in group:
        case = summary.case
        if not case.imported:
            continue
        fork = " ".join(filter(None, [case.fork, case.imported.banner.darknet_version]))
        variables = " ".join(f"{name}={value}" for name, value in case.variables.items())
        passes = sum(len(launch.passes_ms) for launch in case.launches)
        parts = [fork, variables, format_count(passes, "pass") if passes else ""]
        if frames := sum(len(demo.fps) for demo in case.imported.demos):
            parts.append(f"demo of {format_count(frames, 'frame')}")
        if summary.demo_fps:
            parts.append(f"throughput {format_number(summary.demo_fps)} FPS")
        for last in case.imported.accuracies[-1:]:
            parts.append(f"mAP {last.map:.2%}" + (f" at IoU {last.iou:g}" if last.iou else ""))
        if summary.map_fps:
            parts.append(f"`detector map` at {format_number(summary.map_fps)} FPS")
        if any(parts):
            yield f"{case.name}: {', '.join(filter(None, parts))}"
