"""This module turns a comparison into tidy tables. docs/python.md describes the columns."""

from collections.abc import Iterator, Sequence

from edgebench.analysis.comparison import Comparison
from edgebench.analysis.findings import Finding
from edgebench.report.tables.table import Cell, Table, columns, require_table

_COLUMNS = {
    "cases": {
        **columns("text", "board case basis"),
        **columns("number", "base_ms new_ms ratio ratio_low ratio_high"),
        **columns("text", "verdict"),
        **columns("integer", "launches_needed"),
        **columns("number", "energy_ratio"),
        **columns("boolean", "output_differs regressed"),
        **columns("text", "test launch_summary"),
    },
    "layers": {
        **columns("text", "board case basis"),
        **columns("integer", "layer"),
        **columns("text", "type"),
        **columns("number", "base_ms new_ms delta_ms ratio"),
        **columns("text", "verdict fused"),
    },
    "findings": {**columns("text", "code message command"), **columns("number", "gain_ratio")},
}


def build(name: str, comparison: Comparison, findings: Sequence[Finding]) -> Table:
    require_table(name, _COLUMNS)
    rows = {
        "cases": _cases(comparison),
        "layers": _layers(comparison),
        "findings": (
            (f.code, f.message, f.command, f.gain.ratio if f.gain else None) for f in findings
        ),
    }
    return Table(_COLUMNS[name], list(rows[name]))


def _cases(comparison: Comparison) -> Iterator[tuple[Cell, ...]]:
    for case in comparison.cases:
        change, output = case.change, case.output
        yield (
            *(case.runs.board, case.name, case.basis, case.base_ms, case.new_ms),
            *(change.ratio, *(change.interval or (None, None))),
            *(change.verdict, change.launches_needed, case.energy_ratio),
            output.differs or output.regressed or (False if output.agreement else None),
            *(case.regressed, change.test, change.launch_summary),
        )


def _layers(comparison: Comparison) -> Iterator[tuple[Cell, ...]]:
    for case in comparison.cases:
        for layer in case.layers:
            yield (
                *(case.runs.board, case.name, case.basis, layer.row.index, layer.row.type),
                *(layer.base_ms, layer.new_ms, layer.delta_ms, layer.new_ms / layer.base_ms),
                layer.verdict,
                " ".join(map(str, layer.fused)) or None,
            )
