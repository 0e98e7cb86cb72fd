"""This module writes the front page: what is fastest, what changed lately, and every run."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from edgebench.analysis.best.choices import Choice
from edgebench.analysis.best.recommendation import Limits
from edgebench.report import plots, resolve_best
from edgebench.report.plots import captions
from edgebench.report.render.document import Cell, Note, Row, Section, Table
from edgebench.report.render.html import as_html
from edgebench.report.render.text import BLANK, format_count
from edgebench.report.sections import best
from edgebench.report.site import inline_svg, overviews
from edgebench.report.site.contents import BoardChange, SiteContents
from edgebench.store.records.run import UNNAMED_BOARD

_MAX_CHANGES = 8
_MAX_OPEN_CHOICES = 12


def files(site: SiteContents, title: str) -> dict[str, bytes]:
    results = [each for board in site.boards for each in board.fastest]
    drawn = inline_svg.draw(functools.partial(plots.of_fastest, results))
    what_to_run, choice_files = _what_to_run(site)
    changes = [change for board in site.boards for change in board.changes]
    changes.sort(key=lambda change: change.first.manifest.started_at, reverse=True)
    special = [
        e for e in site.entries if e.manifest.workload != "sweep" or e.summary.has_detections
    ]
    runs, boards = format_count(len(site.entries), "run"), format_count(len(site.boards), "board")
    sections = [
        Section("Runs that are left out", notes=list(map(Note, site.left_out)), is_warning=True),
        replace(overviews.best_cases(site.boards, ""), plots=drawn.plots),
        overviews.changes("What changed lately", changes[:_MAX_CHANGES], ""),
        what_to_run,
        _boards(site),
        overviews.runs("Soaks, pipelines and detections", special, ""),
        overviews.comparisons(site.pairs, ""),
        overviews.runs("Runs", site.entries, ""),
    ]
    page = Section(
        title, lead=f"{runs} on {boards}.", facts=_news(site, changes), sections=sections
    )
    return {
        "index.html": as_html(page, "", file_prefix="all-boards"),
        **drawn.files,
        **choice_files,
    }


def _what_to_run(site: SiteContents) -> tuple[Section, dict[str, bytes]]:
    entries = {entry.manifest.id: entry for entry in site.entries}
    results = [(entry.manifest, entry.summary.results) for entry in site.entries]
    result = resolve_best.of_results(results, Limits())
    if not result.choices:
        return Section(), {}

    def run_link(choice: Choice) -> Cell:
        return overviews.run_link(entries[choice.manifest.id], "")

    drawn = inline_svg.draw(functools.partial(plots.of_choices, result))
    table = replace(
        best.table_section(result, run_link), folded=len(result.choices) > _MAX_OPEN_CHOICES
    )
    hint = Note("For a recommendation with your own limits: edgebench best --target-fps 15")
    section = Section("What to run", plots=drawn.plots, notes=[hint], sections=[table])
    return section, drawn.files


def _news(site: SiteContents, changes: Sequence[BoardChange]) -> list[tuple[str, Cell]]:
    """Return the last step or change of firmware, and the newest comparison if it is another."""
    last_change = next((change.pair for change in changes if change.pair), None)
    newest = max(site.pairs, key=lambda pair: pair.sides[1].manifest.started_at, default=None)
    news: list[tuple[str, Cell]] = []
    for name, pair in ("last change", last_change), ("newest comparison", newest):
        if pair and not any(cell.href == pair.page for _, cell in news):
            new = pair.sides[1].manifest
            facts = new.board, f"{new.started_at:%Y-%m-%d}", pair.summary.differences
            where = captions.DOT.join(filter(None, facts))
            news.append((name, Cell(pair.summary.headline, where, href=pair.page)))
    return news


def _boards(site: SiteContents) -> Section:
    rows = []
    for board in site.boards:
        link, last = overviews.board_link(board.entries[-1], ""), board.entries[-1].manifest
        facts = [captions.hardware(last.environment) or BLANK, overviews.firmware(last)]
        if board.name == UNNAMED_BOARD:
            facts = [BLANK, BLANK]
        last_run = replace(overviews.date(last), href=board.entries[-1].page)
        rows.append(Row([link, *facts, str(len(board.entries)), last_run]))
    header = ["board", "hardware", "latest firmware", "runs", "last run (UTC)"]
    return Section("Boards", Table(header, "<<<><", rows))
