"""This module writes JSON for two benchmark trackers: Bencher and github-action-benchmark."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from edgebench.analysis import conditions
from edgebench.analysis.output_check import is_wrong
from edgebench.analysis.stats import Estimate
from edgebench.analysis.summary import summarize
from edgebench.errors import InputError
from edgebench.report.labels import firmware
from edgebench.report.privacy import public_runs
from edgebench.report.render.text import format_count, format_number, strip_control_chars
from edgebench.report.sections.run_json import format_json
from edgebench.report.tables.runs import Runs
from edgebench.report.tables.workload import Measure, WorkloadExports
from edgebench.store.records.run import Case, Run

Warn = Callable[[str], None]
_MAX_NAME_BYTES = 1024  # This is Bencher's limit.
_HASH_LENGTH = 8


def _no_interval(value: float | None) -> Estimate | None:
    return Estimate(value, None, None) if value else None


_MEASURES = {
    "latency": Measure(lambda _, s: s.latency_ms, "ms", "", "latency", 1e6),  # Bencher takes ns.
    "cold": Measure(lambda _, s: _no_interval(s.cold_ms), "ms", " (cold pass)", "cold-pass-ms"),
    "demo": Measure(
        lambda _, s: _no_interval(s.demo_fps and 1000 / s.demo_fps),
        *("ms", " (demo frame)", "demo-frame-ms"),
    ),
    **{name: each for part in WorkloadExports.of_all() for name, each in part.measures.items()},
    "energy": Measure(
        lambda _, s: conditions.summarize(s.case).energy_mj, "mJ", " (energy)", "energy-mj"
    ),
    "memory": Measure(
        lambda _, s: _no_interval(s.peak_memory_mb), "MB", " (peak memory)", "peak-memory-mb"
    ),
}
MEASURES = tuple(_MEASURES)


@dataclass(frozen=True)
class _Benchmark:
    name: str
    description: str
    values: list[tuple[Measure, Estimate]]


def bencher(runs: Runs, measures: Collection[str], warn: Warn) -> str:
    """Return Bencher's JSON. It gets every measure by default, as each has its own threshold."""

    def metric(estimate: Estimate, scale: float) -> dict[str, float]:
        named = {"value": estimate.value, "lower_value": estimate.low, "upper_value": estimate.high}
        return {key: round(value * scale, 6) for key, value in named.items() if value is not None}

    benchmarks = {
        each.name: {m.bencher_slug: metric(value, m.bencher_scale) for m, value in each.values}
        for each in _benchmarks(runs, measures or MEASURES, warn)
    }
    return format_json(benchmarks)


def action(runs: Runs, measures: Collection[str], warn: Warn) -> str:
    """Return the JSON for github-action-benchmark, by default with one time for each case.

    The action has only one threshold, and a noisy cold pass would cross it.
    """
    entries = []
    for benchmark in _benchmarks(runs, measures or ("latency", "cold", "demo"), warn):
        for measure, estimate in benchmark.values if measures else benchmark.values[:1]:
            name = benchmark.name + measure.action_suffix
            entry = {"name": name, "unit": measure.unit, "value": float(f"{estimate.value:.6g}")}
            if estimate.low:  # "± x" would be wrong: the interval is wider above than below.
                entry["range"] = f"{format_number(estimate.low)} to {format_number(estimate.high)}"
            entries.append(entry | {"extra": benchmark.description})
    _require_unique([str(entry["name"]) for entry in entries])
    return format_json(entries)


def _benchmarks(runs: Runs, measures: Collection[str], warn: Warn) -> list[_Benchmark]:
    wanted = [measure for name, measure in _MEASURES.items() if name in measures]
    benchmarks = []
    for (_, stored_run), (_, run) in zip(runs, public_runs(runs), strict=True):
        if run.manifest.board != stored_run.manifest.board:
            warn(
                f"The board has only an address, so it is exported as {run.manifest.board}. "
                "Another export may use that name for another board. Name it: edgebench board add"
            )
        for stored, case in zip(stored_run.cases, run.cases, strict=True):
            summary = summarize(case)
            # Redaction may remove the only difference between two names, so add the id.
            name = _name(run, case.name if case.name == stored.name else f"{case.name} {case.id}")
            if is_wrong(case):
                warn(f"{name} is left out (its output is wrong).")
            elif values := [(m, value) for m in wanted if (value := m.read(run, summary))]:
                description = strip_control_chars("\n".join(_describe(run, case)))
                benchmarks.append(_Benchmark(name, description, values))
            else:
                why = f"{case.shown_status}: {case.error.code}" if case.error else "not measured"
                warn(f"{name} is left out ({why}).")
    _require_unique([benchmark.name for benchmark in benchmarks])
    return benchmarks


def _name(run: Run, case_name: str) -> str:
    """Return a short name that is safe in a Markdown table, where the action does not escape it."""
    workload = "" if run.manifest.workload == "sweep" else f" ({run.manifest.workload})"
    full_name = f"{run.manifest.board}/{case_name}{workload}"
    name = re.sub(r"[`|\n\t]", "?", strip_control_chars(full_name))
    if name == full_name and len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    start = name.encode()[: _MAX_NAME_BYTES - _HASH_LENGTH - 1].decode(errors="ignore")
    digest = hashlib.sha256(full_name.encode(errors="replace")).hexdigest()
    return f"{start} {digest[:_HASH_LENGTH]}"


def _require_unique(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"Two cases have the name {name}, but a tracker takes only one value per name.",
                "Export one run of a board at a time, oldest first.",
            )


def _describe(run: Run, case: Case) -> Iterator[str]:
    """Yield the lines that the action shows beside a point, to explain a step in its chart."""
    yield f"run {run.manifest.id} ({run.manifest.status})"
    if case.launches:
        timer = "the probe" if case.latency_source == "probe" else "darknet"
        yield f"{format_count(len(case.launches), 'launch')}, timed by {timer}"
    if versions := firmware(run.manifest.environment.model_copy(update=case.other_versions)):
        yield ", ".join(versions)
    if case.warnings:
        yield f"warnings: {', '.join(each.code for each in case.warnings)}"
