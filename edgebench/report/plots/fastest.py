"""This module finds and plots the fastest case of each model on a board, as it is today."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from edgebench.analysis import effects, pairing
from edgebench.analysis.summary import Summary
from edgebench.report.labels import network_name, short_name
from edgebench.report.plots import captions, rows, scales
from edgebench.report.plots.case_series import CaseSeries, History
from edgebench.report.plots.case_times import time_ms
from edgebench.report.plots.layout import NoDataError, Page, PlotLayout, boxes
from edgebench.report.plots.theme import BLUE, SKY
from edgebench.report.render.text import format_number
from edgebench.store.records.run import Manifest


@dataclass(frozen=True)
class Fastest:
    manifest: Manifest
    summary: Summary
    rivals: int  # This counts the other cases that it was ranked with.
    tied: int  # This counts those that are not clearly slower.


def of_history(history: History, wrong: Container[tuple[str, str]] = ()) -> Iterator[Fastest]:
    """Rank the latest result of each case on the present firmware, for each model and size.

    `wrong` has the run and the name of each result that another run has shown to be wrong.
    """
    start = history.changes[-1].at if history.changes else 0
    # A case does not count if it has failed or given a wrong output since that result.
    broke_at = {
        each.case.name: at
        for at, of_run in enumerate(history.times[start:], start)
        for each in of_run
        if not each.ms
    }

    def counts(series: CaseSeries) -> bool:
        run, name = history.manifests[series.last_at].id, series.last.case.name
        return series.last_at >= broke_at.get(name, start) and (run, name) not in wrong

    def kind(series: CaseSeries) -> tuple[bool, bool]:
        """Other workloads try only one case, so they rank below a sweep. Cold passes rank last."""
        return series.cold, history.manifests[series.last_at].workload != "sweep"

    for _, all_series in sorted(history.networks.items()):
        present = list(filter(counts, all_series))
        if not present or (len(present) == 1 and not present[0].last.case.model):
            continue  # A single log of an unknown model is the best of nothing.
        newest = min(present, key=lambda series: (kind(series), -series.last_at))
        ranked = [
            series
            for series in sorted(present, key=lambda series: series.last.ms)
            if kind(series) == kind(newest)
            # The cfg behind a model's name may have changed.
            and pairing.same_network(series.last.case, newest.last.case) is not False
        ]
        summaries = [series.last.summary() for series in ranked]
        is_one_run = len({series.last_at for series in ranked}) == 1
        standing = effects.standing([each.case for each in summaries], is_one_run)
        tied = len(standing.contenders[1:]) + len(standing.needs_more_launches)
        first = next((n for n, each in enumerate(summaries) if each.case is standing.best), 0)
        manifest = history.manifests[ranked[first].last_at]
        yield Fastest(manifest, summaries[first], len(ranked) - 1, tied)


def draw(results: Sequence[Fastest], page: Page) -> PlotLayout:
    shown = [each for each in results if each.summary.latency_ms][: rows.MAX_ROWS]
    if not shown:
        raise NoDataError("no case has a latency on its board's present firmware")
    shown.sort(key=lambda each: (network_name(each.summary.case), time_ms(each.summary)))
    times_ms = [time_ms(each.summary) for each in shown]
    subtitle = "from each case's latest result on the board's present firmware"
    layout = PlotLayout(page, "The fastest case on each board", subtitle)
    log = scales.needs_log(times_ms)
    labels = list(map(_row, shown))
    axes, centres = rows.panel(layout, labels, captions.time_label([False], log))
    if log:
        scales.logarithmic(axes, "x", min(times_ms) / 1.3, 1.3 * max(times_ms), 4)
        axes.plot(times_ms, centres, "o", color=BLUE)
    else:
        axes.set_xlim(0, 1.1 * max(times_ms))
        bars = [rows.bar(y, 0, ms) for y, ms in zip(centres, times_ms, strict=True)]
        boxes(axes, bars, facecolors=SKY)
    return layout.finish([captions.not_shown(len(results) - len(shown), "more result")])


def _row(result: Fastest) -> rows.Row:
    case = result.summary.case
    label = captions.DOT.join([result.manifest.board, network_name(case), short_name(case)])
    value = f"{format_number(time_ms(result.summary))} ms"
    return rows.Row(label, value, captions.warning_mark(case))
