"""Turn a value from Python or from a plan file into the text that a user would type for it."""

import os
from collections.abc import Mapping
from typing import Any

from edgebench.errors import InputError
from edgebench.notation import join_commas
from edgebench.sweep.options import Option, Repeatable, Switch


def as_typed(option: Option, value: Any) -> bool | str | tuple[str, ...] | None:
    name = option.name
    if isinstance(option, Switch):
        if not isinstance(value, bool):
            raise InputError(f"{name} cannot be {value!r}.", "Give True or False.")
        return value
    if isinstance(value, Mapping) and option.has_names:
        typed = [f"{key}={join_commas(texts(values, name))}" for key, values in value.items()]
    else:
        typed = texts(value, name)
    if isinstance(option, Repeatable):
        return tuple(typed)
    if len(typed) > 1:
        raise InputError(f"{name} was given {len(typed)} values.", "Give one value.")
    return typed[0] if typed else None


def texts(value: Any, name: str) -> list[str]:
    """Return the text of one value, or of each value in a list. `name` is for messages."""
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, bool):
        return [str(int(value))]  # A Makefile variable is 0 or 1.
    if isinstance(value, Mapping):
        raise InputError(f"{name} was given a table.", "Give a value, or a list of values.")
    if not hasattr(value, "__iter__"):
        return [str(value)]
    if not (typed := [text for each in value for text in texts(each, name)]):
        raise InputError(f"{name} was given no values.", "Give at least one, or leave it out.")
    return typed
