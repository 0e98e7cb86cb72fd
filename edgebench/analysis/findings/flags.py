"""Name the flag that a change depends on, or the sweep that would show it."""

import math
from collections.abc import Iterator, Sequence

from edgebench.analysis import advice, pairing
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding

# The most likely causes come first.
_SUSPECTS = {
    "CUDNN": "cuDNN",
    "CUDNN_HALF": "half precision",
    "OPENCL": "the OpenCL driver",
    "GPU": "CUDA or the GPU",
    "OPENMP": "threading",
    "AVX": "the AVX code",
}
_FAR_LESS = 0.25  # A control case may change by this share of the others' change, in logs.


def find(cases: Sequence[CaseComparison]) -> Iterator[Finding]:
    alike = [each for each in cases if not pairing.differences(each.base, each.new)]
    for verdict in ("slower", "faster"):
        changed = [each for each in alike if each.change.verdict == verdict]
        if not changed:
            continue
        flags = max(changed, key=_log_change).new.flags
        suspects = {
            name: group
            for name in dict.fromkeys([*_SUSPECTS, *flags])
            if name in flags and (group := _changed_group(name, flags[name], verdict, alike))
        }
        if suspects:
            yield _suspect(suspects, verdict, alike)
        elif verdict == "slower" and all(each.same_work for each in changed):
            yield from _no_control(changed, cases)


def _log_change(case: CaseComparison) -> float:
    return abs(math.log(case.change.ratio))


def _value(case: CaseComparison, name: str) -> str | None:
    return case.new.flags.get(name)


def _changed_group(
    name: str, value: str, verdict: str, cases: Sequence[CaseComparison]
) -> list[CaseComparison]:
    """Return the cases with this flag value, if all of them changed and the others did not."""
    group = [each for each in cases if _value(each, name) == value]
    others = [each for each in cases if _value(each, name) != value]

    def stayed(control: CaseComparison) -> bool:
        ours, theirs = control.change.interval, [each.change.interval for each in group]
        apart = ours and all(t and (t[0] > ours[1] or t[1] < ours[0]) for t in theirs)
        limit = _FAR_LESS * min(map(_log_change, group))
        slight = control.change.verdict != verdict or _log_change(control) < limit
        return control.change.unmoved or bool(apart and slight)

    if not others or any(each.change.verdict != verdict for each in group):
        return []
    return group if all(_value(each, name) and stayed(each) for each in others) else []


def _ratio_range(cases: Sequence[CaseComparison]) -> str:
    ratios = [each.change.ratio for each in cases]
    return " to ".join(dict.fromkeys(f"{ratio:.2f}x" for ratio in (min(ratios), max(ratios))))


def _suspect(
    suspects: dict[str, list[CaseComparison]], verdict: str, cases: Sequence[CaseComparison]
) -> Finding:
    name, *along = suspects
    changed = suspects[name]
    value = _value(changed[0], name)
    others = [each for each in cases if _value(each, name) != value]
    controls = ", ".join(sorted({f"{name}={_value(each, name)}" for each in others}))
    what = _SUSPECTS[name] if name in _SUSPECTS and value == "1" else f"{name}={value}"
    theirs = {each.change.verdict for each in others}
    outcome = "moved far less" if verdict in theirs else "did not"
    also = ""
    if along:
        also = f" These cases also differ in {', '.join(along)}, which could be the cause instead."
    remedy: tuple[str, advice.Gain | None] | tuple[()] = ()
    if verdict == "slower":
        worst, control = max(changed, key=_log_change), _value(others[0], name) or "0"
        remedy = advice.try_flag(worst.runs.new, worst.new, name, control)
    return Finding(
        "flag-suspect",
        f"The cases with {name}={value} got {verdict} ({_ratio_range(changed)}), while those with "
        f"{controls} {outcome} ({_ratio_range(others)}). So {what} is the suspect.{also}",
        *remedy,
    )


def _no_control(
    changed: Sequence[CaseComparison], cases: Sequence[CaseComparison]
) -> Iterator[Finding]:
    name = next((n for n in _SUSPECTS if all(_value(each, n) == "1" for each in changed)), None)
    if name is None or any(_value(case, name) == "0" for case in cases):
        return
    command = _control_command(changed, name)
    yield Finding(
        "no-control",
        f"Every slower case has {name}=1. No case has {name}=0, so it is unknown whether "
        f"{_SUSPECTS[name]} is the cause. To find out, run this on the old and on the new system, "
        f"then compare the two runs: {command}",
        command,
    )


def _control_command(changed: Sequence[CaseComparison], name: str) -> str:
    """Return a command that measures the same networks with the flag off and on."""
    base, new = changed[0].runs.base, changed[0].runs.new
    # Of two imports, use the one whose logs name the model.
    names_model = any(each.new.model for each in changed) or not changed[0].base.model
    use_new = new.recipe_if_swept or (names_model and not base.recipe_if_swept)
    cases = [each.new if use_new else each.base for each in changed]
    return advice.sweep(new if use_new else base, cases, flags={name: ("0", "1")})
