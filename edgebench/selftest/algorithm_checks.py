"""Check that cuDNN's algorithms are recorded, timed and replaced as edgebench says they are."""

import statistics
from collections.abc import Iterator

from edgebench.analysis import algorithms, output_check
from edgebench.analysis.summary import summarize
from edgebench.boards.doctor import Check
from edgebench.selftest.evidence import BackEndEvidence
from edgebench.selftest.timer_checks import REPORT_IT, failure_of
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

# A convolution is a part of its layer, so it may take this much of the layer's time at most.
_MAX_RATIO, _ALLOWED_MS = 1.25, 0.25
_LOCK_CLOCKS = "Run again with --max-clocks, on an idle board."


def run(back_end: BackEndEvidence) -> Iterator[Check]:
    if cases := back_end.algorithm_cases:
        yield recorded(cases["darknet"])
        yield timed(cases["darknet"])
        yield fastest(cases["darknet"], cases["fastest"])


def recorded(case: Case) -> Check:
    name = "algorithms"
    if failure := failure_of(name, case):
        return failure
    expected = [layer.index for layer in case.layers if layer.type == "convolutional"]
    for launch in case.launches:
        layers = [call.layer for call in launch.convolutions]
        if layers != expected:
            detail = f"Calls to cuDNN were seen in the layers {layers}, and not in {expected}."
            return Check(name, "failed", detail, REPORT_IT)
        calls = launch.convolutions
        if unknown := {field for call in calls for field, value in call if value is None}:
            detail = f"This was not recorded: {', '.join(sorted(unknown))}."
            return Check(name, "failed", detail, REPORT_IT)
    choices = algorithms.of_case(case)
    detail = ", ".join(f"layer {each.ran.layer} runs {each.ran.algorithm}" for each in choices)
    return Check(name, "ok", detail)


def timed(case: Case) -> Check:
    name = "algorithm-times"
    for warning in case.warnings:
        if warning.code == WarningCode.ALGORITHMS_UNMEASURED:
            return Check(name, "failed", warning.message, REPORT_IT)
    convolutions, layers_ms = algorithms.of_case(case), summarize(case).layers_ms
    if not (convolutions and layers_ms):
        return Check(name, "skipped", "No convolution was recorded and timed.")
    for each in convolutions:
        layer, layer_ms = each.ran.layer, layers_ms[each.ran.layer]
        if not each.ms:
            detail = f"{each.ran.algorithm}, which layer {layer} runs, has no time."
            return Check(name, "failed", detail, REPORT_IT)
        if each.ms > _MAX_RATIO * layer_ms + _ALLOWED_MS:
            detail = f"Layer {layer} takes {layer_ms:.2f} ms, but its convolution {each.ms:.2f} ms."
            return Check(name, "warning", detail, _LOCK_CLOCKS)
    count = sum(t.ms is not None for each in case.algorithm_times for t in each.times.values())
    return Check(name, "ok", f"{count} were timed, and those that ran fit into their layers' times")


def fastest(plain: Case, case: Case) -> Check:
    name = "fastest-algorithms"
    if failure := failure_of(name, case):
        return failure
    chosen = [each.fastest for each in case.algorithm_times]
    for launch in case.launches:
        if (ran := [call.algorithm for call in launch.convolutions]) != chosen:
            return Check(name, "failed", f"{ran} ran in place of {chosen}.", REPORT_IT)
    if output_check.is_wrong(case) or not case.agreement:
        detail = f"The output with {', '.join(chosen)} is wrong, or could not be compared."
        return Check(name, "failed", detail, "Do not use --algorithms fastest with this cuDNN.")
    before_ms, after_ms = (statistics.median(each.launch_medians_ms) for each in (plain, case))
    detail = f"a pass takes {after_ms:.2f} ms in place of {before_ms:.2f} ms"
    if after_ms > _MAX_RATIO * before_ms + _ALLOWED_MS:
        return Check(name, "warning", f"The output agrees, but {detail}.", _LOCK_CLOCKS)
    return Check(name, "ok", f"they ran, the output agrees, and {detail}")
