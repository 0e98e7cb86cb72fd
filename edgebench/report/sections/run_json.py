"""This module builds the JSON of a run. Scripts rely on the keys, so only add new ones."""

import json
from dataclasses import asdict
from typing import Any

from edgebench.analysis import algorithms, conditions, device_costs
from edgebench.analysis.effects import effects, standing
from edgebench.analysis.output_check import is_wrong
from edgebench.analysis.summary import Summary, ranked, summarize
from edgebench.report.sections.workload import WorkloadSections
from edgebench.report.tables.algorithms import layer_cells
from edgebench.store.records.output_check import OutputComparison
from edgebench.store.records.run import Case, Manifest, Run

Json = dict[str, Any]


def format_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def of_manifest(manifest: Manifest) -> Json:
    return manifest.model_dump(mode="json", exclude={"launch_count"})


def of_run(run: Run) -> Json:
    recipe = run.recipe_if_swept and run.recipe_if_swept.model_dump(mode="json")
    return of_manifest(run.manifest) | {
        "recipe": recipe,
        "telemetry_cost": asdict(conditions.telemetry_cost(run.cases)),
        "cases": [_of_case(run, case) for case in run.cases],
        "rankings": [_of_ranking(run, group) for group in ranked(run.cases)],
    }


def _of_case(run: Run, case: Case) -> Json:
    summary, costs = summarize(case), device_costs.summarize(case)
    source = run.recipe.source_of(case) if run.recipe_if_swept else None
    replaced = dict.fromkeys(("layers", "answer", "agreement"), True)
    payload = case.model_dump(mode="json", exclude={**replaced, "imported": {"rows"}})
    host_cpu_ms = summary.layers_host_cpu_ms
    convolutions = algorithms.by_layer(case)
    workloads = [part.case_json(run, case) for part in WorkloadSections.of_all()]
    return payload | {
        **{key: payload[key] or None for key in ("source", "fork", "model", "model_id", "size")},
        "layers": [
            row.model_dump(mode="json")
            | {
                "ms": summary.own_ms(row.index),
                "host_cpu_ms": host_cpu_ms and host_cpu_ms[row.index],
                "fused_into": case.fused_into.get(row.index),
            }
            | layer_cells(convolutions.get(row.index, ()))
            for row in case.table
        ],
        "source_id": source.id if source else None,
        "latency_ms": summary.latency_ms and asdict(summary.latency_ms),
        "cold_ms": summary.cold_ms,
        "fps": summary.fps,
        "throughput_fps": summary.throughput_fps,
        "map": summary.map,
        "bflops": summary.bflops,
        "layer_basis": summary.layer_basis,
        "layer_coverage": summary.layer_coverage,
        "no_layer_ms": summary.no_layer_ms,
        "peak_memory_mb": summary.peak_memory_mb,
        **asdict(conditions.summarize(case)),
        "device_costs": costs and asdict(costs),
        "output": _of_output(case),
        **{key: value for each in workloads for key, value in each.items()},
    }


def _of_output(case: Case) -> Json | None:
    if case.answer is None:
        return None
    stored = case.answer.model_dump(mode="json", include={"question", "arithmetic", "detections"})
    return {"wrong": is_wrong(case), **stored, "agreement": of_output_comparison(case.agreement)}


def of_output_comparison(result: OutputComparison | None) -> Json | None:
    return {"agrees": result.agrees, **result.model_dump(mode="json")} if result else None


def _of_ranking(run: Run, group: list[Summary]) -> Json:
    cases = [each.case for each in group]
    result = standing(cases)
    return {
        "model": cases[0].model or None,
        "size": cases[0].size or None,
        "best": result.best and result.best.name,
        "contenders": [case.name for case in result.contenders],
        "slower_on_every_launch": [case.name for case in result.slower_on_every_launch],
        "needs_more_launches": [case.name for case in result.needs_more_launches],
        "effects": [
            {
                "axis": effect.axis,
                "from": effect.before,
                "to": effect.after,
                **asdict(effect.change),
                "ratios": effect.ratios,
                "along": effect.along,
            }
            for effect in effects(run, cases)
        ],
    }
