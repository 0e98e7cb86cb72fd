"""The types of the keywords that the measuring methods take, and their conversion to text."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from edgebench.api.run import Run, reference
from edgebench.bisection.options import BY_KEYWORD
from edgebench.errors import suggestion
from edgebench.store.records.conditions import TelemetryChoice
from edgebench.store.records.run import Timer
from edgebench.store.records.turns import Interleave
from edgebench.sweep import typed_values
from edgebench.sweep.options import WorkloadOptions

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
    algorithms: str | Sequence[str]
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
    plan: File | Mapping[str, Any]
    only_setup: str | Sequence[str]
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
    until_decided: bool
    margin: float | str
    layer: int
    budget: str


class PipelineOptions(_Counted, total=False):
    input: Files
    codec: Values
    input_size: Values
    frames: int
    letterbox: bool


class SoakOptions(_Options, total=False):
    duration: str


class BisectOptions(TypedDict, total=False):
    layer: int
    wrong_output: bool
    faster: bool
    margin: float | str
    base_patch: Files
    model: File
    own_cfg: bool
    size: Value
    flag: Mapping[str, Value]
    cudnn: File
    cuda: File
    algorithms: str
    env: Mapping[str, Value]
    secret_env: str | Sequence[str]
    power_mode: Value
    cpus: Value
    launches: int
    passes: int
    warmup: int
    timer: Timer
    interleave: Interleave
    budget: str
    max_clocks: bool
    cool_to: int | str
    cool_timeout: int
    telemetry: TelemetryChoice
    timeout: int
    seed: int
    image: File
    names: File
    restart: bool
    wait: bool
    trust: bool


def as_typed(command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords' values as a user would type them on the command line."""
    options = BY_KEYWORD if command == "bisect" else WorkloadOptions.of(command).by_keyword()
    known = options.keys() - _COMMAND_LINE_ONLY
    for key in keywords:
        if key not in known:
            raise TypeError(f"{command}() has no option {key!r}. {suggestion(key, known)}".strip())
    typed: dict[str, Any] = {}
    for key, value in keywords.items():
        if key == "plan" and isinstance(value, Mapping):
            typed[key] = value
        elif value is not None:
            text = reference(value) if isinstance(value, Run) else value
            typed[key] = typed_values.as_typed(options[key], text)
    return typed
