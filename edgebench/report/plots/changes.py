"""This module plots two runs: the ratio of each case, and the changes in one case's layers."""

import itertools
import math
from collections.abc import Sequence

from edgebench.analysis.comparison import CaseComparison, Comparison
from edgebench.analysis.layer_changes import LayerChange
from edgebench.analysis.output_check import is_wrong
from edgebench.report.labels import (
    format_ratio,
    layer_detail,
    layer_group,
    layer_kind,
    network_name,
)
from edgebench.report.plots import captions, layers, rows, scales
from edgebench.report.plots.layout import Key, NoDataError, Page, PlotLayout, boxes
from edgebench.report.plots.theme import GREY, GRID, INK, MUTED, VERDICTS
from edgebench.report.render.text import format_count, format_number
from edgebench.report.sections import verdict_notes
from edgebench.report.sections.headline import headline, name_sides

_CHANGED = ("slower", "faster")
_MAX_STEPS = 10


def largest_change_first(cases: Sequence[CaseComparison]) -> list[CaseComparison]:
    """Sort cases by the size of their change, largest first. Clear changes come before the rest."""
    return sorted(cases, key=lambda each: (not each.changed, -abs(math.log(each.change.ratio))))


def _launches_note(cases: Sequence[CaseComparison]) -> str:
    fewest = min(min(each.launches) for each in cases)
    if fewest == 1:
        return "With one launch there is no interval, and only a change of more than 2x counts."
    return captions.few_launches_note(fewest)


def _warning_lines(cases: Sequence[CaseComparison]) -> list[str]:
    runs = [run for each in cases for run in (each.runs.base, each.runs.new)]
    return [line for run in runs for line in captions.warning_lines(run)]


def draw_ratios(comparison: Comparison, page: Page) -> PlotLayout:
    if not comparison.cases:
        raise NoDataError("no case was timed in both runs")
    shown = sorted(
        largest_change_first(comparison.cases)[: rows.MAX_ROWS], key=lambda each: -each.change.ratio
    )
    networks = {network_name(case) for each in shown for case in (each.base, each.new)}
    common = networks.pop() if len(networks) == 1 else ""
    title = headline(comparison).removesuffix(".")
    pairs = {id(each.runs): each.runs for each in shown}.values()
    subtitles = (line for runs in pairs for line in captions.pair_subtitles(comparison.names, runs))
    with_names = name_sides(comparison)
    layout = PlotLayout(page, title, with_names(common), *subtitles)
    keys = list(map(_key, shown))
    layout.legend([*dict.fromkeys(keys), Key(f"within {100 * comparison.margin:g}%", GRID)])
    labels = []
    for each in shown:
        board = f"{each.runs.board}: " if len(comparison.runs) > 1 else ""
        name = with_names(each.name.removeprefix(common).strip() or each.name)
        value = ("" if each.basis == "warm" else f"{each.basis} ") + format_ratio(each.change.ratio)
        labels.append(rows.Row(board + name, value, captions.warning_mark(each.base, each.new)))
    axes, centres = rows.panel(layout, labels, "new time / old time (log scale), lower is better")
    edge = 1 + comparison.margin
    ratios = [1 / edge, edge, *(each.change.ratio for each in shown)]
    ends = [end for each in shown for end in each.change.interval or ()]
    low = max(min([*ratios, *ends]), min(ratios) / 2) / 1.1
    high = min(max([*ratios, *ends]), max(ratios) * 2) * 1.1
    scales.logarithmic(axes, "x", low, high, 5 if page.narrow else 6, "x")
    boxes(axes, [(1 / edge, edge, *axes.get_ylim())], facecolors=GRID)
    axes.axvline(1, color=MUTED, linewidth=1)
    for each, key, y in zip(shown, keys, centres, strict=True):
        if each.change.interval:
            rows.interval(axes, y, *each.change.interval, key.colour)
        axes.plot([each.change.ratio], [y], markersize=6, zorder=3, **key.style)
    notes = [
        "Lines are the intervals that the verdicts used." if ends else "",
        _launches_note(shown),
        captions.not_shown(len(comparison.cases) - len(shown), "case", "that changed less"),
    ]
    return layout.finish(notes, _warning_lines(shown))


def _key(case: CaseComparison) -> Key:
    """Return the marker of the verdict. A case whose output differs is never marked as faster."""
    if _output_in_doubt(case):
        return Key("output differs", INK, "X")
    verdict = case.change.verdict
    return Key(verdict, VERDICTS[verdict], "o", verdict == "inconclusive")


def _output_in_doubt(case: CaseComparison) -> bool:
    return case.output.differs or is_wrong(case.base) or is_wrong(case.new)


def _changed_layers(case: CaseComparison) -> list[LayerChange]:
    if not case.layers:
        raise NoDataError(
            "both runs need layer times, of the same network and both warm or both cold"
        )
    changed = [layer for layer in case.layers if layer.verdict in _CHANGED]
    return sorted(changed, key=lambda layer: -abs(layer.delta_ms))


def _signed(ms: float) -> str:
    return ("+" if ms >= 0 else "\u2212") + format_number(abs(ms))


def _new_layout(comparison: Comparison, case: CaseComparison, page: Page, title: str) -> PlotLayout:
    if case.basis == "cold":
        title += " in the cold pass"
    if _output_in_doubt(case):
        title += "; the output differs"
    name = name_sides(comparison)(case.name)
    return PlotLayout(page, title, name, *captions.pair_subtitles(comparison.names, case.runs))


def _finish(layout: PlotLayout, case: CaseComparison) -> PlotLayout:
    is_unlike = verdict_notes.differs_visibly(case.change.ratio, case.base_ms, case.new_ms)
    ratio = format_ratio(case.change.ratio) + (" in the test" if is_unlike else "")
    whole = (
        f"The whole pass went from {format_number(case.base_ms)} to {format_number(case.new_ms)} "
        f"ms ({ratio}, {case.change.verdict})."
    )
    words = captions.warnings_in_words(case.base, case.new)
    warnings = [f"! Warnings on this case: {words}." if words else "", *_warning_lines([case])]
    return layout.finish([whole, _launches_note([case])], warnings)


def draw_layers(comparison: Comparison, case: CaseComparison, page: Page) -> PlotLayout:
    changed, (base, new) = _changed_layers(case), comparison.names
    tally = {name: sum(layer.verdict == name for layer in changed) for name in _CHANGED}
    parts = [f"{n} {'is' if n == 1 else 'are'} {name}" for name, n in tally.items() if n]
    kind = "layers and fused groups" if any(layer.fused for layer in case.layers) else "layers"
    title = f"Of {len(case.layers)} {kind}, {' and '.join(parts)} in {new} than in {base}"
    if not changed:
        title = f"No layer clearly differs between {base} and {new}"
    layout = _new_layout(comparison, case, page, title)
    keys = [Key(f"{new}: {name}", VERDICTS[name]) for name in _CHANGED if tally[name]]
    unchanged = Key(f"{new}: no clear change", MUTED) if len(changed) < len(case.layers) else None
    fused = [index for layer in case.layers for index in layer.fused]
    layout.legend([Key(base, GREY), *keys, unchanged, layers.FUSED if fused else None])
    count = 1 + max([case.layers[-1].row.index, *fused])
    top_ms = max(max(layer.base_ms, layer.new_ms) for layer in case.layers)
    at = [(layer.row.index, layer) for layer in case.layers]
    colours = [VERDICTS[each.verdict] if each.verdict in _CHANGED else MUTED for _, each in at]
    axes = layers.index_panel(layout, count, top_ms, "time (ms)", "", height=0.8)
    boxes(axes, [(n - 0.44, n, 0, layer.base_ms) for n, layer in at], facecolors=GREY)
    boxes(axes, [(n, n + 0.44, 0, layer.new_ms) for n, layer in at], facecolors=colours)
    layers.mark_fused(axes, fused)
    layout.tips(axes, (((n - 0.5, n + 0.5, 0, top_ms), _tooltip(layer)) for n, layer in at))

    axes = layers.index_panel(layout, count, top_ms, "change (ms)", height=0.55)
    deltas_ms = [0, *(layer.delta_ms for layer in case.layers)]
    # The minimum range follows the upper panel, so that noise does not look like a change.
    room_ms = max(0.18 * (max(deltas_ms) - min(deltas_ms)), top_ms / 20)
    axes.set_ylim(min(deltas_ms) - room_ms if min(deltas_ms) < 0 else 0, max(deltas_ms) + room_ms)
    axes.spines["bottom"].set_visible(False)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    boxes(axes, [(n - 0.44, n + 0.44, 0, e.delta_ms) for n, e in at], facecolors=colours)
    layers.label_peaks(layout, axes, [(each.row.index, each.delta_ms) for each in changed[:3]])
    layout.tips(axes, (((n - 0.5, n + 0.5, *axes.get_ylim()), _tooltip(layer)) for n, layer in at))
    return _finish(layout, case)


def _tooltip(layer: LayerChange) -> str:
    times = f"{format_number(layer.base_ms)} \u2192 {format_number(layer.new_ms)} ms"
    ratio = format_ratio(layer.new_ms / layer.base_ms)
    fused = f"with the fused layers {', '.join(map(str, layer.fused))}" if layer.fused else ""
    return layer_detail(layer.row, fused, f"{times}, {ratio}, {layer.verdict}")


def _steps(case: CaseComparison) -> list[tuple[str, float, str]]:
    """Return the label, change and colour of each bar. Only layers that changed get their own."""
    changed = _changed_layers(case)
    if not changed:
        raise NoDataError("no layer clearly changed")
    steps = [
        (
            f"layer {layer_group(each.row.index, each.fused)}: {layer_kind(each.row)}",
            each.delta_ms,
            VERDICTS[each.verdict],
        )
        for each in changed[:_MAX_STEPS]
    ]
    for name in _CHANGED:
        if more := [layer.delta_ms for layer in changed[_MAX_STEPS:] if layer.verdict == name]:
            steps.append((format_count(len(more), f"more {name} layer"), sum(more), VERDICTS[name]))
    if rest := [layer.delta_ms for layer in case.layers if layer.verdict not in _CHANGED]:
        steps.append((format_count(len(rest), "other layer"), sum(rest), MUTED))
    return steps


def draw_waterfall(comparison: Comparison, case: CaseComparison, page: Page) -> PlotLayout:
    steps, first, (base, new) = _steps(case), _changed_layers(case)[0], comparison.names
    levels = list(itertools.accumulate((ms for _, ms, _ in steps), initial=0.0))
    net_ms = levels[-1]
    verb = "adds" if first.delta_ms > 0 else "saves"
    title = f"Layer {first.row.index} {verb} {format_number(abs(first.delta_ms))} ms"
    if case.share(first) is not None and net_ms * first.delta_ms > 0:
        title += f" of a net {format_number(abs(net_ms))} ms"
    layout = _new_layout(comparison, case, page, f"{title} from {base} to {new}")
    kinds = {name: VERDICTS[name] for name in _CHANGED} | {"no clear change": MUTED}
    used = {colour for _, _, colour in steps}
    layout.legend(Key(name, colour) for name, colour in kinds.items() if colour in used)
    labels = [
        *(rows.Row(label, f"{_signed(ms)} ms") for label, ms, _ in steps),
        rows.Row("all layers", f"{_signed(net_ms)} ms", bold=True),
    ]
    axes, centres = rows.panel(layout, labels, "change in time (ms)")
    room_ms = 0.02 * (max(levels) - min(levels))
    axes.set_xlim(min(levels) - room_ms, max(levels) + room_ms)
    axes.axvline(0, color=MUTED, linewidth=0.8, zorder=1)
    spans = [*itertools.pairwise(levels), (0, net_ms)]
    bars = [rows.bar(y, *span) for span, y in zip(spans, centres, strict=True)]
    colours = [*(colour for _, _, colour in steps), GREY]
    boxes(axes, bars, facecolors=colours, edgecolors=colours, linewidths=0.6, zorder=2)
    axes.vlines(levels[1:], centres[:-1], centres[1:], color=MUTED, linewidth=0.6, zorder=1)
    return _finish(layout, case)
