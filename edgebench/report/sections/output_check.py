"""This module shows whether cases computed the same output."""

from collections.abc import Sequence
from dataclasses import replace

from edgebench.analysis.output_check import is_wrong
from edgebench.report.labels import short_name
from edgebench.report.render.document import Cell, Row, Section, Table
from edgebench.report.render.text import BLANK, format_list
from edgebench.store.records.output_check import OutputComparison
from edgebench.store.records.run import Case, Run
from edgebench.store.records.warning_codes import WRONG_OUTPUT

_MAX_BOXES = 8
_METHOD = (
    "Each case ran the same input. The table shows the first layer whose distance from the "
    "reference is above its tolerance. If there is none, it shows the layer that came closest."
)


def class_name(run: Run, label: int) -> str:
    names = run.recipe.image.class_names if run.recipe.image else ()
    return names[label] if label < len(names) and names[label] else f"class {label}"


def closeness(results: Sequence[OutputComparison]) -> str:
    distance = max(each.distance for each in results)
    return f"to {distance:.1e} or better in every layer" if distance else "exactly"


def section(run: Run, cases: Sequence[Case]) -> Section:
    """Summarize the check of one model's cases. A wrong output is reported as a warning instead."""
    sentences = []
    if agreeing := [case.agreement for case in cases if case.agreement and case.agreement.agrees]:
        same = len(agreeing) + len({each.reference for each in agreeing})
        which = "All cases" if same >= len(cases) else f"{same} of {len(cases)} cases"
        sentences.append(f"{which} give the same output, {closeness(agreeing)}.")
    sentences += _without_darknet(cases)
    output = next((case.answer for case in cases if case.answer and not is_wrong(case)), None)
    if output and output.detections is not None and run.recipe.image:
        boxes = [f"{class_name(run, box.label)} {box.score:.0%}" for box in output.detections]
        listed = format_list(boxes, _MAX_BOXES) or "nothing"
        sentences.append(f"Detected in {run.recipe.image.name}: {listed}.")
    return Section("Output check", lead=" ".join(sentences))


def _without_darknet(cases: Sequence[Case]) -> list[str]:
    """Say what other engines were checked against, if that was not darknet."""
    checked = [case for case in cases if case.answer and not is_wrong(case)]
    references = {case.agreement.reference for case in cases if case.agreement}
    advice = "To check against darknet, add it to --engine."
    if not checked or any(case.is_darknet for case in checked):
        return []
    if names := [short_name(case) for case in checked if case.name in references]:
        return [f"The reference is {format_list(names, 3)}, and no darknet case. {advice}"]
    if references:  # The reference is a case that is not shown.
        return []
    return [
        "The output is finite and depends on the input, but no other case had the same input to "
        f"compare it with. {advice}"
    ]


def section_with_table(run: Run, cases: Sequence[Case]) -> Section:
    if not any(case.answer for case in cases):
        return Section()
    references = {case.agreement.reference for case in cases if case.agreement}
    rows = [Row([short_name(case), _verdict(case, references), *_evidence(case)]) for case in cases]
    header = ["case", "output", "arithmetic", "layer", "distance", "tolerance", "detections"]
    table = Table(header, "<<<>>><", rows)
    return replace(section(run, cases), table=table, footnotes=[_METHOD] if references else [])


def _verdict(case: Case, references: set[str]) -> Cell:
    if is_wrong(case):
        warnings = [each for each in case.warnings if each.code in WRONG_OUTPUT]
        return Cell("wrong", tone="failed", warnings=warnings)
    if case.answer is None:
        return Cell("not checked", tone="skipped")
    if case.agreement:
        return Cell("agrees", tone="same")
    if case.name in references:
        return Cell("the reference")
    return Cell("finite", "no other case to check it against")


def _evidence(case: Case) -> list[str]:
    arithmetic, result = case.answer.arithmetic if case.answer else BLANK, case.agreement
    if result is None:
        return [arithmetic, BLANK, BLANK, BLANK, BLANK]
    boxes = result.detections
    counts = boxes and f"{boxes.matched} matched, {boxes.missing} missing, {boxes.extra} extra"
    distances = (f"{value:.1e}" if value else "0" for value in (result.distance, result.tolerance))
    return [arithmetic, str(result.layer), *distances, counts or BLANK]
