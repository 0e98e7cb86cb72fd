"""This package draws runs, comparisons and histories as matplotlib Figures, without pyplot.

To add a plot, put a function into one of the tables here or into a workload's `WorkloadPlots`.
It returns a finished `PlotLayout`, or raises `NoDataError` to say why there is nothing to draw.
All text is redacted, so a plot can be published.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from edgebench.analysis.best.recommendation import Recommendation
from edgebench.analysis.comparison import Comparison
from edgebench.report import earlier_runs, privacy
from edgebench.report.labels import network_name
from edgebench.report.plots import (
    captions,
    case_times,
    changes,
    choices,
    detections,
    energy,
    fastest,
    history,
    layers,
    matrix,
    ranking,
    theme,
    timeline,
)
from edgebench.report.plots.case_series import History
from edgebench.report.plots.layout import NoDataError, Page, PlotLayout
from edgebench.report.plots.workload import PairPlots, WorkloadPlots
from edgebench.report.render.text import format_count
from edgebench.store.folder import RunFolder
from edgebench.store.records.run import Run

__all__ = ["Page", "Plot", "kinds", "of_comparison", "of_history", "of_run", "slugs"]

_MODEL_PLOTS = {
    "ranking": ranking.draw,
    "matrix": matrix.draw,
    "layers": layers.draw_times,
    "efficiency": layers.draw_efficiency,
    "energy": energy.draw,
}
_NEED_SEVERAL_CASES = ("ranking", "matrix", "energy")
_PAIR_PLOTS: PairPlots = {"layer-changes": changes.draw_layers, "waterfall": changes.draw_waterfall}
_MAX_PAIRS = 2
_WIDE = Page()


@dataclass(frozen=True)
class Plot:
    kind: str
    name: str  # It can name a file, and is unique in its list.
    figure: Figure | None
    reason: str | None = None  # It says why there is no figure.
    title: str | None = None
    part: int | None = None  # A plot of one model has that model's index in `captions.groups`.
    caption: tuple[str, ...] = ()  # These are the headline, the subtitles and the footer.


def kinds() -> list[str]:
    """Return the name of every kind of plot."""
    own = [kind for each in WorkloadPlots.of_all() for kind in (*each.case_plots, *each.pair_plots)]
    return [*_MODEL_PLOTS, "detections", "timeline", *own, "ratios", *_PAIR_PLOTS, "history"]


def of_run(run: Run, folder: RunFolder | None = None, page: Page = _WIDE) -> Iterator[Plot]:
    """Yield the plots of the run's workload, of each model and size, and of the whole run.

    The detections and the timeline need `folder`, which holds the image and the telemetry.
    """
    run = privacy.public_run(run)
    workload, groups = WorkloadPlots.of(run.manifest.workload), captions.groups(run)
    tried = [case for case in run.cases if case.status != "skipped"]
    for case, suffix in zip(tried, _suffixes([case.name for case in tried]), strict=True):
        for kind, draw_case in workload.case_plots.items():
            yield from _plot(kind, suffix, partial(draw_case, run, case), page)
    model_kinds = list(_MODEL_PLOTS)
    if workload.case_plots and len(tried) < 2:
        model_kinds = [kind for kind in model_kinds if kind not in _NEED_SEVERAL_CASES]
    if not groups:
        yield from (Plot(kind, kind, None, "no case is ok") for kind in model_kinds)
    suffixes = _suffixes([group.network for group in groups])
    for part, (group, suffix) in enumerate(zip(groups, suffixes, strict=True)):
        for kind in model_kinds:
            yield from _plot(kind, suffix, partial(_MODEL_PLOTS[kind], group), page, part)
        if run.recipe_if_swept and run.recipe.image:
            for index, shown in enumerate(detections.cases_to_draw(group) or [None]):
                draw = partial(detections.draw, run, shown, folder)
                yield from _plot("detections", suffix + _number_suffix(index), draw, page, part)
    if workload.has_timeline:
        yield from _plot("timeline", "", partial(timeline.draw, run, folder), page)


def of_comparison(comparison: Comparison, page: Page = _WIDE) -> Iterator[Plot]:
    """Yield the ratios, the workload's own plots, and the layers of the cases that changed most."""
    comparison = privacy.public_comparison(comparison)
    yield from _plot("ratios", "", partial(changes.draw_ratios, comparison), page)
    for workload in WorkloadPlots.of_all():
        own = [case for case in comparison.cases if workload.can_draw_pair(case)]
        for case, suffix in zip(own, _suffixes([case.name for case in own]), strict=True):
            for kind, draw in workload.pair_plots.items():
                yield from _plot(kind, suffix, partial(draw, comparison, case), page)
    with_layers = changes.largest_change_first([case for case in comparison.cases if case.layers])
    changed = [case for case in with_layers if case.changed]
    shown = changed[:_MAX_PAIRS] or with_layers[:1] or comparison.cases[:1]
    for index, case in enumerate(shown):
        for kind, draw in _PAIR_PLOTS.items():
            yield from _plot(kind, _number_suffix(index), partial(draw, comparison, case), page)
    if more := len(with_layers[len(shown) :]):
        others = format_count(more, "other case")
        reason = f"{others} changed less. To draw one, select it, as in RUN:OPENMP=1"
        yield Plot("layer-changes", "other-layer-changes", None, reason)


def of_history(runs: Iterable[Run], page: Page = _WIDE) -> Iterator[Plot]:
    """Yield a history for each board, model and size among `runs`."""
    ordered = sorted(runs, key=lambda run: run.manifest.started_at)
    board_names = privacy.board_names(run.manifest.board for run in ordered)
    by_board: dict[str, list[Run]] = {}
    for run in (privacy.public_run(each, board_names) for each in ordered):
        by_board.setdefault(run.manifest.board, []).append(run)
    histories = [
        (
            History([run.manifest for run in each], list(map(case_times.of_run, each))),
            partial(_runs_to_compare, each),
        )
        for each in by_board.values()
    ]
    return of_boards(histories, page)


def _runs_to_compare(oldest_first: Sequence[Run], ends: tuple[int, int]) -> list[Run]:
    sides, runs = [oldest_first[at] for at in ends], oldest_first[::-1]
    earlier = earlier_runs.choose([run.manifest for run in runs], [run.manifest for run in sides])
    return [*sides, *(runs[at] for at in earlier)]


def of_boards(histories: Sequence[tuple[History, history.LoadRuns]], page: Page) -> Iterator[Plot]:
    """Yield the plots of `of_history` from redacted histories, without holding their runs."""
    names, draws = [], []
    for each, load in histories:
        for key, series in each.networks.items() if len(each.manifests) > 1 else ():
            network = network_name(series[0].last.case)
            names.append(f"{each.manifests[0].board} {network}" if histories[1:] else network)
            draws.append(partial(history.draw, each, key, load))
    for suffix, draw in zip(_suffixes(names), draws, strict=True):
        yield from _plot("history", suffix, draw, page)
    if not draws:
        yield Plot("history", "history", None, "a history needs two timed runs of one board")


def of_fastest(results: Sequence[fastest.Fastest], page: Page) -> Iterator[Plot]:
    return _plot("fastest", "", partial(fastest.draw, results), page)


def of_choices(result: Recommendation, page: Page) -> Iterator[Plot]:
    return _plot("choices", "", partial(choices.draw, result), page)


def slugs(names: Sequence[str]) -> list[str]:
    """Return a name for a file or link for each name. They differ even where case is ignored."""
    taken: dict[str, None] = {}
    for name in names:
        stem = slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "unnamed"
        number = 1
        while slug in taken:
            number += 1
            slug = f"{stem}-{number}"
        taken[slug] = None
    return list(taken)


def _suffixes(names: Sequence[str]) -> list[str]:
    return [""] if len(names) == 1 else [f"-{slug}" for slug in slugs(names)]


def _number_suffix(index: int) -> str:
    return f"-{index + 1}" if index else ""


def _plot(
    kind: str, suffix: str, draw: Callable[[Page], PlotLayout], page: Page, part: int | None = None
) -> Iterator[Plot]:
    """Yield the plot, unless the page asks only for other kinds."""
    if page.kinds and kind not in page.kinds:
        return
    try:
        with theme.applied():
            layout = draw(page)
    except NoDataError as error:
        yield Plot(kind, kind + suffix, None, str(error), part=part)
    else:
        caption = layout.title, *layout.subtitles, *layout.footer
        yield Plot(kind, kind + suffix, layout.figure, None, layout.title, part, caption)
