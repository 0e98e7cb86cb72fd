"""This section lists the wall time of a case's layers. CPU ticks are only in the exported data."""

from edgebench.analysis import algorithms, fusion
from edgebench.analysis.summary import Summary
from edgebench.report.labels import format_shape, layer_detail, layer_group, layer_kind, short_name
from edgebench.report.render.document import Cell, Row, Section, Table
from edgebench.report.render.text import BLANK, format_number

FUSED_NOTE = "Layers joined by + have one time, because an engine fused them."


def section(summary: Summary, slowest: int | None = None) -> Section:
    """List every layer in order, or only that many of the slowest."""
    case, layers_ms = summary.case, summary.layers_ms
    if not layers_ms or not any(layers_ms):
        return Section()
    subject, layers = "Every layer", list(case.table)
    if slowest is not None:
        subject = "Slowest layers"
        timed = [layer for layer in layers if layer.index not in case.fused_into]
        layers = sorted(timed, key=lambda layer: -layers_ms[layer.index])[:slowest]
    groups = fusion.groups(case)
    rows, convolutions = [], algorithms.by_layer(case)
    for layer in layers:
        ms = layers_ms[layer.index]
        cells: list[Cell | str] = [
            layer_group(layer.index, groups.get(layer.index, ())),
            layer_kind(layer),
            format_number(ms),
            Cell(f"{ms / sum(layers_ms):.1%}", bar=ms / max(layers_ms)),
            format_shape(layer.output),
            format_number(layer.bflops or None),
            format_number(1000 * layer.bflops / ms if layer.bflops and ms else None),
            algorithms.names(convolutions.get(layer.index, ())) or BLANK,
        ]
        if layer.index in case.fused_into:
            cells[2:4] = [Cell("fused", f"into {case.fused_into[layer.index]}"), BLANK]
        rows.append(Row(cells, layer_detail(layer)))
    if rows and summary.no_layer_ms is not None:
        rows.append(Row([BLANK, "no layer", format_number(summary.no_layer_ms), *[BLANK] * 5]))
    is_cold = summary.layer_basis == "cold"
    name = f"{short_name(case)}, in the cold pass" if is_cold else short_name(case)
    timers = {"native": "-benchmark_layers", "engine": "the engine"}
    method = f"timed by {timers.get(case.layer_timer or '', 'the probe')}"
    if summary.layer_coverage:
        method += f"; all {len(layers_ms)} cover {summary.layer_coverage:.1%} of a pass"
    header = ["layer", "type", "cold ms" if is_cold else "ms", "share", "output", "BFLOPs"]
    table = Table([*header, "GFLOP/s", "algorithm"], "><>><>><", rows)
    notes = [FUSED_NOTE] if any(layer.index in groups for layer in layers) else []
    return Section(f"{subject} of {name} ({method})", table, footnotes=notes)
