"""Which flag the change goes with, or how to find out."""

import shlex
from collections.abc import Iterator, Sequence

from edgebench.analysis.comparison import Compared, Runs
from edgebench.analysis.findings.finding import Finding

# In the order in which to suspect them.
_SUSPECTS = {
    "CUDNN": "cuDNN",
    "CUDNN_HALF": "half precision",
    "OPENCL": "the OpenCL driver",
    "GPU": "CUDA or the GPU",
    "OPENMP": "threading",
    "AVX": "the AVX code",
}


def find(runs: Runs, cases: Sequence[Compared]) -> Iterator[Finding]:
    for verdict in ("slower", "faster"):
        changed = [each for each in cases if each.change.verdict == verdict]
        others = [each for each in cases if each.change.verdict != verdict]
        if not changed or any(map(_flags_differ, changed)):
            continue
        names = dict.fromkeys([*_SUSPECTS, *changed[0].new.flags])
        common = {name: value for name in names if (value := _common(changed, name))}
        if suspects := [name for name in common if _splits(name, common[name], changed, others)]:
            yield _suspect(suspects, common, verdict, changed, others)
        elif verdict == "slower" and not any(map(_code_differs, changed)):
            yield from _no_control(runs, common, cases)


def _flags_differ(case: Compared) -> bool:
    return any(case.new.flags.get(name, value) != value for name, value in case.base.flags.items())


def _code_differs(case: Compared) -> bool:
    """Then that is the likelier cause, and a sweep of flags is not the next step."""
    old, new = case.base.build, case.new.build
    return bool(old and new and old.source_sha256 != new.source_sha256)


def _value(case: Compared, name: str) -> str | None:
    return case.new.flags.get(name) or case.base.flags.get(name)


def _common(cases: Sequence[Compared], name: str) -> str | None:
    values = {_value(case, name) for case in cases}
    return values.pop() if len(values) == 1 else None


def _splits(name: str, value: str, changed: Sequence[Compared], others: Sequence[Compared]) -> bool:
    """Every case with this value changed, and every other is shown not to have changed so."""

    def held(control: Compared) -> bool:
        ours = control.change.interval
        theirs = [each.change.interval for each in changed]
        apart = ours and all(t and (t[0] > ours[1] or t[1] < ours[0]) for t in theirs)
        return control.change.verdict == "same" or bool(apart)

    return bool(others) and all(_value(c, name) not in (value, None) and held(c) for c in others)


def _span(cases: Sequence[Compared]) -> str:
    ratios = [each.change.ratio for each in cases]
    return " to ".join(dict.fromkeys(f"{ratio:.2f}x" for ratio in (min(ratios), max(ratios))))


def _suspect(
    names: Sequence[str],
    common: dict[str, str],
    verdict: str,
    changed: Sequence[Compared],
    others: Sequence[Compared],
) -> Finding:
    name, *along = names
    controls = ", ".join(sorted({f"{name}={_value(each, name)}" for each in others}))
    what = (
        _SUSPECTS[name] if name in _SUSPECTS and common[name] == "1" else f"{name}={common[name]}"
    )
    held = "held" if all(each.change.verdict == "same" for each in others) else "did not"
    also = f" {', '.join(along)} went with it, so this run cannot tell them apart." if along else ""
    return Finding(
        "flag-suspect",
        f"Only the cases with {name}={common[name]} got {verdict} ({_span(changed)}), while "
        f"those with {controls} {held} ({_span(others)}). So {what} is the suspect.{also}",
    )


def _no_control(runs: Runs, common: dict[str, str], cases: Sequence[Compared]) -> Iterator[Finding]:
    name = next((name for name in _SUSPECTS if common.get(name) == "1"), None)
    if name is None or any(_value(case, name) == "0" for case in cases):
        return
    swept = [run.manifest for run in (runs.new, runs.base) if run.manifest.kind == "sweep"]
    start = f"--like {shlex.quote(swept[0].id)}" if swept else "--board NAME"
    yield Finding(
        "no-control",
        f"Every slower case has {name}=1, and none has {name}=0 to show whether "
        f"{_SUSPECTS[name]} is the cause. To tell, run this in both set-ups and compare: "
        f"edgebench sweep {start} --flag {name}=0,1",
    )
