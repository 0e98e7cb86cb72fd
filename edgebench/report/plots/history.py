"""This module plots one model on one board, run after run, with its steps and firmware."""

import itertools
import math
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes

from edgebench.analysis import comparison
from edgebench.analysis.verdicts import DEFAULT_MARGIN
from edgebench.report.labels import network_name, short_name
from edgebench.report.plots import captions, case_series, scales, text_metrics
from edgebench.report.plots.case_series import CaseSeries, FirmwareChange, History, Network
from edgebench.report.plots.layout import Key, NoDataError, Page, PlotLayout
from edgebench.report.plots.theme import INK, MUTED, SERIES, SMALL_PT
from edgebench.report.render.text import format_count, format_number, strip_control_chars
from edgebench.report.sections.headline import headline
from edgebench.report.warning_words import in_words
from edgebench.store.records.run import UNNAMED_BOARD, Manifest, Run

_MAX_MARKED = 60  # With more runs than this, only lone points have markers, and none has a bar.
_STEP_KEY = Key("first run after a step", INK, "o", hollow=True)
# It returns the two redacted runs with these indexes, then the runs that `earlier_runs` chooses.
LoadRuns = Callable[[tuple[int, int]], Sequence[Run]]


def draw(history: History, network: Network, load: LoadRuns, page: Page) -> PlotLayout:
    all_series = history.networks[network]
    indexes = sorted({at for series in all_series for at in series.points})
    followed = [series for series in all_series if len(series.points) > 1]
    if not followed:
        raise NoDataError("no case of this model was timed in two runs of this board")
    # Prefer the cases that have a step, then those that ran most recently, then the fastest.
    stepped = {step.series for step in history.steps}
    followed.sort(key=lambda s: (s.label, s not in stepped, -s.last_at, s.cold, s.last.ms))
    shown, timed = followed[: len(SERIES)], [history.manifests[at] for at in indexes]
    steps = [step for step in history.steps if step.series in shown]
    changes = case_series.firmware_changes(timed)
    subject = f"{network_name(shown[0].last.case)} \u00b7 {format_count(len(timed), 'run')}"
    title = _title(history, followed, load)
    layout = PlotLayout(page, title, subject, f"latest: {captions.board_line(timed[-1])}")
    keys = [_key(series, *style) for series, style in zip(shown, SERIES, strict=False)]
    layout.legend([*keys, _STEP_KEY if steps else None])
    times_ms = [each.ms for series in shown for each in series.points.values()]
    log = scales.needs_log(times_ms)
    label = captions.time_label([series.cold for series in shown], log)
    axes = layout.panel(2.4 if page.narrow else 2.9, label, "runs, in order")
    axes.set(xlim=(-0.5, len(timed) - 0.5), ylim=(0, 1.25 * max(times_ms)))
    if log:
        above = (max(times_ms) / min(times_ms)) ** 0.22  # This leaves room for the firmware labels.
        scales.logarithmic(axes, "y", min(times_ms) / 1.3, above * max(times_ms), 7)
    xs = {at: x for x, at in enumerate(indexes)}
    tooltips = {at: [captions.run_name(history.manifests[at])] for at in indexes}
    for series, key in zip(shown, keys, strict=True):
        _draw_series(axes, series, key, indexes)
        for at, each in series.points.items():
            tooltips[at].append(f"{format_number(each.ms)} ms: {key.label}")
    for step in steps:
        at = step.ends[1]
        axes.plot(xs[at], step.series.points[at].ms, markersize=10, zorder=1.9, **_STEP_KEY.style)
    _label_runs(layout, axes, timed)
    _mark_firmware(layout, axes, changes)
    heights = axes.get_ylim()
    areas = (((x - 0.5, x + 0.5, *heights), "\n".join(tooltips[at])) for at, x in xs.items())
    layout.tips(axes, areas)
    has_bars = any(each.interval_ms for series in shown for each in series.points.values())
    notes = ["Bars are 95% intervals."] if has_bars and len(timed) <= _MAX_MARKED else []
    if any(len(series.points) < len(timed) for series in shown):
        notes.append("A line has a gap where a run did not time the case.")
    if changes:
        notes.append("A dotted line marks a change of firmware or hardware.")
        notes.append(f"The last change was to {', '.join(changes[-1].after)}.")
    notes.append(captions.not_shown(len(all_series) - len(shown), "other case"))
    return layout.finish(notes, _warning_lines(history, indexes, shown))


def _title(history: History, followed: Sequence[CaseSeries], load: LoadRuns) -> str:
    """Return the verdict across the last step or change of firmware, or else from first to last."""
    across = [history.runs_across(change, followed) for change in history.changes]
    starts = [change.at for change in history.changes]
    for step in (step for step in history.steps if step.series in followed):
        if not any(step.ends[0] < at <= step.ends[1] for at in starts):
            across.append(step.ends)
    whole = min(followed[0].points), followed[0].last_at
    ends = max(filter(None, across), key=lambda pair: pair[::-1], default=whole)
    network = case_series.network_key(followed[0].last.case)

    def of_the_network(run: Run) -> Run:
        """Keep this network's cases. The title must report failed and wrong ones too."""
        cases = tuple(case for case in run.cases if case_series.network_key(case) == network)
        return run.model_copy(update={"cases": cases})

    base, new, *earlier = map(of_the_network, load(ends))
    names = history.names[ends[0]], history.names[ends[1]]
    for change in case_series.firmware_changes([base.manifest, new.manifest]):
        names = f"{names[0]} on {change.before[0]}", f"{names[1]} on {change.after[0]}"
    result = comparison.compare([base], [new], DEFAULT_MARGIN, (), names, earlier)
    return headline(result).removesuffix(".")


def _key(series: CaseSeries, colour: str, marker: str) -> Key:
    ends = series.points[min(series.points)], series.last
    name = " \u2192 ".join(dict.fromkeys(short_name(each.case) for each in ends))
    tags = filter(None, ["cold pass" if series.cold else "", series.label])
    return Key(name + "".join(f" ({each})" for each in tags), colour, marker, series.cold)


def _draw_series(axes: Axes, series: CaseSeries, key: Key, indexes: Sequence[int]) -> None:
    """Draw a line that has a gap at each run without this case."""
    points = [series.points.get(at) for at in indexes]
    xs = [x for x, each in enumerate(points) if each]
    is_short = len(indexes) <= _MAX_MARKED
    marked = [x for x in xs if is_short or sum(map(bool, points[max(x - 1, 0) : x + 2])) == 1]
    values = [each.ms if each else math.nan for each in points[: xs[-1] + 1]]
    (line,) = axes.plot(values, linewidth=1.2, markersize=5, markevery=marked, **key.style)
    line.set_linestyle("--" if series.cold else "-")
    bounds = [(x, *each.interval_ms) for x, each in enumerate(points) if each and each.interval_ms]
    if bounds and is_short:
        axes.vlines(*zip(*bounds, strict=True), color=key.colour, linewidth=1)


def _label_runs(layout: PlotLayout, axes: Axes, runs: Sequence[Manifest]) -> None:
    """Name the runs along the axis by their labels if those are short and unique, else by date."""
    names = [strip_control_chars(run.label or "") for run in runs]
    if len(set(names) - {""}) < len(runs) or max(map(len, names)) > 16:
        one_day = len({run.started_at.date() for run in runs}) == 1
        date_format = "%H:%M" if one_day else "%Y-%m-%d"
        names = [format(run.started_at, date_format) for run in runs]
    each_in = 0.25 + max(text_metrics.width_in(name, SMALL_PT) for name in set(names))
    step = math.ceil(len(runs) * each_in / (layout.room_in - 0.6))
    indexes = range(step // 2, len(runs) - (step - 1) // 2, step)
    axes.set_xticks(indexes, [names[x] for x in indexes], parse_math=False)


def _mark_firmware(layout: PlotLayout, axes: Axes, changes: Sequence[FirmwareChange]) -> None:
    """Draw a line at each change, and name each firmware above its runs where there is room."""
    left, right = axes.get_xlim()
    edges = [left, *(change.at - 0.5 for change in changes), right]
    names = [change.before[0] for change in changes[:1]] + [c.after[0] for c in changes]
    if changes:
        axes.vlines(edges[1:-1], *axes.get_ylim(), color=MUTED, linewidth=1, linestyles=":")
    for name, (start, end) in zip(names, itertools.pairwise(edges), strict=False):
        room_in = (end - start) / (right - left) * (layout.room_in - 0.6)
        if room_in > 0.55:
            text = "\n".join(text_metrics.wrap(name, room_in - 0.06, SMALL_PT, most=2))
            place = (start + end) / 2, 0.99 * axes.get_ylim()[1]
            axes.text(*place, text, size=SMALL_PT, color=INK, ha="center", va="top")


def _warning_lines(
    history: History, indexes: Sequence[int], shown: Sequence[CaseSeries]
) -> list[str]:
    sources = [{each.source_sha256 for each in s.points.values()} - {""} for s in shown]
    states = [history.manifests[at].environment for at in indexes]
    modes, locks = {e.power_mode for e in states}, {e.clocks_locked for e in states}
    lines = []
    if history.manifests[0].board == UNNAMED_BOARD:
        lines.append("! These logs were imported without --board, and may be from several boards.")
    if any(len(each) > 1 for each in sources):
        lines.append("! darknet's source changed between these runs.")
    if len(modes - {None}) > 1 or len(locks - {None}) > 1:
        lines.append("! The power mode or the locking of clocks changed between these runs.")
    if any(each.is_wrong for at in indexes for each in history.times[at]):
        lines.append("! Cases with the wrong output are left out.")
    codes = dict.fromkeys(w.code for s in shown for e in s.points.values() for w in e.warnings)
    if codes:
        lines.append(f"! Warnings on some of these cases: {', '.join(map(in_words, codes))}.")
    return lines
