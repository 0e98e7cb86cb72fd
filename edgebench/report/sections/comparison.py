"""These are the sections of a comparison: first the result, then the evidence for it."""

import math
from collections.abc import Iterator, Sequence

from edgebench.analysis.comparison import CaseComparison, Comparison, environment_changes
from edgebench.analysis.findings import Finding
from edgebench.analysis.layer_changes import LayerChange
from edgebench.analysis.summary import summarize
from edgebench.report.labels import (
    format_interval,
    format_ratio,
    format_shape,
    layer_detail,
    layer_group,
    layer_kind,
)
from edgebench.report.render.document import Cell, Note, Row, Section, Table
from edgebench.report.render.text import BLANK, format_number
from edgebench.report.sections import output_check, verdict_notes
from edgebench.report.sections.headline import headline
from edgebench.report.sections.layers import FUSED_NOTE
from edgebench.report.sections.workload import WorkloadSections

_MAX_LAYERS = 5
_MAX_CASES_WITH_LAYERS = 2
_FACT_NAMES = {"jetpack": "JetPack", "l4t": "L4T", "cuda": "CUDA", "cudnn": "cuDNN", "gpu": "GPU"}
_FACT_VALUES = {"None": "none", "True": "yes", "False": "no"}


def sections(
    comparison: Comparison, findings: Sequence[Finding], with_shapes: bool = False
) -> list[Section]:
    sides = [
        Row([side, run.manifest.id, run.manifest.label or BLANK, run.manifest.board])
        for runs in comparison.runs
        for side, run in (("BASE", runs.base), ("NEW", runs.new))
    ]
    return [
        Section(headline(comparison), Table(["", "run", "label", "board"], "<<<<", sides)),
        environment_section(comparison),
        cases_section(comparison),
        *changed_layers(comparison, with_shapes),
        *details(comparison),
        findings_section(findings),
    ]


def findings_section(findings: Sequence[Finding]) -> Section:
    notes = [
        Note(
            f"{each.message.removesuffix('.')}. {each.gain.sentence}"
            if each.gain
            else each.message,
            each.code,
            command=each.command or "",
        )
        for each in findings
    ]
    return Section("Findings", notes=notes)


def environment_section(comparison: Comparison) -> Section:
    rows = []
    for runs in comparison.runs:
        for key, values in environment_changes(runs).items():
            name = _with_board(comparison, runs.board, _FACT_NAMES.get(key, key))
            rows.append(Row([name, *(_FACT_VALUES.get(text, text) for text in map(str, values))]))
    return Section("What differs", Table(["", "BASE", "NEW"], "<<<", rows))


def cases_section(comparison: Comparison, with_warnings: bool = False) -> Section:
    rows = []
    for case in comparison.cases:
        note = {"cold": "cold pass", "demo": "demo frame"}.get(case.basis, "")
        cells: list[Cell | str] = [
            _case_name(comparison, case),
            *(
                Cell(format_number(ms), note, side.warnings) if with_warnings else format_number(ms)
                for ms, side in ((case.base_ms, case.base), (case.new_ms, case.new))
            ),
            format_ratio(case.change.ratio),
            format_interval(case.change.interval),
            format_ratio(case.energy_ratio) if case.energy_ratio else BLANK,
            Cell(_verdict(case), tone=case.change.verdict),
        ]
        rows.append(Row(cells))
    header = ["case", "BASE ms", "NEW ms", "ratio", "interval", "energy", "verdict"]
    notes = list(verdict_notes.of_comparison(comparison))
    return Section("Cases", Table(header, "<>>>>><", rows), footnotes=notes)


def _verdict(case: CaseComparison) -> str:
    change = case.change
    verdict = change.verdict if case.basis == "warm" else f"{change.verdict}, {case.basis}"
    if outlook := verdict_notes.outlook(change):
        verdict += f"; {outlook}"
    if verdict_notes.differs_visibly(change.ratio, case.base_ms, case.new_ms):
        verdict += f"; the latencies alone give {format_ratio(case.new_ms / case.base_ms)}"
    if case.output.differs or case.output.regressed:
        verdict += "; output differs"
    return verdict


def details(comparison: Comparison) -> Iterator[Section]:
    """Yield the output check, the results of workloads, and the cases that were not compared."""
    cases = comparison.cases
    # An output that differs is reported as a finding.
    if same := [result for case in cases if (result := case.output.agreement) and result.agrees]:
        where = f" in {len(same)} of {len(cases)} cases" if len(same) < len(cases) else ""
        sentence = f"The output is the same{where}, {output_check.closeness(same)}."
        yield Section("Output", notes=[Note(sentence)])
    yield Section("The layer that the sweep judged", notes=list(_decided_layer(comparison)))
    for case in cases:
        for part in WorkloadSections.of_all():
            yield from part.comparison_sections(case, _case_name(comparison, case))
    yield Section("Not compared", notes=list(map(Note, reasons(comparison))))


def _decided_layer(comparison: Comparison) -> Iterator[Note]:
    for case in comparison.cases:
        for layer in case.layers:
            if (change := layer.change).test == "paired-sequential":
                result = "; ".join(filter(None, [change.verdict, verdict_notes.outlook(change)]))
                yield Note(
                    f"Layer {layer.row.index} in {_case_name(comparison, case)}: "
                    f"{format_ratio(change.ratio)} ({format_interval(change.interval)}), {result}."
                )


def reasons(comparison: Comparison) -> list[str]:
    """Return a sentence for each case that was not compared, which says why."""
    boards = {each.board for each in comparison.unpaired} | {runs.board for runs in comparison.runs}
    sentences = []
    for each in comparison.unpaired:
        where = f" on {each.board}" if len(boards) > 1 else ""
        sentences.append(f"{each.case.name} ({each.side.upper()}{where}) {each.reason}")
    return sentences


def changed_layers(comparison: Comparison, with_shapes: bool = False) -> list[Section]:
    """Return the layers that are clearly slower or faster, for the cases that changed most."""
    tables = []
    for case in sorted(comparison.cases, key=lambda each: -abs(math.log(each.change.ratio))):
        changed = [layer for layer in case.layers if layer.verdict in ("slower", "faster")]
        if with_shapes and case.changed and not changed:  # They may all have moved with the pass.
            changed = [layer for layer in case.layers if layer.follows_pass]
        shown = sorted(changed, key=lambda layer: -abs(layer.tested_delta_ms))[:_MAX_LAYERS]
        count = f"{len(shown)} of {len(changed)}" if len(changed) > len(shown) else len(shown)
        if shown:
            title = f"Layers that moved in {_case_name(comparison, case)} ({count})"
            tables.append(
                Section(
                    title,
                    _layer_table(case, shown, with_shapes),
                    footnotes=_engine_notes(case, shown),
                )
            )
    return tables[:_MAX_CASES_WITH_LAYERS]


def every_layer(comparison: Comparison, case: CaseComparison) -> Section:
    cold = ", in the cold pass" if case.basis == "cold" else ""
    title = f"Every layer of {_case_name(comparison, case)}{cold}"
    return Section(
        title, _layer_table(case, case.layers), footnotes=_engine_notes(case, case.layers)
    )


def _engine_notes(case: CaseComparison, shown: Sequence[LayerChange]) -> list[str]:
    notes = [FUSED_NOTE] if any(layer.fused for layer in shown) else []
    if outside := [
        f"{format_number(ms)} ms in {side}"
        for side, each in case.sides.items()
        if not each.is_darknet and (ms := summarize(each).no_layer_ms) is not None
    ]:
        notes.append(f"Time that belongs to no layer: {', '.join(outside)}.")
    return notes


def _layer_table(
    case: CaseComparison, layers: Sequence[LayerChange], with_shapes: bool = False
) -> Table:
    rows = []
    for layer in layers:
        share = case.share(layer)
        cells: list[Cell | str] = [
            layer_group(layer.row.index, layer.fused),
            layer_kind(layer.row),
            *(_shapes(case, layer) if with_shapes else (BLANK, BLANK)),
            format_number(layer.base_ms),
            format_number(layer.new_ms),
            ("+" if layer.delta_ms >= 0 else "-") + format_number(abs(layer.delta_ms)),
            format_ratio(layer.new_ms / layer.base_ms),
            BLANK if share is None else f"{share:.0%}",
            Cell(_layer_verdict(layer), tone=layer.verdict),
        ]
        rows.append(Row(cells, layer_detail(layer.row)))
    header = [
        "layer",
        "type",
        "input",
        "output",
        "BASE ms",
        "NEW ms",
        "change ms",
        "ratio",
        "share",
        "verdict",
    ]
    return Table(header, "><<<>>>>><", rows)


def _layer_verdict(layer: LayerChange) -> str:
    if layer.follows_pass:
        return "moved with the whole pass"
    is_unlike = verdict_notes.differs_visibly(layer.ratio, layer.base_ms, layer.new_ms)
    if is_unlike and layer.verdict != "inconclusive":
        return f"{layer.verdict}; {format_ratio(layer.ratio)} in the test"
    return layer.verdict


def _shapes(case: CaseComparison, layer: LayerChange) -> tuple[str, str]:
    """Return a layer's input and output. A route's input is not the output of the layer before."""
    row = layer.row
    before = next((each.output for each in case.new.table if each.index == row.index - 1), None)
    shape = row.input or (None if row.type == "route" else before)
    is_image = row.index == 0 and case.new.size and not shape
    return f"{case.new.size} image" if is_image else format_shape(shape), format_shape(row.output)


def _case_name(comparison: Comparison, case: CaseComparison) -> str:
    return _with_board(comparison, case.runs.board, case.name)


def _with_board(comparison: Comparison, board: str, name: str) -> str:
    return f"{board}: {name}" if len(comparison.runs) > 1 else name
