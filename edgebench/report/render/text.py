"""These functions format numbers, lists and tables as plain text."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

BLANK = "-"  # stands for a value that was not measured
# XML or HTML forbids these: control characters, surrogates, and Unicode's noncharacters.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
_FORBIDDEN = re.compile(rf"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}]")


def strip_control_chars(text: str) -> str:
    """Replace the characters that could send commands to a terminal, or break a page or a plot."""
    if text.isprintable():
        return text
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text).replace("\r\n", "\n")
    return _FORBIDDEN.sub("?", text)


def format_number(value: float | None) -> str:
    """Format with three significant digits, but with at most three decimals and no exponent."""
    if value is None:
        return BLANK
    decimals = next((d for d, least in enumerate((99.95, 9.995, 0.9995)) if value >= least), 3)
    return f"{value:.{decimals}f}"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith(('ch', 'ss')) else 's'}"


def format_list(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """Join the first `most` names, and say how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more


def table(rows: Sequence[Sequence[str]], align: str, indent: str = "") -> list[str]:
    """Return the lines of a table. `align` has `<` or `>` for each column. No cell is cut."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, side: str) -> str:
        space = " " * (width - cell_len(cell))
        return cell + space if side == "<" else space + cell

    return [(indent + "  ".join(map(pad, row, widths, align))).rstrip() for row in rows]
