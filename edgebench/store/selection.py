"""This module selects the cases of a run that match `RUN:KEY=VALUE,...` exactly."""

import os
from collections.abc import Sequence
from pathlib import Path

from edgebench import notation
from edgebench.errors import InputError, suggestion
from edgebench.store.folder import MANIFEST
from edgebench.store.records.run import Case, Run, flag_names
from edgebench.store.records.variables import short_key


def split(reference: str) -> tuple[str, dict[str, str]]:
    """Split a reference into the run's name and the values that its cases must have."""
    name, colon, terms = reference.partition(":")
    if not colon or os.path.isfile(Path(reference) / MANIFEST):
        return reference, {}
    wanted = {}
    for term in notation.split_commas(terms):
        key, equals, value = term.partition("=")
        if not key or not equals:
            raise InputError(
                f"{term!r} is not of the form KEY=VALUE.",
                f"To select cases, write for example {name}:OPENMP=1",
            )
        wanted[key] = notation.size_text(*notation.parse_size(value)) if key == "size" else value
    return name, wanted


def select(run: Run, wanted: dict[str, str]) -> Run:
    selectable, flags = selectable_values(run.cases), flag_names(run.cases)
    for key, value in wanted.items():
        values = sorted({each[key] for each in selectable if key in each})
        if not values:
            keys = {short_key(name, flags) for each in selectable for name in each}
            raise InputError(
                f"No case of {run.manifest.id} has {key}.",
                f"{suggestion(key, keys)}You can select by: {', '.join(sorted(keys))}.",
            )
        if value not in values:
            is_variable = any(each.get(f"env.{key}") == value for each in selectable)
            raise InputError(
                f"No case of {run.manifest.id} has {key}={value}.",
                f"The run has these values: {', '.join(values)}."
                + (f" For the environment variable, write env.{key}." if is_variable else ""),
            )
    pairs = zip(run.cases, selectable, strict=True)
    cases = tuple(case for case, each in pairs if wanted.items() <= each.items())
    if not cases:
        raise InputError(
            f"No case of {run.manifest.id} has all of those values at once.",
            f"To see its cases, run: edgebench show {run.manifest.id}",
        )
    selected = {case.id for case in cases}
    others = tuple(case for case in run.cases if case.id not in selected)
    return run.model_copy(update={"cases": cases, "unselected": others})


def absent(wanted: dict[str, str], runs: Sequence[Run]) -> list[str]:
    """Return the keys whose wanted value no case of `runs` has."""
    selectable = [each for run in runs for each in selectable_values(run.cases)]
    return [
        key for key, value in wanted.items() if all(each.get(key) != value for each in selectable)
    ]


def selectable_values(cases: Sequence[Case]) -> list[dict[str, str]]:
    """Return each case's keys and values. Flags and variables also have `flag.` and `env.`."""
    flags, selectable = flag_names(cases), []
    for case in cases:
        values = case.variables_beside(flags)
        values |= {f"flag.{name}": value for name, value in case.flags.items()}
        values |= {f"env.{name}": value for name, value in case.env.items()}
        for key in ("engine", "source", "model", "size", "setup", "status", "name"):
            if value := getattr(case, key):
                values[key] = value
        selectable.append(values | {"patch": case.patch or "none"})
    return selectable
