"""This module draws the matrix of flags, variables and settings as a heat map."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib import colormaps
from matplotlib.axes import Axes

from edgebench.analysis import effects
from edgebench.analysis.output_check import is_wrong
from edgebench.report.labels import format_ratio
from edgebench.report.plots import captions, text_metrics
from edgebench.report.plots.captions import ModelGroup
from edgebench.report.plots.layout import MARGIN_IN, NoDataError, Page, PlotLayout, boxes
from edgebench.report.plots.theme import GRID, MUTED, ON_DARK, ON_LIGHT, PAPER, SMALL_PT, WARNING
from edgebench.report.render.text import format_number
from edgebench.store.records.run import Case

_MAX_ROWS = 48
_CELL_IN = 0.62  # A narrower cell cannot hold its number.
# The colours cover at least this ratio, so that noise does not look like an effect.
_MIN_RATIO = 2
_Grid = list[tuple[str, ...]]  # Each row or column has one value for each of its axes.


def draw(group: ModelGroup, page: Page) -> PlotLayout:
    if group.run.recipe_if_swept is None:
        raise NoDataError("imported logs do not form a matrix")
    points = _points(group)

    def combinations(names: Sequence[str]) -> _Grid:
        return list(dict.fromkeys(tuple(at.get(n, "") for n in names) for at, _ in points))

    varying = [name for name in points[0][0] if len(combinations([name])) > 1]
    if len(varying) < 2:
        raise NoDataError("fewer than two flags, variables or settings vary")
    if not group.timed:
        raise NoDataError("no warm pass was timed")
    across: list[str] = []
    for name in reversed(varying):
        fits = len(combinations([name, *across])) * _CELL_IN <= 0.62 * page.width_in
        if fits and len(across) < len(varying) // 2:
            across.insert(0, name)
    down = [name for name in varying if name not in across]
    columns, rows = combinations(across), combinations(down)
    if len(rows) > _MAX_ROWS:
        raise NoDataError("the matrix is too large to draw. Select a part of it, as in RUN:GPU=1")

    layout = PlotLayout(page, _title(group, varying), *captions.subtitles(group.run, group.network))
    axes = _labelled_panel(layout, across, columns, down, rows)
    for at, case in points:
        x = columns.index(tuple(at.get(name, "") for name in across))
        _draw_cell(axes, x, rows.index(tuple(at.get(name, "") for name in down)), group, case)
    notes = ["A cell shows the latency in ms and its ratio to the best. Darker is slower."]
    if len(points) < len(group.all_cases):
        notes.append("Only darknet's cases are shown. The ranking has the other engines too.")
    if any(group.leads(each) for each in group.timed for _, case in points if each.case is case):
        best = group.standing.best
        notes.append("The best is framed." if best else "Any framed case may be the best.")
    cases = [each.case for each in group.timed]
    return layout.finish([*notes, group.weakness], captions.warning_lines(group.run, *cases))


def _points(group: ModelGroup) -> list[tuple[dict[str, str], Case]]:
    """Place the cases in the matrix. If darknet's own axes vary, no other engine has a place."""
    points = effects.axis_values(group.run, group.all_cases)
    if shared := {key for at, case in points if not case.is_darknet for key in at}:
        of_darknet = [(at, case) for at, case in points if case.is_darknet]
        own = {tuple(v for key, v in at.items() if key not in shared) for at, _ in of_darknet}
        if len(own) < 2:
            return [({key: at[key] for key in at if key in shared}, case) for at, case in points]
        points = of_darknet
    # The source goes first, so that its long names label the rows.
    return [(at if case.setup else {"source": case.source} | at, case) for at, case in points]


def _title(group: ModelGroup, axes: Sequence[str]) -> str:
    all_effects = effects.effects(group.run, [each.case for each in group.summaries])
    clear = [each for each in all_effects if each.change.verdict in ("slower", "faster")]
    clear = [each for each in clear if each.axis in axes]
    if not clear:
        return "No single flag, variable or setting clearly changes the time"
    top = max(clear, key=lambda each: abs(math.log(each.change.ratio)))
    along = f" (and {', '.join(top.along)})" if top.along else ""
    change = f"{format_ratio(max(top.change.ratio, 1 / top.change.ratio))} {top.change.verdict}"
    scope = "on average over the matrix" if len(top.ratios) > 1 else "with all else equal"
    return f"{top.axis}={top.after}{along} is {change} than {top.axis}={top.before}, {scope}"


def _labelled_panel(
    layout: PlotLayout, across: list[str], columns: _Grid, down: list[str], rows: _Grid
) -> Axes:
    names = [" ".join(map("=".join, zip(down, values, strict=True))) for values in rows]
    widest_in = max(text_metrics.width_in(text, SMALL_PT) for text in (*names, *across))
    free_in = layout.room_in - len(columns) * _CELL_IN
    labels_in = min(widest_in + 0.14, free_in, 0.55 * layout.room_in)
    left_in, line_in = MARGIN_IN + labels_in, text_metrics.line_in(SMALL_PT)
    cell_in = (layout.right_in - left_in) / len(columns)

    def write(x_in: float, y_in: float, lines: list[str], side: str) -> None:
        for number, line in enumerate(lines):
            offset_in = (number - (len(lines) - 1) / 2) * line_in
            layout.text(x_in, y_in + offset_in, line, size=SMALL_PT, ha=side)

    for number, name in enumerate(across):
        heads = [text_metrics.wrap(c[number], cell_in - 0.06, SMALL_PT, most=3) for c in columns]
        title = text_metrics.wrap(name, labels_in - 0.1, SMALL_PT, most=3)
        height_in = line_in * max(map(len, [title, *heads])) + 0.04
        write(left_in - 0.1, layout.y_in + height_in / 2, title, "right")
        for x, lines in enumerate(heads):
            write(left_in + (x + 0.5) * cell_in, layout.y_in + height_in / 2, lines, "center")
        layout.y_in += height_in
    labels = [text_metrics.wrap(name, labels_in - 0.1, SMALL_PT, most=6) for name in names]
    row_in = max(0.46, line_in * max(map(len, labels)) + 0.14)
    for y, lines in enumerate(labels):
        write(left_in - 0.1, layout.y_in + (y + 0.5) * row_in, lines, "right")
    axes = layout.panel(row_in * len(rows), sides_in=(left_in, layout.right_in))
    axes.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    axes.set_axis_off()
    return axes


def _draw_cell(axes: Axes, x: int, y: int, group: ModelGroup, case: Case) -> None:
    area, write = [(x, x + 1, y, y + 1)], partial(axes.text, size=SMALL_PT, ha="center")
    correct = [each for each in group.timed if not is_wrong(each.case)]
    summary = next((each for each in correct if each.case.id == case.id), None)
    if not summary or not summary.latency_ms:
        boxes(axes, area, facecolors=GRID, edgecolors=PAPER, linewidths=2)
        word: str = "cold only" if case.status == "ok" else case.shown_status
        word, colour = ("wrong\noutput", WARNING) if is_wrong(case) else (word, MUTED)
        write(x + 0.5, y + 0.5, word, color=colour, va="center")
        return
    times_ms = [each.latency_ms.value for each in correct if each.latency_ms]
    best = group.contenders[0].latency_ms or summary.latency_ms
    ms, fastest_ms = summary.latency_ms.value, min(times_ms)
    depth = math.log(ms / fastest_ms) / math.log(max(max(times_ms) / fastest_ms, _MIN_RATIO))
    fill = colormaps["Blues"](0.08 + 0.82 * depth)
    boxes(axes, area, facecolors=[fill], edgecolors=PAPER, linewidths=2)
    colour = ON_DARK if depth > 0.62 else ON_LIGHT
    if group.leads(summary):
        inside = [(x + 0.035, x + 0.965, y + 0.08, y + 0.92)]
        boxes(axes, inside, facecolors="none", edgecolors=colour, linewidths=1.4, zorder=2)
    value = f"{format_number(ms)} !" if case.warnings else format_number(ms)
    write(x + 0.5, y + 0.5, value, color=colour, va="bottom", weight="bold")
    write(x + 0.5, y + 0.56, format_ratio(ms / best.value), color=colour, va="top")
