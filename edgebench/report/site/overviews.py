"""This module has the tables that the index and the page of a board share."""

from collections.abc import Sequence
from dataclasses import replace

from edgebench.report.labels import format_ratio, interval_of, network_name, short_name
from edgebench.report.plots import captions
from edgebench.report.plots.case_series import HistoryStep
from edgebench.report.plots.fastest import Fastest
from edgebench.report.render.document import Cell, Row, Section, Table
from edgebench.report.render.text import BLANK, format_count, format_list, format_number
from edgebench.report.sections.ranking import latency_cell
from edgebench.report.site.contents import BoardChange, SiteBoard, SiteComparison, SiteRun
from edgebench.store.records.run import Manifest

_MAX_CASE_NAMES = 3


def run_link(entry: SiteRun, root: str) -> Cell:
    manifest = entry.manifest
    kind = "import" if manifest.kind == "import" else manifest.workload
    note = "" if kind == "sweep" else kind
    return Cell(captions.run_name(manifest), note, href=root + entry.page)


def board_link(entry: SiteRun, root: str, note: str = "") -> Cell:
    return Cell(entry.manifest.board, note, href=root + entry.board_page)


def date(manifest: Manifest) -> Cell:
    return Cell(f"{manifest.started_at:%Y-%m-%d %H:%M}", tone="date")


def firmware(manifest: Manifest) -> str:
    return ", ".join(captions.firmware(manifest.environment)) or BLANK


def best_cases(boards: Sequence[SiteBoard], root: str) -> Section:
    rows = [_best_row(board, each, root) for board in boards for each in board.fastest]
    header = ["board and model", "latency ms", "case", "95% interval", "FPS", "cold ms", "run"]
    origin = (
        "Each case counts with its latest result on the board's present firmware, unless it "
        "has since failed or given a wrong output. A model that has no such result is not listed."
    )
    table = Table([*header, "date (UTC)"], "<><>>><<", rows)
    return Section("Best case for each board and model", table, footnotes=[origin])


def _best_row(board: SiteBoard, result: Fastest, root: str) -> Row:
    manifest, best = result.manifest, result.summary
    entry = next(each for each in board.entries if each.manifest.id == manifest.id)
    note = f"not clearly faster than {format_count(result.tied, 'other')}" if result.tied else ""
    about_run = captions.firmware(manifest.environment)[:1]
    if manifest.workload != "sweep":
        about_run.append(manifest.workload)
    if manifest.status != "complete":
        about_run.append("unfinished")
    cells: list[Cell | str] = [
        board_link(entry, root, network_name(best.case)),
        latency_cell(best),
        Cell(short_name(best.case), note if result.rivals else "the only case"),
        interval_of(best.latency_ms),
        format_number(best.fps),
        format_number(best.cold_ms),
        replace(run_link(entry, root), note=", ".join(about_run), warnings=manifest.warnings),
        date(manifest),
    ]
    return Row(cells)


def changes(title: str, newest_first: Sequence[BoardChange], root: str) -> Section:
    rows = []
    for change in newest_first:
        pair, what = change.pair, "nothing that edgebench records"
        if change.firmware:
            what = f"{', '.join(change.firmware.before)} \u2192 {', '.join(change.firmware.after)}"
        result = Cell("No case was timed on both sides.")
        if pair:
            what = pair.summary.differences or what
            result = Cell(pair.summary.headline, href=root + pair.page)
        cells: list[Cell | str] = [
            board_link(change.first, root),
            result,
            what,
            _steps(change.steps),
            (pair.summary.moved_layers if pair else "") or BLANK,
            replace(run_link(change.first, root), note=date(change.first.manifest).text),
        ]
        rows.append(Row(cells))
    header = ["board", "comparison", "what changed", "step", "layers that moved", "first run"]
    method = (
        "A step is a lasting change in a case's history. Its ratio is between the medians of the "
        "runs on either side, so it can differ from the comparison, which is of two runs."
    )
    footnotes = [method] if any(change.steps for change in newest_first) else []
    return Section(title, Table(header, "<" * 6, rows), footnotes=footnotes)


def _steps(steps: Sequence[HistoryStep]) -> Cell | str:
    if not steps:
        return BLANK
    ratios = sorted(step.ratio for step in steps)
    span = " to ".join(dict.fromkeys(map(format_ratio, (ratios[0], ratios[-1]))))
    names = [step.series.last.case.name for step in steps]
    return Cell(f"{span} the time", format_list(names, _MAX_CASE_NAMES, "; "))


def comparisons(pairs: Sequence[SiteComparison], root: str) -> Section:
    rows = []
    for pair in sorted(pairs, key=lambda p: p.sides[1].manifest.started_at, reverse=True):
        link = Cell(" \u2192 ".join(pair.names), href=root + pair.page)
        names = dict.fromkeys(entry.manifest.board for entry in pair.sides)
        boards = ", ".join(names) if len(names) > 1 else board_link(pair.sides[1], root)
        rows.append(Row([link, pair.summary.headline, boards, date(pair.sides[1].manifest)]))
    return Section("Comparisons", Table(["runs", "result", "board", "date (UTC)"], "<<<<", rows))


def runs(title: str, entries: Sequence[SiteRun], root: str) -> Section:
    rows = []
    for entry in reversed(entries):
        link, manifest = run_link(entry, root), entry.manifest
        tags = [link.note, "detections" if entry.summary.has_detections else ""]
        notes = [*filter(None, tags), *(each.text for each in manifest.notes)]
        links = replace(link, note="; ".join(notes)), board_link(entry, root)
        models = entry.summary.networks or BLANK
        rows.append(Row([*links, entry.status, models, firmware(manifest), date(manifest)]))
    header = ["run", "board", "status", "models", "firmware", "date (UTC)"]
    return Section(title, Table(header, "<<<<<<", rows))
