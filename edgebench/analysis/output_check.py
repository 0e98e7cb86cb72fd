"""Check whether two builds compute the same output. docs/output.md explains the tolerances."""

import math
from collections.abc import Sequence

from edgebench.store.records.base import RunWarning
from edgebench.store.records.layers import LayerInfo
from edgebench.store.records.output_check import (
    Arithmetic,
    Detection,
    DetectionMatches,
    LayerDigest,
    OutputComparison,
    OutputDigest,
)
from edgebench.store.records.run import Case
from edgebench.store.records.warning_codes import WRONG_OUTPUT, WarningCode

TOLERANCES: dict[Arithmetic, float] = {"fp32": 1e-4, "cudnn": 1e-3, "tf32": 2e-2, "fp16": 2e-2}
# Batch normalisation's epsilon differs between forks, and in some between CPU and GPU code.
_EPSILON_ERROR_PER_LAYER = 5e-6
_EPSILON_ERROR_TRAINED = 2e-2  # Trained variances can be as small as epsilon.
_NO_OUTPUT = ("cost", "empty")
_OWN_LAYOUT = ("region",)  # The host finishes these, and each fork has its own order.
_WEIGHTED = ("convolutional", "connected", "deconvolutional", "local")
_SAME_OBJECT_IOU = 0.5
_SURE_SCORE = 0.3  # Rounding cannot take this score below the threshold of 0.25.
_NEAR_NMS_IOU = 0.4  # NMS removes a box from an overlap of 0.45.


def is_wrong(case: Case) -> bool:
    return any(warning.code in WRONG_OUTPUT for warning in case.warnings)


def agrees_with_darknet(case: Case, cases: Sequence[Case]) -> bool:
    """Return whether the case and a darknet case of its run agree with one reference case."""
    group = _agreeing_group(case)
    return bool(group) and any(each.is_darknet and _agreeing_group(each) == group for each in cases)


def _agreeing_group(case: Case) -> tuple[str, str] | None:
    """Return the input and the reference case's name. A reference case stands for itself."""
    if not case.answer or is_wrong(case):
        return None
    return case.answer.question, case.agreement.reference if case.agreement else case.name


def defect(output: OutputDigest, table: Sequence[LayerInfo]) -> RunWarning | None:
    """Return a warning if an output is not finite or is constant. This needs no reference."""
    layers = _readable(output, table)
    advice = "The network does not work, so ignore its time. Check the weights, flags and patches."
    if broken := next((row for row, digest in layers if digest.not_finite), None):
        return WarningCode.OUTPUT_NOT_FINITE.warning(
            f"The output is NaN or infinite from {_name(broken)} on. {advice}"
        )
    weighted = [digest for row, digest in layers if row.type in _WEIGHTED]
    if not weighted and any(row.type in _WEIGHTED for row in table):  # Only the last were read.
        weighted = [digest for _, digest in layers]
    flat = [row for row, digest in layers if digest.values > 1 and digest.least == digest.most]
    if weighted and not weighted[-1].follows_input:
        stuck = next(row for row, digest in layers if not digest.follows_input)
        symptom = f"The output does not depend on the input from {_name(stuck)} on."
    elif flat and flat[-1] == layers[-1][0]:
        symptom = f"All the output values of {_name(flat[-1])} are equal."
    else:
        return None
    return WarningCode.OUTPUT_CONSTANT.warning(f"{symptom} {advice}")


def agreement(
    reference: OutputDigest, name: str, output: OutputDigest, table: Sequence[LayerInfo]
) -> OutputComparison | None:
    """Compare two outputs. Return None if their inputs differ, or no layer was read in both."""
    if reference.question != output.question:
        return None
    alike = (reference.fork, reference.device) == (output.fork, output.device)
    same_epsilon = reference.guard == output.guard and (alike or output.guard is not None)
    base = max(TOLERANCES[reference.arithmetic], TOLERANCES[output.arithmetic])

    def tolerance(index: int) -> float:
        extra = _EPSILON_ERROR_TRAINED if output.trained else _EPSILON_ERROR_PER_LAYER * (index + 1)
        return base if same_epsilon else base + extra

    layers = [
        OutputComparison(
            reference=name,
            layer=row.index,
            distance=distance(reference.layers[row.index], digest),
            tolerance=tolerance(row.index),
        )
        for row, digest in _readable(output, table)
        if reference.layers[row.index].values and (alike or row.type not in _OWN_LAYOUT)
    ]
    if not layers:
        return None
    nearest = max(layers, key=lambda each: each.distance / each.tolerance)
    reported = next((each for each in layers if not each.layers_agree), nearest)
    if reference.detections is None or output.detections is None:
        return reported
    return reported.model_copy(
        update={"detections": match(reference.detections, output.detections)}
    )


def distance(reference: LayerDigest, other: LayerDigest) -> float:
    """Estimate the relative L2 distance. It is about 1 for unrelated outputs."""
    if (reference.values, reference.not_finite) != (other.values, other.not_finite):
        return 1
    size = math.sqrt(reference.squares or other.squares)
    return math.dist(reference.sums, other.sums) / size if size else 0


def describe(result: OutputComparison, table: Sequence[LayerInfo]) -> str:
    """Say how an output differs, in words that can follow "The output differs"."""
    parts = []
    if not result.layers_agree:
        parts.append(
            f"first in {_name(table[result.layer])}, by {_percent(result.distance)} "
            f"(rounding explains up to {_percent(result.tolerance)})"
        )
    if (boxes := result.detections) and (boxes.missing or boxes.extra):
        parts.append(
            f"in its detections ({boxes.matched} match, {boxes.missing} missing, "
            f"{boxes.extra} extra)"
        )
    return ", and ".join(parts)


def match(reference: Sequence[Detection], other: Sequence[Detection]) -> DetectionMatches:
    pairs = matched(reference, other)

    def unexplained(side: int, ours: Sequence[Detection], theirs: Sequence[Detection]) -> int:
        paired = {pair[side] for pair in pairs}
        return sum(
            box.score >= _SURE_SCORE
            and not any(_NEAR_NMS_IOU <= overlap(box, each) < _SAME_OBJECT_IOU for each in theirs)
            for index, box in enumerate(ours)
            if index not in paired
        )

    return DetectionMatches(
        matched=len(pairs),
        missing=unexplained(0, reference, other),
        extra=unexplained(1, other, reference),
    )


def matched(reference: Sequence[Detection], other: Sequence[Detection]) -> list[tuple[int, int]]:
    """Return the index pairs of boxes that show the same object, largest overlap first."""
    shared = [
        (share, i, j)
        for i, a in enumerate(reference)
        for j, b in enumerate(other)
        if (share := overlap(a, b)) >= _SAME_OBJECT_IOU
    ]
    pairs: dict[int, int] = {}
    for _, i, j in sorted(shared, reverse=True):
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return list(pairs.items())


def overlap(a: Detection, b: Detection) -> float:
    """Return the intersection over union, or 0 if the classes differ."""
    if a.label != b.label:
        return 0
    width = min(a.x + a.w / 2, b.x + b.w / 2) - max(a.x - a.w / 2, b.x - b.w / 2)
    height = min(a.y + a.h / 2, b.y + b.h / 2) - max(a.y - a.h / 2, b.y - b.h / 2)
    both = max(width, 0) * max(height, 0)
    return both / (a.w * a.h + b.w * b.h - both) if both else float(a == b)


def _readable(
    output: OutputDigest, table: Sequence[LayerInfo]
) -> list[tuple[LayerInfo, LayerDigest]]:
    pairs = zip(table, output.layers, strict=True)
    return [(row, digest) for row, digest in pairs if digest.values and row.type not in _NO_OUTPUT]


def _name(row: LayerInfo) -> str:
    return f"layer {row.index} ({', '.join(filter(None, [row.type, row.activation]))})"


def _percent(share: float) -> str:
    return f"{share:,.0%}" if share >= 0.995 else f"{100 * share:.2g}%"
