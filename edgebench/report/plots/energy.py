"""Latency against the energy of an inference."""

from edgebench.analysis import conditions
from edgebench.report.plots import captions
from edgebench.report.plots.captions import Group
from edgebench.report.plots.sheet import Key, NoDataError, Page, Sheet, marks
from edgebench.report.plots.theme import GREY, SERIES
from edgebench.report.text import count, figure

_BASES = {
    "input": "Power is the whole board's, idle draw included.",
    "rails": "Power is a sum of rails, which leaves some of the board out.",
}


def draw(group: Group, page: Page) -> Sheet:
    seen = [(each, conditions.summarize(each.case)) for each in group.timed]
    basis = next((found.power_basis for _, found in seen if found.energy_mj), None)
    points = [
        (each, each.latency_ms, found.energy_mj)
        for each, found in seen
        if each.latency_ms and found.energy_mj and found.power_basis == basis
    ]
    if len(points) < 2:
        raise NoDataError("only one case has a power" if points else "no power was measured")
    title = (
        f"An inference takes {captions.span(mj.value for _, _, mj in points)} mJ "
        f"and {captions.span(ms.value for _, ms, _ in points)} ms across {len(points)} cases"
    )
    run = group.run
    sheet = Sheet(page, title, captions.subject(run, group.network), captions.setting(run.manifest))
    # Where not all can be named: those that no other beats on both counts, then the fastest.
    front = [
        n for n, (_, _, mj) in enumerate(points) if all(mj.value < p[2].value for p in points[:n])
    ]
    named = sorted(list(dict.fromkeys([front[-1], *front, *range(len(points))]))[: len(SERIES)])
    keys = {}
    for number, style in zip(named, SERIES, strict=False):
        summary, _, mj = points[number]
        name = f"{captions.short_name(summary.case)}: {figure(mj.value)} mJ"
        keys[number] = Key(f"{name} {captions.warned(summary.case)}", *style)
    rest = Key(count(len(points) - len(keys), "other case"), GREY, "o")
    sheet.legend([*keys.values(), *[rest] * (len(points) > len(keys))])
    axes = sheet.panel(2.6 if page.narrow else 3.2, "energy per inference (mJ)", "latency (ms)")
    right = 1.15 * max(ms.value for _, ms, _ in points)
    top = 1.15 * max(mj.value for _, _, mj in points)
    axes.set(xlim=(0, right), ylim=(0, top))
    for number, (_, ms, mj) in enumerate(points):
        key, order = keys.get(number, rest), 3 if number in keys else 2
        if ms.low and ms.high:
            axes.plot([ms.low, ms.high], [mj.value] * 2, color=key.colour, linewidth=1)
        if mj.low and mj.high:
            axes.plot([ms.value] * 2, [mj.low, mj.high], color=key.colour, linewidth=1)
        axes.plot([ms.value], [mj.value], markersize=6.5, zorder=order, **marks(key))
    sheet.tips(
        axes,
        (
            (
                (
                    ms.value - right / 80,
                    ms.value + right / 80,
                    mj.value - top / 40,
                    mj.value + top / 40,
                ),
                f"{captions.short_name(each.case)}\n{figure(ms.value)} ms, {figure(mj.value)} mJ",
            )
            for each, ms, mj in points
        ),
    )
    notes = ["Lower left is better. Lines are 95% intervals.", _BASES.get(basis or "", "")]
    if missing := len(group.timed) - len(points):
        notes.append(f"Not shown: {count(missing, 'case')} with no power.")
    return sheet.finish(notes, captions.cautions(run, *(each.case for each, _, _ in points)))
