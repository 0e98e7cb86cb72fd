"""Read a plan, and lay the options of the command over it. docs/plans.md describes the format."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgebench import notation, textfiles
from edgebench.errors import InputError, suggestion
from edgebench.sweep import typed_values
from edgebench.sweep.options import FOR_CONTROLLER, Switch, WorkloadOptions, build_request
from edgebench.sweep.request import Exclusion, SweepRequest
from edgebench.workloads import PACKAGES

Keys = tuple[str | int, ...]  # This leads from the top of a plan to one of its values.
Given = dict[str, Any]  # This has the options by keyword, with their values as they are typed.

_NOT_IN_A_PLAN = ("plan", "dry_run", "detach")
_NOT_CASE_VARIABLES = ("base_patch", "passes", "warmup", "timer", "timeout", "engine_python")
_SETUP_NAME = re.compile(r"[A-Za-z0-9][\w.+-]{0,39}", re.ASCII)


def read_options(workload: str, given: Mapping[str, Any]) -> tuple[SweepRequest, Given]:
    """Return the request of a command, and those of its options that are for the controller."""
    options = WorkloadOptions.of(workload).by_keyword()
    command = {
        key: value
        for key, value in given.items()
        if value is not None and value != ()
        if value is not False or getattr(options[key], "optional", False)
    }
    plan = _Plan(workload, command.pop("plan", {}))
    top = plan.options(())

    def request(*layers: Given) -> SweepRequest:
        merged = plan.laid_over(*layers)
        return build_request(workload, {k: v for k, v in merged.items() if k not in FOR_CONTROLLER})

    setups = {name: request(top, plan.options(("setup", name)), command) for name in plan.setups()}
    whole = replace(request(top, command), setups=setups, exclude=plan.exclusions())
    return whole, {key: value for key, value in (top | command).items() if key in FOR_CONTROLLER}


class _Plan:
    def __init__(self, workload: str, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        self._workload, part = workload, WorkloadOptions.of(workload)
        self._options = {k: o for k, o in part.by_keyword().items() if k not in _NOT_IN_A_PLAN}
        self._of_a_setup = part.keywords_of_a_setup()
        if isinstance(source, Mapping):
            self._name, self._text, self._folder, self._data = "The plan", "", Path(), source
            return
        path = notation.parse_file(os.fspath(source))
        self._name, self._folder = str(path), Path(os.path.abspath(path)).parent
        self._text = textfiles.read_text(path)
        # A number stays as it is typed, so that a version such as 4.10 does not become 4.1.
        self._data = textfiles.parse_toml(self._text, self._name, parse_float=str)
        if not self._data:
            raise InputError(f"{path} is empty.", "Write a key in it, such as size = 416.")

    def setups(self) -> list[str]:
        with self._at(("setup",)):
            setups = self._data.get("setup", {})
            if not isinstance(setups, Mapping):
                raise InputError("A setup needs a name.", "Start each one with [setup.NAME].")
        for name, keys in setups.items():
            with self._at(("setup", name)):
                if not isinstance(keys, Mapping):
                    raise InputError(f"{name} is in no setup.", "Start each one with [setup.NAME].")
                if not _SETUP_NAME.fullmatch(str(name)):
                    raise InputError(
                        f"{name!r} cannot be the name of a setup.",
                        "Use up to 40 letters, digits and . + - _, with a letter or digit first.",
                    )
        return list(setups)

    def options(self, table: Keys) -> Given:
        """Check the options of the top level or of one setup, and return them as typed."""
        given: Given = {}
        for key, value in _value_at(self._data, table).items():
            if value is None or (not table and key in ("setup", "exclude")):
                continue
            with self._at((*table, key)):
                self._check_key(key, value, in_setup=bool(table))
                given[key] = self._typed(key, value)
        return given

    def laid_over(self, *layers: Given) -> Given:
        """Let each layer replace the values of those before it. Flags and env go name by name."""
        merged: Given = {}
        for layer in layers:
            for key, value in layer.items():
                if key in merged and self._options[key].has_names:
                    value = tuple(
                        t for ts in (_by_name(merged[key]) | _by_name(value)).values() for t in ts
                    )
                merged[key] = value
        return merged

    def exclusions(self) -> tuple[Exclusion, ...] | None:
        if (entries := self._data.get("exclude")) is None:
            return None
        if not isinstance(entries, list | tuple):
            return (self._exclusion(("exclude",), entries),)
        return tuple(self._exclusion(("exclude", n), entry) for n, entry in enumerate(entries))

    def _exclusion(self, keys: Keys, entry: object) -> Exclusion:
        with self._at(keys):
            if not isinstance(entry, Mapping) or not entry:
                raise InputError(
                    "Each entry of exclude must name some cases.",
                    'Write it like exclude = [{setup = "a", size = 608}].',
                )
        known = {"setup", *self._of_a_setup} - {*_NOT_CASE_VARIABLES}
        exclusion: Exclusion = {}
        for key, value in entry.items():
            with self._at((*keys, key)):
                if key not in known:
                    raise InputError(
                        f"exclude has the unknown key {key!r}.",
                        f"{_hint(key, known)}It takes: {', '.join(sorted(known))}.",
                    )
                if key == "setup":
                    exclusion[key] = tuple(map(self._known_setup, typed_values.texts(value, key)))
                elif self._options[key].has_names:
                    axes = notation.parse_axes(self._typed(key, value))
                    exclusion |= {f"{key}.{name}": values for name, values in axes.items()}
                else:
                    texts = typed_values.texts(value, key)
                    exclusion[key] = notation.parse_sizes(texts) if key == "size" else tuple(texts)
        return exclusion

    def _known_setup(self, name: str) -> str:
        names = self.setups()
        if name not in names and (names or "like" not in self._data):
            raise InputError(
                f"The plan has no setup {name!r}.",
                f"{suggestion(name, names)}Its setups are: {', '.join(names) or 'none'}.",
            )
        return name

    def _check_key(self, key: str, value: object, in_setup: bool) -> None:
        run_wide = {*self._options, "exclude"} - self._of_a_setup
        if in_setup and key in run_wide:
            raise InputError(
                f"{key} holds for the whole run, so it cannot differ between setups.",
                "Move it above the first [setup.NAME]. A setup can have: "
                f"{', '.join(sorted(self._of_a_setup))}.",
            )
        if key in self._options:
            return
        cause = f"Unknown key {key!r}."
        if key in _NOT_IN_A_PLAN:
            raise InputError(cause, f"Give --{key.replace('_', '-')} on the command line.")
        for other in PACKAGES:
            if key in WorkloadOptions.of(other).by_keyword():
                raise InputError(
                    f"{key} is a key of `{other}`, not of `{self._workload}`.", "Remove it."
                )
        known = {*self._options, "exclude", "setup"}
        hint = _hint(key, known)
        if in_setup and not hint and isinstance(value, Mapping):
            hint = 'Put a name with a dot in quotes, as in [setup."cudnn-7.6"].'
        raise InputError(cause, hint.strip() or f"The keys are: {', '.join(sorted(known))}.")

    def _typed(self, key: str, value: object) -> Any:
        from edgebench.sweep import plan_paths  # It imports numpy, which would delay the login.

        option = self._options[key]
        if isinstance(option, Switch) and not isinstance(value, bool):
            raise InputError(f"{key} cannot be {value!r}.", "Write true or false, with no quotes.")
        try:
            if option.has_names and not isinstance(value, Mapping):
                raise InputError(f"{key} needs a table.", f"Write it like {key} = {{NAME = 1}}.")
            typed = typed_values.as_typed(option, value)
            if "\0" in "".join(typed_values.texts(typed or "", key)):
                raise InputError(f"{key} has a control character.", "Type the value again.")
            if isinstance(typed, tuple):
                typed = tuple(plan_paths.anchored(option, text, self._folder) for text in typed)
            elif isinstance(typed, str):
                typed = plan_paths.anchored(option, typed, self._folder)
            if key not in FOR_CONTROLLER:
                build_request(self._workload, {key: typed})
        except InputError as error:
            raise InputError(error.cause.replace(option.name, key, 1), error.remedy) from None
        return typed

    @contextmanager
    def _at(self, keys: Keys) -> Iterator[None]:
        """Put the file's name and the line of a key in front of an error."""
        try:
            yield
        except InputError as error:
            line = f", line {_line_of(self._text, keys)}" if self._text else ""
            raise InputError(f"{self._name}{line}: {error.cause}", error.remedy) from None


def _value_at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data[key]
    return data


def _by_name(texts: tuple[str, ...]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for text in texts:
        grouped.setdefault(text.partition("=")[0], []).append(text)
    return grouped


def _hint(key: str, known: Collection[str]) -> str:
    if str(key).isupper() and key not in ("MODEL", "SIZE", "BOARD", "FLAG", "SOURCE"):
        return f"If it is a Makefile variable, write flag = {{{key} = ...}}. "
    return suggestion(str(key), known)


def _line_of(text: str, keys: Keys) -> int:
    """Return the line of a key. TOML parsers keep no positions, so parse ever more of the text."""
    lines, start = text.split("\n"), 0
    for end in range(1, len(lines) + 1):
        with suppress(tomllib.TOMLDecodeError):
            document = tomllib.loads("\n".join(lines[:end]))
            with suppress(LookupError):
                _value_at(document, keys)
                break
            start = end
    # The value may be a list of several lines, in which each entry starts with a brace.
    if end - start > 1 and (numbers := [key for key in keys if isinstance(key, int)]):
        entries = [n for n in range(start, end) for _ in re.findall(r"(?:^|[\[,])\s*\{", lines[n])]
        start = entries[numbers[0]] if numbers[0] < len(entries) else start
    return start + 1
