"""This module turns runs into tidy tables. docs/export.md describes the columns."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC

from edgebench.analysis import algorithms, conditions, output_check, pairing
from edgebench.analysis.summary import summarize
from edgebench.report import board_timeline
from edgebench.report.sections.output_check import class_name
from edgebench.report.tables import algorithms as algorithm_table
from edgebench.report.tables.table import (
    KEY_COLUMNS,
    Cell,
    Row,
    Table,
    TableDefinition,
    attributes,
    columns,
    estimate_cells,
    for_each_case,
    key_cells,
    require_table,
)
from edgebench.report.tables.workload import WorkloadExports
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Case, Run

__all__ = ["NAMES", "Cell", "Runs", "Table", "build"]

Runs = Sequence[tuple[RunFolder, Run]]
_WORKLOADS = WorkloadExports.of_all()


def build(name: str, runs: Runs) -> Table:
    """Return a table. Its fixed columns come first, then those of the runs' flags and sensors."""
    require_table(name, NAMES)
    definition = _TABLES[name]
    rows = [row for folder, run in runs for row in definition.rows(folder, run)]
    fixed = KEY_COLUMNS | definition.columns
    extra = sorted({key for row in rows for key in row} - fixed.keys())
    all_columns = fixed | dict.fromkeys(extra, definition.extra_type)
    cells = (map(row.get, all_columns) for row in rows)
    return Table(all_columns, [tuple(None if c == "" else c for c in row) for row in cells])


def _prefixed(prefix: str, values: Mapping[str, Cell]) -> Row:
    return {f"{prefix}_{key}": value for key, value in values.items()}


_FIRMWARE = "jetpack l4t cuda cudnn gpu os kernel"
_CASES = {
    **columns("number", "latency_ms latency_low_ms latency_high_ms cold_ms fps throughput_fps"),
    **columns("integer", "launches"),
    **columns("number", "bflops peak_memory_mb power_w energy_mj energy_low_mj energy_high_mj"),
    **columns("number", "peak_temp_c cpu_mhz gpu_mhz gpu_load_pct layer_coverage"),
    **columns("text", "power_basis latency_source layer_timer warnings error_code error_cause"),
    **columns("text", f"source patch fork compiler power_mode cpus {_FIRMWARE} run_status"),
    **columns("time", "started_at"),
    **columns("text", "workload back_end"),
    **columns("boolean", "wrong_output"),
    **{name: kind for workload in _WORKLOADS for name, kind in workload.case_columns.items()},
    **columns("number", "map"),
    **columns("text", "cudnn_choice cuda_choice"),
    **columns("text", "algorithms"),
    **columns("text", "setup"),
    **columns("text", "engine library_version"),
    **columns("number", "no_layer_ms engine_build_s"),
}


def _cases(run: Run, case: Case) -> Iterator[Row]:
    manifest, environment = run.manifest, run.manifest.environment
    summary, sensors = summarize(case), conditions.summarize(case)
    compiler = environment.compiler if case.is_darknet else None
    yield {
        **attributes(case, "latency_source layer_timer engine source patch fork"),
        **attributes(summary, "cold_ms fps throughput_fps map bflops peak_memory_mb"),
        **attributes(sensors, "power_w power_basis peak_temp_c cpu_mhz gpu_mhz gpu_load_pct"),
        **attributes(environment, _FIRMWARE),
        **{f"{kind}_choice": name for kind, name in case.nvidia.items()},
        **case.other_versions,
        **estimate_cells("latency", "ms", summary.latency_ms),
        **estimate_cells("energy", "mj", sensors.energy_mj),
        "launches": len(case.launches),
        "setup": case.setup,
        "layer_coverage": summary.layer_coverage if summary.layers_ms else None,
        "warnings": " ".join(warning.code for warning in case.warnings),
        "error_code": case.error.code if case.error else None,
        "error_cause": case.error.cause if case.error else None,
        "compiler": case.build.compiler if case.build else compiler,
        "power_mode": pairing.variables_with_power_mode(case).get(
            "power_mode", environment.power_mode
        ),
        "algorithms": case.settings.get("algorithms"),
        "cpus": case.settings.get("cpus"),
        "run_status": manifest.status,
        "started_at": manifest.started_at.astimezone(UTC),
        "workload": manifest.workload,
        "back_end": facts.back_end if (facts := case.build or case.engine_facts) else None,
        "library_version": case.library.version if case.library else None,
        "no_layer_ms": summary.no_layer_ms,
        "engine_build_s": case.engine_facts.build_s if case.engine_facts else None,
        "wrong_output": output_check.is_wrong(case) or (False if case.answer else None),
        **WorkloadExports.of(manifest.workload).case_cells(run, case),
        **_prefixed("flag", case.flags),
        **_prefixed("env", case.env),
    }


_LAYERS = {
    **columns("integer", "layer"),
    **columns("text", "type activation"),
    **columns("integer", "kernel stride output_width output_height output_channels"),
    **columns("number", "bflops ms share gflop_per_s host_cpu_ms"),
    **columns("text", "basis layer_timer"),
    **algorithm_table.LAYER_COLUMNS,
    **columns("integer", "fused_into"),
}


def _layers(_: Run, case: Case) -> Iterator[Row]:
    summary = summarize(case)
    wall_ms, host_cpu_ms = summary.layers_ms, summary.layers_host_cpu_ms
    total_ms, convolutions = sum(wall_ms or ()), algorithms.by_layer(case)
    for layer in case.table:
        ms = summary.own_ms(layer.index)
        shape = zip(("width", "height", "channels"), layer.output or (), strict=False)
        yield {
            "layer": layer.index,
            **attributes(layer, "type activation kernel stride bflops"),
            **_prefixed("output", dict(shape)),
            "ms": ms,
            "share": ms / total_ms if ms is not None and total_ms else None,
            "gflop_per_s": layer.bflops / ms * 1000 if layer.bflops and ms else None,
            "host_cpu_ms": host_cpu_ms[layer.index] if host_cpu_ms else None,
            "basis": summary.layer_basis,
            "layer_timer": case.layer_timer,
            "fused_into": case.fused_into.get(layer.index),
            **algorithm_table.layer_cells(convolutions.get(layer.index, ())),
        }


_PASSES = columns("integer", "launch pass") | columns("text", "kind")
_PASSES |= columns("number", "ms ended_s")


def _passes(folder: RunFolder, run: Run) -> Iterator[Row]:
    processes = board_timeline.processes(folder, run)
    pass_ends_s = {(p.case.id, p.step.round): p.pass_ends_s for p in processes if p.launch}
    for case in run.cases:
        for number, launch in enumerate(case.launches, 1):
            ends_s = pass_ends_s.get((case.id, number))
            turns_ms = launch.turns.passes_ms if launch.turns else ()
            for index, ms in enumerate((*launch.passes_ms, *turns_ms)):
                is_turn = index >= len(launch.passes_ms)
                yield key_cells(run, case) | {
                    "launch": number,
                    "pass": index + 1,
                    "kind": "turn" if is_turn else board_timeline.pass_kind(launch, index),
                    "ms": ms,
                    "ended_s": ends_s[index] if ends_s and not is_turn else None,
                }


_TELEMETRY = {
    **columns("text", "step"),
    **columns("integer", "launch"),
    **columns("boolean", "running"),
    **columns("number", "t_s temp_c gpu_mhz gpu_load_pct memory_used_mb power_mw"),
    **columns("text", "power_basis throttling"),
    **columns("boolean", "under_voltage"),
    **columns("text", "telemetry_source"),
}


def _telemetry(folder: RunFolder, run: Run) -> Iterator[Row]:
    for process in board_timeline.processes(folder, run):
        for sample in process.samples:
            yield key_cells(run, process.case) | {
                "step": process.step.kind,
                "launch": process.step.round or None,
                "running": process.started_s <= sample.t_s <= process.ended_s,
                **attributes(sample, "t_s gpu_mhz gpu_load_pct memory_used_mb"),
                **attributes(sample, "power_mw power_basis"),
                "temp_c": max(sample.temps_c.values(), default=None),
                "throttling": ", ".join(sample.throttling),
                "under_voltage": sample.under_voltage or None,  # Most boards have no such sensor.
                "telemetry_source": sample.source,
                **_prefixed("cpu_mhz", sample.cpu_mhz),
                **_prefixed("rail_mw", sample.rails_mw),
                **_prefixed("temp_c", sample.temps_c),
            }


_DETECTIONS = {
    **columns("integer", "class_id"),
    **columns("text", "class_name"),
    **columns("number", "score x y width height"),
}


def _detections(run: Run, case: Case) -> Iterator[Row]:
    for box in (case.answer and case.answer.detections) or ():
        yield {
            "class_id": box.label,
            "class_name": class_name(run, box.label),
            **attributes(box, "score x y"),
            "width": box.w,
            "height": box.h,
        }


_TABLES = {
    "cases": TableDefinition(for_each_case(_cases), _CASES),
    "layers": TableDefinition(for_each_case(_layers), _LAYERS),
    "passes": TableDefinition(_passes, _PASSES),
    "telemetry": TableDefinition(_telemetry, _TELEMETRY, "number"),
    **{name: table for workload in _WORKLOADS for name, table in workload.tables.items()},
    "detections": TableDefinition(for_each_case(_detections), _DETECTIONS),
    "algorithms": algorithm_table.TABLE,
}
NAMES = tuple(_TABLES)
