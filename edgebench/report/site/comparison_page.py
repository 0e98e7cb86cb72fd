"""This module writes the page of a comparison, for the site or as a single file."""

import base64
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from edgebench.analysis.comparison import Comparison
from edgebench.report import plots, privacy
from edgebench.report.plots import captions, changes
from edgebench.report.public_findings import public_findings
from edgebench.report.render.document import Cell, Note, Row, Section, Table, fold_all
from edgebench.report.render.html import as_html
from edgebench.report.sections import comparison, comparison_json
from edgebench.report.sections.headline import headline, name_sides
from edgebench.report.sections.run_json import format_json
from edgebench.report.site import inline_svg
from edgebench.report.site.contents import ROOT, SiteComparison

_DATA_FILE = "comparison.json"
_LAYER_PLOTS = ("layer-changes", "waterfall")
_TEXT_FIELDS = {
    Section: "title table lead notes footnotes sections",
    Table: "header rows",
    Row: "cells",
    Cell: "text note",
    Note: "text subjects",
}


def standalone_page(stored: Comparison) -> bytes:
    board_names = privacy.board_names_of(stored)
    page, _ = _page(stored, privacy.public_comparison(stored, board_names), board_names, ())
    prefix = "-to-".join(plots.slugs(privacy.public(stored.names, board_names)))
    return as_html(page, None, file_prefix=prefix)


def files(pair: SiteComparison) -> dict[str, bytes]:
    board_names = pair.sides[0].source.board_names
    stored = pair.load()
    redacted = privacy.public_comparison(stored, board_names)
    run_pages = [ROOT + entry.page for entry in pair.sides]
    page, other_files = _page(stored, redacted, board_names, run_pages)
    prefix = "-to-".join(entry.file_prefix for entry in pair.sides[:2])
    return {"index.html": as_html(page, ROOT, pair.sides[1].parents, prefix), **other_files}


def _page(
    stored: Comparison,
    redacted: Comparison,
    board_names: Mapping[str, str],
    run_pages: Sequence[str],
) -> tuple[Section, dict[str, bytes]]:
    """Return the page and the files that it links to. Without `run_pages`, it links to none."""
    findings = public_findings(stored, board_names)
    drawn = inline_svg.draw(functools.partial(plots.of_comparison, redacted), bool(run_pages))
    data = format_json(comparison_json.as_json(redacted, findings)).encode()
    embedded = f"data:application/json;base64,{base64.b64encode(data).decode()}"
    cases = changes.largest_change_first(redacted.cases)
    by_case = [comparison.every_layer(redacted, case) for case in cases]
    layers = [*comparison.changed_layers(redacted), *fold_all("The layers of each case", by_case)]
    download = _DATA_FILE, _DATA_FILE if run_pages else embedded
    page = Section(
        " \u2192 ".join(redacted.names),
        lead=headline(redacted),
        facts=list(_facts(redacted, run_pages)),
        sections=[
            Section(plots=drawn.other_than(*_LAYER_PLOTS)),
            comparison.findings_section(findings),
            comparison.environment_section(redacted),
            comparison.cases_section(redacted, with_warnings=True),
            *comparison.details(redacted),
            Section("Layers", plots=drawn.of(*_LAYER_PLOTS), sections=layers),
            Section("Data", downloads=[download], footnotes=drawn.left_out),
        ],
    )
    return _with_names(page, redacted), {_DATA_FILE: data, **drawn.files}


def _with_names(page: Section, redacted: Comparison) -> Section:
    """Give the runs' names wherever the page says BASE or NEW."""
    name = name_sides(redacted)

    def visit(part: Any) -> Any:
        if isinstance(part, str):
            return name(part)
        if isinstance(part, list | tuple):
            return list(map(visit, part))
        if isinstance(part, Row) and part.tooltip:  # The many rows of layers name no run.
            return part
        fields = _TEXT_FIELDS.get(type(part), "").split()
        return replace(part, **{key: visit(getattr(part, key)) for key in fields})

    return cast(Section, visit(page))


def _facts(redacted: Comparison, run_pages: Sequence[str]) -> Iterator[tuple[str, Cell | str]]:
    sides = [side for pair in redacted.runs for side in (("from", pair.base), ("to", pair.new))]
    for number, (side, run) in enumerate(sides):
        manifest, href = run.manifest, run_pages[number] if run_pages else ""
        note = f"{manifest.started_at:%Y-%m-%d}{captions.DOT}{captions.board_line(manifest)}"
        yield side, Cell(captions.run_name(manifest), note, manifest.warnings, href)
    yield "margin", f"a change within {100 * redacted.margin:g}% counts as no change"
