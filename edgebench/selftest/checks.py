"""Turn a self-test's evidence into its checks. docs/selftest.md explains each limit."""

from collections.abc import Iterator
from dataclasses import replace

from edgebench.analysis import output_check
from edgebench.boards.doctor import Check
from edgebench.selftest import algorithm_checks, nvidia_checks, sensor_checks, timer_checks
from edgebench.selftest.evidence import PLANTED_LAYER, BackEndEvidence, Evidence
from edgebench.selftest.timer_checks import REPORT_IT, failure_of
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WRONG_OUTPUT, WarningCode

_LIBRARIES = {"cuda": "CUDA", "opencl": "OpenCL", "nnpack": "NNPACK"}


def run(evidence: Evidence) -> list[Check]:
    reference = evidence.back_ends[0].output_cases["plain"]
    checks = [
        replace(check, name=f"{back_end.name}/{check.name}", remedy=_remedy(check))
        for back_end in evidence.back_ends
        for check in _of_back_end(back_end, reference)
    ]
    return [*checks, *clocks(evidence)]


def _remedy(check: Check) -> str | None:
    """Replace a sweep's remedy that needs a stored run."""
    if check.remedy and "edgebench logs" in check.remedy:
        return "To see the output, run again with --out FILE.zip, and read its evidence.json."
    return check.remedy


def _of_back_end(back_end: BackEndEvidence, reference: Case) -> Iterator[Check]:
    yield build(back_end)
    if not back_end.timed_cases:
        return
    plain = back_end.output_cases["plain"]
    yield from timer_checks.run(back_end)
    yield output(plain, reference)
    yield wrong_value(plain, back_end.output_cases["wrong-value"])
    yield from algorithm_checks.run(back_end)
    yield from nvidia_checks.run(back_end)
    yield from sensor_checks.run(back_end.sensors, back_end.on_gpu)


def build(back_end: BackEndEvidence) -> Check:
    if error := back_end.unavailable:
        if error.code == "tool-missing":
            return Check("build", "warning", f"Not tested: {error.cause}", error.remedy or None)
        return Check("build", "skipped", error.cause, error.remedy or None)
    case = back_end.output_cases["plain"]
    if failure := failure_of("build", case):
        return failure
    if case.latency_source != "probe":
        detail = "The probe does not link with this source, so nothing else can be checked."
        return Check("build", "failed", detail, REPORT_IT)
    library = case.build.back_end if case.build else None
    if library != _LIBRARIES.get(back_end.name, library):
        return Check("build", "failed", f"The build runs on {library}.", REPORT_IT)
    detail = " on ".join(filter(None, [library, case.device]))
    for warning in case.warnings:
        if warning.code in (WarningCode.DEVICE_NOT_GPU, WarningCode.CUDNN_MISMATCH):
            return Check("build", "warning", detail, warning.message)
    return Check("build", "ok", detail)


def output(case: Case, reference: Case) -> Check:
    """Compare a back end's output with the CPU's."""
    remedy = "Do not use this back end with this source. Try another source, or other flags."
    if defect := next((each for each in case.warnings if each.code in WRONG_OUTPUT), None):
        return Check("output", "failed", defect.message, remedy)
    if not case.answer:
        return Check("output", "failed", "The output could not be read.", REPORT_IT)
    if case == reference:
        return Check("output", "ok", "finite, and follows the input; this is the reference")
    result = None
    if reference.answer and not output_check.is_wrong(reference):
        result = output_check.agreement(reference.answer, "cpu", case.answer, case.layers)
    if result is None:
        detail = "The CPU gave no output to compare with."
        return Check("output", "warning", detail, "Fix the checks of the CPU first.")
    if not result.agrees:
        detail = f"The output differs from the CPU's, {output_check.describe(result, case.layers)}."
        return Check("output", "failed", detail, remedy)
    detail = f"differs from the CPU's by {result.distance:.1e}, within {result.tolerance:.1e}"
    return Check("output", "ok", detail)


def wrong_value(plain: Case, planted: Case) -> Check:
    name = "wrong-value"
    if failure := failure_of(name, planted):
        return failure
    if not plain.answer or output_check.is_wrong(plain):
        return Check(name, "skipped", "There is no correct output to compare with.")
    result = planted.agreement
    if not (result and not result.agrees and output_check.is_wrong(planted)):
        detail = f"A wrong value in layer {PLANTED_LAYER} was not noticed."
        return Check(name, "failed", detail, REPORT_IT)
    if result.layer < PLANTED_LAYER:  # Nothing was planted there, so the build itself varies.
        detail = f"Two launches of the same program gave different output in layer {result.layer}."
        remedy = "Do not use this build. Its threads may race: try --flag OPENMP=0, or OPTS=-Ofast."
        return Check(name, "failed", detail, remedy)
    if result.layer != PLANTED_LAYER:
        detail = f"A wrong value in layer {PLANTED_LAYER} was reported in layer {result.layer}."
        return Check(name, "failed", detail, REPORT_IT)
    return Check(name, "ok", f"one wrong value in layer {PLANTED_LAYER} was found there")


def clocks(evidence: Evidence) -> Iterator[Check]:
    runs = evidence.clocks
    if not evidence.max_clocks:
        yield Check("clocks", "skipped", "not asked for", "Add --max-clocks. This needs sudo.")
        return
    if not runs:
        yield Check("clocks", "skipped", "The board has no clock to set, or nothing was timed.")
        return
    states = [state for each in runs for state in each.during]
    if error := next((each.error for each in runs if each.error), None):
        yield Check("clocks", "failed", error.cause, error.remedy)
    elif not states:
        yield Check("clocks", "skipped", "No launch ran.")
    elif unlocked := sum(not state.clocks_locked for state in states):
        yield Check("clocks", "failed", f"not locked in {unlocked} launches", REPORT_IT)
    else:
        yield Check("clocks", "ok", f"locked in all {len(states)} launches")

    changes = [
        f"{key} was {old} and is now {getattr(each.after, key)}"
        for each in runs
        for key, old in each.before
        if getattr(each.after, key) != old
    ]
    if changes or any(each.unrestored for each in runs):
        detail = "; ".join(dict.fromkeys(changes)) or "The saved settings were not put back."
        remedy = "Run `edgebench doctor`, which tries again. If that fails, reboot the board."
        yield Check("restore", "failed", detail, remedy)
    else:
        yield Check("restore", "ok", "the clocks, governors and power mode are as they were")
