"""This module reads the output check of each case and compares it with the reference case."""

from collections.abc import Mapping
from functools import lru_cache

from edgebench.analysis import output_check
from edgebench.darknet import output
from edgebench.darknet.output import Output
from edgebench.store.folder import StepResult
from edgebench.store.records.base import RunWarning
from edgebench.store.records.job import Job
from edgebench.store.records.output_check import (
    Arithmetic,
    CheckSpec,
    OutputComparison,
    OutputDigest,
)
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WarningCode
from edgebench.sweep.collect import engines

_MAX_DETECTIONS = 200
_NO_DETECTIONS = WarningCode.DETECTIONS_UNCHECKED.warning(
    f"The detections were not checked. Either there are over {_MAX_DETECTIONS}, or the probe does "
    "not link with this source's code for boxes. The output of each layer was still checked."
)
_HALF_CONVERSION = WarningCode.HALF_CONVERSION.warning(
    "This darknet lets cuDNN convert to FP16 even with CUDNN_HALF=0, so this case may not be pure "
    "FP32. Its output is held to the tolerance of FP16. For FP32, use a tree from 2020 or later."
)


def check_output(
    case: Case, job: Job, results: Mapping[str, StepResult], stored: Mapping[str, Case]
) -> Case:
    """Return the case with its digest, its comparison with the reference, and any warnings.

    A digest that one of the `stored` cases holds is not read from the raw output again.
    """
    checks = {s.target: results[s.id] for s in job.steps if s.kind == "check" and s.id in results}
    spec, result = job.cases[case.id].check, checks.get(case.id)
    if spec is None or result is None:
        return case
    digest = case.answer or _read_digest(spec, result, len(case.layers))
    if digest is None:
        # Without the probe, the warning `probe-unavailable` already says that nothing was checked.
        return case if result.outcome.no_timer else _with_warning(case, _unchecked(case, result))
    case = case.model_copy(update={"answer": digest, "agreement": None})
    if defect := output_check.defect(digest, case.layers):
        return _with_warning(case, defect)
    if digest.arithmetic == "fp16" and not spec.half:
        case = _with_warning(case, _HALF_CONVERSION)
    if spec.detects and digest.detections is None:
        case = _with_warning(case, _NO_DETECTIONS)

    # The reference is the simplest case that had the same input and has a usable output.
    peers = [(c.check, c) for c in job.cases.values() if c.check and c.id in checks]
    for check, peer in sorted(peers, key=lambda pair: pair[0].plainness):
        if check.question != spec.question or check.plainness >= spec.plainness:
            continue
        peer_result = checks[peer.id]
        reference = stored[peer.id].answer or _read_digest(check, peer_result, len(case.layers))
        if not reference and peer_result.lost and peer_result.outcome.ok:
            if earlier := stored[case.id].agreement:
                return _with_comparison(case, earlier, peer.name)
            return _with_warning(case, _unchecked(case, peer_result))
        if reference and not output_check.defect(reference, case.layers):
            comparison = output_check.agreement(reference, peer.name, digest, case.layers)
            return _with_comparison(case, comparison, peer.name)
    return case


def _with_comparison(case: Case, comparison: OutputComparison | None, name: str) -> Case:
    case = case.model_copy(update={"agreement": comparison})
    if comparison is None and not case.is_darknet:
        message = (
            f"The output could not be compared with that of `{name}`, so it may be wrong. No layer "
            "can be read in both. Add the same library on the CPU to --engine, to check the model."
        )
        return _with_warning(case, WarningCode.OUTPUT_UNCHECKED.warning(message))
    if comparison is None or comparison.agrees:
        return case
    advice = "Look for a bug in the flags or code in which they differ."
    if not case.is_darknet:
        advice = (
            "Either the library or the reference computes this layer in another way than the cfg "
            "means. To see which, add more engines and a darknet that suits the cfg."
        )
    message = (
        f"The output differs from that of the reference case `{name}`, "
        f"{output_check.describe(comparison, case.layers)}. The two compute different things, "
        f"so do not compare their times. {advice}"
    )
    return _with_warning(case, WarningCode.OUTPUT_DIFFERS.warning(message))


def _with_warning(case: Case, warning: RunWarning) -> Case:
    return case.model_copy(update={"warnings": (warning, *case.warnings)})


def _unchecked(case: Case, result: StepResult) -> RunWarning:
    reason = "The probe cannot read the output of any layer in this build."
    if result.lost:
        reason = f"The run's folder has lost {result.lost[0]}."
    elif not result.outcome.ok:
        reason = engines.failure(case, result.outcome, f"{result.stdout}\n{result.stderr}").cause
    return WarningCode.OUTPUT_UNCHECKED.warning(
        f"The output could not be checked, so it may be wrong. {reason}"
    )


@lru_cache(maxsize=64)  # A case is assembled again after each of its steps.
def _read_digest(spec: CheckSpec, result: StepResult, layer_count: int) -> OutputDigest | None:
    if not result.outcome.ok or any(name.startswith("logs") for name in result.lost):
        return None
    parsed = output.parse(result.stdout, result.stderr)
    layers = parsed.probe.digests()
    if len(layers) != layer_count or not any(layer.values for layer in layers):
        return None
    boxes, detections = parsed.probe.detections(), None
    is_finite = not any(layer.not_finite for layer in layers)
    if boxes is not None and len(boxes) <= _MAX_DETECTIONS and is_finite:
        detections = tuple(sorted(boxes, key=lambda box: -box.score))
    return OutputDigest(
        question=spec.question,
        fork=spec.fork,
        device=spec.device,
        guard=spec.guard,
        arithmetic=_arithmetic(spec, parsed),
        trained=spec.trained,
        layers=layers,
        detections=detections,
    )


def _arithmetic(spec: CheckSpec, parsed: Output) -> Arithmetic:
    if spec.device != "cuda" or not spec.cudnn:
        return "fp32"
    capability = float(parsed.compute_capability or "inf")
    can_use_half = capability >= 7 or spec.half_on_any_gpu
    expects_half = spec.half and (
        can_use_half if parsed.half_active is None else parsed.half_active
    )
    if expects_half if (ran_half := parsed.probe.ran_half()) is None else ran_half:
        return "fp16"
    if spec.converts_to_half and capability >= 7:  # Only tensor cores convert.
        return "fp16"
    return "tf32" if capability >= 8 else "cudnn"  # From Ampere on, cuDNN rounds FP32 by default.
