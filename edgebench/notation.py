"""The small notations of the command line: lists, axes and sizes."""

import re
from collections.abc import Iterable

from edgebench.errors import InputError

_MAX_SIDE = 16384


def split_commas(text: str) -> list[str]:
    r"""Commas separate, and `\,` is a comma."""
    return [part.replace(r"\,", ",") for part in re.split(r"(?<!\\),", text)]


def parse_list(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for text in texts for part in split_commas(text)))


def parse_axes(option: str, texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """`NAME=A,B` for each axis. A name that comes again adds its values."""
    axes: dict[str, tuple[str, ...]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(
                f"{option} {text!r} is not an axis.", f"Write {option} NAME=VALUE,VALUE"
            )
        if not values.isprintable():
            raise InputError(f"{option} {name} has a value with a control character in it.")
        axes[name] = tuple(dict.fromkeys([*axes.get(name, ()), *split_commas(values)]))
    return axes


def parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*([0-9]{1,9})(?:[xX\u00d7]([0-9]{1,9}))?\s*", text)
    sides = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not all(0 < side <= _MAX_SIDE for side in sides):
        raise InputError(f"{text!r} is not a size.", "Write 416, or 640x352 for width by height.")
    return sides


def size_text(width: int, height: int) -> str:
    return f"{width}x{height}"


def parse_duration_s(option: str, text: str) -> float:
    """`90s`, `20m`, `12h` or `1h30m`. A bare number could be any of them, so it is refused."""
    part = r"([0-9]{1,7}(?:\.[0-9]+)?) ?(h|min|m|s) ?"
    if re.fullmatch(f"(?:{part})+", text.strip()):
        units_s = {"h": 3600, "min": 60, "m": 60, "s": 1}
        if total_s := sum(float(n) * units_s[unit] for n, unit in re.findall(part, text)):
            return total_s
    raise InputError(f"{option} {text!r} is not a duration.", "Write it like 90s, 20m or 1h30m.")


def parse_fraction(option: str, text: str) -> float:
    """Of a percentage. A bare number is refused: 0.5 could be half a percent, or a half."""
    found = re.fullmatch(r"\s*([0-9]{0,3}\.?[0-9]{1,9})\s*%\s*", text)
    if not found or not 0 < float(found[1]) < 100:
        raise InputError(f"{option} {text!r} is not a percentage.", "Write it like 2% or 0.5%.")
    return float(found[1]) / 100


def parse_sizes(texts: Iterable[str]) -> tuple[str, ...]:
    sizes = [size_text(*parse_size(part)) for part in parse_list(texts)]
    return tuple(dict.fromkeys(sizes))
