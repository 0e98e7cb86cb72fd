"""Axes with round numbers in plain digits."""

from collections.abc import Iterable
from typing import Literal

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

_FAR_APART = 6
_STEPS = ((1, 1.1, 1.2, 1.5, 2, 3, 5, 7, 8, 9), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


def far_apart(values: Iterable[float]) -> bool:
    """Whether the small ones need a log scale to be told apart."""
    ordered = sorted(values)
    return len(ordered) > 2 and ordered[-1] > _FAR_APART * ordered[1]


def plain(axis: Axis, most: int, integer: bool = False) -> None:
    axis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer))
    axis.set_major_formatter(lambda value, _: _digits(value))


def logarithmic(
    axes: Axes, which: Literal["x", "y"], low: float, high: float, most: int, unit: str = ""
) -> None:
    """However few or many powers of ten the axis covers."""
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    ticks: list[float] = []
    for steps in _STEPS:
        ticks = [t for p in range(-9, 10) for step in steps if low <= (t := step * 10**p) <= high]
        if len(ticks) <= most:
            break
    axis.set_major_locator(ticker.FixedLocator(ticks[:: 1 + len(ticks) // (most + 1)]))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _digits(value) + unit)


def _digits(value: float) -> str:
    return f"{round(value, 9) + 0.0:.9f}".rstrip("0").rstrip(".").replace("-", "\u2212")
