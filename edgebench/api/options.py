"""The types of the keywords that the measuring methods take, and their conversion to text."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from edgebench.api.run import Run, reference
from edgebench.errors import InputError, suggestion
from edgebench.notation import join_commas
from edgebench.store.records.conditions import TelemetryChoice
from edgebench.store.records.run import Timer
from edgebench.store.records.turns import Interleave
from edgebench.sweep.options import Option, Repeatable, Switch, WorkloadOptions

_COMMAND_LINE_ONLY = {"board", "dry_run", "detach"}

File = str | os.PathLike[str]
Value = str | int
Values = Value | Sequence[Value]
Files = File | Sequence[File]


class _Options(TypedDict, total=False):
    source: Files
    base_patch: Files
    patch: Files
    model: Files
    own_cfg: bool
    size: Values
    flag: Mapping[str, Values]
    engine: str | Sequence[str]
    engine_python: File
    env: Mapping[str, Values]
    cudnn: Files
    cuda: Files
    secret_env: str | Sequence[str]
    power_mode: Values
    cpus: Values
    max_clocks: bool
    cool_to: int | str
    cool_timeout: int
    telemetry: TelemetryChoice
    image: File
    names: File
    timeout: int
    seed: int
    label: str
    like: str | Run
    rebuild: bool
    wait: bool
    trust: bool


class _Counted(_Options, total=False):
    launches: int
    passes: int
    warmup: int
    timer: Timer


class SweepOptions(_Counted, total=False):
    interleave: Interleave
    precision: str
    budget: str


class PipelineOptions(_Counted, total=False):
    input: Files
    codec: Values
    input_size: Values
    frames: int
    letterbox: bool


class SoakOptions(_Options, total=False):
    duration: str


def as_typed(workload: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords' values as a user would type them on the command line."""
    options = WorkloadOptions.of(workload).by_keyword()
    known = options.keys() - _COMMAND_LINE_ONLY
    for key in keywords:
        if key not in known:
            raise TypeError(f"{workload}() has no option {key!r}. {suggestion(key, known)}".strip())
    return {
        key: _as_typed(options[key], value) for key, value in keywords.items() if value is not None
    }


def _as_typed(option: Option, value: Any) -> bool | str | tuple[str, ...] | None:
    name = option.name
    if isinstance(option, Switch):
        if not isinstance(value, bool):
            raise InputError(f"{name} cannot be {value!r}.", "Give True or False.")
        return value
    if isinstance(value, Mapping):
        texts = [f"{key}={join_commas(_texts(values, name))}" for key, values in value.items()]
    else:
        texts = _texts(value, name)
    if isinstance(option, Repeatable):
        return tuple(texts)
    if len(texts) > 1:
        raise InputError(f"{name} was given {len(texts)} values.", "Give one value.")
    return texts[0] if texts else None


def _texts(value: Any, name: str) -> list[str]:
    if isinstance(value, Run):
        return [reference(value)]
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, bool):
        return [str(int(value))]  # A Makefile variable is 0 or 1.
    if not hasattr(value, "__iter__"):
        return [str(value)]
    if not (texts := [text for each in value for text in _texts(each, name)]):
        raise InputError(f"{name} was given no values.", "Give at least one, or leave it out.")
    return texts
