"""This module writes a trace as Chrome's trace events, which Perfetto opens.

Every duration was measured, but not every start time. So a run has one group of tracks on the
board's clock, and others that are laid end to end. A group's name and a slice's category say which.
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from edgebench.analysis.summary import summarize
from edgebench.report import board_timeline, privacy
from edgebench.report.board_timeline import TimedProcess
from edgebench.report.labels import format_shape, layer_kind
from edgebench.report.tables.runs import Runs
from edgebench.store.folder import RunFolder
from edgebench.store.records.conditions import TelemetrySample
from edgebench.store.records.run import Case, Launch, Run

_Event = dict[str, Any]
_MEASURED, _END_TO_END = "measured", "end-to-end"
_CATEGORIES = {
    _MEASURED: "Placed by the board's clock. Each run starts at zero.",
    _END_TO_END: "The duration was measured, but the start time was not. These slices follow each "
    "other from zero, and do not line up with the counters.",
}


@dataclass(frozen=True)
class _Slice:
    name: str
    start_s: float
    end_s: float
    args: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Group:
    """Perfetto shows a group as a process, with a thread for each track."""

    title: str
    category: str
    tracks: Sequence[tuple[str, Sequence[_Slice]]]  # A slice comes before those inside it.
    samples: Sequence[TelemetrySample] = ()


def render(runs: Runs) -> str:
    redacted = privacy.public_runs(runs)
    ids = itertools.count(1)  # Ids are never reused: a thread with its process's id is special.
    events = [
        event
        for folder, run in redacted
        for group in _groups(folder, run)
        if group.samples or any(slices for _, slices in group.tracks)
        for event in _events(ids, run, group)
    ]
    about = {"placement": _CATEGORIES, "runs": [_metadata(run) for _, run in redacted]}
    head = json.dumps({"displayTimeUnit": "ms", "otherData": about}, allow_nan=False)
    # Perfetto does not decode JSON escapes in a key such as °C, so write it as UTF-8.
    lines = ",\n".join(json.dumps(e, allow_nan=False, ensure_ascii=False) for e in events)
    return f'{{"traceEvents": [\n{lines}\n], {head.removeprefix("{")}\n'


def _metadata(run: Run) -> dict[str, Any]:
    kept = {"id", "label", "board", "status", "started_at", "environment"}
    errors = {case.name: case.error.model_dump() for case in run.cases if case.error}
    return run.manifest.model_dump(mode="json", include=kept) | {"problems": errors}


def _groups(folder: RunFolder, run: Run) -> Iterator[_Group]:
    # A counter keeps its value until the next sample, so the unselected cases are needed too.
    processes = list(board_timeline.processes(folder, folder.run()))
    of_case: dict[str, list[TimedProcess]] = {case.id: [] for case in run.cases}
    for process in processes:
        of_case.get(process.case.id, []).append(process)
    timeline = [(_track_name(case), list(_timeline(of_case[case.id]))) for case in run.cases]
    yield _Group(
        "timeline, as measured",
        _MEASURED,
        [*timeline, ("breaks in the clock", list(_restarts(processes)))],
        [sample for process in processes for sample in process.samples],
    )
    unplaced = [
        (_track_name(case), list(_passes_without_clock(case, of_case[case.id])))
        for case in run.cases
    ]
    yield _Group("passes, laid end to end", _END_TO_END, unplaced)
    layers = [(case.name, list(_layers(case))) for case in run.cases]
    yield _Group("layers, laid end to end", _END_TO_END, layers)
    yield _Group("builds, laid end to end", _END_TO_END, [("builds", list(_builds(folder, run)))])


def _track_name(case: Case) -> str:
    return case.name if case.status == "ok" else f"{case.name} ({case.status})"


def _timeline(processes: Sequence[TimedProcess]) -> Iterator[_Slice]:
    for process in processes:
        step = process.step
        name = f"{step.kind} {step.round}" if step.round else step.kind
        name += "" if process.ok else " (failed)"
        yield _Slice(name, process.started_s, process.ended_s, {"step": step.id})
        if launch := process.launch:
            earliest_s = process.started_s
            for index, end_s in enumerate(process.pass_ends_s):
                # The times are rounded to a microsecond, so two passes may overlap by one.
                start_s = max(earliest_s, end_s - launch.passes_ms[index] / 1000)
                yield _pass(launch, index, start_s, end_s)
                earliest_s = end_s


def _restarts(processes: Sequence[TimedProcess]) -> Iterator[_Slice]:
    for before, after in itertools.pairwise(processes):
        if after.restarts != before.restarts:
            name = "the board restarted: the length of this break is not known"
            yield _Slice(name, before.ended_s, before.ended_s)


def _pass(launch: Launch, index: int, start_s: float, end_s: float) -> _Slice:
    args = {"pass": index + 1, "ms": launch.passes_ms[index]}
    return _Slice(f"{board_timeline.pass_kind(launch, index)} pass", start_s, end_s, args)


def _passes_without_clock(case: Case, processes: Sequence[TimedProcess]) -> Iterator[_Slice]:
    placed = {process.step.round for process in processes if process.pass_ends_s}
    start_s = 0.0
    for number, launch in enumerate(case.launches, 1):
        if number not in placed:
            spans = _end_to_end(launch.passes_ms, start_s)
            yield _Slice(f"passes of launch {number}", start_s, spans[-1][1])
            yield from (_pass(launch, index, *span) for index, span in enumerate(spans))
            start_s = spans[-1][1]


def _layers(case: Case) -> Iterator[_Slice]:
    """Yield the layers' wall times. Host ticks are left out: they are only the CPU's time."""
    summary = summarize(case)
    if not summary.layers_ms:
        return
    spans, rows = _end_to_end(summary.layers_ms), {row.index: row for row in case.table}
    whole = {"timer": case.layer_timer, "coverage": summary.layer_coverage}
    if summary.no_layer_ms is not None:
        whole["no_layer_ms"] = summary.no_layer_ms
    yield _Slice(f"layers of a {summary.layer_basis} pass", 0, spans[-1][1], whole)
    for index, (ms, span) in enumerate(zip(summary.layers_ms, spans, strict=True)):
        if index in case.fused_into:
            continue
        row = rows.get(index)
        name = f"{index} {layer_kind(row)}" if row and row.type else f"layer {index}"
        output = format_shape(row.output) if row and row.output else None
        args = {"layer": index, "ms": ms, "bflops": row and row.bflops, "output": output}
        if fused := [each for each, host in case.fused_into.items() if host == index]:
            name += f", fused with {', '.join(map(str, fused))}"
        yield _Slice(name, *span, args)


def _builds(folder: RunFolder, run: Run) -> Iterator[_Slice]:
    if run.manifest.kind != "sweep":
        return
    job = folder.job()
    wanted = {job.cases[case.id].build for case in run.cases if case.id in job.cases}
    start_s = 0.0
    for step, result in zip(job.steps, folder.results(), strict=False):
        outcome = result.outcome
        if step.kind == "build" and step.target in wanted and not outcome.not_run:
            note = " (cached)" if outcome.cached else "" if outcome.ok else " (failed)"
            name = privacy.public(job.describe(step), {}) + note
            yield _Slice(name, start_s, start_s + outcome.seconds)
            start_s += outcome.seconds


def _end_to_end(lengths_ms: Sequence[float], start_s: float = 0) -> list[tuple[float, float]]:
    edges_s = itertools.accumulate((ms / 1000 for ms in lengths_ms), initial=start_s)
    return list(itertools.pairwise(edges_s))


def _counters(sample: TelemetrySample) -> Iterator[tuple[str, str, float | None]]:
    yield from ((f"{zone} temperature", "°C", c) for zone, c in sample.temps_c.items())
    yield from ((f"CPU {cores} clock", "MHz", mhz) for cores, mhz in sample.cpu_mhz.items())
    yield "GPU clock", "MHz", sample.gpu_mhz
    yield "GPU load", "%", sample.gpu_load_pct
    yield "memory used", "MB", sample.memory_used_mb
    yield "power, sum of rails" if sample.power_basis == "rails" else "power", "mW", sample.power_mw
    yield from ((f"rail {rail}", "mW", mw) for rail, mw in sample.rails_mw.items())


def _microseconds(seconds: float) -> int:
    """Return whole microseconds, so that rounding in a viewer cannot make slices overlap."""
    return round(seconds * 1e6)


def _events(ids: Iterator[int], run: Run, group: _Group) -> Iterator[_Event]:
    pid, manifest = next(ids), run.manifest

    def named(kind: str, name: str, **thread: int) -> _Event:
        return {"ph": "M", "name": f"{kind}_name", "pid": pid, **thread, "args": {"name": name}}

    yield named("process", f"{group.title}: {manifest.label or manifest.id} on {manifest.board}")
    tracks = [(name, slices) for name, slices in group.tracks if slices]
    for (name, slices), tid in zip(tracks, ids, strict=False):
        yield named("thread", name, tid=tid)
        for each in slices:
            start, end = _microseconds(each.start_s), _microseconds(each.end_s)
            args = {key: value for key, value in each.args.items() if value is not None}
            event = {"ph": "X", "name": each.name, "cat": group.category, "pid": pid, "tid": tid}
            yield event | {"ts": start, "dur": end - start, "args": args}
    # Leave out a counter that is never set, because the board may have no sensor for it.
    alerts = {
        "throttled": [bool(sample.throttling) for sample in group.samples],
        "under-voltage": [sample.under_voltage for sample in group.samples],
    }
    alerts = {name: flags for name, flags in alerts.items() if any(flags)}
    for number, sample in enumerate(group.samples):
        flags = [(name, "(1 is yes)", int(each[number])) for name, each in alerts.items()]
        for name, unit, value in (*_counters(sample), *flags):
            if value is not None:
                event = {"ph": "C", "name": name, "cat": group.category, "pid": pid}
                yield event | {"ts": _microseconds(sample.t_s), "args": {unit: value}}
