"""Report outputs that are wrong, that differ, or that could not be compared."""

from collections.abc import Iterator

from edgebench.analysis import output_check
from edgebench.analysis.comparison import CaseComparison
from edgebench.analysis.findings.finding import Finding, repeat_warning
from edgebench.store.records.warning_codes import OUTPUT_NOT_CHECKED, WRONG_OUTPUT, WarningCode


def wrong(case: CaseComparison) -> Iterator[Finding]:
    agreement = case.output.agreement
    if agreement and not agreement.agrees:
        how = output_check.describe(agreement, case.new.table)
        meaning = "The two compute different results, so do not compare their times."
        if case.output.fixed:
            meaning = "BASE's output was the wrong one."
        elif output_check.is_wrong(case.base) and not output_check.is_wrong(case.new):
            meaning = "BASE's output was wrong. NEW's run has no other case to confirm its output."
        yield Finding("output-differs", f"NEW's output differs from BASE's {how}. {meaning}")
    for (side, each), run in zip(case.sides.items(), (case.runs.base, case.runs.new), strict=True):
        for code in (warning.code for warning in each.warnings if warning.code in WRONG_OUTPUT):
            if code != WarningCode.OUTPUT_DIFFERS or not case.output.differs:
                yield repeat_warning(code, f"The output of {side} is wrong", run)


def unchecked(case: CaseComparison) -> Iterator[Finding]:
    if case.output.agreement or not case.same_network:
        return
    unread = [
        side
        for side, each in case.sides.items()
        if any(warning.code in OUTPUT_NOT_CHECKED for warning in each.warnings)
    ]
    if case.base.answer and case.new.answer:
        reason = "the sizes, the weights or the images differ. To use the same, sweep with --like."
    elif unread:
        reason = f"the output of {unread[0]} could not be read. `edgebench show` says why."
    else:
        return
    yield Finding("output-unchecked", f"The outputs were not compared, because {reason}")
