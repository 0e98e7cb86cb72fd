"""Colours and type. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib import font_manager

PAPER, INK, MUTED, GRID, GREY = "#ffffff", "#1b2027", "#59636e", "#e3e7eb", "#aab2bb"
BLUE, SKY, ORANGE, RED, GREEN, PINK = (
    *("#0072b2", "#56b4e9", "#e69f00"),
    *("#d55e00", "#009e73", "#cc79a7"),
)
YELLOW = "#f0e442"
# For what lies on a fill that stays the same on a dark page.
ON_LIGHT, ON_DARK = "#0b0b0b", "#fefefe"
CAUTION = "#9a4a00"  # dark enough for text
# What takes a colour's place on a dark page. The other hues need no change.
DARK = {
    PAPER: "#161b22",
    INK: "#e6edf3",
    MUTED: "#a2acb8",
    GRID: "#2c333c",
    GREY: "#66707c",
    CAUTION: "#f0b35c",
    BLUE: "#2283cc",
}
# Each series has a shape of its own too, so that it survives printing in grey.
SERIES = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PINK, "D"), (SKY, "v"), (RED, "P"))
VERDICTS = {"slower": RED, "faster": BLUE, "same": GREEN, "inconclusive": MUTED}

TITLE_PT, TEXT_PT, SMALL_PT = 12.5, 9.5, 8.5
FONT = "DejaVu Sans"  # it comes with matplotlib
_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "Arial Unicode MS")


@functools.cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [FONT, *(name for name in _OTHER_SCRIPTS if name in installed)]


@contextmanager
def applied(text_as_text: bool = False) -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says, and only within the block."""
    ours = {
        "font.family": _fonts(),
        "font.size": TEXT_PT,
        "text.parse_math": False,  # a label may hold a `$`
        "text.hinting": "no_hinting",  # so that text is as wide as it was measured to be
        "pdf.fonttype": 42,  # journals refuse Type 3
        "svg.fonttype": "none" if text_as_text else "path",
        "svg.hashsalt": "edgebench",  # the same plot gives the same file
        "hatch.linewidth": 0.6,
    }
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield
