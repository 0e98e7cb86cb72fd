"""The options of `bisect`, most of which are those of `sweep`. `--help` loads this module."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from edgebench.errors import InputError
from edgebench.sweep.options import TRUST, Option, Switch, WorkloadOptions, build_request
from edgebench.sweep.request import DEFAULT_DECISION_BUDGET_S, SweepRequest

_SWEEP = WorkloadOptions().by_keyword()
_OF_THE_CASE = (
    *("base_patch", "model", "own_cfg", "size", "flag", "cudnn", "cuda", "algorithms", "env"),
    *("secret_env", "power_mode", "cpus"),
)
_CONDITIONS = ("max_clocks", "cool_to", "cool_timeout", "telemetry", "timeout", "seed")
_SWITCHES = (
    Switch("--wrong-output", "Find the commit that changed the output, and ignore the times."),
    Switch("--faster", "Find the commit that made the case faster."),
    Switch("--restart", "Start again, and do not continue the same unfinished bisection."),
)


def _with_help(keyword: str, text: str) -> Option:
    return replace(_SWEEP[keyword], help=text)


BY_HEADING: dict[str, tuple[Option, ...]] = {
    "What to find": (
        _with_help("layer", "Judge this layer, and not the whole pass."),
        *_SWITCHES[:2],
        _with_help(
            "margin",
            "A commit is bad if it differs from --good by more than this. [default: 5 for the "
            "ends, and then half of their difference]",
        ),
    ),
    "The case (as in sweep, with one value each)": tuple(_SWEEP[name] for name in _OF_THE_CASE),
    "Each step": (
        _with_help("launches", "Make at least this many rounds."),
        *(_SWEEP[name] for name in ("passes", "warmup", "timer")),
        _with_help("interleave", "As in sweep. [default: passes]"),
        _with_help(
            "budget",
            "Leave a step undecided after this much board time. Builds do not count. "
            f"[default: {DEFAULT_DECISION_BUDGET_S / 60:.0f}m]",
        ),
        *(_SWEEP[name] for name in (*_CONDITIONS, "image", "names")),
    ),
    "The bisection": (_SWITCHES[2], _SWEEP["wait"], TRUST),
}
BY_KEYWORD = {option.keyword: option for group in BY_HEADING.values() for option in group}


@dataclass(frozen=True)
class BisectRequest:
    board: str
    source: str
    good: str
    bad: str
    sweep: SweepRequest  # Each step adds its two sources to this.
    wrong_output: bool = False
    faster: bool = False
    restart: bool = False
    wait: bool = False
    trust: bool = False


def build(board: str, source: str, good: str, bad: str, given: Mapping[str, Any]) -> BisectRequest:
    """Parse and check the options in `given`, whose keys are their keywords."""
    own = {key: bool(given.get(key)) for key in (*(s.keyword for s in _SWITCHES), "wait", "trust")}
    sweep = build_request("sweep", {key: text for key, text in given.items() if key not in own})
    axes = {
        "--model": sweep.models,
        "--size": sweep.sizes,
        "--cudnn": sweep.cudnn,
        "--cuda": sweep.cuda,
        "--algorithms": sweep.algorithms,
        "--power-mode": sweep.power_modes,
        "--cpus": sweep.cpus,
    }
    for name, values in (*axes.items(), *sweep.flags.items(), *sweep.env.items()):
        if len(values) > 1:
            raise InputError(
                f"{name} has several values, but bisect follows one case.", "Give one value."
            )
    for keyword in ("layer", "faster", "margin", "budget", "interleave"):
        if own["wrong_output"] and given.get(keyword) not in (None, False):
            raise InputError(
                f"--{keyword} is about times, and --wrong-output ignores them.", "Give one of them."
            )
    return BisectRequest(board, source, good, bad, sweep, **own)
