"""This module writes the options of a run as a plan file, which `--plan` reads again."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import tomlkit

from edgebench.notation import split_commas
from edgebench.report.render.text import strip_control_chars

Keys = dict[str, Any]  # This is a plan, or one of its setups.
_WITH_NAMES = ("flag", "env")
_COMMA_LISTS = (
    "size",
    "power_mode",
    "cpus",
    "engine",
    "cudnn",
    "cuda",
    "algorithms",
    "codec",
    "input_size",
)


def keys_of(options: Iterable[Sequence[str]]) -> Keys:
    """Return the keys that stand for command-line options, such as ("--size", "416,608")."""
    keys: Keys = {}
    for option, *texts in options:
        key = option.removeprefix("--").replace("-", "_")
        if not texts:
            keys[key.removeprefix("no_")] = not key.startswith("no_")
        elif key in _WITH_NAMES:
            name, _, values = texts[0].partition("=")
            keys.setdefault(key, {})[name] = split_commas(values)
        else:
            # The reader splits these values again, so an escaped comma stays escaped.
            values_of_key = re.split(r"(?<!\\),", texts[0]) if key in _COMMA_LISTS else texts
            keys.setdefault(key, []).extend(values_of_key)
    return keys


def joined(parts: Keys) -> Keys:
    """Make one plan of `top`, `exclude` and `setup`. What all setups share goes to the top."""
    setups = parts["setup"]
    first, *others = setups.values() or [parts["top"]]
    top: Keys = {}
    for key, value in first.items():
        if key in _WITH_NAMES:
            top[key] = {
                name: values
                for name, values in value.items()
                if all(other.get(key, {}).get(name) == values for other in others)
            }
        elif all(other.get(key) == value for other in others):
            top[key] = value
    own = {name: _apart_from(keys, top) for name, keys in setups.items()}
    plan = {**top, "exclude": parts["exclude"], "setup": own}
    return {key: value for key, value in plan.items() if value not in ({}, [])}


def _apart_from(keys: Keys, top: Keys) -> Keys:
    own: Keys = {}
    for key, value in keys.items():
        if key not in top:
            own[key] = value
        elif key in _WITH_NAMES and (rest := {n: v for n, v in value.items() if n not in top[key]}):
            own[key] = rest
    return own


def exclude_of(exclusions: Iterable[Mapping[str, Sequence[str]]]) -> list[Keys]:
    entries = []
    for exclusion in exclusions:
        entry: Keys = {}
        for key, values in exclusion.items():
            kind, _, name = key.partition(".")
            (entry.setdefault(kind, {}) if name else entry)[name or key] = list(values)
        entries.append(entry)
    return entries


def simplified(value: Any, key: str = "") -> Any:
    """Return the values as a person writes them: 416 for "416x416", and no list for one value."""
    if isinstance(value, dict):
        return {
            name: simplified(each, name if key not in _WITH_NAMES else "")
            for name, each in value.items()
        }
    if isinstance(value, list):
        items = [simplified(each, key) for each in value]
        return items[0] if len(items) == 1 and key != "exclude" else items
    pattern = r"([1-9][0-9]*)x\1" if key == "size" else r"(0|[1-9][0-9]{0,17})"
    number = re.fullmatch(pattern, value) if isinstance(value, str) else None
    return int(number[1]) if number else value


def as_toml(plan: Keys) -> str:
    plan = simplified(plan)
    setups = plan.pop("setup", {})
    lines = _lines(plan)
    for name, keys in setups.items():
        lines += ["", f"[setup.{tomlkit.key(name).as_string()}]", *_lines(keys)]
    return "\n".join(lines)


def as_file(workload: str, plan: Keys, notes: Iterable[str]) -> str:
    comments = [
        f"To run this plan: edgebench {workload} --plan FILE. Paths are relative to FILE.",
        *notes,
    ]
    return "".join(
        f"# {' '.join(strip_control_chars(text).split())}\n" for text in comments
    ) + as_toml(plan)


def describe(setup: Keys) -> str:
    """Return the keys of a setup on one line."""
    return ", ".join(_lines(simplified(setup)))


def _lines(keys: Keys) -> list[str]:
    return [f"{tomlkit.key(key).as_string()} = {_inline(value)}" for key, value in keys.items()]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(_lines(value)) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return str(tomlkit.item(value).as_string())
