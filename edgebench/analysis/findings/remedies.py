"""These are the commands of the findings whose remedy follows from their code and their case."""

from collections.abc import Callable

from edgebench.analysis import advice, pairing
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.verdicts import STRONG_FROM_LAUNCHES
from edgebench.store.records.run import Case, Run


def command(code: str, case: CaseComparison) -> str | None:
    return _COMMANDS[code](case) if code in _COMMANDS else None


def _sides(case: CaseComparison) -> tuple[tuple[Run, Case], tuple[Run, Case]]:
    return (case.runs.base, case.base), (case.runs.new, case.new)


def _again(run: Run, case: Case, *options: str) -> str:
    return advice.sweep(run, case, *options, all_setups=True)


def _base_on_new_board(case: CaseComparison) -> str | None:
    """Measure exactly BASE's cases on NEW's board. Within one run, a difference is intended."""
    base, new = case.runs.base, case.runs.new
    if case.runs.is_one_run or not (base.recipe_if_swept and new.recipe_if_swept):
        return None
    board = () if base.manifest.board == new.manifest.board else ("--board", new.manifest.board)
    return _again(base, case.base, *board)


def _in_the_mode_of_base(case: CaseComparison) -> str | None:
    mode = pairing.variables_with_power_mode(case.base).get("power_mode")
    if case.runs.is_one_run or not (mode := mode or case.runs.base.manifest.environment.power_mode):
        return None
    return _again(case.runs.new, case.new, "--power-mode", mode)


def _with_locked_clocks(case: CaseComparison) -> str | None:
    """Repeat the side whose clocks were not locked. NEW is the one that is most likely at hand."""
    base, new = _sides(case)
    for run, side in (new, base):
        # A board that reports no clock state has no clock to lock, but a log just omits it.
        if (is_locked := run.manifest.environment.clocks_locked) is False or (
            side.imported and not is_locked
        ):
            return _again(run, side, "--max-clocks")
    return None


def _with_own_cfgs(case: CaseComparison) -> str:
    return _again(case.runs.new, case.new, "--own-cfg")


def _with_more_launches(case: CaseComparison) -> str | None:
    base, new = _sides(case)
    run, weaker = base if case.launches[0] < case.launches[1] else new
    if run.manifest.workload == "soak":
        return None
    return _again(run, weaker, "--launches", str(STRONG_FROM_LAUNCHES))


def _with_warm_passes(case: CaseComparison) -> str:
    base, new = _sides(case)
    run, cold = base if case.new.launch_medians_ms else new
    return _again(run, cold, *(("--passes", "10") if run.recipe_if_swept else ()))


_REPEAT_BASE = (
    *("flags-differ", "size-differs", "weights-differ", "network-differs", "method-differs"),
    *("secret-env-differs", "footage-differs", "output-unchecked"),
)
_COMMANDS: dict[str, Callable[[CaseComparison], str | None]] = {
    **dict.fromkeys(_REPEAT_BASE, _base_on_new_board),
    **dict.fromkeys(
        ("clock-lock-differs", "governor-differs", "clocks-unknown"), _with_locked_clocks
    ),
    **dict.fromkeys(("unreplicated", "weak-verdict"), _with_more_launches),
    **dict.fromkeys(("cold-only", "demo-frames"), _with_warm_passes),
    "cfg-differs": _with_own_cfgs,
    "power-mode-differs": _in_the_mode_of_base,
    "small-change": lambda case: _again(case.runs.new, case.new),
}
