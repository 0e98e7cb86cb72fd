"""This module reads the step that times cuDNN's algorithms, and warns about the choices."""

from collections.abc import Iterator, Mapping

from edgebench.analysis import algorithms
from edgebench.darknet import failures
from edgebench.darknet.output.probe import ProbeOutput
from edgebench.onboard.algorithms import STEP
from edgebench.store.folder import StepResult
from edgebench.store.records.base import CaseError, RunWarning
from edgebench.store.records.job import Job
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode

_WITHOUT_FASTEST = "Leave out --algorithms fastest."
_NO_PROBE = CaseError(
    code="no-algorithms",
    cause="cuDNN's algorithms cannot be measured: the probe does not link with this source.",
    remedy=f"Run `edgebench logs` to see why. {_WITHOUT_FASTEST}",
)
_NO_CALLS = CaseError(
    code="no-algorithms",
    cause="The probe saw no call to cudnnConvolutionForward. It needs a build with cuDNN 7 or "
    "later, and a cfg that has a convolution.",
    remedy=_WITHOUT_FASTEST,
)


def own_error(result: StepResult) -> CaseError | None:
    """Return why the step measured nothing, if the reason is not one that any process can have."""
    if result.outcome.no_timer:
        return _NO_PROBE
    return _NO_CALLS if result.outcome.algorithm_table == "" else None


def with_algorithms(case: Case, job: Job, results: Mapping[str, StepResult]) -> Case:
    """Return a case that has launches, with the times of its algorithms and any warnings."""
    steps = (step for step in job.steps_of(case.id) if step.kind == STEP)
    if not (result := next((results[step.id] for step in steps if step.id in results), None)):
        return case
    if result.outcome.ok and not result.lost and not case.algorithm_times:
        times = ProbeOutput(result.stdout).algorithm_times()
        case = case.model_copy(update={"algorithm_times": times})
    warnings = (*case.warnings, *_varying(case), *_unmeasured(case, result))
    return case.model_copy(update={"warnings": warnings})


def _varying(case: Case) -> Iterator[RunWarning]:
    if not (varying := [each for each in algorithms.of_case(case) if len(each.launches) > 1]):
        return
    first = varying[0]
    choices = " and ".join(f"{name} in {count}" for name, count in first.launches.most_common())
    layers = {each.ran.layer for each in varying}
    message = (
        f"The launches ran different cuDNN algorithms, so their times are not of the same work. "
        f"Layer {first.ran.layer} ran {choices} of the launches."
    )
    if len(layers) > 1:
        message += f" In all, {len(layers)} layers varied."
    calls = (call for launch in case.launches for call in launch.convolutions)
    free_mb = {c.free_bytes >> 20 for c in calls if c.layer == first.ran.layer and c.free_bytes}
    if len(free_mb) > 1:
        message += (
            f" Between {min(free_mb)} and {max(free_mb)} MB were free when darknet chose. With "
            "cuDNN 8 or later, it passes over an algorithm whose workspace does not fit."
        )
    yield WarningCode.ALGORITHMS_VARY.warning(
        f"{message} To give all launches the same ones, use --algorithms fastest."
    )


def _unmeasured(case: Case, result: StepResult) -> Iterator[RunWarning]:
    # Without the probe or without cuDNN, another warning already says so.
    if case.algorithm_times or not (case.build and case.build.cudnn_loaded):
        return
    if result.outcome.ok and result.lost:
        reason = f"The run's folder has lost {result.lost[0]}."
    else:
        text = f"{result.stdout}\n{result.stderr}"
        reason = (own_error(result) or failures.of_launch(result.outcome, text)).cause
    yield WarningCode.ALGORITHMS_UNMEASURED.warning(
        f"cuDNN's algorithms could not be timed, so it is not known whether darknet chose well. "
        f"{reason} The latency is still valid."
    )
