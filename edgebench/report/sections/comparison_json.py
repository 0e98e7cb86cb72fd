"""This module builds the JSON of a comparison. Scripts rely on the keys, so only add new ones."""

from collections.abc import Sequence
from dataclasses import asdict

from edgebench.analysis import algorithms
from edgebench.analysis.comparison import CaseComparison, Comparison, environment_changes
from edgebench.analysis.findings import Finding
from edgebench.analysis.summary import summarize
from edgebench.report.sections.headline import headline
from edgebench.report.sections.run_json import Json, of_output_comparison
from edgebench.report.sections.workload import WorkloadSections


def as_json(comparison: Comparison, findings: Sequence[Finding]) -> Json:
    boards: list[Json] = [
        {
            "board": runs.board,
            "base": runs.base.manifest.id,
            "new": runs.new.manifest.id,
            "environment_changes": environment_changes(runs),
        }
        for runs in comparison.runs
    ]
    changes: Json = {}
    for board in boards:
        for key, values in board["environment_changes"].items():
            differs_by_board = changes.get(key, values) != values
            changes[f"{key}@{board['board']}" if differs_by_board else key] = values
    return {
        "summary": headline(comparison),
        "margin_percent": 100 * comparison.margin,
        "regressed": comparison.regressed,
        "may_have_regressed": comparison.may_have_regressed,
        "boards": boards,
        "environment_changes": changes,
        "cases": list(map(_case_json, comparison.cases)),
        "unpaired": [
            {
                "side": each.side,
                "board": each.board,
                "name": each.case.name,
                "reason": each.reason,
                "lost": each.lost,
            }
            for each in comparison.unpaired
        ],
        "findings": list(map(asdict, findings)),
    }


def _case_json(case: CaseComparison) -> Json:
    base, new = algorithms.by_layer(case.base), algorithms.by_layer(case.new)
    workloads = [part.comparison_json(case) for part in WorkloadSections.of_all()]
    return {
        "name": case.name,
        "board": case.runs.board,
        "base_name": case.base.name,
        "new_name": case.new.name,
        "basis": case.basis,
        "base_ms": case.base_ms,
        "new_ms": case.new_ms,
        "launches": case.launches,
        **asdict(case.change),
        "latency_ratio": case.new_ms / case.base_ms,
        "run_offset": case.offset
        and {
            "percent": 100 * case.offset.spread,
            "origin": case.offset.origin,
            "runs": case.offset.runs,
        },
        "base_no_layer_ms": None if case.base.is_darknet else summarize(case.base).no_layer_ms,
        "new_no_layer_ms": None if case.new.is_darknet else summarize(case.new).no_layer_ms,
        "energy_ratio": case.energy_ratio,
        "output": of_output_comparison(case.output.agreement),
        "output_regressed": case.output.regressed,
        **{key: value for each in workloads for key, value in each.items()},
        "layers_took_turns": case.layers_took_turns,
        "layers": [
            {
                "index": layer.row.index,
                "type": layer.row.type,
                "fused": layer.fused,
                "base_ms": layer.base_ms,
                "new_ms": layer.new_ms,
                "delta_ms": layer.delta_ms,
                "ratio": layer.new_ms / layer.base_ms,
                "share": case.share(layer),
                "verdict": layer.verdict,
                "tested_ratio": layer.ratio,
                "interval": layer.change.interval,
                "follows_pass": layer.follows_pass,
                "base_algorithm": algorithms.names(base.get(layer.row.index, ())),
                "new_algorithm": algorithms.names(new.get(layer.row.index, ())),
            }
            for layer in sorted(case.layers, key=lambda layer: -abs(layer.delta_ms))
        ],
    }
