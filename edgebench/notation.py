"""Parsers for the values that users type: numbers, files, lists, axes, sizes and durations."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from edgebench.errors import InputError
from edgebench.paths import expand

_MAX_SIDE = 16384


def parse_integer(text: str, low: int, high: int) -> int:
    with suppress(ValueError):
        if low <= int(text) <= high:
            return int(text)
    raise InputError(f"{text!r} is not allowed.", f"Give a whole number from {low} to {high}.")


def parse_temperature(text: str) -> tuple[int | None, int | None]:
    """Parse `50` or `idle+3`. Return the temperature or the degrees above idle, and None."""
    if match := re.fullmatch(r"idle(?: *\+ *([0-9]{1,2}))?", text.strip().lower()):
        return None, int(match[1] or 0)
    with suppress(InputError):
        return parse_integer(text, -40, 120), None
    raise InputError(
        f"{text!r} is not allowed.",
        "Write idle+3 for 3 C above the idle temperature, or a whole number from -40 to 120.",
    )


def parse_choice(text: str, choices: Sequence[str]) -> str:
    if text not in choices:
        raise InputError(f"{text!r} is not allowed.", f"Give one of these: {', '.join(choices)}.")
    return text


def parse_paths(texts: Sequence[str]) -> tuple[Path, ...]:
    """Return paths of files or folders. The code that reads a path reports if it is missing."""
    for text in texts:
        if os.path.exists(expand(text)) and not os.access(expand(text), os.R_OK):
            raise InputError(f"{text!r} is not readable.", "Check its permissions.")
    return tuple(map(expand, texts))


def parse_file(text: str) -> Path:
    if os.path.isdir(expand(text)):
        raise InputError(f"{text!r} is a folder.", "Give a file.")
    return parse_paths([text])[0]


def parse_files(texts: Iterable[str]) -> tuple[Path, ...]:
    return tuple(map(parse_file, texts))


def split_commas(text: str) -> list[str]:
    r"""Split the text at its commas. `\,` stands for a comma inside a value."""
    return [part.replace(r"\,", ",") for part in re.split(r"(?<!\\),", text)]


def join_commas(values: Iterable[str]) -> str:
    return ",".join(value.replace(",", r"\,") for value in values)


def parse_list(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for text in texts for part in split_commas(text)))


def parse_axes(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Parse one `NAME=A,B` for each axis. A name that is repeated gets the values of each text."""
    axes: dict[str, tuple[str, ...]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(f"{text!r} is not a name with values.", "Write NAME=VALUE,VALUE.")
        if not values.isprintable():
            raise InputError(f"{name} has a control character in a value.", "Type the value again.")
        axes[name] = tuple(dict.fromkeys([*axes.get(name, ()), *split_commas(values)]))
    return axes


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})(?:[xX\u00d7]([0-9]{1,9}))?\s*", text)
    sides = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not all(0 < side <= _MAX_SIDE for side in sides):
        raise InputError(f"{text!r} is not a size.", "Write 416, or 640x352 for width by height.")
    return sides


def size_text(width: int, height: int) -> str:
    return f"{width}x{height}"


def parse_sizes(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(size_text(*parse_size(part)) for part in parse_list(texts)))


def parse_duration_s(text: str) -> float:
    """Parse `90s`, `20m`, `12h` or `1h30m`. A bare number is an error: its unit is unknown."""
    part = r"([0-9]{1,7}(?:\.[0-9]+)?) ?(h|min|m|s) ?"
    if re.fullmatch(f"(?:{part})+", text.strip()):
        units_s = {"h": 3600, "min": 60, "m": 60, "s": 1}
        if total_s := sum(float(n) * units_s[unit] for n, unit in re.findall(part, text)):
            return total_s
    raise InputError(f"{text!r} is not a duration.", "Write it like 90s, 20m or 1h30m.")


def parse_percent(text: str) -> float:
    """Return a percentage as a fraction. The percent sign is optional."""
    try:
        value = float(text.strip().removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 1000:
        raise InputError(f"{text!r} is not a percentage.", "Write it like 5 or 2.5%.")
    return value / 100


def parse_fraction(text: str) -> float:
    """Return a percentage as a fraction. A bare number is an error: 0.5 could be 0.5% or 50%."""
    match = re.fullmatch(r"\s*([0-9]{0,3}\.?[0-9]{1,9})\s*%\s*", text)
    if not match or not 0 < float(match[1]) < 100:
        raise InputError(f"{text!r} is not a percentage.", "Write it like 2% or 0.5%.")
    return float(match[1]) / 100
