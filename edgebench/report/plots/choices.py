"""This module plots the frame rate of each choice against the BFLOPs of its network."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from edgebench.analysis.best.choices import Choice
from edgebench.analysis.best.recommendation import Recommendation
from edgebench.report.plots import captions, scales
from edgebench.report.plots.layout import Key, NoDataError, Page, PlotLayout, box_around
from edgebench.report.plots.theme import GREY, INK, MUTED, SERIES, SMALL_PT
from edgebench.report.render.text import format_count, format_number, strip_control_chars
from edgebench.report.sections.best import ACCURACY_NOTE, BASIS_WORDS, case_name
from edgebench.report.warning_words import in_words

_MAX_BEATEN = 200
_ROOM = 1.6  # The axis of BFLOPs goes this factor beyond the networks.
_MAX_NETWORKS = 8


def draw(result: Recommendation, page: Page) -> PlotLayout:
    if not result.choices:
        raise NoDataError("no case has a warm time and a known network")
    shown = [*result.choices, *result.beaten[:_MAX_BEATEN]]
    rates, bflops = [each.rate.fps for each in shown], [each.bflops for each in shown]
    target = result.limits.target_fps
    listed = result.choices
    fastest = max(listed, key=lambda choice: choice.rate.fps)
    title = f"The heaviest network runs at up to {format_number(listed[0].rate.fps)} FPS"
    if fastest is not listed[0]:
        title += f", and a lighter one at {format_number(fastest.rate.fps)} FPS"
    layout = PlotLayout(page, title, "from each case's latest result on its board's firmware")
    keys = _keys(result)
    others = Key(format_count(len(listed) - len(keys), "other unbeaten choice"), MUTED, "o")
    beaten = Key(format_count(len(shown) - len(listed), "beaten choice"), GREY, "o", hollow=True)
    layout.legend(
        [
            *dict.fromkeys(keys.values()),
            others if len(listed) > len(keys) else None,
            beaten if result.beaten else None,
            Key(f"target: {target:g} FPS", INK, "|") if target else None,
        ]
    )
    axes = layout.panel(
        2.6 if page.narrow else 3.2, "network (BFLOPs, log scale)", "frame rate (FPS, log scale)"
    )
    ends = [*rates, target] if target else rates
    scales.logarithmic(axes, "x", min(ends) / 1.5, max(ends) * 1.5, 5 if page.narrow else 9)
    scales.logarithmic(axes, "y", min(bflops) / _ROOM, max(bflops) * _ROOM, 7)
    _name_networks(axes, listed, max(bflops) / min(bflops))
    if target:
        axes.axvline(target, color=INK, linewidth=1)
    tips = []
    for choice in shown:
        key, rate = keys.get(choice, others if choice in listed else beaten), choice.rate
        if rate.low_fps and rate.high_fps:
            ends = [rate.low_fps, rate.high_fps]
            axes.plot(ends, [choice.bflops] * 2, color=key.colour, linewidth=1)
        order = 4 if choice in keys else 3
        axes.plot([rate.fps], [choice.bflops], markersize=6.5, zorder=order, **key.style)
        tips.append((box_around(axes, rate.fps, choice.bflops), _tip(choice)))
    layout.tips(axes, tips[::-1])
    notes = [
        f"Upper right is better. Lines are intervals. {ACCURACY_NOTE}",
        f"Rates: {', '.join(dict.fromkeys(BASIS_WORDS[choice.basis] for choice in listed))}.",
        "A choice can also be unbeaten by using less power or memory.",
        captions.not_shown(len(result.beaten[_MAX_BEATEN:]), "slower choice"),
    ]
    words = ", ".join(dict.fromkeys(in_words(code) for c in listed for code in c.warnings))
    return layout.finish(notes, [f"! Warnings on unbeaten choices: {words}."] if words else [])


def _name_networks(axes: Axes, heaviest_first: Sequence[Choice], span: float) -> None:
    """Give each network a line with its name, if there is room for the name."""
    least_ratio = (span * _ROOM**2) ** (1 / _MAX_NETWORKS)
    named: list[float] = []
    for choice in heaviest_first:
        if not named or named[-1] > least_ratio * choice.bflops:
            named.append(choice.bflops)
            name = strip_control_chars(f"{choice.facts.model} {choice.facts.size}")[:40]
            place = {"xycoords": axes.get_yaxis_transform(), "textcoords": "offset points"}
            style: dict[str, Any] = {"size": SMALL_PT, "color": MUTED, **place}
            axes.annotate(name, (0, choice.bflops), (2, 7), **style)
    axes.set_yticks(named, list(map(format_number, named)))


def _keys(result: Recommendation) -> dict[Choice, Key]:
    """Mark several boards by their names. For one board, name the best choices themselves."""
    listed = result.choices
    boards = dict(zip(dict.fromkeys(c.manifest.board for c in listed), SERIES, strict=False))
    if len(boards) > 1:
        own = ((choice, choice.manifest.board) for choice in listed)
        return {choice: Key(board, *boards[board]) for choice, board in own if board in boards}
    fastest = [
        c for n, c in enumerate(listed) if all(c.rate.fps > each.rate.fps for each in listed[:n])
    ]
    answer = filter(None, [result.recommended, result.nearest])
    named = list(dict.fromkeys([*answer, fastest[-1], *fastest, *listed]))[: len(SERIES)]
    return {
        choice: Key(f"{_name(choice)}: {_rate(choice)}", *style)
        for choice, style in zip(sorted(named, key=listed.index), SERIES, strict=False)
    }


def _name(choice: Choice) -> str:
    return captions.DOT.join([choice.manifest.board, case_name(choice)])


def _rate(choice: Choice) -> str:
    basis = "" if choice.basis == "inference" else f", {BASIS_WORDS[choice.basis]}"
    return f"{format_number(choice.rate.fps)} FPS{basis}"


def _tip(choice: Choice) -> str:
    figures = {"BFLOPs": choice.bflops, "W": choice.power_w, "MB": choice.memory_mb}
    known = [f"{format_number(value)} {unit}" for unit, value in figures.items() if value]
    return f"{_name(choice)}\n{', '.join([_rate(choice), *known])}"
