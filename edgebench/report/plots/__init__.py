"""Plots of a run, a comparison and a history, as matplotlib Figures that pyplot knows nothing of.

A new plot is an entry in one of the tables here: a function that returns a finished `Sheet`, or
raises `NoDataError` with the reason why there is nothing to draw. All text is fit to publish.
"""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from edgebench.analysis.comparison import Compared, Comparison
from edgebench.report import privacy
from edgebench.report.plots import (
    captions,
    changes,
    energy,
    history,
    layers,
    matrix,
    ranking,
    theme,
    timeline,
    tracks,
)
from edgebench.report.plots.captions import Group
from edgebench.report.plots.sheet import NoDataError, Page, Sheet
from edgebench.report.text import count
from edgebench.store.folder import RunFolder
from edgebench.store.records import Run

__all__ = ["Page", "Plot", "of_comparison", "of_history", "of_run", "slugs"]

_OF_A_MODEL: dict[str, Callable[[Group, Page], Sheet]] = {
    "ranking": ranking.draw,
    "matrix": matrix.draw,
    "layers": layers.by_index,
    "efficiency": layers.against_work,
    "energy": energy.draw,
}
_OF_A_RUN: dict[str, Callable[[Run, RunFolder | None, Page], Sheet]] = {
    "timeline": timeline.draw,
}
_OF_A_COMPARISON: dict[str, Callable[[Comparison, Page], Sheet]] = {
    "ratios": changes.ratios,
}
_OF_A_PAIR: dict[str, Callable[[Comparison, Compared, Page], Sheet]] = {
    "layer-changes": changes.by_layer,
    "waterfall": changes.waterfall,
}
_PAIRS_DRAWN = 2
_WIDE = Page()


@dataclass(frozen=True)
class Plot:
    name: str  # fit for a file, and unlike the others in its list
    figure: Figure | None
    reason: str | None = None  # why there is no figure
    title: str | None = None
    part: int | None = None  # which model of `analysis.summary.ranked` it is of, if of one


def of_run(run: Run, folder: RunFolder | None = None, page: Page = _WIDE) -> list[Plot]:
    """The plots of each model and size, then those of the whole run, which need its folder."""
    run = privacy.public_run(run)
    groups = captions.groups(run)
    found = [] if groups else [Plot(name, None, "no case is ok") for name in _OF_A_MODEL]
    for part, suffix in enumerate(_suffixes([group.network for group in groups])):
        for name, of_model in _OF_A_MODEL.items():
            found.append(
                _plot(name + suffix, functools.partial(of_model, groups[part], page), part)
            )
    for name, draw in _OF_A_RUN.items():
        found.append(_plot(name, functools.partial(draw, run, folder, page)))
    return found


def of_comparison(comparison: Comparison, page: Page = _WIDE) -> list[Plot]:
    """Every case's ratio, then the layers of the cases that moved most."""
    comparison = privacy.public_comparison(comparison)
    found = [
        _plot(name, functools.partial(draw, comparison, page))
        for name, draw in _OF_A_COMPARISON.items()
    ]
    layered = changes.by_move([case for case in comparison.cases if case.layers])
    moved = [case for case in layered if case.changed]
    pairs = moved[:_PAIRS_DRAWN] or layered[:1] or comparison.cases[:1]
    for case, suffix in zip(pairs, _suffixes([case.name for case in pairs]), strict=True):
        for name, of_pair in _OF_A_PAIR.items():
            found.append(_plot(name + suffix, functools.partial(of_pair, comparison, case, page)))
    if more := len(layered[len(pairs) :]):
        reason = f"{count(more, 'other case')} moved less; pick one, as in RUN:OPENMP=1"
        found.append(Plot("other-layer-changes", None, reason))
    return found


def of_history(runs: Iterable[Run], page: Page = _WIDE) -> list[Plot]:
    """A plot for each board, model and size among `runs`."""
    ordered = sorted(runs, key=lambda run: run.manifest.started_at)
    names = privacy.board_names(run.manifest.board for run in ordered)
    boards: dict[str, list[Run]] = {}
    for run in (privacy.public_run(each, names) for each in ordered):
        boards.setdefault(run.manifest.board, []).append(run)
    parts = [
        (f"{board} " * (len(boards) > 1) + captions.network(found[0].last.case), own, found)
        for board, own in boards.items()
        if len(own) > 1
        for found in tracks.by_network(own).values()
    ]
    suffixes = _suffixes([name for name, _, _ in parts])
    return [
        _plot(f"history{suffix}", functools.partial(history.draw, own, found, page))
        for suffix, (_, own, found) in zip(suffixes, parts, strict=True)
    ] or [Plot("history", None, "it takes two timed runs of one board")]


def slugs(names: Sequence[str]) -> list[str]:
    """Names for files and links that stay apart, even where a file system ignores case."""
    found: dict[str, None] = {}
    for name in names:
        stem = slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "unnamed"
        number = 1
        while slug in found:
            number += 1
            slug = f"{stem}-{number}"
        found[slug] = None
    return list(found)


def _suffixes(names: Sequence[str]) -> list[str]:
    return [""] if len(names) == 1 else [f"-{slug}" for slug in slugs(names)]


def _plot(name: str, draw: Callable[[], Sheet], part: int | None = None) -> Plot:
    try:
        with theme.applied():
            sheet = draw()
    except NoDataError as error:
        return Plot(name, None, str(error), part=part)
    return Plot(name, sheet.figure, title=sheet.title, part=part)
