"""This module writes the page of one run, with its plots and data files."""

import functools
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from edgebench.report import plots, privacy, repeat_command
from edgebench.report.exports import csv_export
from edgebench.report.plots import captions
from edgebench.report.plots.captions import ModelGroup
from edgebench.report.render.document import InlinePlot, Section, fold_all
from edgebench.report.render.html import as_html
from edgebench.report.render.text import format_count, strip_control_chars
from edgebench.report.sections import (
    algorithms,
    builds,
    conditions,
    layers,
    logs,
    output_check,
    ranking,
    run_json,
    warnings,
)
from edgebench.report.sections.run import facts, workload_sections
from edgebench.report.site import inline_svg
from edgebench.report.site.contents import ROOT, SiteRun
from edgebench.report.site.inline_svg import PagePlots
from edgebench.report.site.summaries import LoadedRun
from edgebench.report.tables import runs as tables

_MAX_LOGS, _MAX_LOG_LINES, _MAX_LOG_CHARACTERS = 8, 40, 20_000


def files(site_run: SiteRun) -> dict[str, bytes]:
    entry, board_names = site_run.source.load(), site_run.source.board_names
    run, manifest = entry.run, entry.run.manifest
    drawn = inline_svg.draw(functools.partial(plots.of_run, run, entry.folder))
    data = {"run.json": run_json.format_json(run_json.of_run(run))}
    for name in tables.NAMES:
        if (table := tables.build(name, [(entry.folder, run)])).rows:
            data[f"{name}.csv"] = csv_export.render(table)
    groups, of_workload = captions.groups(run), drawn.other_than("timeline")
    date = f"{manifest.started_at:%Y-%m-%d %H:%M %Z}"
    page = Section(
        captions.run_name(manifest),
        lead=_lead(groups, of_workload),
        facts=[
            *facts(run),
            ("imported" if manifest.kind == "import" else "started", date),
            ("run", manifest.id),
            ("status", site_run.status),
        ],
        sections=[
            Section(
                manifest.workload.capitalize(), plots=of_workload, sections=workload_sections(run)
            ),
            *(_model(entry, group, drawn, index) for index, group in enumerate(groups)),
            Section("Over the run", plots=drawn.of("timeline")),
            warnings.section(run),
            *warnings.error_sections(run.cases),
            _failed_logs(entry, board_names),
            _how_to_repeat(entry, board_names),
            Section("Data", downloads=[(name, name) for name in data], footnotes=drawn.left_out),
        ],
    )
    encoded = {name: text.encode(errors="replace") for name, text in data.items()}
    return {
        "index.html": as_html(page, ROOT, site_run.parents, site_run.file_prefix),
        **drawn.files,
        **encoded,
    }


def _lead(groups: Sequence[ModelGroup], of_workload: Sequence[InlinePlot]) -> str:
    """Return the main result. A workload states it in the title of its first kind of plot."""
    main_plots = [plot for plot in of_workload if plot.kind == of_workload[0].kind]
    if len(main_plots) == 1:
        return f"{main_plots[0].title}."
    if len(groups) == 1:
        return f"{groups[0].network}{captions.DOT}{groups[0].headline}."
    return "" if groups else "No case of this run succeeded."


def _model(entry: LoadedRun, group: ModelGroup, drawn: PagePlots, index: int) -> Section:
    plots_of = functools.partial(drawn.of, model_index=index)
    run, cases = entry.run, [each.case for each in group.summaries]
    layer_tables = fold_all("The layers of each case", map(layers.section, group.summaries))
    convolutions = fold_all("The convolutions of each case", map(algorithms.table_section, cases))
    of_builds = builds.section(cases)
    parts = [
        replace(ranking.effects_section(run, cases, entry.stored), plots=plots_of("matrix")),
        replace(conditions.section(cases), plots=plots_of("energy")),
        Section("Layers", plots=plots_of("layers", "efficiency"), sections=layer_tables),
        replace(algorithms.section(run, cases), sections=convolutions),
        replace(output_check.section_with_table(run, cases), plots=plots_of("detections")),
        replace(of_builds, sections=[*of_builds.sections, builds.compiler_options(cases)]),
    ]
    return replace(ranking.section(group.summaries), plots=plots_of("ranking"), sections=parts)


def _failed_logs(entry: LoadedRun, board_names: Mapping[str, str]) -> Section:
    if all(case.status != "failed" for case in entry.run.cases):
        return Section()
    failed = [step for step in logs.entries(entry.run, entry.folder) if not step["ok"]]
    parts = []
    for step in failed[:_MAX_LOGS]:
        ending = "\n".join(filter(None, map(_last_lines, (step["stdout"], step["stderr"]))))
        title, text = privacy.public([step["title"], ending], board_names, [entry.stored])
        parts.append(Section(title, verbatim=text or "It printed nothing.", folded=True))
    if hidden := len(failed) - len(parts):
        parts.append(Section(footnotes=[f"Not shown: {format_count(hidden, 'more failed step')}."]))
    return Section("Last output of the failed steps", sections=parts)


def _last_lines(text: str) -> str:
    """Return whole lines only, because redaction would not recognize half a path or address."""
    lines = strip_control_chars(text[-_MAX_LOG_CHARACTERS:]).strip("\n").split("\n")
    if len(text) > _MAX_LOG_CHARACTERS:
        del lines[0]
    return "\n".join(lines[-_MAX_LOG_LINES:])


def _how_to_repeat(entry: LoadedRun, board_names: Mapping[str, str]) -> Section:
    run = entry.run
    reference = repeat_command.public_reference(entry.stored.manifest.id, board_names)
    command, needs = repeat_command.spelled_out(run, entry.stored)
    in_full = Section(verbatim=command, footnotes=[f"It needs {'; '.join(needs)}."])
    if not run.recipe_if_swept:
        return replace(in_full, title="Repeat this import")
    return Section(
        "Repeat this run",
        lead="If you have the stored run, this repeats it exactly:",
        verbatim=shlex.join(["edgebench", run.manifest.workload, "--like", reference]),
        sections=[replace(in_full, lead="If you do not have it:")],
    )
