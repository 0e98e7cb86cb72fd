"""This module writes the page of a board, with its history and what changed in it."""

import functools
import math
from collections.abc import Iterator

from edgebench.report import bisect_command, plots
from edgebench.report.labels import format_ratio
from edgebench.report.plots import captions
from edgebench.report.render.document import Note, Section
from edgebench.report.render.html import as_html
from edgebench.report.site import inline_svg, overviews
from edgebench.report.site.contents import INDEX_LINK, ROOT, SiteBoard
from edgebench.store.records.run import UNNAMED_BOARD


def files(board: SiteBoard) -> dict[str, bytes]:
    histories = [(board.history, functools.lru_cache(1)(board.load))]
    drawn = inline_svg.draw(functools.partial(plots.of_boards, histories))
    lead = f"Latest: {captions.board_line(board.entries[-1].manifest)}."
    if board.name == UNNAMED_BOARD:
        lead = "These logs were imported without --board. They may come from several boards."
    sections = [
        Section("History", plots=drawn.plots, footnotes=drawn.left_out),
        overviews.changes("Steps and changes of firmware", board.changes[::-1], ROOT),
        Section("Find the commit behind a step", notes=list(_bisect_notes(board))),
        overviews.best_cases([board], ROOT),
        overviews.comparisons(board.pairs, ROOT),
        overviews.runs("Runs", board.entries, ROOT),
    ]
    page, (prefix,) = Section(board.name, lead=lead, sections=sections), plots.slugs([board.name])
    return {"index.html": as_html(page, ROOT, [INDEX_LINK], prefix), **drawn.files}


def _bisect_notes(board: SiteBoard) -> Iterator[Note]:
    """Yield a command for each change with another darknet commit, for the case that moved most."""
    load = functools.lru_cache(2)(lambda at: board.entries[at].source.load())
    for change in reversed(board.changes):
        for step in sorted(change.steps, key=lambda step: -abs(math.log(step.ratio))):
            sides = []
            for at in step.ends:
                loaded, name = load(at), step.series.points[at].case.name
                number = [case.name for case in loaded.run.cases].index(name)
                sides.append([(run, run.cases[number]) for run in (loaded.run, loaded.stored)])
            (before, _), (after, stored) = sides
            if spelled := bisect_command.spelled_out(before, after, stored, step.ratio < 1):
                command, needs = spelled
                text = (
                    f"From {board.history.names[step.ends[1]]} on, {after[1].name} takes "
                    f"{format_ratio(step.ratio)} the time, and darknet's commit has changed."
                )
                needed = f" The command needs {', and '.join(needs)}." if needs else ""
                yield Note(text + needed, command=command)
                break
