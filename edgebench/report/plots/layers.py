"""This module plots the time of each layer of a case, by its index and against its BFLOPs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from edgebench.analysis.summary import Summary
from edgebench.report.labels import layer_detail, short_name
from edgebench.report.plots import captions, scales, theme
from edgebench.report.plots.captions import ModelGroup
from edgebench.report.plots.layout import Key, NoDataError, Page, PlotLayout, box_around, boxes
from edgebench.report.plots.theme import INK, MUTED, SMALL_PT
from edgebench.report.render.text import format_number
from edgebench.store.records.layers import LayerInfo

# A kind of layer has the same colour in every plot.
_CONVOLUTION = Key("convolution", theme.BLUE, "o")
_POINTWISE = Key("1x1 convolution", theme.SKY, "s")
_OTHER = Key("other", theme.GREY)
_KINDS = {
    name: key
    for key, names in (
        (_CONVOLUTION, "convolutional"),
        (Key("pooling", theme.ORANGE), "maxpool avgpool local_avgpool"),
        (Key("route and shortcut", theme.GREEN), "route shortcut"),
        (Key("connected", theme.PINK, "D"), "connected"),
        (Key("output", theme.RED), "yolo gaussian_yolo region detection softmax"),
    )
    for name in names.split()
}
_TIMERS = {
    "native": "darknet's -benchmark_layers",
    "probe": "the probe",
    "engine": "the engine's own",
}
FUSED = Key("fused into another layer", INK, "x")
_ARITHMETIC = ("convolutional", "connected")
_MAX_LABELS = 3
_LABEL: dict[str, Any] = {"textcoords": "offset points", "size": SMALL_PT, "color": INK}


@dataclass(frozen=True)
class _Layer:
    row: LayerInfo
    ms: float
    fused_into: int | None = None

    @property
    def kind(self) -> Key:
        kind = _KINDS.get((self.row.type or "").lower(), _OTHER)
        return _POINTWISE if kind is _CONVOLUTION and self.row.kernel == 1 else kind

    @property
    def bflops(self) -> float:
        return self.row.bflops or 0

    @property
    def gflops(self) -> float:
        return 1000 * self.bflops / self.ms if self.ms else 0

    def tooltip(self, total_ms: float) -> str:
        if self.fused_into is not None:
            return layer_detail(self.row, f"fused into layer {self.fused_into}")
        rate = f", {format_number(self.gflops)} GFLOP/s" if self.gflops else ""
        share = self.ms / total_ms
        return layer_detail(self.row, f"{format_number(self.ms)} ms, {share:.1%}{rate}")


def _best_with_layers(group: ModelGroup) -> tuple[Summary, list[_Layer]]:
    """Return the best case that has layer times, or else the first that has, and its layers."""
    for summary in (*group.contenders, *group.summaries):
        if summary.layers_ms and sum(summary.layers_ms):
            known = {row.index: row for row in summary.case.table}
            return summary, [
                _Layer(
                    known.get(index) or LayerInfo(index=index, type=None),
                    ms,
                    summary.case.fused_into.get(index),
                )
                for index, ms in enumerate(summary.layers_ms)
            ]
    if any(each.layers_host_cpu_ms for each in group.summaries):
        raise NoDataError("the log has only each layer's CPU time, not its wall time")
    raise NoDataError("no layer was timed")


def _new_layout(group: ModelGroup, summary: Summary, page: Page, title: str) -> PlotLayout:
    if summary.layer_basis == "cold":
        title = f"In the cold pass, {title[0].lower()}{title[1:]}"
    subtitles = captions.subtitles(group.run, group.network, short_name(summary.case))
    return PlotLayout(page, title, *subtitles)


def _finish(layout: PlotLayout, group: ModelGroup, summary: Summary, *notes: str) -> PlotLayout:
    if timer := _TIMERS.get(summary.case.layer_timer or ""):
        notes += (f"The timer was {timer}.",)
    if coverage := summary.layer_coverage:
        notes += (f"Layer times add up to {coverage:.1%} of the passes they were timed in.",)
    if summary.no_layer_ms is not None:
        notes += (f"{format_number(summary.no_layer_ms)} ms of a pass belongs to no layer.",)
    return layout.finish(notes, captions.warning_lines(group.run, summary.case))


def draw_times(group: ModelGroup, page: Page) -> PlotLayout:
    summary, layers = _best_with_layers(group)
    total_ms = sum(layer.ms for layer in layers)
    shares: dict[Key, float] = defaultdict(float)
    for layer in (each for each in layers if each.fused_into is None):
        shares[layer.kind] += layer.ms / total_ms
    slowest = sorted(layers, key=lambda layer: -layer.ms)
    top = slowest[0]
    title = f"Layer {top.row.index} takes {format_number(top.ms)} ms, "
    title += f"{top.ms / total_ms:.0%} of the time"
    if share := shares.get(_CONVOLUTION, 0) + shares.get(_POINTWISE, 0):
        title += f"; all convolutions take {share:.1%}"
    layout = _new_layout(group, summary, page, title)
    fused = list(summary.case.fused_into)
    keys = [
        Key(f"{kind.label} {share:.1%}", kind.colour)
        for kind, share in sorted(shares.items(), key=lambda item: -item[1])
    ]
    layout.legend([*keys, FUSED if fused else None])
    cold = " in the cold pass" if summary.layer_basis == "cold" else ""
    axes = index_panel(layout, len(layers), top.ms, f"time{cold} (ms)")
    bars = [(n - 0.42, n + 0.42, 0, layer.ms) for n, layer in enumerate(layers)]
    boxes(axes, bars, facecolors=[layer.kind.colour for layer in layers])
    mark_fused(axes, fused)
    label_peaks(layout, axes, [(layer.row.index, layer.ms) for layer in slowest[:_MAX_LABELS]])
    areas = ((n - 0.5, n + 0.5, 0, top.ms) for n in range(len(layers)))
    layout.tips(axes, zip(areas, (layer.tooltip(total_ms) for layer in layers), strict=True))
    return _finish(layout, group, summary)


def index_panel(
    layout: PlotLayout,
    layers: int,
    max_ms: float,
    label: str,
    x_label: str = "layer index",
    height: float = 1,
) -> Axes:
    """Add a panel with the indexes of the layers along it."""
    height_in = height * (2.1 if layout.page.narrow else 2.7)
    axes = layout.panel(height_in, label, x_label)
    axes.set(xlim=(-0.5 - layers / 100, layers * 1.01 - 0.5), ylim=(0, 1.1 * max_ms))
    layout.y_in += 0 if x_label else 0.14  # This is room for the indexes.
    scales.linear_ticks(axes.xaxis, 6 if layout.page.narrow else 14, integer=True)
    return axes


def mark_fused(axes: Axes, indexes: Sequence[int]) -> None:
    """Mark the layers that have no bar of their own, so that they do not look free."""
    if indexes:
        axes.plot(indexes, [0.02 * axes.get_ylim()[1]] * len(indexes), markersize=4, **FUSED.style)


def label_peaks(layout: PlotLayout, axes: Axes, peaks: Sequence[tuple[int, float]]) -> None:
    """Write the index of each layer at its bar, unless it would overlap an earlier one."""
    apart = 0.3 * axes.get_xlim()[1] / (layout.room_in - 0.5)
    named: list[int] = []
    for index, ms in peaks:
        if all(abs(index - other) >= apart for other in named):
            named.append(index)
            axes.annotate(str(index), (index, ms), (0, 3 if ms > 0 else -10), ha="center", **_LABEL)


def draw_efficiency(group: ModelGroup, page: Page) -> PlotLayout:
    summary, all_layers = _best_with_layers(group)
    layers = [each for each in all_layers if each.gflops and each.row.type in _ARITHMETIC]
    if len(layers) < 2:
        raise NoDataError("fewer than two convolutions have both a time and a count of BFLOPs")
    top_rate = max(layer.gflops for layer in layers)
    wasteful = sorted(layers, key=lambda layer: 1000 * layer.bflops / top_rate - layer.ms)
    worst = wasteful[0]
    lost_ms = worst.ms - 1000 * worst.bflops / top_rate
    title = f"Layers run at {captions.span(layer.gflops for layer in layers)} GFLOP/s"
    if lost_ms > 0.05 * worst.ms:
        saving = format_number(lost_ms)
        title += f"; at the top rate, layer {worst.row.index} would save {saving} ms"
    layout = _new_layout(group, summary, page, title)
    kinds = list(dict.fromkeys(layer.kind for layer in layers))
    layout.legend([*kinds, Key(f"the top rate, {format_number(top_rate)} GFLOP/s", MUTED, "_")])
    axes = layout.panel(2.6 if page.narrow else 3.2, "time (ms, log scale)", "BFLOPs (log scale)")
    bflops = [layer.bflops for layer in layers]
    xs = min(bflops) / 1.8, max(bflops) * 1.5
    ys = 1000 * min(bflops) / top_rate / 1.5, max(layer.ms for layer in layers) * 2.2
    scales.logarithmic(axes, "x", *xs, max_ticks=5 if page.narrow else 9)
    scales.logarithmic(axes, "y", *ys, max_ticks=7)
    axes.plot(xs, [1000 * x / top_rate for x in xs], color=MUTED, linewidth=1)
    for kind in kinds:
        points = [(layer.bflops, layer.ms) for layer in layers if layer.kind is kind]
        axes.plot(*zip(*points, strict=True), markersize=5.5, alpha=0.85, **kind.style)
    across, up = (math.log(high / low) for low, high in (xs, ys))
    named: list[_Layer] = []
    for layer in wasteful:  # The worst layers come first, so they get their index if it is crowded.
        if all(
            abs(math.log(layer.bflops / other.bflops)) > 0.36 * across / layout.room_in
            or abs(math.log(layer.ms / other.ms)) > 0.065 * up
            for other in named
        ):
            named.append(layer)
            point = layer.bflops, layer.ms
            axes.annotate(str(layer.row.index), point, (-4, 2), ha="right", **_LABEL)
    total_ms = sum(layer.ms for layer in all_layers)
    layout.tips(axes, ((box_around(axes, e.bflops, e.ms), e.tooltip(total_ms)) for e in layers))
    note = "A number is a layer's index. A layer far above the line uses the hardware badly."
    return _finish(layout, group, summary, note, "Layers that mostly move memory are left out.")
