"""The cases of one model and size, ranked, with their intervals and single launches."""

from matplotlib.axes import Axes

from edgebench.analysis.comparison import samples
from edgebench.analysis.summary import Summary
from edgebench.report.plots import captions, rows
from edgebench.report.plots.captions import Group
from edgebench.report.plots.sheet import Key, NoDataError, Page, Sheet, boxes
from edgebench.report.plots.theme import GREY, INK, MUTED, PAPER, SKY
from edgebench.report.text import count, figure


def draw(group: Group, page: Page) -> Sheet:
    every = [each for each in group.summaries if each.latency_ms or each.cold_ms]
    if not every:
        raise NoDataError("no pass was timed")
    shown, run = every[: rows.MOST], group.run
    subject = captions.subject(run, group.network)
    sheet = Sheet(page, group.headline, subject, captions.setting(run.manifest))
    sheet.legend(_keys(group, shown))
    warm = sum(bool(each.latency_ms) for each in shown)
    what = "latency" if warm == len(shown) else "time of a pass" if warm else "cold pass"
    axes, centres = rows.panel(
        sheet, [_row(group, each) for each in shown], f"{what} (ms), lower is better"
    )
    longest_ms = max(ms for each in shown for ms in _launches_ms(each))
    highs_ms = [each.latency_ms.high or 0 for each in shown if each.latency_ms]
    axes.set_xlim(0, 1.03 * min(max([longest_ms, *highs_ms]), 1.5 * longest_ms))
    for summary, y in zip(shown, centres, strict=True):
        _bar(axes, y, summary, group.leads(summary) or len(group.timed) == 1)
    notes = [group.weakness, captions.absent(group)]
    if any(not each.latency_ms for each in shown):
        notes.append("A cold pass includes start-up work, and is no measure of latency.")
    if len(group.summaries) > len(shown):
        notes.append(f"{count(len(group.summaries) - len(shown), 'more case')} ran.")
    return sheet.finish(notes, captions.cautions(run))


def _launches_ms(summary: Summary) -> list[float]:
    return samples(summary.case, "warm" if summary.latency_ms else "cold")


def _row(group: Group, summary: Summary) -> rows.Row:
    latency = summary.latency_ms
    value = f"{figure(latency.value)} ms" if latency else f"cold {figure(summary.cold_ms)} ms"
    case = summary.case
    return rows.Row(captions.short_name(case), value, captions.warned(case), group.leads(summary))


def _keys(group: Group, shown: list[Summary]) -> list[Key]:
    keys = [Key("one launch", INK, ".")]
    if any(each.latency_ms and each.latency_ms.low for each in shown):
        keys.append(Key("95% interval", INK, "_"))
    if len(group.timed) > 1 and group.contenders:
        keys.append(Key("best" if len(group.contenders) == 1 else "may be the best", SKY))
    if any(not each.latency_ms for each in shown):
        keys.append(Key("cold pass only", MUTED, hollow=True))
    return keys


def _bar(axes: Axes, y: float, summary: Summary, leads: bool) -> None:
    latency, launches_ms = summary.latency_ms, _launches_ms(summary)
    ms = latency.value if latency else summary.cold_ms or 0
    area = [(0, ms, y - rows.HALF_BAR, y + rows.HALF_BAR)]
    if latency:
        boxes(axes, area, facecolors=SKY if leads else GREY)
    else:
        boxes(axes, area, facecolors=PAPER, edgecolors=MUTED, linewidths=1, linestyles="--")
    beneath = [y + rows.HALF_BAR + 0.042] * len(launches_ms)
    axes.plot(launches_ms, beneath, "o", color=INK, markersize=3, markeredgewidth=0, alpha=0.6)
    if latency and latency.low and latency.high:
        rows.interval(axes, y, latency.low, latency.high)
