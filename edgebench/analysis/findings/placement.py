"""Report a change that the linker may have caused, and give the command that settles it."""

import re
from collections.abc import Iterator

from edgebench.analysis import advice
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding
from edgebench.store.records.run import Case, Run

_ALIGNMENT = "-falign-functions=64 -falign-loops=64"


def find(case: CaseComparison) -> Iterator[Finding]:
    placed = case.only_placed_differently
    moved = [each for each in placed if each.verdict in ("slower", "faster")]
    looks_changed = case.changed or case.change.limited_by == "placement"
    if not moved and looks_changed and case.may_be_placement:
        total_ms = sum(abs(each.tested_delta_ms) for each in placed)
        moved = [each for each in placed if abs(each.tested_delta_ms) >= total_ms / len(placed)]
    if not moved:
        return
    types = " and ".join(dict.fromkeys(str(each.row.type) for each in moved))
    yield Finding(
        "same-code-different-placement",
        f"This is the same code, different placement: the {types} layers moved, but their machine "
        "code did not. The linker put their loops at other places in the cache lines, which alone "
        "can change their time by half. To settle it, align both sides and compare them again. "
        "If the change stays, its cause is in what the layers are given.",
        command=_command(case),
    )


def _command(case: CaseComparison) -> str:
    runs = case.runs
    if runs.is_one_run:
        return _aligned_sweep(runs.new, [case.base, case.new])
    sides = {"aligned-base": (runs.base, case.base), "aligned-new": (runs.new, case.new)}
    sweeps = [_aligned_sweep(run, [one], "--label", label) for label, (run, one) in sides.items()]
    return " && ".join([*sweeps, f"edgebench compare {' '.join(sides)}"])


def _aligned_sweep(run: Run, cases: list[Case], *options: str) -> str:
    """Return a sweep that adds the alignment to the compiler options that these cases had."""
    name = "CFLAGS" if cases[0].fork == "hank-ai" else "OPTS"
    values = []
    for case in cases:
        # Setting OPTS replaces the Makefile's own, which holds the optimisation level.
        used = (case.build and case.build.options) or {}
        level = re.findall(r"(?<!\S)-O\w*", used.get("c", ""))[-1:] if name == "OPTS" else []
        values.append(f"{case.flags.get(name, ''.join(level))} {_ALIGNMENT}".strip())
    return advice.sweep(run, cases, *options, flags={name: list(dict.fromkeys(values))})
